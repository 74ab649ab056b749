"""What makes a sentence a good part of an overview, where no one sentence is the answer."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from itertools import groupby, pairwise

from definable_research.core.language import words
from definable_research.engine import phrasing
from definable_research.engine.probes import Probe
from definable_research.engine.signals import Signals
from definable_research.engine.sources import Sentence, Source

# Set by reading contexts over real manuals, since no labelled set of broad questions is at hand.
WEIGHTS = {
    "topic_in_setting": 3.0,
    "topic_in_headings": 1.6,
    "topic_in_sentence": 0.6,
    "topic_in_paragraph": 0.8,
    "topic_opens_sentence": 0.8,
    "defines": 0.7,
    "heading_is_topic": 1.4,
    "topic_share_of_page": 1.0,
    "phrase_on_page": 1.5,
    "best_rank": 1.0,
    "key_terms": 0.9,
    "substance": 0.9,
    "weighs_up": 2.5,
    "listed_merit": 2.0,
    "shows_how": 1.2,
    "paragraphs_into_section": -0.45,
    "sentences_into_paragraph": -0.3,
    "distance_from_heading": -0.3,
    "introduction": 0.7,
    "reference_entry": -2.2,
    "points_elsewhere": -2.0,
    "dangles": -1.5,
    "special_case": -0.5,
    "follows_sample": -0.8,
    "not_prose": -2.6,
}
KEY_TERMS = 12
NEARBY_FROM = 0.5  # of the topic, in a sentence's paragraph and headings
IN_PASSING_FROM = 0.75  # the same, on a page that only mentions what the topic names
AS_GOOD_AS_TITLE = 0.25  # the share of a long page's sentences that hold a word
LONG_PAGE = 20  # sentences
THEME_FROM = 0.03  # the share of a page's sentences that must name something for the rest to be about it too
BOILERPLATE_FROM = 3  # times on one page
OPENING_WORDS = 4
FULL_SENTENCE = 18  # words
SECTION_SHARE = 0.4  # what a section on the topic is worth, against a page on it
# A sentence about the text itself tells nothing of its subject.
_SIGNPOST = re.compile(
    r"\b[A-Z]\w+ (?:[A-Z]|\d+)(?:\.\d+)* (?:shows|lists|gives|describes|provides|summari[sz]es|explains|discusses)"
    r"|(?i:\b(?:this|the following|the next|the previous) (?:document|chapter|section|article|page|guide|material)\b"
    r"|^\W*(?:see|refer to|for (?:more|further|additional)|more (?:information|details)|to learn more)\b"
    r"|\b(?:document|documentation|chapter|section) (?:only )?(?:describes|explains|covers)"
    r"|\bprovides details\b|\bintended audience\b)"
)
_CROSS_REFERENCE = re.compile(
    r"\b[A-Z]\w+ (?:[A-Z]|\d+)(?:\.\d+)+\W*$|(?i:\b(?:this|the following|the previous|the above) (?:example|table|list)"
    r"|\b(?:examples?|query|description) (?:above|below)|\b(?:first|second|next|last) (?:example|section)|\bso far\b"
    r"|\bsee (?:also|the|section|chapter)|\bfor (?:more|further|additional) (?:information|details)"
    r"|\b(?:described|discussed|shown|listed|documented|explained|noted) (?:in|above|below|there|separately)\b)"
)
_REFERS_BACK = re.compile(
    r"(?:It|They|This|That|Its|Their|Another|Either way|The (?:above|other|first is|second|third|latter|former)"
    r"|where|which|and|or|then)\b"
    r"|(?:\S+ ){1,4}(?:this|these|then|also|such)\b|.*\bthis (?:capability|purpose|way|problem|method)\b"
)
_DEFINES = re.compile(r"(?:\S+ ){1,5}(?:is an?|are an?|refers to|consists of|is the|(?:is|are) used to|[-–—]) ")
_SPECIAL_CASE = re.compile(r"(?:If|Unless|Note|Prior to|Beginning with|For example)\b|\(")
_MERIT = re.compile(
    r"\b(?:(?:dis)?advantage|benefit|drawback|downside|trade-?off|limitation|pro|con|caveat|pitfall)s?\b", re.IGNORECASE
)
_FAR_FROM_PROSE = {"row": 0.5, "code": 1.6}
_INTRODUCTION = re.compile(r"\b(?:overview|introduction|description|summary|basics)\b", re.IGNORECASE)
_NUMBERING = re.compile(r"\d+(?:\.\d+)*")


def overview_signals(topic: Probe, sources: Iterable[Source]) -> dict[Sentence, Signals]:
    signals: dict[Sentence, Signals] = {}
    for source in sources:
        if min(topic.share_in(source.terms), topic.words_in(source.terms)) > NEARBY_FROM:
            signals.update(_Reading(topic, source).signals())
    return signals


class _Reading:
    """One page, read with one topic in mind."""

    def __init__(self, topic: Probe, source: Source) -> None:
        self._topic, self._source = topic, source
        language, size = source.language, len(source.sentences) or 1
        # Every page of a product's manual is about the product, so only the rest of the topic tells them apart.
        granted = topic.terms.intersection(language.terms(re.sub("[0-9]", " ", source.page.collection)))
        self._focus = {term: weight for term, weight in topic.weights.items() if term not in granted} or topic.weights
        self._names = {term for name in topic.names for term in name.split()} & topic.terms
        often = AS_GOOD_AS_TITLE * max(size, LONG_PAGE)
        self._title = source.heading_terms | {term for term in topic.terms if source.frequency[term] >= often}
        for first, second in pairwise(words(topic.text)):  # "data types" may be "Datatypes", and "back up" "Backup"
            if language.stem(first + second) in source.heading_terms:
                self._title |= {language.stem(first), language.stem(second)}
        self._themes = self._title | {t for t in self._names if source.frequency[t] >= THEME_FROM * size}
        dwelt_on = Counter({term: count * language.weight(term) for term, count in source.frequency.most_common(80)})
        self._key_terms = {term for term, _ in dwelt_on.most_common(KEY_TERMS)} - topic.terms
        self._headings = _headings(source)
        self._copies = Counter(sentence.quote for sentence in source.sentences)
        self._wants_merits, self._wants_steps = phrasing.wants_merits(topic.text), phrasing.wants_steps(topic.text)
        rarest = min((source.frequency[term] for term in self._focus), default=size)
        # A page may hold "index" and "types" and yet say nothing of index types.
        phrases = {pair for pair in topic.pairs if set(pair) <= self._focus.keys()}
        has_phrase = any(self._title.issuperset(pair) for pair in phrases) or any(
            not phrases.isdisjoint(pairwise(sentence.stems)) for sentence in source.sentences
        )
        self._page = {
            "phrase_on_page": float(has_phrase or not phrases),
            "topic_share_of_page": math.sqrt(rarest / size),
            "best_rank": 1 / (1 + min(source.ranks.values(), default=2)),
        }

    def _share(self, terms: Container[str]) -> float:
        return sum(weight for term, weight in self._focus.items() if term in terms) / (sum(self._focus.values()) or 1)

    def _is_topic(self, heading: str) -> float:
        """How far a heading names the topic and nothing else."""
        named = Probe(_NUMBERING.sub(" ", heading), self._source.language)
        return (len(named.terms & self._topic.terms) / (len(named.terms) or 1)) ** 2 * self._share(named.terms)

    def signals(self) -> Iterator[tuple[Sentence, Signals]]:
        source, start = self._source, 0
        title_fit, title_share = self._is_topic(source.subject.text), self._share(self._title)
        for section, members in groupby(source.sentences, lambda sentence: sentence.block.section):
            sentences, own = list(members), source.section_terms[section]
            headings = self._title | self._headings.get(section, own)
            if section in self._headings and self._share(own) > title_share:
                start = sentences[0].position  # on a page about more than the topic, its account starts here
            fit = self._is_topic(section) if self._share(own) else 0
            # An option, a setting or a function, in a list of them.
            is_entry = "()" in section or bool(self._headings and section and section not in self._headings)
            shared = self._page | {
                "topic_in_headings": self._share(headings) ** 2,
                "heading_is_topic": max(title_fit, fit * SECTION_SHARE),
                "introduction": title_share * bool(_INTRODUCTION.search(section)),
                "reference_entry": (1 - fit) * is_entry,
            }
            for sentence, signals in self._section(sentences, headings):
                distance = math.log1p((sentence.position - start * (1 - title_share)) / 8)
                yield sentence, shared | signals | {"distance_from_heading": distance}

    def _section(self, sentences: list[Sentence], headings: frozenset[str]) -> Iterator[tuple[Sentence, Signals]]:
        place, items, above = -1, 0, frozenset[str]()
        for _, members in groupby(sentences, lambda sentence: id(sentence.block)):
            paragraph = list(members)
            terms = self._topic.terms.intersection(stem for sentence in paragraph for stem in sentence.stems)
            # A list or a sample is part of the paragraph that introduces it.
            if lead_in := paragraph[0].lead_in:
                items, terms = items + 1, terms | above
            else:
                place, items, above = place + 1, 0, terms
            before = paragraph[0].neighbour(-1)
            follows_sample = bool(before and before.block.kind == "code" and paragraph[0] is not sentences[0])
            nearby = self._share(headings | terms)
            in_passing = self._names and self._names.isdisjoint(self._themes | headings)
            if nearby < NEARBY_FROM or (in_passing and (self._names.isdisjoint(terms) or nearby < IN_PASSING_FROM)):
                continue
            for into_paragraph, sentence in enumerate(paragraph):
                if self._says_something(sentence) and not (lead_in and _SIGNPOST.search(lead_in.quote)):
                    placed = {
                        "topic_in_setting": (self._share(headings.union(sentence.stems)) + nearby) / 2,
                        "topic_in_paragraph": self._share(terms),
                        "paragraphs_into_section": math.log1p(max(place, 0) + items),
                        "follows_sample": float(follows_sample),
                        "sentences_into_paragraph": math.log1p(into_paragraph) * (2 if lead_in else 1),
                    }
                    yield sentence, placed | self._wording(sentence, lead_in)

    def _says_something(self, sentence: Sentence) -> bool:
        """A lead-in says nothing alone: it comes with the items that are chosen."""
        quote = sentence.quote
        is_label = sentence.introduces or quote in self._source.section_terms
        return not (is_label or self._copies[quote] >= BOILERPLATE_FROM or _SIGNPOST.search(quote))

    def _wording(self, sentence: Sentence, lead_in: Sentence | None) -> Signals:
        kind, stems = sentence.block.kind, sentence.stems
        is_listed = (
            bool(lead_in)
            and kind == "item"
            and len(stems) > 3
            and " " in sentence.quote
            and sentence.block.text.startswith(sentence.quote)
        )
        shows_how = self._wants_steps and bool(lead_in) and kind == "code"
        defines = kind == "text" and bool(_DEFINES.match(sentence.quote))
        is_prose = shows_how or is_listed or defines or (kind in ("text", "item") and not sentence.is_fragment)
        list_title = lead_in.quote if lead_in and is_listed else ""
        framing = f"{sentence.block.section} {list_title} {sentence.quote}"
        spoken = stems + lead_in.stems if lead_in and (is_listed or shows_how) else stems
        length = len(spoken if shows_how else stems)
        return {
            "topic_in_sentence": self._share(spoken),
            "topic_opens_sentence": self._topic.share_in(stems[:OPENING_WORDS]),
            "defines": self._share(stems[:OPENING_WORDS]) * defines,
            "key_terms": min(len(self._key_terms.intersection(spoken)), 3) / 3,
            "substance": math.log(min(length, FULL_SENTENCE) / FULL_SENTENCE) * (1 + (length < 5)),
            "weighs_up": float(self._wants_merits and bool(_MERIT.search(framing))),
            "listed_merit": float(self._wants_merits and bool(_MERIT.search(list_title))),
            "special_case": float(bool(_SPECIAL_CASE.match(sentence.quote))),
            "shows_how": float(shows_how),
            "points_elsewhere": float(bool(_CROSS_REFERENCE.search(sentence.quote))),
            "dangles": float(bool(_REFERS_BACK.match(sentence.quote))),
            "not_prose": 0 if is_prose else _FAR_FROM_PROSE.get(kind, 1),
        }


def _headings(source: Source) -> dict[str, frozenset[str]]:
    """Each heading's terms, with those of the headings that its number puts it under: 2.1 is part of 2."""
    numbered: dict[str, frozenset[str]] = {}
    headings = {}
    for block in source.page.blocks:
        if block.kind == "heading":
            terms = frozenset(source.language.terms(block.text))
            if number := _NUMBERING.match(block.text):
                terms = numbered[number[0]] = terms | numbered.get(number[0].rpartition(".")[0], frozenset())
            headings[block.text] = terms
    return headings
