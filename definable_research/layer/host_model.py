"""A framework's own model, made to plan and compress."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from definable_research.core.chat import ModelRequest
from definable_research.core.errors import ConfigurationError, ModelError
from definable_research.core.usage import Usage
from definable_research.models.remote import split_system

_REASONING_TOKENS = 4_096  # servers count reasoning against the cap


class Prompt(NamedTuple):
    system: str
    user: str
    max_tokens: int

    @property
    def messages(self) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]


class Answer(NamedTuple):
    text: str | None
    input_tokens: int | None
    output_tokens: int | None


def in_thread(call: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """A sync run must use the host's sync client: the async one's connections belong to the user's own loop."""
    return partial(asyncio.to_thread, call)


@dataclass(frozen=True)
class HostModel:
    """The schema is asked for in words, which every model of every framework can take."""

    id: str
    ask: Callable[[Prompt], Awaitable[Answer]]

    async def stream(self, request: ModelRequest) -> AsyncGenerator[str | Usage, None]:
        system, [question] = split_system(request, spell_out_schema=True)
        try:
            answer = await self.ask(Prompt(system, question.content, request.max_output_tokens + _REASONING_TOKENS))
        except Exception as error:  # noqa: BLE001  (each framework has its own)
            # Its words may quote a key, and we do not know which one to hide.
            status = getattr(error, "status_code", None)
            cause = type(error).__name__ + (f", HTTP {status}" if status else "")
            if status in (401, 404):
                raise ConfigurationError(f"The key or the name of model {self.id} was refused ({cause}).") from None
            raise ModelError(f"{self.id} failed ({cause})") from None
        yield Usage(calls=1, input_tokens=answer.input_tokens or 0, output_tokens=answer.output_tokens or 0)
        yield answer.text or ""
