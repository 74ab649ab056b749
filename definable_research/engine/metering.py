"""One model call, held to its output cap, its deadline and the spending limits, and then counted."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import replace

from definable_research.core.chat import ModelRequest
from definable_research.core.config import Price
from definable_research.core.errors import CutShortError
from definable_research.core.prices import cost_of
from definable_research.core.protocols import Model
from definable_research.core.text import count_tokens
from definable_research.core.tracing import Span, traced
from definable_research.core.usage import Usage
from definable_research.engine.spending import Meter

LIMITED_REASONING_TOKENS = 512
_CHARS_PER_TOKEN = 8  # generous: it stops a model that ignores its output cap
_TOKENIZER_MARGIN = 1.3  # other models' tokenizers count more than o200k does


async def metered(
    model: Model,
    request: ModelRequest,
    stage: str,
    meter: Meter,
    prices: Mapping[str, Price] | None,
    deadline: float,
    parent: Span | None = None,
) -> AsyncGenerator[str, None]:
    """Yield the reply's text. `deadline` is on the event loop's clock."""
    if asyncio.get_running_loop().time() >= deadline:
        raise TimeoutError
    if meter.is_limited:
        request = replace(request, max_reasoning_tokens=LIMITED_REASONING_TOKENS)
    sent = await asyncio.to_thread(count_tokens, f"{[each.content for each in request.messages]}{request.schema}")
    longest = request.max_output_tokens + LIMITED_REASONING_TOKENS
    most = Usage(input_tokens=round(sent * _TOKENIZER_MARGIN), output_tokens=longest)
    # Without a limit nothing waits on the price list, which loads while the model works.
    pricing = asyncio.get_running_loop().run_in_executor(None, cost_of, model.id, most, prices)
    text, usage = "", Usage()
    with (
        meter.reserve(await pricing if meter.is_limited else None, most.total_tokens),
        traced("model", parent, stage=stage, model=model.id) as span,
    ):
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
            usage = usage.model_copy(update={"calls": 1})
            is_priced = await asyncio.shield(pricing) is not None
            meter.record_call(stage, model.id, usage, cost_of(model.id, usage, prices) if is_priced else None)
            span.set(**dict(usage))


async def _next(parts: AsyncGenerator[object, None], deadline: float) -> object:
    async with asyncio.timeout_at(deadline):  # it must not span a yield
        return await anext(parts, None)
