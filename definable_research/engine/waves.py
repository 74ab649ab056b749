"""What each wave searches for, and when there is no point in another."""

import asyncio
import math
from collections.abc import Iterable
from typing import NamedTuple

from definable_research.core.pages import SearchResult
from definable_research.core.results import StopReason
from definable_research.engine.coverage import find_gaps
from definable_research.engine.gathering import Gatherer, Lead
from definable_research.engine.hops import FollowUp, hop_signals
from definable_research.engine.knowledge import Knowledge
from definable_research.engine.phrasing import wants_number
from definable_research.engine.planning import plan_with_model
from definable_research.engine.plans import Topic
from definable_research.engine.probes import Probe, names, subject_of
from definable_research.engine.queries import is_repeat, is_short
from definable_research.engine.ranking import weigh
from definable_research.engine.run import Parts, Request, Run
from definable_research.engine.weights import HOPS

FIRST_WAVE_SHARE = 0.6
SURVEY_WAVE_SHARE = 0.8
SNIPPET_PATIENCE = 2.0  # seconds that the planner waits for the first search
GOOD_ENOUGH = 0.004
MIN_HOP_CHANCE = 0.015
MAX_HOPS = 5
MAX_GAP_SCALE = 30


def _allowance(run: Run, gatherer: Gatherer) -> int:
    """The pages that this wave may read. Some are held back, or later waves would have nothing to read."""
    if run.wave == run.config.limits.max_waves:
        return gatherer.pages_left
    return math.ceil(gatherer.pages_left * (SURVEY_WAVE_SHARE if run.plan.broad else FIRST_WAVE_SHARE))


async def first_wave(run: Run, parts: Parts, request: Request, gatherer: Gatherer) -> None:
    plan, pages = run.plan, _allowance(run, gatherer)
    for corpus in parts.corpora:
        for hit in corpus.pinned:
            gatherer.pin(hit, corpus)
    # Snippets and past answers may quote the user's documents, which a plan for the web must not see.
    mixed = any(c.private for c in parts.corpora) and len(gatherer.searcher.trusted) < len(parts.corpora)

    def search(query: str, count: int) -> list[asyncio.Task[list[SearchResult]]]:
        if _is_known(query, run, request, gatherer):
            return []
        tasks = gatherer.search(query, max(count, 1))
        return [task for corpus, task in tasks.items() if not (mixed and corpus.private)]

    if parts.planner and not request.sub_questions:
        roles = ("user",) if mixed else ("user", "assistant")
        history = [message for message in request.history if message.role in roles and message.content]
        hits: list[SearchResult] = []
        if (
            is_short(request.question)
            and (request.written_by_model or not history)
            and (first := search(plan.question, pages // 2))
        ):
            done, _ = await asyncio.wait(first, timeout=SNIPPET_PATIENCE)
            hits = [hit for task in done for hit in task.result()]
        local_topics = plan.topics

        def on_topic(topic: Topic) -> None:
            search(topic.query, round(pages / 4))

        await plan_with_model(run, parts.planner, request.question, history, hits, on_topic)
        if plan.topics is not local_topics:
            return
    queries = [topic.query for topic in plan.topics if topic.query != plan.question]
    if plan.broad or request.sub_questions:
        if len(queries) == 2 and plan.overview and not request.sub_questions:  # some pages are about the pair
            queries.append(plan.question)
        for query in (queries := queries or [plan.question]):
            search(query, round(pages / len(queries)))
        return
    queries = (
        queries
        or [
            name for name in names(plan.question, run.language) if " " in name or Probe(name, run.language).total > 0.8
        ][:3]
    )
    if _is_known(plan.question, run, request, gatherer):
        return
    search(plan.question, max(pages - len(queries), pages // 2))
    for query in queries:
        search(query, 1)


def _is_known(query: str, run: Run, request: Request, gatherer: Gatherer) -> bool:
    """Whether an earlier turn's evidence already answers the query."""
    probe = Probe(query, run.language)
    for result in request.earlier:
        answered = {fact.sub_question for fact in result.facts} - {gap.topic for gap in result.gaps}
        if any(is_repeat(probe, Probe(question, run.language)) for question in answered):
            return True
    recalled = (sentence for source in gatherer.sources.values() if not source.wave for sentence in source.sentences)
    holding = (sentence for sentence in recalled if len(probe.terms) > 2 and probe.words_in(sentence.setting) == 1)
    return any(not wants_number(query) or any(map(str.isdigit, sentence.terms - probe.terms)) for sentence in holding)


def novelty(run: Run, knowledge: Knowledge) -> float:
    """The share of this wave's facts that are new and good enough for the context.

    A page's facts are its best few sentences: the long tail that any page has would drown the ratio.
    """
    best: dict[object, list[bool]] = {}
    for sentence, finding in knowledge.graph.finding_of.items():
        if sentence.source.wave == run.wave and len(facts := best.setdefault(sentence.source, [])) < 2:
            is_new = all(other.source.wave == run.wave for other in finding.sentences)
            facts.append(is_new and finding.value >= GOOD_ENOUGH)
    flags = [flag for facts in best.values() for flag in facts]
    return round(sum(flags) / len(flags), 3) if flags else 0.0


class Outlook(NamedTuple):
    gaps: list[Topic]
    follow_ups: dict[FollowUp, float]
    """The queries worth sending, best first, each with its chance of helping."""


def assess(run: Run, knowledge: Knowledge, unread: Iterable[Lead]) -> Outlook:
    plan, advice = run.plan, knowledge.advice
    gaps = list(find_gaps(plan, knowledge, knowledge.graph.findings))
    saw_private = any(sentence.source.private for sentence in advice.seen)
    chance = 1.0 if advice.is_credible else 0.1
    found = {FollowUp(query, topic, saw_private): chance for topic, query in advice.missing.items()}
    question, best = knowledge.probe(plan.question), knowledge.graph.findings[:3]
    if plan.is_chain and not any(question.words_in(finding.lead.setting) == 1 for finding in best):
        titles = {Probe(subject_of(lead.hit.title), run.language).terms for lead in unread}
        chances = weigh(hop_signals(question, knowledge, run.wave, titles), HOPS)
        # While something is unanswered, the best names are followed however finished the rest looks.
        scale = min(1 / (1 - chances.get(None, 0) + 1e-9), MAX_GAP_SCALE) if gaps else 1
        hops = [(hop, chance * scale) for hop, chance in chances.items() if hop and chance * scale >= MIN_HOP_CHANCE]
        found |= hops[:MAX_HOPS]
    return Outlook(gaps, found | {FollowUp(topic.question, topic): 0.3 for topic in gaps})


def next_wave(run: Run, outlook: Outlook, knowledge: Knowledge, gatherer: Gatherer) -> StopReason | None:
    """Start the next wave, or say why there is none."""
    limits, gaps = run.config.limits, outlook.gaps
    follow_ups = [
        item for item in outlook.follow_ups.items() if gatherer.is_new(item[0].query, private=item[0].private)
    ]
    worked = run.wave in gatherer.searcher.answered_waves or not run.meter.searches
    stops: dict[StopReason, bool] = {
        "timeout": run.seconds_left <= 0,
        "spend_limit": run.meter.exhausted,
        "search_failed": bool(gaps) and not gatherer.searcher.answered_waves and not worked,
        "covered": not gaps and not follow_ups,
        "low_novelty": run.wave > 1 and worked and run.novelty[-1] < run.config.early_termination_threshold,
        "max_waves": run.wave >= limits.max_waves,
        "max_sources": gatherer.pages_left <= 0,
        "no_new_queries": not follow_ups and not (knowledge.graph.findings and gatherer.unread),
    }
    if reason := next((reason for reason, applies in stops.items() if applies), None):
        return reason
    run.wave += 1
    pages = _allowance(run, gatherer)
    chosen = follow_ups[: min(pages, 2) if run.config.follow_up == "depth" else pages]
    total = sum(chance for _, chance in chosen)
    spare = pages - len(chosen)
    for follow_up, chance in chosen:
        knowledge.followed.setdefault(follow_up.topic, []).append(follow_up.query)
        knowledge.hopped.append(follow_up.name)
        count = 1 + round(spare * chance / total)
        gatherer.search(follow_up.query, count, private=follow_up.private, name=follow_up.name, chance=chance)
    if not chosen:
        gatherer.read_more(pages, 0)
    return None
