"""What can be seen of a sentence's worth to a question. ranking.py weighs these signals."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from heapq import nlargest
from itertools import pairwise

from definable_research.engine.phrasing import is_claim, wants_number
from definable_research.engine.probes import YEAR, Probe
from definable_research.engine.sources import Sentence, Source

Signals = dict[str, float]

LONG_PAGE_SENTENCES = 14
ANCHORS = 16
ANCHORS_PER_SOURCE = 4
DIFFERENT_FOR_CLAIMS = ("new_names", "best_rank", "depth_in_page")


def _rarity(count: int, total: int) -> float:
    """From 1 for a term in one sentence, down to nearly 0 for a term in all."""
    return math.log((total + 2) / (count + 0.5)) / math.log((total + 2) / 1.5)


def _held(weights: Mapping[str, float], terms: Collection[str]) -> float:
    return sum([weight for term, weight in weights.items() if term in terms])


def _held_by_each(weights: Mapping[str, float], source: Source) -> list[float]:
    wanted = frozenset(weights)
    return [math.fsum(map(weights.__getitem__, wanted.intersection(s.stems))) for s in source.sentences]


def _scaled(weights: Mapping[str, float], total: float) -> dict[str, float]:
    return {term: weight / total for term, weight in weights.items()}


def match_signals(
    question: Probe, queries: Sequence[Probe], sources: Sequence[Source], per_source: int
) -> dict[Sentence, Signals]:
    """How each promising sentence, and its page, match the question and the planned queries."""
    total = sum(len(source.sentences) for source in sources)
    hints: Counter[str] = Counter()  # what the plan knows and the question does not say
    for query in queries:
        hints.update({term: weight / 4 for term, weight in query.weights.items() if term not in question.terms})
    rare = {
        term: weight * _rarity(sum(source.frequency[term] for source in sources), total) ** 2
        for term, weight in question.weights.items()
        if any(term in source.frequency for source in sources)
    }
    rare = _scaled(rare, sum(rare.values()))
    signals: dict[Sentence, Signals] = {}
    for source in sources:
        signals |= _PageMatch(source, question, queries, hints, rare).signals(per_source)
    return signals


class _PageMatch:
    def __init__(
        self,
        source: Source,
        question: Probe,
        queries: Sequence[Probe],
        hints: Mapping[str, float],
        rare: Mapping[str, float],
    ) -> None:
        self.source, self.question, self.queries, self.rare = source, question, queries, rare
        # The title's terms, and terms that are all over the page, do not tell its sentences apart.
        self.telling = _scaled(self._telling(question.weights), question.total)
        self.hints = self._telling(hints)
        self.shares = _scaled(question.weights, question.total)
        self.roots = {term[:4]: share for term, share in self.shares.items() if len(term) > 3 and not term.isdigit()}
        self.matches, self.hinted = _held_by_each(self.telling, source), _held_by_each(self.hints, source)
        self.sections = {
            name: _held(self.shares, terms - source.heading_terms) for name, terms in source.section_terms.items()
        }
        self.best_match = max(self.matches, default=0) or 1.0
        self.named = source.subject.share_in(question.terms) ** 2
        self.queried = max((source.subject.share_in(query.terms) ** 2 for query in queries), default=0)
        self.spelled = max(probe.spells(source.subject) for probe in (question, *queries)) ** 2
        self.wants_number = wants_number(question.text)
        self.is_claim = is_claim(question.text)
        self.planned_pairs = frozenset().union(*(query.pairs for query in queries)) - question.pairs
        self.sought = Probe(source.sought, source.language)
        self.periods = _periods(source) if question.years else []

    def _telling(self, weights: Mapping[str, float]) -> dict[str, float]:
        source = self.source
        return {
            term: weight
            * _rarity(source.frequency[term], len(source.sentences))
            * (0.3 if term in source.heading_terms else 1)
            for term, weight in weights.items()
            if term in source.frequency
        }

    def signals(self, count: int) -> dict[Sentence, Signals]:
        source, question = self.source, self.question
        candidates = nlargest(count, source.sentences, key=self._promise)
        ranks = source.ranks
        page = {
            "title_in_question": self.named,
            "title_spelled_out": self.spelled,
            "whole_title_in_question": Probe(source.title, source.language).share_in(question.terms) ** 2,
            "question_in_title": question.share_in(source.heading_terms),
            "question_in_page": question.share_in(source.terms),
            "question_in_best_sentence": max((_held(self.shares, s.setting) for s in candidates), default=0),
            "query_in_page": max((query.share_in(source.terms) ** 2 for query in self.queries), default=0),
            "rank_for_question": 1 / (1 + ranks[question.text]) if question.text in ranks else 0,
            "rank_for_queries": math.log1p(sum(1 / (1 + ranks[q.text]) for q in self.queries if q.text in ranks)),
            "best_rank": 1 / (1 + min(ranks.values(), default=2)),
            "hop_promise": math.sqrt(min(source.promise, 1)) if source.wave > 1 else 0,
            "long_page": float(len(source.sentences) >= LONG_PAGE_SENTENCES),
            "page_length": math.log(min(len(source.sentences), 300) + 1),
        }
        signals = {sentence: page | self._own(sentence) | self._dated(sentence) for sentence in candidates}
        # A question looks for something new, and a claim for its own words.
        for values in signals.values() if self.is_claim else ():
            values.update({f"{name}_for_claim": values[name] for name in DIFFERENT_FOR_CLAIMS})
        return signals

    def _around(self, position: int) -> float:
        return self.matches[position] if 0 <= position < len(self.matches) else 0.0

    def _promise(self, sentence: Sentence) -> float:
        """A cheap estimate that spares most of a long page the full treatment."""
        at = sentence.position
        section = self.sections[sentence.block.section]
        nearby = max(self._around(at - 1), self._around(at + 1))
        dated = self.periods and min(self.question.years) <= self.periods[at] <= max(self.question.years)
        hinted = self.hinted[at]
        return self.matches[at] + 0.4 * nearby + 0.5 * section + 0.2 * hinted + 0.15 * bool(dated) + 0.5 / (at + 1)

    def _own(self, sentence: Sentence) -> Signals:
        question, at, terms = self.question, sentence.position, sentence.terms
        source, opening, phrase = self.source, float(at == 0), f" {' '.join(sentence.stems)} "
        return {
            "whole_question": question.words_in(terms) ** 4,
            "restates_title": _held(self.shares, terms & source.heading_terms),
            "question_in_setting": _held(self.shares, sentence.setting),
            "telling_terms": math.sqrt(self.matches[at]),
            "best_on_page": self.matches[at] / self.best_match,
            "rare_terms": _held(self.rare, terms),
            "phrases": math.log1p(len(question.pairs.intersection(pairwise(sentence.stems)))),
            "word_roots": _held(self.roots, frozenset(term[:4] for term in terms - question.terms)),
            "match_before": math.sqrt(self._around(at - 1)),
            "match_after": math.sqrt(self._around(at + 1)),
            "match_nearby": math.sqrt(math.fsum(self.matches[max(at - 3, 0) : at] + self.matches[at + 1 : at + 4]) / 3),
            "question_names": sum(name in phrase for name in question.names) / (len(question.names) or 1),
            "planned_phrases": math.log1p(len(self.planned_pairs.intersection(pairwise(sentence.stems)))),
            "sought_name": self.sought.share_in(sentence.setting) ** 2 * math.sqrt(min(source.promise, 1)),
            "query_in_setting": max((query.share_in(sentence.setting) ** 2 for query in self.queries), default=0),
            "hints": math.sqrt(self.hinted[at]),
            "subject_in_sentence": source.subject.share_in(terms),
            "opening": opening,
            "opening_of_named_page": opening * self.spelled,
            "opening_of_hop": opening * math.sqrt(min(source.promise, 1)) * (source.wave > 1),
            "opening_of_queried_page": opening * self.queried,
            "depth_in_page": math.log(min(at, 100) + 1),
            "share_of_page_before": at / len(source.sentences),
            "opens_paragraph": float(not at or source.sentences[at - 1].block is not sentence.block),
            "length": math.log(min(len(sentence.stems), 40)),
            "fragment": float(sentence.is_fragment and sentence.block.kind != "row"),
            "new_names": math.log1p(min(sum(not name <= question.terms for name in sentence.names), 4)),
            "number_for_number": float(self.wants_number and any(map(str.isdigit, terms - question.terms))),
            "asks": float(sentence.quote.endswith("?")),
        }

    def _next_period(self, position: int) -> int:
        return next((year for year in self.periods[position : position + 12] if year != self.periods[position]), 0)

    def _dated(self, sentence: Sentence) -> Signals:
        if not (asked := self.question.years):
            return {}
        first, last, years = min(asked), max(asked), sentence.years
        period = self.periods[sentence.position]
        return {
            "starts_period": float(first in years),
            "within_period": float(any(first <= year <= last for year in years)),
            "spans_period": float(bool(years) and min(years) <= first and last <= max(years)),
            "near_period": 1 / (1 + abs(period - first)),
            "ends_period": float(last in years and last != first),
            "period_starts_nearby": float(first in self.periods[max(sentence.position - 2, 0) : sentence.position + 3]),
            "brackets_period": float(period <= first < self._next_period(sentence.position) and bool(period)),
            "follows_period": float(not years and first <= period <= last),
        }


def _periods(source: Source) -> list[int]:
    """For each sentence, the year that the page was last talking about."""
    periods, year = [], 0
    for sentence in source.sentences:
        year = int(found[0]) if (found := YEAR.search(sentence.quote)) else year
        periods.append(year)
    return periods


def link_signals(question: Probe, shares: Mapping[Sentence, float]) -> dict[Sentence, Signals]:
    """How each sentence connects to the best ones. The last link of a chain may share no word with the question."""
    # A question may start several chains, so no one page supplies all the anchors.
    taken: Counter[Source] = Counter()
    anchors: list[Sentence] = []
    for sentence in shares:
        taken[sentence.source] += 1
        if len(anchors) < ANCHORS and taken[sentence.source] <= ANCHORS_PER_SOURCE:
            anchors.append(sentence)
    strength = {anchor: math.sqrt(shares[anchor] / shares[anchors[0]]) for anchor in anchors}
    unanswered = {term: weight for term, weight in question.weights.items() if term not in anchors[0].setting}
    unanswered = _scaled(unanswered, sum(unanswered.values()) + 0.5)
    sources = dict.fromkeys(sentence.source for sentence in shares)
    strongest = {source: max((strength[a] for a in anchors if a.source is source), default=0) for source in sources}
    # A page that the question names needs no link to explain why it is here.
    unnamed = [source for source in sources if source.subject.share_in(question.terms) < 0.7]
    pointed_at = {
        source: max((strength[a] * mention(a, source) for a in anchors if a.source is not source), default=0)
        for source in unnamed
    }
    answers = {source: _held(unanswered, source.terms) for source in unnamed}
    # Of pages on the same subject, or that match the same words, only the strongest is likely to be needed.
    matched = {source: question.terms & source.heading_terms for source in sources}
    outdone = {
        source: max(
            (strongest[other] - strongest[source] for other in sources if matched[source] <= matched[other]), default=0
        )
        * bool(matched[source])
        for source in sources
    }
    naming: dict[frozenset[str], list[Sentence]] = {}
    for anchor in anchors:
        for name in _new_names(anchor, question):
            naming.setdefault(name, []).append(anchor)

    # A word of a name in the best sentences is likely the answer, and a fuller form of the name says more.
    candidates: Counter[str] = Counter()
    for anchor in anchors:
        candidates.update(dict.fromkeys(_name_terms(anchor, question), strength[anchor] ** 2))

    def signals(sentence: Sentence) -> Signals:
        source = sentence.source
        own = strength.get(sentence, 0) ** 2
        support = [candidates[term] - own for term in _name_terms(sentence, question)]
        pointed = pointed_at.get(source, 0)
        fills = _held(unanswered, sentence.setting)
        targets = [(mention(sentence, other), other) for other in unnamed if other is not source]
        sharers = [
            strength[anchor]
            for name in _new_names(sentence, question)
            for anchor in naming.get(name, ())
            if anchor.source is not source
        ]
        shared = max(sharers, default=0)
        return {
            "pointed_at": pointed,
            "opening_pointed_at": pointed * (sentence.position == 0),
            "fills_gap": fills,
            "linked_and_fills_gap": max(pointed, shared) * fills,
            "points_to_gap": max((level * answers[other] for level, other in targets), default=0),
            "points_to_strong_page": max((level * strongest[other] for level, other in targets), default=0),
            "shares_name": shared,
            "names_candidate": math.sqrt(max([0, *support])),
            "strong_page": strongest[source],
            "outdone_page": outdone[source],
            "title_fills_gap": _held(unanswered, source.subject.terms),
            "after_anchor": strength.get(sentence.neighbour(-1), 0),  # type: ignore[arg-type]
            "before_anchor": strength.get(sentence.neighbour(1), 0),  # type: ignore[arg-type]
        }

    return {sentence: signals(sentence) for sentence in shares}


def _new_names(sentence: Sentence, question: Probe) -> Iterable[frozenset[str]]:
    return (name for name in sentence.names if question.terms.isdisjoint(name) and _is_distinctive(name, sentence))


def _name_terms(sentence: Sentence, question: Probe) -> set[str]:
    terms = {term for name in _new_names(sentence, question) for term in name if len(term) > 3}
    return terms - sentence.source.subject.terms


def _is_distinctive(name: frozenset[str], sentence: Sentence) -> bool:
    """Not a month, or a heading word with a capital."""
    return len(name) > 1 or sentence.source.language.weight(sentence.names[name].lower()) > 0.5


def mention(sentence: Sentence, source: Source) -> float:
    """How surely the sentence names the page's subject, from 0 to 1."""
    subject = source.subject
    if subject.terms.isdisjoint(sentence.terms) or subject.terms <= sentence.source.subject.terms:
        return 0.0
    share = subject.share_in(sentence.terms)
    return share**3 * min(subject.total, 1) if share > 0.6 else 0.0
