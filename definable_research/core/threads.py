"""Blocking calls that cannot be cancelled."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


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
