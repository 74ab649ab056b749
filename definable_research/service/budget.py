"""The operator's limits on spending, applied to writing as they are to research."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from definable_research.core.chat import ModelRequest, ToolCall
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError, ModelError
from definable_research.core.prices import cost_of
from definable_research.core.protocols import Model
from definable_research.core.text import count_tokens
from definable_research.core.usage import Usage
from definable_research.engine.spending import Meter, SpendLimitError


class Budgeted:
    """A model for one request. It sends no call that could take the request past a limit."""

    def __init__(self, model: Model, config: DeepResearchConfig) -> None:
        self.id = model.id
        self._model, self._config, self._meter = model, config, Meter(config)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[str | ToolCall | Usage, None]:
        cost, tokens = await asyncio.to_thread(self._at_most, request)
        try:
            with self._meter.reserve(cost, tokens):
                async with aclosing(self._model.stream(request)) as parts:
                    async for part in parts:
                        if isinstance(part, Usage):
                            self._meter.record_call("write", self.id, part, self._cost(part))
                        yield part
        except SpendLimitError as error:
            raise ModelError(str(error)) from None

    def _at_most(self, request: ModelRequest) -> tuple[float | None, int]:
        sent = sum(count_tokens(message.content) for message in request.messages)
        usage = Usage(input_tokens=sent, output_tokens=request.max_output_tokens)
        if (cost := self._cost(usage)) is None and self._config.max_cost is not None:
            raise ConfigurationError(f"max_cost needs a price for the model {self.id!r}. Give it in `prices`.")
        return cost, usage.total_tokens

    def _cost(self, usage: Usage) -> float | None:
        return None if self._config.max_cost is None else cost_of(self.id, usage, self._config.prices)
