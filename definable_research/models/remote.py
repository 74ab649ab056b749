"""What models behind an SDK share: one client per loop, a time limit, an output cap and errors without keys."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from definable_research.core.chat import Message, ModelRequest, ToolCall
from definable_research.core.errors import ConfigurationError, CutShortError, ModelError, ResearchError
from definable_research.core.loops import LoopLocal
from definable_research.core.text import count_tokens, one_line, shorten
from definable_research.core.usage import Usage
from definable_research.models.dialect import Dialect, Forms, Option
from definable_research.models.endpoint import Endpoint

Json = dict[str, Any]

# Servers count reasoning against the cap and do not say who reasons. So they all get a cap with room
# to spare, and the visible reply is held to its own cap here.
_ROOM = Option(
    "room",
    (1, 0.25, None),  # shares of the amounts below
    r"^(?=.*max_\w*tokens)(?=.*(?:too large|range|exceed|maximum|less than|at most))"
    r"|context.(?:length|window|size|limit)",
)
_REASONING_TOKENS = 16_384
_LOW_EFFORT_REASONING_TOKENS = 4_096


class ReasonedCall(ToolCall):
    """A call with the reasoning that led to it, which its server wants back beside the result."""

    echo: Any = Field(exclude=True, repr=False)


@dataclass
class Reading(ABC):
    """One reply, put together from its stream."""

    usage: Usage | None = None
    cut_short: bool = False
    finished: bool = False
    failure: str = ""

    @abstractmethod
    def take(self, event: Json) -> str:
        """Note an event and return the visible text in it."""

    @abstractmethod
    def tool_calls(self) -> list[ToolCall]: ...


class RemoteModel(ABC):
    _prefix: ClassVar[str]
    _official_url: ClassVar[str]

    def __init__(
        self,
        id: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 300,
        max_retries: int = 2,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        """`timeout` is the seconds for a whole call, retries included. `extra_body` joins every request."""
        if not id.strip():
            raise ConfigurationError("id must name a model")
        if not timeout > 0 or max_retries < 0:
            raise ConfigurationError("timeout must be above 0, and max_retries 0 or more")
        self.id, self.timeout, self.max_retries = id, timeout, max_retries
        self._endpoint = Endpoint.resolve(self._prefix, self._official_url, base_url, api_key)
        self._extra_body = dict(extra_body or {})
        self._dialect = Dialect()
        self._connections = LoopLocal(_Connection, _Connection.aclose)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(id={self.id!r}, host={self._endpoint.host!r})"

    async def stream(self, request: ModelRequest) -> AsyncGenerator[str | ToolCall | Usage, None]:
        reading, text = self._reading(), []
        try:
            async with aclosing(self._read(request, reading)) as pieces:
                async for piece in pieces:
                    text.append(piece)
                    yield piece
            calls = [] if reading.cut_short or reading.failure else reading.tool_calls()
        except TimeoutError:
            error: ResearchError | None = ModelError(f"{self.id} did not finish within {self.timeout:g} s")
        except Exception as cause:  # noqa: BLE001  (a stream can also fail in the transport, or be malformed)
            error = self._endpoint.explain(self.id, cause)
        else:
            for call in calls:
                yield call
            error = self._verdict(request, reading)
        if reading.usage or reading.finished or reading.cut_short or text:
            yield reading.usage or await asyncio.to_thread(_estimate, request, text)
        if error:
            raise error  # out here, so that the SDK's error and its request are not chained to ours

    async def load_sdk(self) -> None:
        """Load the SDK ahead of the first call. Nothing is sent."""
        with suppress(Exception):  # the call itself will report it
            await (await self._connections.get()).client(self._connect)

    async def aclose(self) -> None:
        """Close the connections. A later call opens new ones."""
        connections, self._connections = self._connections, LoopLocal(_Connection, _Connection.aclose)
        await (await connections.get()).aclose()  # those of other loops close as `connections` is dropped

    async def _read(self, request: ModelRequest, reading: Reading) -> AsyncGenerator[str, None]:
        client = await (await self._connections.get()).client(self._connect)
        room = _LOW_EFFORT_REASONING_TOKENS if request.low_effort else _REASONING_TOKENS
        room = room if request.max_reasoning_tokens is None else request.max_reasoning_tokens

        async def send(forms: Forms) -> Any:
            cap = request.max_output_tokens + int(room * (forms["room"] or 0))
            return await self._post(client, self._body(request, forms, cap))

        # A timeout must not span a yield, or it would cancel whatever the consumer is doing.
        deadline = asyncio.get_running_loop().time() + self.timeout
        async with asyncio.timeout_at(deadline):
            response = await self._dialect.negotiate([_ROOM, *self._options(request)], send)
        meter = _Meter(request.max_output_tokens)
        async with response:
            while not reading.cut_short or reading.finished:
                async with asyncio.timeout_at(deadline):
                    event = await anext(response, None)
                if event is None:
                    break
                if piece := reading.take(event):
                    yield piece
                    reading.cut_short |= await meter.overflows(piece)

    def _verdict(self, request: ModelRequest, reading: Reading) -> ModelError | None:
        if reading.failure:
            return ModelError(f"{self.id} gave no usable reply: {shorten(one_line(reading.failure), 200)}")
        if reading.cut_short:
            return CutShortError(f"{self.id} reached its output cap of {request.max_output_tokens} tokens")
        if not reading.finished:
            return ModelError(f"{self._endpoint.host} ended the stream before {self.id} had finished")
        return None

    def _client_settings(self) -> Json:
        # Given no key at all, an SDK would go looking for one.
        key = self._endpoint.key or "none"
        return {"base_url": self._endpoint.url, "api_key": key, "max_retries": self.max_retries}

    @abstractmethod
    def _connect(self) -> Any:
        """Import the SDK and make its client. This runs in a thread."""

    @abstractmethod
    def _options(self, request: ModelRequest) -> list[Option]: ...

    @abstractmethod
    def _body(self, request: ModelRequest, forms: Forms, cap: int) -> Json: ...

    @abstractmethod
    async def _post(self, client: Any, body: Json) -> Any:
        """Open a stream of plain dictionaries, which cost far less than the SDK's typed events."""

    @abstractmethod
    def _reading(self) -> Reading: ...


class _Connection:
    """A client that is made once, off the loop, however many calls are waiting for it."""

    def __init__(self) -> None:
        self._made: asyncio.Future[Any] | None = None

    async def client(self, connect: Callable[[], Any]) -> Any:
        self._made = self._made or asyncio.get_running_loop().run_in_executor(None, connect)
        return await asyncio.shield(self._made)

    async def aclose(self) -> None:
        if self._made:
            with suppress(Exception):  # a client that could not be made has told its caller so
                await (await self._made).close()


class _Meter:
    """Tells when a text passes a number of tokens, counting only when it could have."""

    def __init__(self, cap: int) -> None:
        self._cap = self._slack = cap
        self._pieces: list[str] = []

    async def overflows(self, piece: str) -> bool:
        self._pieces.append(piece)
        self._slack -= len(piece)
        if self._slack >= 0:
            return False
        spare = self._cap - await asyncio.to_thread(count_tokens, "".join(self._pieces))
        self._slack = max(spare, self._cap // 8)
        return spare < 0


def _estimate(request: ModelRequest, written: list[str]) -> Usage:
    """For a server that reports no usage, or was stopped before it could."""
    sent = sum(count_tokens(message.content) for message in request.messages)
    return Usage(calls=1, input_tokens=sent, output_tokens=count_tokens("".join(written)))


def split_system(request: ModelRequest, *, spell_out_schema: bool) -> tuple[str, list[Message]]:
    """The opening system text and the other messages. A schema that cannot be enforced is asked for in words."""
    system, rest = [], list(request.messages)
    while rest and rest[0].role == "system":
        system.append(rest.pop(0).content)
    if request.schema and spell_out_schema:
        system.append(f"Reply with one JSON object that fits this schema:\n{json.dumps(request.schema)}")
    return "\n\n".join(system), rest
