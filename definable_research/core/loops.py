"""Living with several event loops: one object may serve `run()`, a notebook and many `asyncio.run` calls."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from functools import cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class LoopLocal(Generic[T]):
    """One value for each event loop, made on first use and closed when that loop or this object ends."""

    def __init__(self, make: Callable[[], T], close: Callable[[T], Awaitable[object]] | None = None) -> None:
        self._make, self._close = make, close
        self._held: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[None, None]]] = {}

    async def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._held:
            for ended in [other for other in list(self._held) if other.is_closed()]:
                self._held.pop(ended, None)
            value = self._make()
            keeper = _close_at_end(value, self._close)
            self._held[loop] = value, keeper
            await anext(keeper)
        return self._held[loop][0]


async def _close_at_end(value: T, close: Callable[[T], Awaitable[object]] | None) -> AsyncGenerator[None, None]:
    # A loop finalises its suspended generators, the only shutdown hook that asyncio offers.
    try:
        yield
    finally:
        if close:
            await close(value)


@cache
def _background_loop(pid: int) -> asyncio.AbstractEventLoop:
    """Keyed by process, because a forked child does not inherit the thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="definable-research", daemon=True).start()
    return loop


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine from synchronous code, even inside a running loop. Connections last between calls."""
    loop = _background_loop(os.getpid())
    if asyncio._get_running_loop() is loop:
        work.close()
        raise RuntimeError("run() was called from inside another run(); await arun() there instead")
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # Ctrl-C must stop the work too
