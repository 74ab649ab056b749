"""Work that must stay off the event loop."""

import asyncio
import contextvars
import heapq
import itertools
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from typing import ParamSpec, TypeVar

from definable_research.core.loops import LoopLocal

T = TypeVar("T")
P = ParamSpec("P")

# Python computes on one thread at a time, and every extra one starves the loop of its turn.
# The second lane only keeps one huge page from holding up everything else.
_LANES = 2

turn = contextvars.ContextVar("turn", default=0.0)
"""A task's place in the queue for computing, lowest first."""


class _Lanes:
    def __init__(self) -> None:
        self.waiting: list[tuple[float, int, asyncio.Future[None]]] = []
        self._busy: set[asyncio.Future[None]] = set()
        self._arrivals = itertools.count()

    @asynccontextmanager
    async def taken(self) -> AsyncIterator[None]:
        ticket: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self.waiting, (turn.get(), next(self._arrivals), ticket))
        self._admit()
        try:
            await ticket
            yield
        finally:
            self._busy.discard(ticket)
            self._admit()

    def _admit(self) -> None:
        while self.waiting and len(self._busy) < _LANES:
            if not (ticket := heapq.heappop(self.waiting)[-1]).cancelled():
                self._busy.add(ticket)
                ticket.set_result(None)


_lanes = LoopLocal(_Lanes)


async def compute(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run CPU-bound work in a thread, in turn with all other such work."""
    async with (await _lanes.get()).taken():
        return await asyncio.to_thread(work, *args, **kwargs)


async def is_queued(place: float) -> bool:
    """Whether any work with this turn is still waiting for a lane."""
    return any(waiting == place and not ticket.done() for waiting, _, ticket in (await _lanes.get()).waiting)


async def in_daemon_thread(call: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, except that neither the loop's end nor the process's waits for the call."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except StopIteration:  # asyncio cannot carry this one, and would leave the caller waiting
                future.set_exception(RuntimeError("StopIteration"))
            except BaseException as error:  # noqa: BLE001 - raised again where it is awaited
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(future)
