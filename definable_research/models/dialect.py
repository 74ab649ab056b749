"""Learning, from what a server rejects, how it wants to be asked."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from definable_research.models.endpoint import error_text

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Option:
    """A part of a request that servers disagree about."""

    name: str
    forms: tuple[Any, ...]
    """Best first. A last form of None leaves the part out."""
    complaint: str
    """A pattern for an error that blames it."""


Forms = dict[str, Any]


class Dialect:
    def __init__(self) -> None:
        self._accepted: dict[Option, int] = {}

    async def negotiate(self, options: Sequence[Option], send: Callable[[Forms], Awaitable[T]]) -> T:
        """Send, giving way on each option that is rejected.

        Each call gives way on its own and only success is remembered, so neither concurrent calls nor a
        request that was simply bad can talk the model out of a form that works.
        """
        tried = {option: self._accepted.get(option, 0) for option in options}
        while True:
            try:
                reply = await send({option.name: option.forms[step] for option, step in tried.items()})
            except Exception as error:
                if getattr(error, "status_code", None) not in (400, 422) or not _give_way(tried, error_text(error)):
                    raise
            else:
                self._accepted |= {option: max(step, self._accepted.get(option, 0)) for option, step in tried.items()}
                return reply


def _give_way(tried: dict[Option, int], complaint: str) -> bool:
    """Move the option at fault to its next form, or leave out all that can be if none is named."""
    movable = [option for option, step in tried.items() if step + 1 < len(option.forms)]
    for option in movable:
        if re.search(option.complaint, complaint, re.I):
            tried[option] += 1
            return True
    plainest = {option: len(option.forms) - 1 for option in movable if option.forms[-1] is None}
    tried.update(plainest)
    return bool(plainest)
