"""The HTTP application, and running it."""

import mimetypes
import socket
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException

from definable_research.core.errors import ResearchError
from definable_research.research import DeepResearch
from definable_research.service.errors import logger, status_of
from definable_research.service.guard import API, Guard, error_reply, require_token
from definable_research.service.jobs import Jobs, open_jobs
from definable_research.service.routes import completions, documents, research, writing
from definable_research.service.routes.shared import Service, TheService
from definable_research.service.schemas import ErrorReply
from definable_research.service.settings import ServerSettings
from definable_research.settings import plain_fault

_STATIC = Path(__file__).parent / "static"
_ERROR = {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorReply"}}}  # on event streams too
_MAX_SOCKET_MESSAGE_BYTES = 4096  # clients have nothing to say on a WebSocket


def create_app(jobs: Jobs) -> FastAPI:
    require_token(jobs.settings)
    app = FastAPI(
        title="definable-research",
        version=version("definable-research"),
        responses={"4XX": {"content": _ERROR}, "5XX": {"content": _ERROR}},
        exception_handlers=dict.fromkeys((ResearchError, HTTPException, RequestValidationError, DBAPIError), _explain),
        docs_url=None,  # FastAPI's viewers load their code from another site
        redoc_url=None,
    )
    app.state.service = Service(jobs)
    app.add_middleware(Guard, jobs.settings)
    # The guard checks the token. This only puts it in the API's description.
    described = [Depends(HTTPBearer(auto_error=False))] if jobs.settings.token else []
    for routes in (research.router, writing.router, documents.router, completions.router):
        app.include_router(routes, prefix=API.rstrip("/"), dependencies=described)
    app.include_router(research.sockets, prefix=API.rstrip("/"))
    app.include_router(_public)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse the page's code
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


async def serve(engine: DeepResearch, settings: ServerSettings, ready: Callable[[str, Jobs], object]) -> None:
    """Serve until a signal. `ready` is given the address once requests are accepted."""
    require_token(settings)
    is_ipv6 = ":" in settings.host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    with socket.create_server((settings.host, settings.port), family=family, backlog=2048) as listener:
        # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        async with open_jobs(engine, settings) as jobs:
            config = uvicorn.Config(
                create_app(jobs),
                log_level="warning",
                lifespan="off",
                timeout_graceful_shutdown=1,
                ws_max_size=_MAX_SOCKET_MESSAGE_BYTES,
            )
            ready(f"http://{f'[{settings.host}]' if is_ipv6 else settings.host}:{listener.getsockname()[1]}", jobs)
            await uvicorn.Server(config).serve([listener])


_public = APIRouter()


@_public.get("/", include_in_schema=False)
async def page() -> FileResponse:
    return FileResponse(_STATIC / "index.html")


@_public.get("/health", responses={503: {"model": ErrorReply}})
async def health(service: TheService) -> dict[str, str]:
    """Whether the database answers and a worker is taking jobs."""
    return {"status": "ok" if await service.jobs.workers() else "no_workers"}


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):  # FastAPI's own reply would repeat the input, keys and all
        faults = (f"{'.'.join(map(str, each['loc']))[:200]}: {each['msg']}" for each in error.errors()[:5])
        return error_reply(422, "; ".join(map(plain_fault, faults)))
    if isinstance(error, HTTPException):
        reply = Response(status_code=204) if error.status_code == 204 else error_reply(error.status_code, error.detail)
        reply.headers.update(error.headers or {})
        return reply
    if isinstance(error, ResearchError):
        return error_reply(status_of(error), str(error))
    logger.error("The database failed: %s", error)
    return error_reply(503, "The database does not answer.")
