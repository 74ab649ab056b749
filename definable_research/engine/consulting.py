"""A model call within a run: timed, counted, and never fatal unless the caller's settings are wrong."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from definable_research.core.chat import Message, ModelRequest
from definable_research.core.errors import ConfigurationError, CutShortError, ModelError
from definable_research.core.protocols import Model
from definable_research.core.usage import Usage
from definable_research.engine.asking import ReplyT, parse_reply
from definable_research.engine.run import Run

SHARE_OF_TIMEOUT = 1 / 3  # no one call may use up the run
_CHARS_PER_TOKEN = 8  # generous: it stops a model that ignores its output cap


async def consult(
    run: Run,
    model: Model,
    stage: str,
    prompt: tuple[str, str],
    shape: type[ReplyT],
    max_output_tokens: int,
    on_text: Callable[[str], None] | None = None,
) -> ReplyT | None:
    """The reply to (instructions, material), or None with the failure listed. `on_text` sees the reply so far."""
    messages = [Message(role="system", content=prompt[0]), Message(role="user", content=prompt[1])]
    request = ModelRequest(messages, max_output_tokens, shape.strict_schema(), low_effort=True)
    limit = min(run.seconds_left, run.config.limits.timeout * SHARE_OF_TIMEOUT)
    text, usage, problem = "", Usage(calls=1), None
    try:
        async with asyncio.timeout(limit), aclosing(model.stream(request)) as parts:
            async for part in parts:
                if isinstance(part, Usage):
                    usage = part.model_copy(update={"calls": 1})
                elif isinstance(part, str):
                    text += part
                    if len(text) > max_output_tokens * _CHARS_PER_TOKEN:
                        raise CutShortError("the reply ran past its output cap")
                    if on_text:
                        on_text(text)
    except ConfigurationError:
        raise
    except TimeoutError:
        problem = f"no complete reply within {limit:.0f} s"
    except Exception as error:  # noqa: BLE001  (a user's own model may raise anything)
        problem = str(error) or type(error).__name__
    finally:
        run.meter.record(stage, model.id, usage)
    reply = None
    try:
        reply = parse_reply(text, shape)
    except ModelError as error:
        problem = problem or str(error)
    if problem:
        run.fail("model", stage, problem)
    return reply
