"""A finished draft becomes a report, with a verdict on how far it can be trusted."""

from collections.abc import Sequence
from typing import get_args

from definable_research.core.results import TopicGap
from definable_research.reports.document import Figure, Limit, Report, Verdict, facts_cited, sentences_of
from definable_research.reports.references import reference
from definable_research.reports.writer import Draft

_NEED_REVIEW = {"no_evidence", "too_broad", "mostly_removed", "marked"}
_HARMLESS = {"removed", "one_source"}
_MOSTLY = 1 / 3


def assemble(
    draft: Draft,
    disputes: list[tuple[int, int]],
    gaps: list[TopicGap],
    limits: set[Limit],
    figures: Sequence[Figure] = (),
) -> Report:
    dossier, calls = draft.dossier, draft.calls
    facts = draft.cite([*facts_cited(draft.sections), *(number for pair in disputes for number in pair)])
    sources = sorted({quote.source: quote.url for fact in facts.values() for quote in fact.quotes}.items())
    sentences, removed = list(sentences_of(draft.sections)), draft.vetting.removed
    mostly_removed = bool(draft.written) and len(removed) > _MOSTLY * (len(removed) + len(sentences))
    found: dict[Limit, object] = {
        "no_evidence": not facts,
        "mostly_removed": mostly_removed,
        "marked": any(sentence.problems for sentence in sentences),
        "writer_failed": draft.failed,
        "open_gaps": gaps and facts,
        "disputed": disputes,
        "snippets": any(all(quote.snippet_only for quote in fact.quotes) for fact in facts.values()),
        "translated": dossier.checker.is_translated(draft.written),
        "removed": removed and draft.written and not mostly_removed,
        "one_source": len(sources) == 1,
    }
    limits = limits | {limit for limit, holds in found.items() if holds}
    verdict = Verdict(
        status="needs_review" if limits & _NEED_REVIEW else "partial" if limits - _HARMLESS else "supported",
        limits=[limit for limit in get_args(Limit) if limit in limits],
    )
    style, language = draft.options.references, dossier.language.code
    return Report(
        type=draft.options.type if draft.written else "brief",
        query=dossier.query,
        title=draft.title,
        language=dossier.language_tag,
        labels=draft.labels,
        verdict=verdict,
        sections=draft.sections,
        figures=list(figures),
        contradictions=disputes,
        gaps=gaps,
        facts=facts,
        references=[reference(number, dossier.sources[url], style, language) for number, url in sources],
        removed=removed,
        usage=calls.meter.usage,
        stages=calls.meter.stages,
        cost=calls.meter.cost,
        failures=calls.failures,
    )


def research_limits(draft: Draft) -> set[Limit]:
    """A question is too broad when half of its parts are open, or when it has more parts than there are facts."""
    dossier, first = draft.dossier, draft.dossier.results[0]
    parts = len(first.sub_questions)
    open_parts = sum(1 if gap.status == "missing" else 0.5 for gap in dossier.gaps if gap.topic in first.sub_questions)
    limits: set[Limit] = set()
    if dossier.facts and parts > 1 and (2 * open_parts >= parts or len(dossier.facts) < parts):
        limits.add("too_broad")
    if (
        dossier.facts
        and first.status == "partial"
        and (not first.gaps or first.stop_reason in ("timeout", "spend_limit"))
    ):
        limits.add("stopped_early")
    return limits
