"""An MCP server as a source, connected for the length of one run."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, cast

from definable_research.core.config import MCPServer
from definable_research.core.errors import ConfigurationError, SearchError
from definable_research.core.extras import require
from definable_research.core.pages import Hits, Page, SearchResult
from definable_research.core.protocols import SearchProvider
from definable_research.documents.texts import read_text
from definable_research.search.replies import quotable
from definable_research.sourcing.mcp_tools import Call, as_hit, choose_calls, reply_text
from definable_research.sourcing.policy import Policy
from definable_research.sourcing.screening import ScreenedSearch

if TYPE_CHECKING:
    from anyio import CancelScope
    from httpx2 import Response
    from mcp import Client

MAX_TOOL_PAGES = 100


class MCPSource:
    def __init__(self, name: str, server: MCPServer, policy: Policy) -> None:
        if not find_spec("mcp"):
            require("mcp", "mcp")
        path = server.env["PATH"].get_secret_value() if "PATH" in server.env else os.environ.get("PATH")
        if server.command and not shutil.which(server.command, path=path):
            raise ConfigurationError(f"mcp_servers.{name}: its command was not found. Put its arguments in args.")
        self._name, self._server, self._policy = name, server, policy

    @asynccontextmanager
    async def session(self) -> AsyncIterator[SearchProvider]:
        await asyncio.to_thread(require, "mcp", "mcp")
        from anyio import CancelScope

        connection, stop = _Connection(self._name, self._server), CancelScope()
        # The SDK's shutdown survives only anyio's kind of cancellation, so it gets a task that sees no other kind.
        keeper = asyncio.create_task(connection.keep(stop))
        try:
            await connection.wait_until_open(keeper)
            yield ScreenedSearch(connection, self._policy)
        finally:
            stop.cancel()
            await asyncio.wait([keeper])

    async def read(self, hit: SearchResult) -> Page:
        return await asyncio.to_thread(read_text, hit.url, [(hit, "")])


class _Connection:
    _client: "Client"

    def __init__(self, name: str, server: MCPServer) -> None:
        self._name, self._server = name, server
        self._calls: list[Call] = []
        self._opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._error: BaseException | None = None
        self._refusal = 0

    async def keep(self, stop: "CancelScope") -> None:
        try:
            with stop:
                async with AsyncExitStack() as stack:
                    self._client = await self._connect(stack)
                    self._calls = choose_calls(self._server, await self._tools())
                    self._opened.set_result(None)
                    await asyncio.Event().wait()
        except Exception as error:  # noqa: BLE001 - reported to whoever waits for the connection
            self._error = error

    async def wait_until_open(self, keeper: asyncio.Task[None]) -> None:
        await asyncio.wait([self._opened, keeper], timeout=self._server.timeout, return_when=asyncio.FIRST_COMPLETED)
        if self._opened.done():
            return
        error = _first(self._error or TimeoutError())
        if isinstance(error, ConfigurationError):
            raise ConfigurationError(f"mcp_servers.{self._name}: {error}")
        raise SearchError(f"{self._name} did not start: {self._cause(error)}")

    async def search(self, query: str, max_results: int = 10) -> Hits:
        """One hit for each tool that has something to say."""
        outcomes = await asyncio.gather(*(self._call(call, query) for call in self._calls), return_exceptions=True)
        hits = Hits()
        for call, outcome in zip(self._calls, outcomes, strict=True):
            if isinstance(outcome, BaseException):
                hits.failures.append(f"{self._name}: {call.tool}: {self._cause(outcome)}")
            elif outcome:
                hits.append(as_hit(self._name, call.tool, outcome))
        if len(hits.failures) == len(self._calls):
            raise SearchError("; ".join(hits.failures))
        return hits

    async def _call(self, call: Call, query: str) -> str:
        async with asyncio.timeout(self._server.timeout):
            reply = await self._client.call_tool(call.tool, call.arguments(query))
        text = await asyncio.to_thread(reply_text, reply)
        if reply.is_error:
            raise SearchError(text or "it failed")
        return text

    async def _connect(self, stack: AsyncExitStack) -> "Client":
        from httpx2 import AsyncClient
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server = self._server
        values = {name: value.get_secret_value() for name, value in (server.env | server.headers).items()}
        if server.url:
            hooks = {"response": [self._note_refusal]}
            http = await asyncio.to_thread(AsyncClient, headers=values, timeout=None, event_hooks=hooks)  # loads CAs
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url, http_client=http, keep_open_on_network_error=True)
        else:
            process = StdioServerParameters(command=str(server.command), args=list(server.args), env=values)
            transport = stdio_client(process, errlog=cast(Any, subprocess.DEVNULL))
        return await stack.enter_async_context(Client(transport))

    async def _tools(self) -> list[Any]:
        tools, cursor = [], None
        for _ in range(MAX_TOOL_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                return tools
        raise SearchError(f"its list of tools runs past {MAX_TOOL_PAGES} pages")

    async def _note_refusal(self, response: "Response") -> None:
        """The SDK's errors leave out the status."""
        if response.request.method == "POST" and response.status_code in (401, 403):
            self._refusal = response.status_code

    def _cause(self, error: BaseException) -> str:
        """The error in words that hold no key. A rejected key is raised, since only the user can mend that."""
        server, error = self._server, _first(error)
        if self._refusal:
            raise ConfigurationError(f"mcp_servers.{self._name}: refused with HTTP {self._refusal}. Check its headers.")
        if isinstance(error, TimeoutError):
            return f"no answer within {server.timeout:g} s"
        values = [value.get_secret_value() for value in (server.env | server.headers).values()]
        return quotable(str(error) or type(error).__name__, server.url, *" ".join(values).split())


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
