"""What routes have in common."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Path
from fastapi.requests import HTTPConnection

from definable_research.core.protocols import Model
from definable_research.service.budget import Budgeted
from definable_research.service.errors import Refusal
from definable_research.service.jobs import Jobs
from definable_research.service.schemas import ID_PATTERN


class Slots:
    """A limit on what goes on at once. Past it, a request is refused and not kept waiting."""

    def __init__(self, limit: int, of: str) -> None:
        self._limit, self._of, self._taken = limit, of, 0

    @contextmanager
    def take(self) -> Iterator[None]:
        if self._taken >= self._limit:
            raise Refusal(429, f"The server is at its limit of {self._limit:,} {self._of} at once. Try again later.")
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1


class Service:
    def __init__(self, jobs: Jobs) -> None:
        self.jobs, self.store, self.engine = jobs, jobs.store, jobs.engines.engine
        self.calls = Slots(jobs.settings.max_calls, "reports, chats and uploads")
        self.streams = Slots(jobs.settings.max_streams, "event streams")

    def writer(self) -> Model:
        """The model for one request's writing."""
        if not self.engine.model:
            raise Refusal(409, "This needs a model. Start the server with --model.")
        return Budgeted(self.engine.model, self.engine.config)


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
PathId = Annotated[str, Path(pattern=ID_PATTERN)]


async def _take_a_call(service: TheService) -> AsyncIterator[None]:
    with service.calls.take():
        yield


AS_A_CALL = [Depends(_take_a_call)]
"""For a route that does heavy work outside the queue. Its slot is held until the reply has been sent."""
