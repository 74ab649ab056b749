"""What is still missing, and what to search for next."""

from collections.abc import Sequence

from definable_research.core.results import TopicGap
from definable_research.engine.graph import Finding
from definable_research.engine.knowledge import Knowledge
from definable_research.engine.plans import Plan, Topic
from definable_research.engine.probes import Probe

MISSING_BELOW = 0.45
PARTIAL_BELOW = 0.75
SETTLED_FROM = 0.85
CHAIN_LENGTH = 3


def support(probe: Probe, findings: Sequence[Finding]) -> float:
    """How much of the probe the few facts that suit it best hold between them."""
    held: frozenset[str] = frozenset()
    settings = [probe.terms & finding.lead.setting for finding in findings]
    for _ in range(CHAIN_LENGTH):
        held = max((held | setting for setting in settings), key=probe.share_in, default=held)
    return probe.share_in(held)


def find_gaps(plan: Plan, knowledge: Knowledge, findings: Sequence[Finding]) -> dict[Topic, TopicGap]:
    read = [f for f in findings if not all(sentence.source.snippet_only for sentence in f.sentences)]
    missing = knowledge.advice.missing
    gaps = {}
    for topic in plan.topics:
        probes = [knowledge.probe(text) for text in dict.fromkeys([topic.question, *topic.queries])]
        seen = max(support(probe, findings) for probe in probes)
        sure = max(support(probe, read) for probe in probes)
        # A credible model knows a paraphrase when it sees one. Code can only count words.
        is_open = sure < PARTIAL_BELOW if missing is None else topic in missing or sure < MISSING_BELOW
        if is_open:
            gaps[topic] = TopicGap(
                topic=topic.question,
                status="missing" if seen < MISSING_BELOW else "partial",
                suggested_queries=[(missing or {}).get(topic) or " ".join(probes[0].spellings.values())],
            )
    return gaps


def is_settled(plan: Plan, knowledge: Knowledge) -> bool:
    """Whether one fact speaks to every part of the question, so that there is no chain to follow."""
    question = knowledge.probe(plan.question)
    asked = {term for term, weight in question.weights.items() if weight > 0.2} or question.terms
    return any(
        len(asked & finding.lead.setting) >= SETTLED_FROM * len(asked) and not finding.source.snippet_only
        for finding in knowledge.graph.findings[:3]
    )
