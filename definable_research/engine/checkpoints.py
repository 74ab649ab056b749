"""A run's state at the end of a wave, as JSON, so that another process can go on from there without paying again."""

from typing import Literal

from pydantic import ValidationError

from definable_research.core.errors import ConfigurationError
from definable_research.core.pages import Page, SearchResult
from definable_research.core.record import Record
from definable_research.core.results import Failure, StageUsage
from definable_research.core.urls import url_key
from definable_research.engine.claims import Verdict
from definable_research.engine.gathering import Gatherer, Lead
from definable_research.engine.knowledge import Advice, Knowledge
from definable_research.engine.plans import Plan
from definable_research.engine.probes import Probe
from definable_research.engine.run import Parts, Run
from definable_research.engine.sources import Sentence, Source

Place = tuple[str, int]  # a sentence, by its page and position


class _Source(Record):
    page: Page
    private: bool
    snippet_only: bool
    ranks: dict[str, int]
    promise: float
    sought: str
    wave: int


class _Lead(Record):
    hit: SearchResult
    corpus: int
    promise: float
    wave: int


class Checkpoint(Record):
    format_version: Literal[1] = 1
    asked_as: str
    corpora: int
    plan: Plan
    novelty: list[float]
    failures: list[Failure]
    searches: int
    search_cost: float | None
    stages: list[StageUsage]
    asked: list[tuple[str, int]]
    answered_waves: set[int]
    pages_left: int
    leads: list[_Lead]
    sources: list[_Source]
    followed: dict[int, list[str]]
    hopped: list[str]
    seen: list[tuple[Place, float | None, str | None]]
    """Each sentence that the model saw, with any factor and subject that it gave."""
    missing: dict[int, str]
    agreement: list[float]
    is_credible: bool
    rulings: list[tuple[Place, Place, Verdict]]


def take(run: Run, parts: Parts, gatherer: Gatherer, knowledge: Knowledge) -> Checkpoint:
    def place(sentence: Sentence) -> Place:
        return sentence.source.url, sentence.position

    corpora, topics, advice, loading = list(parts.corpora), run.plan.topics, knowledge.advice, gatherer.loading
    return Checkpoint(
        asked_as=run.asked_as,
        corpora=len(corpora),
        plan=run.plan,
        novelty=run.novelty,
        failures=run.failures,
        searches=run.meter.searches,
        search_cost=run.meter.search_cost,
        stages=run.meter.stages,
        asked=[(query.text, corpora.index(corpus)) for query, corpus in gatherer.searcher.asked],
        answered_waves=gatherer.searcher.answered_waves,
        # A page that is still loading will be lost, so it counts as unread.
        pages_left=gatherer.pages_left + len(loading),
        leads=[
            _Lead(
                hit=lead.hit,
                corpus=corpora.index(lead.corpus),
                promise=lead.promise,
                wave=lead.wave * (lead not in loading),
            )
            for lead in gatherer.leads.values()
        ],
        sources=[_Source.model_validate(source, from_attributes=True) for source in gatherer.sources.values()],
        followed={topics.index(topic): queries for topic, queries in knowledge.followed.items()},
        hopped=knowledge.hopped,
        seen=[(place(s), advice.factors.get(s), advice.subjects.get(s)) for s in advice.seen],
        agreement=advice.agreement,
        is_credible=advice.is_credible,
        missing={topics.index(topic): query for topic, query in advice.missing.items()},
        rulings=[
            (place(a), place(b), v)
            for (a, b), v in knowledge.judge.rulings.items()
            if v.relation in ("same", "conflict")
        ],
    )


def restore(text: str, run: Run, parts: Parts, gatherer: Gatherer, knowledge: Knowledge) -> None:
    try:
        saved = Checkpoint.model_validate_json(text)
    except ValidationError:
        raise ConfigurationError("resume is not a checkpoint that this version can read.") from None
    if (saved.asked_as, saved.corpora) != (run.asked_as, len(parts.corpora)):
        raise ConfigurationError("The checkpoint was made for another question, or with other sources.")
    run.plan, run.novelty, run.failures, run.wave = saved.plan, saved.novelty, saved.failures, len(saved.novelty)
    run.meter.searches, run.meter.search_cost, run.meter.stages = saved.searches, saved.search_cost, saved.stages
    gatherer.searcher.asked = [(Probe(query, run.language), parts.corpora[at]) for query, at in saved.asked]
    gatherer.searcher.answered_waves, gatherer.pages_left = saved.answered_waves, saved.pages_left
    gatherer.leads = {
        url_key(lead.hit.url): Lead(lead.hit, parts.corpora[lead.corpus], promise=lead.promise, wave=lead.wave)
        for lead in saved.leads
    }
    for kept in saved.sources:
        source = Source(kept.page, run.language, private=kept.private, snippet_only=kept.snippet_only)
        source.ranks, source.promise, source.sought, source.wave = kept.ranks, kept.promise, kept.sought, kept.wave
        gatherer.sources[url_key(source.url)] = source
    at = {(source.url, s.position): s for source in gatherer.sources.values() for s in source.sentences}
    topics = run.plan.topics
    knowledge.followed = {topics[index]: queries for index, queries in saved.followed.items()}
    knowledge.hopped = saved.hopped
    for a, b, verdict in saved.rulings:
        if a in at and b in at:
            knowledge.judge.rule(at[a], at[b], verdict)
    knowledge.advice = Advice(
        factors={at[place]: factor for place, factor, _ in saved.seen if factor and place in at},
        subjects={at[place]: subject for place, _, subject in saved.seen if subject and place in at},
        seen={at[place] for place, _, _ in saved.seen if place in at},
        agreement=saved.agreement,
        is_credible=saved.is_credible,
        missing={topics[index]: query for index, query in saved.missing.items()},
    )
    knowledge.update(list(gatherer.sources.values()))
