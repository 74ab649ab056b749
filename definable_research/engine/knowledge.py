"""Everything read so far, ranked against the plan and gathered into the graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest

from definable_research.engine.graph import Judge, KnowledgeGraph
from definable_research.engine.phrasing import gist
from definable_research.engine.plans import Plan, Topic
from definable_research.engine.probes import Probe
from definable_research.engine.ranking import rank, survey
from definable_research.engine.run import Run
from definable_research.engine.signals import mention
from definable_research.engine.sources import Sentence, Source

TOKENS_PER_SENTENCE = 20
MIN_SENTENCES = 150
MISSING_BELOW = 0.45  # the share of a topic that some fact must hold for it to have any evidence
NAMED_RELEVANCE = 0.5
ENOUGH_WORDS = 6
SNIPPET_FACTOR = 0.5
RECENCY_FACTOR = 3.0


@dataclass
class Advice:
    """What the model has said, over all waves."""

    factors: dict[Sentence, float] = field(default_factory=dict)
    subjects: dict[Sentence, str] = field(default_factory=dict)
    seen: set[Sentence] = field(default_factory=set)
    missing: dict[Topic, str] = field(default_factory=dict)
    """A query for each topic that it last found unanswered."""
    agreement: list[float] = field(default_factory=list)
    """How far each of its selections agreed with the ranking, in standard deviations above chance."""
    is_credible: bool = False

    @property
    def is_satisfied(self) -> bool:
        """It is credible and finds nothing missing, so there is no more to ask it."""
        return self.is_credible and not self.missing


class Knowledge:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.judge, self.advice = Judge(), Advice()
        self.relevance: dict[Source, float] = {}
        self.ranked: dict[Sentence, tuple[float, Topic]] = {}
        self.graph = KnowledgeGraph({}, self.judge)
        self._made_from: object = None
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
        plan, config = self._run.plan, self._run.config
        if self._made_from == (made_from := (set(sources), plan.broad, plan.overview, list(plan.topics))):
            return
        self._made_from = made_from
        size = max(MIN_SENTENCES, config.max_context_tokens // TOKENS_PER_SENTENCE)
        self.relevance, self.ranked = dict.fromkeys(sources, 0.0), {}
        for question, topics in inquiries(plan):
            self._rank(question, topics, sources, size)
        self.rebuild()

    def _rank(self, question: str, topics: list[Topic], sources: Sequence[Source], size: int) -> None:
        plan, language, floor = self._run.plan, self._run.language, self._run.config.min_relevance
        asked = self.probe(question)
        queries = [Probe(topic.query, language) for topic in topics if topic.query != question]
        followed = [Probe(query, language) for topic in topics for query in self.followed.get(topic, ())]
        wordings = [asked, *queries, *followed]
        relevances = {source: max(relevance(probe, source) for probe in wordings) for source in sources}
        if plan.overview:
            shares = survey(wordings, sources)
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
        # In a survey, a topic that nothing speaks to gets no facts at all, rather than the least bad ones.
        if plan.broad and not any(p.share_in(s.setting) >= MISSING_BELOW for s in values for p in wordings):
            return
        probes = {topic: self.probe(f"{topic.question} {topic.query}") for topic in topics}
        chosen = nlargest(size, values, key=values.__getitem__)
        for sentence in chosen + [before for later in chosen for before in later.companions()]:
            values.setdefault(sentence, best * 1e-6)
            if (value := values[sentence] / best) > self.ranked.get(sentence, (0,))[0]:
                self.ranked[sentence] = value, max(topics, key=lambda topic: probes[topic].share_in(sentence.setting))

    def release(self) -> None:
        """Undo the circular references, so that a run's memory goes now and not in a long pause of the collector."""
        for source in self.relevance:
            source.sentences = []
        self.graph.release()

    def rebuild(self) -> None:
        """Apply the model's advice to the ranking, and make the graph anew."""
        factors = self.advice.factors
        advised = {s: (value * factors.get(s, 1), topic) for s, (value, topic) in self.ranked.items()}
        self.graph.release()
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
    titled = held & source.heading_terms
    found = {(s.block.section, held.intersection(s.stems)) for s in source.sentences}
    settings = {terms | titled | held & source.section_terms[section] for section, terms in found}
    together = max((math.fsum(map(weights.__getitem__, setting)) for setting in settings), default=0)
    # A long question has more words than any one page need hold.
    enough = sum(nlargest(ENOUGH_WORDS, weights.values()))
    return max(named, min((together + math.fsum(map(weights.__getitem__, held))) / 2 / enough, 1.0))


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
