"""The next links of a chain: names that the best facts bring up, searched with what the question still asks."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from definable_research.core.language import Language, words
from definable_research.core.numerals import month_names
from definable_research.engine.graph import Finding
from definable_research.engine.knowledge import Knowledge
from definable_research.engine.plans import Topic
from definable_research.engine.probes import ROOT_LETTERS, Probe
from definable_research.engine.signals import Signals

FINDINGS = 16
OPEN_WORDS = 5


@dataclass(frozen=True)
class FollowUp:
    query: str
    topic: Topic
    private: bool = False
    """Made with sight of the user's own documents."""
    name: str = ""
    """Whom or what it is about, if it is a hop."""


def hop_signals(
    question: Probe, knowledge: Knowledge, wave: int, unread_titles: Collection[frozenset[str]]
) -> dict[FollowUp | None, Signals]:
    """Signals for each name worth a thought. None stands for following no name at all."""
    if not knowledge.graph.findings:
        return {}
    firsts = {finding.source: finding for finding in reversed(knowledge.graph.findings)}
    named = [finding for source, finding in firsts.items() if question.spells(source.subject)]
    findings = list(dict.fromkeys([*knowledge.graph.findings[:FINDINGS], *named]))
    # What has a page of its own needs no place in a query about something else.
    settled = frozenset().union(
        *(finding.source.subject.terms for finding in named if finding.source.subject.total > 0.8)
    )
    mentions = Counter(terms for finding in findings for terms in finding.lead.names)
    seen = {frozenset(finding.source.language.terms(name)) for name in knowledge.hopped for finding in findings[:1]}
    signals: dict[FollowUp | None, Signals] = {None: _rest_signals(question, knowledge, wave)}
    for finding in findings:
        source = finding.source
        own = [(source.subject.terms, source.subject.text)] if source.subject.terms else []
        for order, (terms, text) in enumerate([*knowledge.graph.open_entities(finding), *own]):
            name = Probe(text, source.language)
            if terms in seen or name.share_in(question.terms) > 0.9 or _is_date(text, source.language):
                continue
            seen.add(terms)
            is_subject = terms == source.subject.terms
            query = " ".join([text, *_still_asked(question, finding, settled)])
            signals[FollowUp(query, finding.topic, source.private, text)] = {
                "fact_value": math.log(min(finding.value, 1)),
                "fact_opens_page": float(finding.lead.position == 0),
                "page_in_question": source.subject.share_in(question.terms) ** 2,
                "page_spelled_out": question.spells(source.subject) ** 2,
                "page_was_followed": float(source.wave < wave),
                "page_led_somewhere": float(any(knowledge.graph.bridge_to(to) is finding for to in firsts)),
                "page_is_new": float(source.wave == wave > 1),
                "page_length": math.log(min(len(source.sentences), 50) + 1),
                "is_page_subject": float(is_subject),
                "name_in_title": 0 if is_subject else name.share_in(source.heading_terms),
                "name_in_question": name.share_in(question.terms),
                "name_weight": min(name.total, 2),
                "name_rarity": max(name.weights.values(), default=0),
                "one_word": float(" " not in text),
                "long_name": float(text.count(" ") > 2),
                "order_in_fact": 0 if is_subject else math.log1p(order),
                "mentions": math.log1p(mentions[terms]),
                "titles_a_hit": float(name.terms in unread_titles),
                "titles_a_page": float(any(name.share_in(other.subject.terms) > 0.9 for other in knowledge.relevance)),
            } | _cues(question, finding, text)
    return signals


def _is_date(name: str, language: Language) -> bool:
    return all(word.isdigit() or word in month_names(language.code) for word in words(name))


def _cues(question: Probe, finding: Finding, name: str) -> Signals:
    """In "directed by X", a word of the question points at the name."""
    source = finding.source
    before, found, after = finding.lead.text.partition(name)
    if not found:
        return {}
    cues = {term[:ROOT_LETTERS]: w for term, w in question.weights.items() if term not in source.heading_terms}

    def weight(stems: list[str]) -> float:
        return min(sum(cues.get(stem[:ROOT_LETTERS], 0) for stem in stems), 1)

    stems = source.language.terms(before)
    return {
        "cue_just_before": weight(stems[-2:]),
        "cue_before": weight(stems[-6:]),
        "cue_after": weight(source.language.terms(after)[:4]),
        "in_brackets": float(before.count("(") > before.count(")")),
        "after_comma": float(before.rstrip().endswith(",")),
        "before_word": float(after[1:2].islower() and after.split()[0] not in source.language.stopwords),
        "after_stop_word": float(bool(stems) and before.split()[-1] in source.language.stopwords),
    }


def _rest_signals(question: Probe, knowledge: Knowledge, wave: int) -> Signals:
    """How finished the answer looks."""
    findings = knowledge.graph.findings
    best, asked = findings[0], question.main_terms
    held = max(sum(term in finding.lead.setting for term in asked) for finding in findings[:3])
    dead_ends = sum(
        finding.lead.position == 0
        and question.spells(finding.source.subject) == 1
        and not any(knowledge.graph.bridge_to(source) is finding for source in knowledge.graph.sources)
        for finding in findings[: FINDINGS * 2]
    )
    strong = [finding for finding in findings[:FINDINGS] if finding.value > 0.15 * best.value]
    links = sum(bool(knowledge.graph.bridge_to(source)) for source in {finding.source for finding in strong})
    return {
        "rest": 1.0,
        "rest_asked_in_fact": held / (len(asked) or 1),
        "rest_words_open": math.log1p(len(asked) - held),
        "rest_page_length": math.log(min(len(best.source.sentences), 50) + 1),
        "rest_question_in_page": question.share_in(best.source.terms),
        "rest_links": math.log1p(links),
        "rest_dead_ends": math.log1p(dead_ends),
        "rest_short_page": float(len(best.source.sentences) < 12),
        "rest_wave": float(wave > 1),
        "rest_planned": float(knowledge.advice.is_satisfied),
        "rest_dated": float(bool(question.years)),
    }


def _still_asked(question: Probe, finding: Finding, settled: frozenset[str]) -> list[str]:
    known = settled | finding.lead.setting
    rest = [term for term in question.main_terms if term not in known]
    best = set(sorted(rest, key=lambda term: (term in finding.source.terms, -question.weights[term]))[:OPEN_WORDS])
    return [question.spellings[term] for term in rest if term in best]
