"""What is still missing."""

import math
from collections.abc import Sequence

from definable_research.core.results import TopicGap
from definable_research.engine.graph import Finding
from definable_research.engine.knowledge import MISSING_BELOW, Knowledge
from definable_research.engine.plans import Plan, Topic
from definable_research.engine.probes import ROOT_LETTERS, Probe
from definable_research.engine.ranking import weigh
from definable_research.engine.signals import Signals
from definable_research.engine.weights import ANSWERED

PARTIAL_BELOW = 0.7
SETTLED_FROM = 0.85
CHAIN_LENGTH = 3
# The chance of a whole answer below which code calls it partial: alone, and against a credible model's word.
DOUBT_BELOW = 0.4
OVERRULE_BELOW = 0.1


def support(probe: Probe, findings: Sequence[Finding], facts: int) -> float:
    """How much of the probe the few facts that suit it best hold between them."""
    held: frozenset[str] = frozenset()
    settings = {probe.terms & finding.lead.setting for finding in findings}
    for _ in range(facts):
        held = max((held | setting for setting in sorted(settings, key=sorted)), key=probe.share_in, default=held)
    return probe.share_in(held)


def find_gaps(plan: Plan, knowledge: Knowledge, findings: Sequence[Finding]) -> dict[Topic, TopicGap]:
    # A snippet is too little to go on by itself.
    read = [f for f in findings if not all(sentence.source.snippet_only for sentence in f.sentences)]
    advice, facts = knowledge.advice, 1 if plan.broad else CHAIN_LENGTH
    wordings = {topic: [knowledge.probe(topic.question), knowledge.probe(topic.query)] for topic in plan.topics}
    sure = {topic: max(support(probe, read, facts) for probe in probes) for topic, probes in wordings.items()}
    # A credible model knows a paraphrase when it sees one, where code can only count words.
    enough = MISSING_BELOW if plan.is_chain or advice.is_credible else PARTIAL_BELOW
    doubted = advice.missing if advice.is_credible else {}
    open_topics = [topic for topic in plan.topics if sure[topic] < enough or topic in doubted]
    if plan.broad and not advice.is_credible:
        # An item's name can outweigh the aspect that is asked about it.
        open_topics = [t for t in plan.topics if t in open_topics or _untouched(wordings[t][0], read) >= 0.5]
    if plan.is_chain and not open_topics and not _looks_answered(plan, knowledge, read):
        open_topics = [min(plan.topics, key=sure.__getitem__)]
    return {
        topic: TopicGap(
            topic=topic.question,
            status="missing"
            if all(support(p, _own(plan, topic, findings), facts) < MISSING_BELOW for p in wordings[topic])
            else "partial",
            suggested_queries=[advice.missing.get(topic) or " ".join(wordings[topic][-1].spellings.values())],
        )
        for topic in open_topics
    }


def _own(plan: Plan, topic: Topic, findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.topic is topic or not plan.broad]


def _looks_answered(plan: Plan, knowledge: Knowledge, findings: Sequence[Finding]) -> bool:
    if is_settled(plan, knowledge, findings):
        return True
    question, is_credible = knowledge.probe(plan.question), knowledge.advice.is_credible
    chance = weigh({True: answer_signals(question, knowledge, findings), False: {}}, ANSWERED)[True]
    if is_credible:
        return chance >= OVERRULE_BELOW
    # Pages on the right subject are no answer if none of them touches what is asked about it.
    return chance >= DOUBT_BELOW and (bool(question.years) or _untouched(question, findings) < 0.5)


def _untouched(question: Probe, findings: Sequence[Finding]) -> float:
    """Of the main words outside the question's names, the share that no fact has in any form."""
    said = {term[:ROOT_LETTERS] for finding in findings for term in finding.lead.setting}
    asked = [term for term in question.main_terms if not any(f" {term} " in name for name in question.names)]
    return sum(term[:ROOT_LETTERS] not in said for term in asked) / (len(asked) or 1)


def is_settled(plan: Plan, knowledge: Knowledge, findings: Sequence[Finding]) -> bool:
    """Whether one of the best facts speaks to every part of the question."""
    question = knowledge.probe(plan.question)
    return not plan.overview and _words_held(question, findings) >= SETTLED_FROM


def _words_held(question: Probe, findings: Sequence[Finding]) -> float:
    best = sorted(findings, key=lambda finding: -finding.value)[:3]
    return max((question.words_in(finding.lead.setting) for finding in best), default=0)


def answer_signals(question: Probe, knowledge: Knowledge, findings: Sequence[Finding]) -> Signals:
    """How far the facts look like a whole answer."""
    best = sorted(findings, key=lambda finding: -finding.value)[:10]
    sources = list(dict.fromkeys(finding.source for finding in best))
    phrases = [f" {' '.join(finding.lead.stems)} {finding.source.subject.phrase}" for finding in findings]
    found_names = [any(name in phrase for phrase in phrases) for name in question.names]
    linked = [source for source in sources if source.wave > 1 and knowledge.graph.bridge_to(source) in best]
    return {
        "prior": 1.0,
        "question_in_fact": support(question, best, 1),
        "question_in_chain": support(question, best, CHAIN_LENGTH),
        "question_in_page": max((question.share_in(source.terms) for source in sources), default=0),
        "words_in_fact": _words_held(question, best),
        "phrases_in_facts": len({pair for pair in question.pairs if f" {' '.join(pair)} " in "".join(phrases)})
        / (len(question.pairs) or 1),
        "names_found": sum(found_names) / len(found_names) if found_names else 0.5,
        "named_page": max((question.spells(source.subject) for source in sources), default=0),
        "best_is_named": sources[0].subject.share_in(question.terms) if sources else 0,
        "linked_pages": math.log1p(len(linked)),
        "question_length": math.log1p(len(question.terms)),
    }
