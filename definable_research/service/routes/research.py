"""Starting research, following it and removing it."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Response, WebSocket, WebSocketDisconnect
from fastapi.sse import EventSourceResponse, ServerSentEvent

from definable_research.service.jobs import LAST_EVENT
from definable_research.service.routes.documents import document_types
from definable_research.service.routes.shared import PathId, TheService
from definable_research.service.schemas import About, Job, ResearchRequest

router = APIRouter(tags=["research"])
sockets = APIRouter()
_EVENT_ID = rf"^([0-9]{{1,9}}|{LAST_EVENT})?$"


@router.get("/about")
async def about(service: TheService) -> About:
    jobs, engine = service.jobs, service.engine
    return About(
        model=engine.model.id if engine.model else None,
        sources=jobs.engines.sources,
        depth=engine.config.depth,
        depths=jobs.engines.depths,
        max_cost=engine.config.max_cost,
        max_upload_mb=jobs.settings.max_upload_mb,
        document_types=document_types(),
        queue=jobs.queue,
        workers=await jobs.workers(),
    )


@router.post("/research", status_code=202)
async def start_research(request: ResearchRequest, service: TheService, response: Response) -> Job:
    """Once accepted, a job outlives this process."""
    job = await service.jobs.submit(request)
    response.headers["Location"] = f"research/{job.id}"
    return job


@router.get("/research")
async def list_research(
    service: TheService,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[Job]:
    """Newest first, without results and errors."""
    return await service.jobs.newest(limit, offset)


@router.get("/research/{id}")
async def read_research(id: PathId, service: TheService) -> Job:
    return await service.jobs.get(id)


@router.post("/research/{id}/cancel")
async def cancel_research(id: PathId, service: TheService) -> Job:
    """A job that is already over stays as it is."""
    await service.jobs.cancel(id)
    return await service.jobs.get(id)


@router.delete("/research/{id}", status_code=204)
async def delete_research(id: PathId, service: TheService) -> None:
    """Cancels it if need be, and removes its events, result and reports."""
    await service.jobs.delete(id)


async def _open_stream(
    id: PathId,
    service: TheService,
    last_event_id: Annotated[str, Header(pattern=_EVENT_ID)] = "",
    after: Annotated[str, Query(pattern=_EVENT_ID, description="For clients that cannot send Last-Event-ID.")] = "",
) -> AsyncIterator[int]:
    """Where the stream starts. Whatever can refuse it does so here, before its first byte."""
    await service.jobs.get(id, with_result=False)
    if (last := last_event_id or after) == LAST_EVENT:
        raise HTTPException(204)  # which tells an EventSource to stop reconnecting
    with service.streams.take():
        yield int(last) + 1 if last else 0


Start = Annotated[int, Depends(_open_stream)]


@router.get(
    "/research/{id}/events",
    response_class=EventSourceResponse,
    responses={204: {"description": "The client has had the last event"}},
)
async def follow_research(id: PathId, service: TheService, start: Start) -> AsyncIterable[ServerSentEvent]:
    """Past events, then new ones as they come. The same address also takes a WebSocket."""
    async with aclosing(service.jobs.events(id, start)) as events:
        async for event_id, event in events:
            yield ServerSentEvent(id=event_id, raw_data=event)


@sockets.websocket("/research/{id}/events")
async def follow_by_socket(socket: WebSocket, id: PathId, service: TheService, start: Start) -> None:
    async def relay() -> None:
        with suppress(WebSocketDisconnect):
            async with aclosing(service.jobs.events(id, start)) as events:
                async for event_id, event in events:
                    await socket.send_text(f'{{"id":"{event_id}","data":{event}}}')
            await socket.close()

    await socket.accept()
    async with asyncio.TaskGroup() as group:
        sending = group.create_task(relay())
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass
        sending.cancel()
