"""What is still missing, and what to search for next."""

from collections.abc import Sequence
from dataclasses import dataclass

from definable_research.core.results import TopicGap
from definable_research.engine.graph import Finding
from definable_research.engine.knowledge import Knowledge
from definable_research.engine.plans import Plan, Topic
from definable_research.engine.probes import Probe

MISSING_BELOW = 0.45
PARTIAL_BELOW = 0.75
SETTLED_FROM = 0.85
CHAIN_LENGTH = 3
HOP_FINDINGS = 6
MIN_HOP_VALUE = 0.1


@dataclass(frozen=True)
class FollowUp:
    query: str
    private: bool
    """Made with sight of the user's own documents."""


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


def hops(plan: Plan, knowledge: Knowledge, wave: int) -> list[FollowUp]:
    """Queries about the names that this wave's best facts bring up, with what the question still asks."""
    question, graph = knowledge.probe(plan.question), knowledge.graph
    strength: dict[frozenset[str], float] = {}
    found: dict[frozenset[str], FollowUp] = {}
    for finding in graph.findings[:HOP_FINDINGS]:
        sentence, source = finding.lead, finding.source
        if finding.value < MIN_HOP_VALUE or source.wave < wave:
            continue
        for order, (terms, name) in enumerate(graph.open_entities(finding)):
            probe = Probe(name, source.language)
            if probe.share_in(question.terms | source.heading_terms) > 0.7 or not terms <= sentence.terms:
                continue
            at = min(map(sentence.stems.index, terms))
            # In "directed by X", the question's own word points at the name.
            cue = {stem[:5] for stem in sentence.stems[max(at - 4, 0) : at] if stem not in source.heading_terms}
            cued = sum(weight for term, weight in question.weights.items() if term[:5] in cue)
            value = finding.value * min(probe.total, 1.5) ** 2 * (1 + 4 * min(cued, 0.6)) / (1 + 0.3 * order)
            strength[terms] = strength.get(terms, 0) + value
            found.setdefault(terms, FollowUp(" ".join([name, *_still_asked(question, finding)]), source.private))
    return [found[terms] for terms in sorted(strength, key=strength.__getitem__, reverse=True)]


def _still_asked(question: Probe, finding: Finding) -> list[str]:
    rest = [term for term in question.weights if term not in finding.lead.setting and question.weights[term] > 0.2]
    return [question.spellings[term] for term in rest if question.weights[term] < 0.75][:4]
