"""The research loop: plan, search and read, compress, accumulate, stop, pack."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from definable_research.core.config import DeepResearchConfig
from definable_research.core.events import (
    DeepResearchCompletedEvent,
    DeepResearchProgressEvent,
    DeepResearchStartedEvent,
    ResearchEvent,
)
from definable_research.core.threads import compute
from definable_research.core.tracing import Span, traced
from definable_research.engine import checkpoints
from definable_research.engine.compression import compress
from definable_research.engine.coverage import is_settled
from definable_research.engine.gathering import AT_THE_END, FOR_KEY_PAGES, Gatherer
from definable_research.engine.knowledge import Knowledge
from definable_research.engine.opening import FirstWave
from definable_research.engine.outcome import conclude
from definable_research.engine.queries import redact
from definable_research.engine.run import Parts, Request, Run, begin
from definable_research.engine.waves import assess, next_wave, novelty


async def research(request: Request, config: DeepResearchConfig, parts: Parts) -> AsyncGenerator[ResearchEvent, None]:
    yield DeepResearchStartedEvent(query=redact(request.question), depth=config.depth)
    with traced("run", depth=config.depth) as span:
        run = await compute(begin, request, config, parts)
        knowledge, gatherer = Knowledge(run), await compute(Gatherer, run, parts, request)
        async with aclosing(gatherer):
            if request.resume:
                await compute(checkpoints.restore, request.resume, run, parts, gatherer, knowledge)
            else:
                gatherer.spawn(FirstWave(run, parts, request, gatherer).launch())
            stop_reason = None
            while not stop_reason:
                if len(run.novelty) < run.wave:  # a resumed wave is already done
                    async with aclosing(_wave(run, parts, gatherer, knowledge, span)) as notes:
                        async for note in notes:
                            yield _progress(run, gatherer, knowledge, note)
                    if request.save:
                        await request.save(
                            await compute(checkpoints.take(run, parts, gatherer, knowledge).model_dump_json)
                        )
                outlook = await compute(assess, run, knowledge, gatherer.unread)
                run.open_topics = len(outlook.gaps)
                yield _progress(run, gatherer, knowledge, f"Wave {run.wave} done: {run.novelty[-1]:.0%} new")
                stop_reason = next_wave(run, outlook, knowledge, gatherer)
            async for note in gatherer.arrivals(AT_THE_END):
                yield _progress(run, gatherer, knowledge, note)

        await compute(knowledge.update, gatherer.at_hand)  # stragglers have come in, or left their snippets
        result = await compute(conclude, run, knowledge, gatherer.pages_read, stop_reason, request.earlier)
        knowledge.release()
        span.set(status=result.status, stop_reason=stop_reason, waves=run.wave, facts=len(result.facts))
    yield DeepResearchCompletedEvent(
        sources_used=len(result.sources),
        facts_extracted=result.metrics.facts_extracted,
        waves_executed=run.wave,
        duration_ms=result.metrics.duration_ms,
        contradictions_found=len(result.contradictions),
        result=result,
    )


async def _wave(
    run: Run, parts: Parts, gatherer: Gatherer, knowledge: Knowledge, parent: Span
) -> AsyncGenerator[str, None]:
    with traced("wave", parent, number=run.wave) as run.span:
        async for note in gatherer.arrivals():
            yield note
        await compute(knowledge.update, gatherer.at_hand)
        # A slow page is worth more waiting only if it is promising and the answer has not come from elsewhere.
        if gatherer.awaits_key_page and not is_settled(run.plan, knowledge, knowledge.graph.findings):
            async for note in gatherer.arrivals(FOR_KEY_PAGES):
                yield note
            await compute(knowledge.update, gatherer.at_hand)
        if parts.compressor and run.seconds_left > 0 and not knowledge.advice.is_satisfied:
            await compress(run, parts.compressor, parts.planner, knowledge)
        run.novelty.append(novelty(run, knowledge))


def _progress(run: Run, gatherer: Gatherer, knowledge: Knowledge, message: str) -> DeepResearchProgressEvent:
    return DeepResearchProgressEvent(
        wave=run.wave,
        sources_read=len(gatherer.pages_read),
        facts_extracted=len(knowledge.graph.findings),
        gaps_remaining=len(run.plan.topics) if run.open_topics is None else run.open_topics,
        message=message,
        sub_questions=[topic.question for topic in run.plan.topics],
        source_urls=[source.url for source in gatherer.pages_read],
        novelty=list(run.novelty),
    )
