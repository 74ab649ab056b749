"""The most evidence that fits in a budget."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from definable_research.core.language import Language
from definable_research.engine.graph import Finding, KnowledgeGraph
from definable_research.engine.plans import Plan, Topic
from definable_research.engine.probes import Probe
from definable_research.engine.sources import Source


@dataclass(frozen=True)
class Taste:
    min_value: float
    """Below this, spare budget is better left unspent."""
    fatigue: float
    """How fast a topic or source loses its appeal with each fact taken from it."""
    wanted: Mapping[str, float] = field(default_factory=dict)
    """What the plan's queries add to the question, by weight. A fact is worth more for each that others lack."""


ANSWER = Taste(min_value=0.00002, fatigue=0.04)
OVERVIEW = Taste(min_value=0.02, fatigue=0.25)
FIRST_FACT_SHARE = 0.5
NEW_WORDS_GAIN = 3
SAID_ONCE = 0.3  # what is left of a wanted word's weight once a fact has it
TOPIC_SHARE = 0.05  # what a topic's first fact is worth at least


def taste_for(plan: Plan, language: Language) -> Taste:
    """Where topics stand apart each needs its share, and there is no chain whose faint last link must be kept."""
    if not plan.is_chain:
        return OVERVIEW
    asked, queries = Probe(plan.question, language), [Probe(topic.query, language) for topic in plan.topics]
    return replace(ANSWER, wanted={t: q.weights[t] for q in queries for t in q.main_terms if t not in asked.terms})


def choose(
    graph: KnowledgeGraph,
    budget: int,
    cost: Callable[[Finding], int],
    header_cost: Callable[[Source], int],
    taste: Taste,
) -> list[Finding]:
    """Take findings by worth per token, in order. Each lowers the worth of those that are like it."""
    basket = _Basket(graph, cost, header_cost, taste)
    candidates = [finding for finding in graph.findings if finding.value >= taste.min_value]
    # Where the best facts are too long, a short irrelevant one is no substitute.
    good = [finding for finding in candidates if finding.value >= FIRST_FACT_SHARE * candidates[0].value]
    if not (first := next((finding for finding in good if basket.price(finding) <= budget), None)):
        return []
    place = {finding: index for index, finding in enumerate(candidates)}
    by_source: dict[Source, list[Finding]] = defaultdict(list)
    for finding in candidates:
        by_source[finding.source].append(finding)
    queue = [(-basket.worth(finding), place[finding]) for finding in candidates]
    heapq.heapify(queue)
    heapq.heappush(queue, (-math.inf, place[first]))
    while queue:
        _, index = heapq.heappop(queue)
        finding = candidates[index]
        if finding in basket.chosen or basket.spent + basket.price(finding) > budget:
            continue
        # Worth falls as the basket fills, so it is checked again only when a finding comes up.
        if basket.chosen and queue and -(worth := basket.worth(finding)) > queue[0][0]:
            heapq.heappush(queue, (-worth, index))
            continue
        opened = basket.take(finding)
        for other in (other for source in opened for other in by_source[source]):
            if other not in basket.chosen:  # its header is now paid for
                heapq.heappush(queue, (-basket.worth(other), place[other]))
    return list(basket.chosen)


class _Basket:
    def __init__(
        self, graph: KnowledgeGraph, cost: Callable[[Finding], int], header_cost: Callable[[Source], int], taste: Taste
    ) -> None:
        self._fatigue, self._wanted = taste.fatigue, dict(taste.wanted)
        self._graph, self._cost, self._header_cost = graph, cache(cost), cache(header_cost)
        self.chosen: dict[Finding, None] = {}
        self.spent = 0
        self._topics: Counter[Topic] = Counter()
        self._sources: Counter[Source] = Counter()
        self._bundles: dict[Finding, list[Finding]] = {}
        self._first_of_topic = {finding.topic: finding for finding in reversed(graph.findings)}

    def _bundle(self, finding: Finding) -> list[Finding]:
        """The finding, and those that it would mislead or puzzle without."""
        if finding not in self._bundles:
            before = filter(None, map(self._graph.finding_of.get, finding.lead.companions()))
            # A page reached by a hop is there because of the fact that named it, so the chain stays whole.
            bridge = filter(None, [self._graph.bridge_to(finding.source)] if finding.source.wave > 1 else [])
            members = [finding, *before, *bridge]
            rivals = [rival for member in members for rival in list(member.rivals)[:3]]
            self._bundles[finding] = list(dict.fromkeys(members + rivals))
        return [member for member in self._bundles[finding] if member not in self.chosen]

    def price(self, finding: Finding) -> int:
        bundle = self._bundle(finding)
        unopened = {member.source for member in bundle if not self._sources[member.source]}
        return sum(map(self._cost, bundle)) + sum(map(self._header_cost, unopened))

    def worth(self, finding: Finding) -> float:
        value = finding.value
        if self._first_of_topic[finding.topic] is finding and not self._topics[finding.topic]:
            value = max(value, min(TOPIC_SHARE, value * 5))
        new_words = sum(weight for term, weight in self._wanted.items() if term in finding.lead.terms)
        value *= (1 + NEW_WORDS_GAIN * new_words) ** 2
        value *= (1 - self._repeats(finding)) ** 2
        value /= (1 + self._fatigue * self._topics[finding.topic]) ** 2
        value /= 1 + self._fatigue * self._sources[finding.source]
        # Chances are rough, so their differences are softened before cost has its say.
        return float(value**0.7 / (self.price(finding) + 10))

    def _repeats(self, finding: Finding) -> float:
        """How much of it some chosen finding already says, beyond what any two on one subject share."""
        terms = finding.lead.terms
        shared = (len(terms & other.lead.terms) for other in finding.alike if other in self.chosen)
        most = max(shared, default=0) / len(terms)
        return max(most - 0.5, 0) * 1.7

    def take(self, finding: Finding) -> set[Source]:
        """Add the finding with its bundle, and return the sources that this opens."""
        self.spent += self.price(finding)
        bundle = self._bundle(finding)
        opened = {member.source for member in bundle if not self._sources[member.source]}
        for member in bundle:
            self.chosen[member] = None
            for term in member.lead.setting.intersection(self._wanted):
                self._wanted[term] *= SAID_ONCE
            self._topics[member.topic] += 1
            self._sources[member.source] += 1
        return opened
