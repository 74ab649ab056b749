"""Work that must stay off the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

from definable_research.core.loops import LoopLocal

T = TypeVar("T")
P = ParamSpec("P")

# Python computes on one thread at a time, and every extra one starves the loop of its turn.
# The second lane only keeps one huge page from holding up everything else.
_LANES = 2
_lanes = LoopLocal(lambda: asyncio.Semaphore(_LANES))


async def compute(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run CPU-bound work in a thread, in turn with all other such work."""
    async with await _lanes.get():
        return await asyncio.to_thread(work, *args, **kwargs)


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
