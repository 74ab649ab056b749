"""Driving a turn's steps from async or sync code, with listeners told of each event."""

import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Iterator
from contextlib import aclosing
from typing import TypeVar

from definable_research.core.chat import Message
from definable_research.core.events import ResearchEvent
from definable_research.core.loops import run_sync

T = TypeVar("T")
Listener = Callable[[ResearchEvent], object]
"""A plain or async function. In a sync run, a plain one is called in the caller's thread."""
Step = ResearchEvent | Message
Steps = AsyncGenerator[Step, None]


async def relay(steps: Steps, *listeners: Listener | None) -> Steps:
    async with aclosing(steps):
        async for step in steps:
            for pending in _tell(listeners, step):
                await pending
            yield step


def relay_sync(steps: Steps, *listeners: Listener | None) -> Generator[Step, None, None]:
    while (step := _wait(anext(steps, None))) is not None:
        try:
            for pending in _tell(listeners, step):
                _wait(pending)
            yield step
        except BaseException:  # an interrupted wait needs no closing: it cancels the step
            _wait(steps.aclose())
            raise


async def finish(steps: Steps, *listeners: Listener | None) -> Message:
    """Run to the end, and return a tool call's reply. Other steps give an empty one."""
    async with aclosing(relay(steps, *listeners)) as relayed:
        return _reply([step async for step in relayed])


def finish_sync(steps: Steps, *listeners: Listener | None) -> Message:
    return _reply(list(relay_sync(steps, *listeners)))


def _tell(listeners: Iterable[Listener | None], step: Step) -> Iterator[Awaitable[object]]:
    """Call each listener, and yield what the async ones have left to do."""
    if not isinstance(step, Message):
        yield from filter(inspect.isawaitable, (listener(step) for listener in listeners if listener))


def _reply(steps: list[Step]) -> Message:
    return next((step for step in steps if isinstance(step, Message)), Message(role="tool"))


def _wait(work: Awaitable[T]) -> T:
    async def wait() -> T:
        return await work

    return run_sync(wait())
