"""A report's model calls: capped, timed, counted, and never fatal unless the caller's settings are wrong."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Literal

from definable_research.core.chat import Message, ModelRequest
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError, CutShortError, ModelError
from definable_research.core.prices import cost_of
from definable_research.core.protocols import Model
from definable_research.core.results import Failure, ResearchResult
from definable_research.core.text import count_tokens, one_line, shorten
from definable_research.core.usage import Usage
from definable_research.engine.asking import ReplyT, parse_reply
from definable_research.engine.spending import Meter
from definable_research.reports.budget import Budget
from definable_research.reports.options import ReportOptions, Researcher

SHARE_OF_TIMEOUT = 1 / 2  # for a draft; no one call may use up the report's time
SHORT_CALL_SHARE = 1 / 8
_CHARS_PER_TOKEN = 8  # generous: it stops a model that ignores its output cap
_TOKENIZER_MARGIN = 1.3  # other models' tokenizers count more than o200k does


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

    async def stream(self, task: str, request: ModelRequest, deadline: float) -> AsyncGenerator[str, None]:
        if (model := self.model) is None:
            raise ModelError("there is no model")
        if asyncio.get_running_loop().time() >= deadline:
            raise TimeoutError
        sent = await asyncio.to_thread(count_tokens, f"{[each.content for each in request.messages]}{request.schema}")
        most = Usage(input_tokens=round(sent * _TOKENIZER_MARGIN), output_tokens=request.max_output_tokens)
        price = None if self._budget.max_cost is None else await self._cost(model, most)
        text, usage = "", Usage()
        with self.meter.reserve(price, most.total_tokens):
            try:
                async with aclosing(model.stream(request)) as parts:
                    while (part := await _next(parts, deadline)) is not None:
                        if isinstance(part, Usage):
                            usage = part
                        elif isinstance(part, str):
                            if len(text := text + part) > request.max_output_tokens * _CHARS_PER_TOKEN:
                                raise CutShortError("the reply ran past its output cap")
                            yield part
            finally:
                if text and not usage.total_tokens:  # a reply that broke off reports no usage, but is billed
                    usage = Usage(input_tokens=sent, output_tokens=count_tokens(text))
                self.meter.record_call(
                    task, model.id, usage.model_copy(update={"calls": 1}), await self._cost(model, usage)
                )

    async def _cost(self, model: Model, usage: Usage) -> float | None:
        return await asyncio.to_thread(cost_of, model.id, usage, self._options.prices)


async def _next(parts: AsyncGenerator[object, None], deadline: float) -> object:
    async with asyncio.timeout_at(deadline):  # it must not span a yield
        return await anext(parts, None)


def _messages(instructions: str, material: str) -> list[Message]:
    return [Message(role="system", content=instructions), Message(role="user", content=material)]
