"""What each later wave searches for, and when there is no point in another."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from definable_research.core.results import StopReason
from definable_research.engine.coverage import find_gaps
from definable_research.engine.gathering import Gatherer, Lead
from definable_research.engine.hops import FollowUp, hop_signals
from definable_research.engine.knowledge import Knowledge
from definable_research.engine.plans import Topic
from definable_research.engine.probes import Probe, subject_of
from definable_research.engine.ranking import weigh
from definable_research.engine.run import Run
from definable_research.engine.weights import HOPS

FIRST_WAVE_SHARE = 0.45
SURVEY_WAVE_SHARE = 0.8
GOOD_ENOUGH = 0.004  # a fact's value, against the best one's
MIN_HOP_CHANCE = 0.015
MAX_HOPS = 5
MAX_GAP_SCALE = 30


def allowance(run: Run, gatherer: Gatherer) -> int:
    """The pages that this wave may read. Some are held back, or later waves would have nothing to read."""
    if run.wave == run.config.limits.max_waves:
        return gatherer.pages_left
    return math.ceil(gatherer.pages_left * (SURVEY_WAVE_SHARE if run.plan.broad else FIRST_WAVE_SHARE))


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
    suggested = [FollowUp(query, topic, saw_private) for topic, query in advice.missing.items()]
    found = {follow_up: 1.0 for follow_up in suggested if advice.is_credible}
    question, best = knowledge.probe(plan.question), knowledge.graph.findings[:3]
    if plan.is_chain and not any(question.words_in(finding.lead.setting) == 1 for finding in best):
        titles = {Probe(subject_of(lead.hit.title), run.language).terms for lead in unread}
        chances = weigh(hop_signals(question, knowledge, run.wave, titles), HOPS)
        # While something is unanswered, the best names are followed however finished the rest looks.
        scale = min(1 / (1 - chances.get(None, 0) + 1e-9), MAX_GAP_SCALE) if gaps else 1
        hops = [(hop, chance * scale) for hop, chance in chances.items() if hop and chance * scale >= MIN_HOP_CHANCE]
        found |= hops[:MAX_HOPS]
    found |= {FollowUp(topic.question, topic): 0.3 for topic in gaps}
    # A model that has not earned trust is heard last, and only where code sees a gap too.
    unproven = [follow_up for follow_up in suggested if follow_up not in found and follow_up.topic in gaps]
    return Outlook(gaps, found | dict.fromkeys(unproven, MIN_HOP_CHANCE))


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
    pages = allowance(run, gatherer)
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
