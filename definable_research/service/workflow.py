"""A job as DBOS runs it. All that is stored is JSON, and DBOS refuses writes from a worker that has lost the job."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dbos import DBOS
from dbos import error as dbos_errors

from definable_research.core.errors import ResearchError
from definable_research.core.events import DeepResearchStartedEvent
from definable_research.service.engines import Engines
from definable_research.service.errors import logger
from definable_research.service.schemas import ResearchRequest
from definable_research.service.store import Store

VERSION = "1"
"""Of the workflow's steps and stored values. A job is only ever run by the version that accepted it."""
EVENTS = "events"
MAX_RECOVERIES = 20  # so that a job that kills its worker cannot do so for ever
_CHECKPOINT = "checkpoint"

Workflow = Callable[[str], Coroutine[Any, Any, str]]


def register(engines: Engines, store: Store) -> Workflow:
    """The workflow, which takes a `ResearchRequest` and gives a `ResearchResult`."""

    @DBOS.workflow(name="research", max_recovery_attempts=MAX_RECOVERIES)
    async def workflow(order: str) -> str:
        request = ResearchRequest.model_validate_json(order)
        started = DeepResearchStartedEvent(query=request.question, depth=request.depth or "")
        await DBOS.write_stream_async(EVENTS, started.model_dump_json())
        result = await waves(order)
        await DBOS.set_event_async(_CHECKPOINT, None)
        await DBOS.close_stream_async(EVENTS)
        return result

    @DBOS.step(name="waves", preemptible=True)
    async def waves(order: str) -> str:
        try:
            return await _research(ResearchRequest.model_validate_json(order), engines, store)
        except (ResearchError, dbos_errors.DBOSException):
            raise
        except Exception as error:  # noqa: BLE001 (clients see it, and only our errors are known to hold no key)
            logger.exception("Job %s failed", DBOS.workflow_id)
            raise ResearchError(f"Research failed ({type(error).__name__}). The server's log says more.") from None

    return workflow


async def _research(request: ResearchRequest, engines: Engines, store: Store) -> str:
    async def save(checkpoint: str) -> None:
        await DBOS.set_event_async(_CHECKPOINT, checkpoint)

    saved = (await DBOS.get_all_events_async(DBOS.workflow_id or "")).get(_CHECKPOINT)
    with TemporaryDirectory(prefix="definable-research-", ignore_cleanup_errors=True) as folder:
        uploads = await asyncio.to_thread(store.write_documents, request.documents, Path(folder))
        async with engines.open(request, uploads) as engine:
            run = engine.arun_stream(request.question, sub_questions=request.sub_questions, save=save, resume=saved)
            async with aclosing(run) as events:
                async for event in events:
                    if event.event == "DeepResearchProgress":
                        await DBOS.write_stream_async(EVENTS, event.model_dump_json())
                    elif event.event == "DeepResearchCompleted":
                        result = event.result
    return result.model_dump_json()
