"""The outside world as the engine sees it. Any object with these members will do; nothing needs to inherit."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Protocol, runtime_checkable

from definable_research.core.chat import ModelRequest, ToolCall
from definable_research.core.pages import Page, SearchResult
from definable_research.core.usage import Usage

SearchFn = Callable[..., Awaitable[list[SearchResult]]]
"""`async (query, max_results=10) -> list[SearchResult]`"""


@runtime_checkable
class SearchProvider(Protocol):
    async def search(self, query: str, max_results: int = 10) -> list[SearchResult]:
        """Return hits, best first. Raise `SearchError` on failure and `ConfigurationError` for a wrong key."""


class Reader(Protocol):
    async def read(self, hit: SearchResult) -> Page:
        """Return the page behind a hit, or raise `ReadError`."""


@runtime_checkable
class Model(Protocol):
    @property
    def id(self) -> str: ...

    def stream(self, request: ModelRequest) -> AsyncGenerator[str | ToolCall | Usage, None]:
        """Yield the reply's text in pieces, each whole tool call, and the call's usage once.

        Raise `ConfigurationError` for a wrong key or model name, and `ModelError` for any other failure.
        """
