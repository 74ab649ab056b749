"""Everything read so far, ranked against the plan and gathered into the graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from definable_research.engine.graph import Judge, KnowledgeGraph
from definable_research.engine.plans import Plan, Topic, gist
from definable_research.engine.probes import Probe
from definable_research.engine.ranking import rank
from definable_research.engine.run import Run
from definable_research.engine.signals import mention
from definable_research.engine.sources import Sentence, Source

TOKENS_PER_SENTENCE = 20
MIN_SENTENCES = 80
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
        self.followed: list[str] = []
        """The queries of later waves."""
        self.hopped: list[str] = []
        """The names that those were about."""

    def probe(self, text: str) -> Probe:
        return Probe(gist(text), self._run.language)

    def update(self, sources: Sequence[Source]) -> None:
        if self.relevance.keys() == set(sources):
            return
        plan, config = self._run.plan, self._run.config
        size = max(MIN_SENTENCES, config.max_context_tokens // TOKENS_PER_SENTENCE)
        texts = [plan.question, *self.followed, *(text for t in plan.topics for text in (t.question, *t.queries))]
        probes = [self.probe(text) for text in dict.fromkeys(texts)]
        self.relevance = {source: max(relevance(probe, source) for probe in probes) for source in sources}
        self.ranked = {}
        for question, topics in inquiries(plan):
            self._rank(question, topics, sources, size)
        self.rebuild()

    def _rank(self, question: str, topics: list[Topic], sources: Sequence[Source], size: int) -> None:
        language, floor = self._run.language, self._run.config.min_relevance
        queries = [Probe(query, language) for topic in topics for query in topic.queries if query != question]
        asked = self.probe(question)
        asked.text = question
        shares = rank(asked, queries, sources, size)
        # A chain's next page is as relevant as the sentence that names it.
        for sentence in list(shares)[:5]:
            for source in sources:
                inherited = 0.9 * self.relevance[sentence.source] * mention(sentence, source)
                self.relevance[source] = max(self.relevance[source], inherited)
        standing = _standing(sources, self._run.plan.recent)
        values = {s: share * standing[s.source] for s, share in shares.items() if self.relevance[s.source] >= floor}
        best = max(values.values(), default=1)
        probes = {topic: self.probe(f"{topic.question} {topic.queries[0]}") for topic in topics}
        for sentence in sorted(values, key=values.__getitem__, reverse=True)[:size]:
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
    if not held:
        return 0.0
    loose = held - source.heading_terms
    together = max(
        (sum(map(weights.__getitem__, held & s.setting)) for s in source.sentences if not loose.isdisjoint(s.terms)),
        default=sum(map(weights.__getitem__, held - loose)),
    )
    return (together + sum(map(weights.__getitem__, held))) / 2 / sum(weights.values())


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
