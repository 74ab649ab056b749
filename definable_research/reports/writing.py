"""From a research result to a report."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from definable_research.core.errors import ConfigurationError
from definable_research.core.protocols import Model
from definable_research.core.results import ResearchResult
from definable_research.reports.calls import Calls
from definable_research.reports.document import (
    Limit,
    Report,
    ReportCompletedEvent,
    ReportEvent,
    ReportProgressEvent,
    ReportSectionEvent,
    Section,
    facts_cited,
)
from definable_research.reports.dossier import Dossier
from definable_research.reports.figures import find_figures
from definable_research.reports.formats.markdown import section_markdown
from definable_research.reports.illustrations import illustrate
from definable_research.reports.options import Researcher, read_options
from definable_research.reports.review import criticise, notes_for_writer, research_further
from definable_research.reports.translating import labels_for
from definable_research.reports.verdict import assemble, research_limits
from definable_research.reports.writer import Draft


async def write_report_stream(
    result: ResearchResult, model: Model | None = None, *, researcher: Researcher | None = None, **options: Any
) -> AsyncGenerator[ReportEvent, None]:
    """Yield each section once it is checked and final, and then the report. `options` are `ReportOptions`."""
    expect_result(result)
    settings = await asyncio.to_thread(read_options, options, model, researcher)
    calls = Calls(model, settings)
    yield ReportProgressEvent(stage="writing")
    dossier = await asyncio.to_thread(Dossier, [result], settings.language)
    labels = await labels_for(dossier, calls, use_model=model is not None)

    draft = Draft(dossier, calls, settings, labels)
    async with aclosing(draft.write()) as sections:
        async for section in sections:
            if not settings.review:
                yield section_event(section, draft)

    notes: list[str] = []
    limits: set[Limit] = set()
    for _ in range(settings.review if draft.written else 0):
        yield ReportProgressEvent(stage="reviewing")
        if not (critique := await criticise(draft)):
            limits.add("review_failed")
            break
        notes += critique.notes
        if researcher and critique.questions:
            yield ReportProgressEvent(stage="researching")
            dossier, researcher = await research_further(researcher, dossier, critique.questions, calls), None
        has_news = len(dossier.facts) > len(draft.dossier.facts)
        limits = {"too_broad"} if critique.too_broad and not has_news else set()
        if not has_news:  # else a gap stays open until a draft has used the news
            draft.dossier = dossier
        if not critique.notes and not has_news:
            break
        yield ReportProgressEvent(stage="writing")
        revised = Draft(dossier, calls, settings, labels, notes_for_writer(draft, critique))
        if not [section async for section in revised.write()] or revised.failed:
            limits.add("review_failed")
            break
        draft = revised
    for section in draft.sections if settings.review else ():
        yield section_event(section, draft)

    wanted = settings.figures and settings.type not in ("outline", "sources")
    figures = await find_figures(draft, set(facts_cited(draft.sections))) if wanted else []
    illustrator = settings.illustrator if dossier.facts else None
    illustration = await illustrate(illustrator, draft.title, calls) if illustrator else None
    report = assemble(draft, draft.dossier.disputes, draft.dossier.gaps, limits | research_limits(draft), figures)
    report.illustration, report.review_notes, report.further_research = illustration, notes, dossier.results[1:]
    yield ReportCompletedEvent(report=report)


async def write_report(
    result: ResearchResult, model: Model | None = None, *, researcher: Researcher | None = None, **options: Any
) -> Report:
    """Write a report from a result, fresh or loaded. With a `researcher`, a review may research further."""
    events = [event async for event in write_report_stream(result, model, researcher=researcher, **options)]
    assert isinstance(events[-1], ReportCompletedEvent)
    return events[-1].report


def expect_result(result: object) -> None:
    if not isinstance(result, ResearchResult):
        raise ConfigurationError(f"result must be a ResearchResult, not {type(result).__name__}.")


def section_event(section: Section, draft: Draft) -> ReportSectionEvent:
    markdown = section_markdown(section, draft.cite(facts_cited([section])), draft.labels)
    return ReportSectionEvent(section=section, markdown=markdown)
