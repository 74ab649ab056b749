"""One request for all who want the same thing at the same time."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass
class _Flight(Generic[T]):
    task: asyncio.Task[T]
    waiting: int = 0


class Flights(Generic[T]):
    """A caller that is cancelled only leaves. The last one to leave cancels the request."""

    def __init__(self) -> None:
        self._flights: dict[Hashable, _Flight[T]] = {}

    async def join(self, key: Hashable, request: Callable[[], Coroutine[Any, Any, T]]) -> T:
        key = asyncio.get_running_loop(), key
        if key not in self._flights:
            self._flights[key] = _Flight(asyncio.create_task(request()))
        flight = self._flights[key]
        flight.waiting += 1
        try:
            await asyncio.wait([flight.task])  # unlike `await task`, it does not pass a cancellation on
            return flight.task.result()
        finally:
            flight.waiting -= 1
            if not flight.waiting:
                del self._flights[key]
                flight.task.cancel()
                await asyncio.gather(flight.task, return_exceptions=True)
