"""What makes a sentence a good part of an overview, where no one sentence is the answer."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from definable_research.engine.probes import Probe
from definable_research.engine.signals import Signals
from definable_research.engine.sources import Sentence, Source

# Set by reading contexts over real manuals, since no labelled set of broad questions is at hand.
WEIGHTS = {
    "topic_in_setting": 4.0,
    "topic_in_headings": 2.2,
    "topic_in_sentence": 0.8,
    "topic_in_paragraph": 1.0,
    "topic_share_of_page": 1.0,
    "best_rank": 1.0,
    "key_terms": 1.2,
    "substance": 0.9,
    "paragraphs_into_section": -0.45,
    "sentences_into_paragraph": -0.35,
    "share_of_page_above": -0.35,
    "signpost": -2.5,
    "not_prose": -1.5,
}
KEY_TERMS = 12
NEARBY_FROM = 0.5  # of the topic, in a sentence's paragraph and headings
# A sentence about the text itself tells nothing of its subject.
_SIGNPOST = re.compile(
    r"\b[A-Z]\w+ (?:[A-Z]|\d+)(?:\.\d+)+\b(?: (?:shows|lists|gives|describes)|\W*$)"
    r"|(?i:\b(?:this|the following|the next|the previous) (?:document|chapter|section|article|page|example|table|list)"
    r"|\bsee (?:also|the|section|chapter)|\b(?:for more|for further|for additional|to learn more)\b"
    r"|\b(?:described|discussed|shown|listed|documented|explained) (?:in|above|below|separately)\b)"
)


def overview_signals(topic: Probe, sources: Iterable[Source]) -> dict[Sentence, Signals]:
    signals: dict[Sentence, Signals] = {}
    for source in sources:
        signals |= _page_signals(topic, source)
    return signals


def _page_signals(topic: Probe, source: Source) -> dict[Sentence, Signals]:
    sentences = source.sentences
    if topic.share_in(source.terms) < NEARBY_FROM:
        return {}
    # What the page dwells on, beyond the topic's own words.
    dwelt_on = Counter({term: count * source.language.weight(term) for term, count in source.frequency.most_common(80)})
    key_terms = {term for term, _ in dwelt_on.most_common(KEY_TERMS)} - topic.terms
    in_paragraph: dict[int, set[str]] = {}
    for sentence in sentences:
        in_paragraph.setdefault(id(sentence.block), set()).update(topic.terms.intersection(sentence.stems))
    rarest = min((source.frequency[term] for term in topic.terms - source.heading_terms), default=len(sentences))
    page = {
        "topic_share_of_page": math.sqrt(rarest / (len(sentences) or 1)),
        "best_rank": 1 / (1 + min(source.ranks.values(), default=2)),
    }
    signals = {}
    previous, paragraphs, into_paragraph = None, 0, 0
    for sentence in sentences:
        block = sentence.block
        if previous is block:
            into_paragraph += 1
        else:
            paragraphs = paragraphs + 1 if previous and previous.section == block.section else 0
            into_paragraph = 0
        previous = block
        headings = source.heading_terms | source.section_terms[block.section]
        nearby = topic.share_in(headings | in_paragraph[id(block)])
        if nearby < NEARBY_FROM:
            continue
        is_prose = block.kind in ("text", "item") and not sentence.is_fragment
        signals[sentence] = page | {
            "topic_in_setting": (topic.share_in(headings.union(sentence.stems)) + nearby) / 2,
            "topic_in_headings": topic.share_in(headings) ** 2,
            "topic_in_sentence": topic.share_in(sentence.stems),
            "topic_in_paragraph": topic.share_in(in_paragraph[id(block)]),
            "key_terms": min(len(key_terms.intersection(sentence.stems)), 3) / 3,
            "substance": math.log(min(len(sentence.stems), 22) / 22) * (1 + (len(sentence.stems) < 6)),
            "paragraphs_into_section": math.log1p(paragraphs),
            "sentences_into_paragraph": math.log1p(into_paragraph),
            "share_of_page_above": math.log1p(sentence.position / 8),
            "signpost": float(bool(_SIGNPOST.search(sentence.quote))),
            "not_prose": float(not is_prose) * (0.4 if block.kind == "row" else 1),
        }
    return signals
