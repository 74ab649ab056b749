"""A report's model calls: capped, timed, counted, and never fatal unless the caller's settings are wrong."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from definable_research.core.chat import Message, ModelRequest
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError, ModelError
from definable_research.core.protocols import Model
from definable_research.core.results import Failure, ResearchResult
from definable_research.core.text import one_line, shorten
from definable_research.engine.asking import ReplyT, parse_reply
from definable_research.engine.metering import metered
from definable_research.engine.spending import Meter
from definable_research.reports.budget import Budget
from definable_research.reports.options import ReportOptions, Researcher

SHARE_OF_TIMEOUT = 1 / 2  # for a draft; no one call may use up the report's time
SHORT_CALL_SHARE = 1 / 8


class Calls:
    def __init__(self, model: Model | None, options: ReportOptions) -> None:
        self.model, self._options, self._budget = model, options, Budget.of(options)
        self.meter = Meter(self._budget.apply(DeepResearchConfig()))
        self.failures: list[Failure] = []
        self._end = asyncio.get_running_loop().time() + options.timeout

    @property
    def left(self) -> Budget:
        return self._budget.less(self.meter.cost, self.meter.usage.total_tokens)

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
        return self.stream(task, ModelRequest(_messages(instructions, material), cap), self.deadline())

    async def ask(self, task: str, instructions: str, material: str, shape: type[ReplyT], cap: int) -> ReplyT | None:
        """A structured reply, or None with the failure listed."""
        request = ModelRequest(_messages(instructions, material), cap, shape.strict_schema(), low_effort=True)
        with self.tolerating(task):
            pieces = [piece async for piece in self.stream(task, request, self.deadline(SHORT_CALL_SHARE))]
            return parse_reply("".join(pieces), shape)
        return None

    async def research(
        self, researcher: Researcher, run: Callable[[Researcher], Awaitable[ResearchResult]]
    ) -> ResearchResult | None:
        """Further research, or None with the failure listed. Half of what is left is kept for writing it up."""
        allowed, result = self.left.half(), None
        with self.tolerating("further research", "search"):
            async with asyncio.timeout_at(self.deadline()):
                result = await run(allowed.limit(researcher))
        # A run that broke off gives no account, so it is taken to have spent all that it could.
        spent = (result.metrics.cost, result.metrics.usage.total_tokens) if result else allowed
        self._budget, stages = self._budget.less(*spent), self.meter.stages
        self.meter = Meter(self._budget.apply(DeepResearchConfig()))
        self.meter.stages = stages
        return result

    def stream(self, task: str, request: ModelRequest, deadline: float) -> AsyncGenerator[str, None]:
        if self.model is None:
            raise ModelError("there is no model")
        return metered(self.model, request, task, self.meter, self._options.prices, deadline)


def _messages(instructions: str, material: str) -> list[Message]:
    return [Message(role="system", content=instructions), Message(role="user", content=material)]
