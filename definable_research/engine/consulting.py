"""A model call within a run: timed, counted, and never fatal unless the caller's settings are wrong."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from definable_research.core.chat import Message, ModelRequest
from definable_research.core.errors import ConfigurationError, ModelError
from definable_research.core.protocols import Model
from definable_research.engine.asking import ReplyT, parse_reply
from definable_research.engine.metering import metered
from definable_research.engine.run import Run

SHARE_OF_TIMEOUT = 1 / 3  # no one call may use up the run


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
    deadline = asyncio.get_running_loop().time() + min(run.seconds_left, run.config.limits.timeout * SHARE_OF_TIMEOUT)
    text, reply, problem = "", None, None
    try:
        async with aclosing(metered(model, request, stage, run.meter, run.config.prices, deadline, run.span)) as pieces:
            async for piece in pieces:
                on_text(text := text + piece)
    except ConfigurationError:
        raise
    except Exception as error:  # noqa: BLE001  (a user's own model may raise anything)
        problem = error
    try:
        reply = parse_reply(text, shape)
    except ModelError as error:
        problem = problem or error
    if problem:
        run.fail("model", stage, "no complete reply in time" if isinstance(problem, TimeoutError) else problem)
    return reply
