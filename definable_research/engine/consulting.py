"""A model call within a run: timed, counted, and never fatal unless the caller's settings are wrong."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from definable_research.core.chat import Message, ModelRequest
from definable_research.core.errors import ConfigurationError, CutShortError, ModelError
from definable_research.core.prices import cost_of
from definable_research.core.protocols import Model
from definable_research.core.text import count_tokens
from definable_research.core.tracing import traced
from definable_research.core.usage import Usage
from definable_research.engine.asking import ReplyT, parse_reply
from definable_research.engine.run import Run

SHARE_OF_TIMEOUT = 1 / 3  # no one call may use up the run
_CHARS_PER_TOKEN = 8  # generous: it stops a model that ignores its output cap
_TOKENIZER_MARGIN = 1.3  # other models' tokenizers count more than o200k does


@dataclass
class _Received:
    text: str = ""
    usage: Usage | None = None


async def consult(
    run: Run,
    model: Model,
    stage: str,
    prompt: tuple[str, str],
    shape: type[ReplyT],
    max_output_tokens: int,
    on_text: Callable[[str], None] = lambda text: None,
) -> ReplyT | None:
    """The reply to (instructions, material), or None with the failure listed. `on_text` sees the reply so far."""
    messages = [Message(role="system", content=prompt[0]), Message(role="user", content=prompt[1])]
    request = ModelRequest(messages, max_output_tokens, shape.strict_schema(), low_effort=True)
    received, reply, problem = _Received(), None, None
    try:
        await _metered(run, model, stage, request, received, on_text)
    except ConfigurationError:
        raise
    except Exception as error:  # noqa: BLE001  (a user's own model may raise anything)
        problem = error
    try:
        reply = parse_reply(received.text, shape)
    except ModelError as error:
        problem = problem or error
    if problem:
        run.fail("model", stage, "no complete reply in time" if isinstance(problem, TimeoutError) else problem)
    return reply


async def _metered(
    run: Run, model: Model, stage: str, request: ModelRequest, received: _Received, on_text: Callable[[str], None]
) -> None:
    sent = count_tokens(f"{[message.content for message in request.messages]}{request.schema}")
    most = Usage(input_tokens=round(sent * _TOKENIZER_MARGIN), output_tokens=request.max_output_tokens)
    # Without a limit nothing waits on the price list, which loads while the model works.
    pricing = asyncio.get_running_loop().run_in_executor(None, cost_of, model.id, most, run.config.prices)
    with (
        run.meter.reserve(await pricing if run.config.max_cost is not None else None, most.total_tokens),
        traced("model", run.span, stage=stage, model=model.id) as span,
    ):
        try:
            async with asyncio.timeout(min(run.seconds_left, run.config.limits.timeout * SHARE_OF_TIMEOUT)):
                await _receive(model, request, received, on_text)
        finally:
            # A reply that broke off reports no usage, but is billed all the same.
            guess = Usage(input_tokens=sent if received.text else 0, output_tokens=count_tokens(received.text))
            usage = (received.usage or guess).model_copy(update={"calls": 1})
            is_priced = await pricing is not None
            cost = cost_of(model.id, usage, run.config.prices) if is_priced else None
            run.meter.record_call(stage, model.id, usage, cost)
            span.set(**dict(usage))


async def _receive(model: Model, request: ModelRequest, received: _Received, on_text: Callable[[str], None]) -> None:
    async with aclosing(model.stream(request)) as parts:
        async for part in parts:
            if isinstance(part, Usage):
                received.usage = part if part.total_tokens else None
            elif isinstance(part, str):
                received.text += part
                if len(received.text) > request.max_output_tokens * _CHARS_PER_TOKEN:
                    raise CutShortError("the reply ran past its output cap")
                on_text(received.text)
