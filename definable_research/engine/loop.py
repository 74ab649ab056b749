"""The research loop: plan, search and read, compress, accumulate, stop, pack."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from definable_research.core.config import DeepResearchConfig
from definable_research.core.events import (
    DeepResearchCompletedEvent,
    DeepResearchProgressEvent,
    DeepResearchStartedEvent,
    ResearchEvent,
)
from definable_research.core.urls import url_key
from definable_research.engine.compression import compress
from definable_research.engine.coverage import find_gaps, is_settled
from definable_research.engine.gathering import Gatherer
from definable_research.engine.knowledge import Knowledge
from definable_research.engine.outcome import conclude
from definable_research.engine.queries import redact
from definable_research.engine.run import Parts, Request, begin
from definable_research.engine.sources import recall
from definable_research.engine.waves import first_wave, next_wave, novelty


async def research(request: Request, config: DeepResearchConfig, parts: Parts) -> AsyncGenerator[ResearchEvent, None]:
    yield DeepResearchStartedEvent(query=redact(request.question), depth=config.depth)
    run = await asyncio.to_thread(begin, request, config)
    knowledge = await asyncio.to_thread(Knowledge, run)
    gatherer = Gatherer(run, parts)
    recalled = await asyncio.to_thread(recall, request.earlier, run.language)
    gatherer.sources = {url_key(source.url): source for source in recalled}
    gaps = len(run.plan.topics)

    def progress(message: str) -> DeepResearchProgressEvent:
        return DeepResearchProgressEvent(
            wave=run.wave,
            sources_read=len(gatherer.pages_read),
            facts_extracted=len(knowledge.graph.findings),
            gaps_remaining=gaps,
            message=message,
            sub_questions=[topic.question for topic in run.plan.topics],
            source_urls=[source.url for source in gatherer.pages_read],
            novelty=list(run.novelty),
        )

    async def accumulate() -> None:
        await asyncio.to_thread(knowledge.update, list(gatherer.sources.values()))

    async with aclosing(gatherer):
        gatherer.spawn(first_wave(run, parts, request, gatherer))
        stop_reason = None
        while not stop_reason:
            async for note in gatherer.arrivals():
                yield progress(note)
            await accumulate()
            if gatherer.awaits_key_page and not is_settled(run.plan, knowledge):
                async for note in gatherer.arrivals(patient=True):
                    yield progress(note)
                await accumulate()
            if parts.compressor and run.seconds_left > 0:
                await compress(run, parts.compressor, knowledge)
            run.novelty.append(novelty(run, knowledge))
            gaps = len(find_gaps(run.plan, knowledge, knowledge.graph.findings))
            yield progress(f"Wave {run.wave} done: {run.novelty[-1]:.0%} new")
            stop_reason = next_wave(run, knowledge, gatherer)

    await accumulate()  # stragglers have come in, or left their snippets
    result = await asyncio.to_thread(conclude, run, knowledge, gatherer.pages_read, stop_reason, request.earlier)
    yield DeepResearchCompletedEvent(
        sources_used=len(result.sources),
        facts_extracted=len(result.facts),
        waves_executed=run.wave,
        duration_ms=result.metrics.duration_ms,
        contradictions_found=len(result.contradictions),
        result=result,
    )
