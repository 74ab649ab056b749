"""Durable research jobs, on a DBOS queue. DBOS is a singleton, so a process can have one `Jobs` open at a time."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID, WorkflowStatus
from dbos import error as dbos_errors

from definable_research.core.errors import ConfigurationError
from definable_research.core.events import DeepResearchCompletedEvent
from definable_research.core.results import ResearchResult
from definable_research.research import DeepResearch
from definable_research.service import workflow
from definable_research.service.engines import Engines
from definable_research.service.errors import Refusal, logger
from definable_research.service.presence import Presence
from definable_research.service.schemas import Job, JobStatus, JobStoppedEvent, ResearchRequest
from definable_research.service.settings import ServerSettings
from definable_research.service.store import Store, database_url

LAST_EVENT = "end"
"""The id of a job's last event. The others are numbered from 0."""

_STATUSES: dict[str, JobStatus] = {
    "ENQUEUED": "queued",
    "PENDING": "running",
    "SUCCESS": "done",
    "CANCELLED": "cancelled",
}
_UNFINISHED = ["ENQUEUED", "PENDING"]
_QUEUE_POLL_SECONDS = 0.1
_TIME_TO_NOTICE = timedelta(seconds=1.5)  # a worker looks for cancelled jobs once a second, and not for deleted ones


class Jobs:
    def __init__(self, engines: Engines, store: Store, settings: ServerSettings) -> None:
        self.engines, self.store, self.settings, self.queue = engines, store, settings, engines.queue
        self._workflow = workflow.register(engines, store)
        self._admitting, self._readers = asyncio.Lock(), 0

    async def submit(self, request: ResearchRequest, id: str | None = None) -> Job:
        """Once this returns, the job is in the database. An id that is already there starts nothing new."""
        request, id, limit = self.engines.settle(request), id or uuid4().hex, self.settings.max_jobs
        if request.max_cost is not None:
            await asyncio.to_thread(self.engines.check_prices, request)
        if request.documents:
            known = {document.id for document in await asyncio.to_thread(self.store.documents)}
            if unknown := set(request.documents) - known:
                raise ConfigurationError(f"There is no document {min(unknown)}.")
        async with self._admitting:
            if await _find(queue_name=self.queue, status=_UNFINISHED, offset=limit - 1, limit=1):
                raise Refusal(429, f"The queue is full: it holds {limit:,} unfinished jobs. Try again later.")
            with SetWorkflowID(id):
                await DBOS.enqueue_workflow_async(self.queue, self._workflow, request.model_dump_json())
        if self.settings.concurrency:
            DBOS.wake_queue(self.queue)
        return Job(id=id, status="queued", queue=self.queue, request=request, created_at=datetime.now(UTC))

    async def get(self, id: str, *, with_result: bool = True) -> Job:
        if not (found := await _find(workflow_ids=[id], load_output=with_result)):
            raise Refusal(404, "There is no such research.")
        return _job(found[0])

    async def newest(self, limit: int, offset: int) -> list[Job]:
        """Without their results and errors."""
        return [_job(each) for each in await _find(limit=limit, offset=offset, sort_desc=True)]

    async def cancel(self, id: str) -> None:
        if not (await self.get(id, with_result=False)).is_over:
            await DBOS.cancel_workflow_async(id)

    async def delete(self, id: str) -> None:
        await self.cancel(id)
        job = await self.get(id, with_result=False)
        if job.status == "cancelled" and job.finished_at and datetime.now(UTC) - job.finished_at < _TIME_TO_NOTICE:
            await asyncio.sleep(_TIME_TO_NOTICE.total_seconds())
        await asyncio.to_thread(self.store.remove_reports, id)
        await DBOS.delete_workflow_async(id)

    async def events(self, id: str, start: int = 0) -> AsyncGenerator[tuple[str, str], None]:
        """Each event's id and JSON. The last is made from the job's outcome, so there is only ever one."""
        with suppress(dbos_errors.DBOSNonExistentWorkflowError, Refusal):
            async with self._reading(id, start) as stream:
                async for event in stream:
                    yield str(start), event
                    start += 1
            pause = 0.005  # the stream closes a moment before the outcome is stored
            while not (job := await self.get(id)).is_over:  # noqa: ASYNC110 (another process may store it)
                await asyncio.sleep(pause := min(pause * 2, 1))
            yield LAST_EVENT, _last_event(job).model_dump_json()
            return
        yield LAST_EVENT, JobStoppedEvent(status="cancelled", error="The research was deleted.").model_dump_json()

    def researcher_for(self, job: Job) -> DeepResearch | None:
        """What may research further for a chat or review. A job that was kept from our sources stays so."""
        request = job.request
        if job.queue != self.queue or (request.documents and not request.also_search):
            return None
        return self.engines.within(request)

    async def workers(self) -> int:
        return len(await asyncio.to_thread(self.store.workers, self.queue, self.settings.worker_timeout))

    @asynccontextmanager
    async def _reading(self, id: str, start: int) -> AsyncIterator[AsyncIterator[str]]:
        # Postgres announces new events. SQLite has to be asked: often by a few readers, and less often by many.
        pause = 1 if self.settings.database_url else min(0.03 + 0.01 * self._readers, 1)
        stream = DBOS.read_stream_async(id, workflow.EVENTS, offset=start, polling_interval_sec=pause)
        self._readers += 1
        try:
            yield stream
        finally:
            self._readers -= 1
            await stream.aclose()


@asynccontextmanager
async def open_jobs(engine: DeepResearch, settings: ServerSettings) -> AsyncIterator[Jobs]:
    """Connect to the queue, and work on it unless `concurrency` is 0. Jobs left unfinished go to the next worker."""
    engines, url, worker = Engines(engine, settings.max_depth), database_url(settings), uuid4().hex
    async with AsyncExitStack() as stack:
        stack.push_async_callback(engine.aclose)
        store = await asyncio.to_thread(Store, url)
        stack.callback(store.close)
        presence = Presence(store, worker, engines.queue, settings.worker_timeout)
        if settings.concurrency:
            presence.announce()
            stack.callback(presence.withdraw)
        DBOS(
            config={
                "name": "definable-research",
                "application_version": workflow.VERSION,
                "executor_id": worker,
                "system_database_url": url.render_as_string(hide_password=False),
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
            }
        )
        stack.callback(_shut_down)
        jobs = Jobs(engines, store, settings)
        DBOS.listen_queues([jobs.queue] if settings.concurrency else [])
        DBOS.launch()  # on this loop, which is where it then runs jobs
        # Workers on a queue share one concurrency, so a newcomer's default must not replace what they were given.
        decides = settings.concurrency and ("concurrency" in settings.model_fields_set or await jobs.workers() == 1)
        await DBOS.register_queue_async(
            jobs.queue,
            worker_concurrency=settings.concurrency or 1,
            polling_interval_sec=_QUEUE_POLL_SECONDS,
            on_conflict="always_update" if decides else "never_update",
        )
        if settings.concurrency:
            presence.start()
            stack.callback(presence.stop)
        if others := sum(job.queue_name != jobs.queue for job in await _find(status=_UNFINISHED)):
            logger.warning("Unfinished jobs that need a process with other sources or models: %d", others)
        yield jobs


def result_of(job: Job) -> ResearchResult:
    if not job.result:
        raise Refusal(409, f"This research has no result: its status is {job.status}.")
    return job.result


def _shut_down() -> None:
    DBOS.logger.setLevel("CRITICAL")  # it would complain at length of each running job, which is only handed back
    DBOS.destroy(destroy_registry=True)
    # DBOS put its own threads in place of the loop's, and has just ended them.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())


async def _find(*, load_output: bool = False, **filters: Any) -> list[WorkflowStatus]:
    return await DBOS.list_workflows_async(load_output=load_output, **filters)


def _job(found: WorkflowStatus) -> Job:
    assert found.input and found.created_at
    status = _STATUSES.get(found.status, "failed")
    error = getattr(found.error, "message", None)
    if found.status == "MAX_RECOVERY_ATTEMPTS_EXCEEDED":
        error = f"Given up, after its worker stopped {workflow.MAX_RECOVERIES} times."
    return Job(
        id=found.workflow_id,
        status=status,
        queue=found.queue_name,
        request=ResearchRequest.model_validate_json(found.input["args"][0]),
        created_at=datetime.fromtimestamp(found.created_at / 1000, UTC),
        finished_at=datetime.fromtimestamp(found.completed_at / 1000, UTC) if found.completed_at else None,
        error=error if status == "failed" else None,
        result=ResearchResult.model_validate_json(found.output) if found.output else None,
    )


def _last_event(job: Job) -> DeepResearchCompletedEvent | JobStoppedEvent:
    if not (result := job.result):
        return JobStoppedEvent(status="cancelled" if job.status == "cancelled" else "failed", error=job.error)
    return DeepResearchCompletedEvent(
        sources_used=len(result.sources),
        facts_extracted=len(result.facts),
        waves_executed=result.metrics.waves,
        duration_ms=result.metrics.duration_ms,
        contradictions_found=len(result.contradictions),
        result=result,
    )
