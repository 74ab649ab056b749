"""A report's model calls: capped, timed, counted, and never fatal unless the caller's settings are wrong."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Literal

from definable_research.core.chat import Message, ModelRequest
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError, CutShortError, ModelError
from definable_research.core.prices import cost_of
from definable_research.core.protocols import Model
from definable_research.core.results import Failure
from definable_research.core.text import one_line, shorten
from definable_research.core.usage import Usage
from definable_research.engine.asking import ReplyT, parse_reply
from definable_research.engine.spending import Meter
from definable_research.reports.options import ReportOptions

SHARE_OF_TIMEOUT = 1 / 2  # for a draft; no one call may use up the report's time
SHORT_CALL_SHARE = 1 / 8
_CHARS_PER_TOKEN = 8  # generous: it stops a model that ignores its output cap


class Calls:
    def __init__(self, model: Model | None, options: ReportOptions) -> None:
        if model is not None and not isinstance(model, Model):
            raise ConfigurationError(f"model must be a model such as OpenAIChat(id=...), not {type(model).__name__}.")
        self.model, self._options = model, options
        self.meter = Meter(DeepResearchConfig())
        self.failures: list[Failure] = []
        self._end = asyncio.get_running_loop().time() + options.timeout

    def deadline(self, share: float = SHARE_OF_TIMEOUT) -> float:
        return min(self._end, asyncio.get_running_loop().time() + self._options.timeout * share)

    @contextmanager
    def tolerating(self, task: str, stage: Literal["model", "search"] = "model") -> Iterator[None]:
        """List a failure of the block, and go on."""
        try:
            yield
        except ConfigurationError:
            raise
        except Exception as error:  # noqa: BLE001  (a user's own model may raise anything)
            said = "it ran out of time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
            self.failures.append(Failure(stage=stage, target=task, reason=shorten(one_line(said), 500)))

    def write(self, task: str, instructions: str, material: str, cap: int) -> AsyncGenerator[str, None]:
        """Prose, in pieces. A failure is raised, since the caller must deal with half a text."""
        return self._stream(task, ModelRequest(_messages(instructions, material), cap), self.deadline())

    async def ask(self, task: str, instructions: str, material: str, shape: type[ReplyT], cap: int) -> ReplyT | None:
        """A structured reply, or None with the failure listed."""
        request = ModelRequest(_messages(instructions, material), cap, shape.strict_schema(), low_effort=True)
        with self.tolerating(task):
            pieces = [piece async for piece in self._stream(task, request, self.deadline(SHORT_CALL_SHARE))]
            return parse_reply("".join(pieces), shape)
        return None

    async def _stream(self, task: str, request: ModelRequest, deadline: float) -> AsyncGenerator[str, None]:
        if self.model is None:
            raise ModelError("there is no model")
        if asyncio.get_running_loop().time() >= deadline:
            raise TimeoutError
        usage, room = Usage(calls=1), request.max_output_tokens * _CHARS_PER_TOKEN
        try:
            async with aclosing(self.model.stream(request)) as parts:
                while True:
                    async with asyncio.timeout_at(deadline):  # it must not span a yield
                        part = await anext(parts, None)
                    if part is None:
                        break
                    if isinstance(part, Usage):
                        usage = part.model_copy(update={"calls": 1})
                    elif isinstance(part, str):
                        if (room := room - len(part)) < 0:
                            raise CutShortError("the reply ran past its output cap")
                        yield part
        finally:
            prices = self._options.prices
            cost = await asyncio.to_thread(cost_of, self.model.id, usage, prices) if usage.total_tokens else None
            self.meter.record_call(task, self.model.id, usage, cost)


def _messages(instructions: str, material: str) -> list[Message]:
    return [Message(role="system", content=instructions), Message(role="user", content=material)]
