"""Everything read so far, ranked against the plan and gathered into the graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest

from definable_research.engine.graph import Judge, KnowledgeGraph
from definable_research.engine.plans import Plan, Topic, gist
from definable_research.engine.probes import Probe
from definable_research.engine.ranking import rank, survey
from definable_research.engine.run import Run
from definable_research.engine.signals import mention
from definable_research.engine.sources import Sentence, Source

TOKENS_PER_SENTENCE = 20
MIN_SENTENCES = 80
NAMED_RELEVANCE = 0.5
SNIPPET_FACTOR = 0.5
RECENCY_FACTOR = 3.0


@dataclass
class Advice:
    """What the model has said, over all waves."""

    factors: dict[Sentence, float] = field(default_factory=dict)
    subjects: dict[Sentence, str] = field(default_factory=dict)
    seen: set[Sentence] = field(default_factory=set)
    missing: dict[Topic, str] | None = None
    """A query for each topic that it finds unanswered. None until it has given a credible reply."""


class Knowledge:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.judge, self.advice = Judge(), Advice()
        self.relevance: dict[Source, float] = {}
        self.ranked: dict[Sentence, tuple[float, Topic]] = {}
        self.graph = KnowledgeGraph({}, self.judge)
        self._probes: dict[str, Probe] = {}
        self.followed: dict[Topic, list[str]] = {}
        """The queries of later waves."""
        self.hopped: list[str] = []
        """The names that those were about."""

    def probe(self, text: str) -> Probe:
        if text not in self._probes:
            self._probes[text] = Probe(gist(text), self._run.language)
            self._probes[text].text = text
        return self._probes[text]

    def update(self, sources: Sequence[Source]) -> None:
        if self.relevance.keys() == set(sources):
            return
        plan, config = self._run.plan, self._run.config
        size = max(MIN_SENTENCES, config.max_context_tokens // TOKENS_PER_SENTENCE)
        self.relevance, self.ranked = dict.fromkeys(sources, 0.0), {}
        for question, topics in inquiries(plan):
            self._rank(question, topics, sources, size)
        self.rebuild()

    def _rank(self, question: str, topics: list[Topic], sources: Sequence[Source], size: int) -> None:
        plan, language, floor = self._run.plan, self._run.language, self._run.config.min_relevance
        asked = self.probe(question)
        queries = [Probe(query, language) for topic in topics for query in topic.queries if query != question]
        followed = [Probe(query, language) for topic in topics for query in self.followed.get(topic, ())]
        relevances = {source: max(relevance(p, source) for p in [asked, *queries, *followed]) for source in sources}
        if plan.overview:
            shares = survey([asked, *queries, *followed], sources)
        else:
            shares = rank(asked, queries + followed * plan.broad, sources, size)
            # A chain's next page is as relevant as the sentence that names it.
            for sentence in list(shares)[:10]:
                for source in sources:
                    inherited = 0.9 * relevances[sentence.source] * mention(sentence, source)
                    relevances[source] = max(relevances[source], inherited)
        self.relevance = {source: max(self.relevance[source], relevances[source]) for source in sources}
        standing = _standing(sources, plan.recent)
        values = {s: share * standing[s.source] for s, share in shares.items() if relevances[s.source] >= floor}
        best = max(values.values(), default=1)
        probes = {topic: self.probe(f"{topic.question} {topic.queries[0]}") for topic in topics}
        chosen = nlargest(size, values, key=values.__getitem__)
        for sentence in chosen + [before for sentence in chosen for before in sentence.leans_on()]:
            values.setdefault(sentence, best * 1e-6)
            if (value := values[sentence] / best) > self.ranked.get(sentence, (0,))[0]:
                self.ranked[sentence] = value, max(topics, key=lambda topic: probes[topic].share_in(sentence.setting))

    def rebuild(self) -> None:
        """Apply the model's advice to the ranking, and make the graph anew."""
        factors = self.advice.factors
        advised = {s: (value * factors.get(s, 1), topic) for s, (value, topic) in self.ranked.items()}
        self.graph = KnowledgeGraph(dict(sorted(advised.items(), key=lambda item: -item[1][0])), self.judge)


def inquiries(plan: Plan) -> list[tuple[str, list[Topic]]]:
    """The questions to rank against, each with its topics. A survey's topics each get a ranking of their own."""
    return [(topic.question, [topic]) for topic in plan.topics] if plan.broad else [(plan.question, plan.topics)]


def relevance(probe: Probe, source: Source) -> float:
    """How much of the probe a page holds, and holds in one place. Other pages have no say in it."""
    weights = {term: weight**2 for term, weight in probe.weights.items()}
    held = source.terms.intersection(weights)
    # A page about something that the probe names bears on it, whatever else the probe asks.
    named = NAMED_RELEVANCE * (probe.spells(source.subject) == 1)
    if not held:
        return named
    loose = held - source.heading_terms
    together = max(
        (sum(map(weights.__getitem__, held & s.setting)) for s in source.sentences if not loose.isdisjoint(s.terms)),
        default=sum(map(weights.__getitem__, held - loose)),
    )
    return max(named, (together + sum(map(weights.__getitem__, held))) / 2 / sum(weights.values()))


def _standing(sources: Sequence[Source], prefer_recent: bool) -> dict[Source, float]:
    """How far each source is favoured, whatever it says."""
    dates = sorted({source.page.published for source in sources if source.page.published})
    standing = {}
    for source in sources:
        factor = SNIPPET_FACTOR if source.snippet_only else 1.0
        if prefer_recent and len(dates) > 1 and source.page.published:
            factor *= RECENCY_FACTOR ** (dates.index(source.page.published) / (len(dates) - 1) - 0.5)
        if source.page.trust is not None:
            factor *= math.exp(4 * (source.page.trust - 0.5))
        standing[source] = factor
    return standing
