"""The user's own search function as a provider."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from definable_research.core.errors import ConfigurationError, SearchError
from definable_research.core.pages import Hits, SearchResult
from definable_research.core.threads import in_daemon_thread
from definable_research.search.provider import checked_number
from definable_research.search.replies import hit, quotable


class FunctionSearch:
    """Wraps `async (query, max_results=10) -> list[SearchResult]`. A plain function is run in a thread."""

    name = "search_fn"

    def __init__(self, search_fn: Callable[..., Any], *, timeout: float = 20, price: float | None = None) -> None:
        try:
            inspect.signature(search_fn).bind("query", max_results=10)
        except TypeError:
            raise ConfigurationError("search_fn must be a function that takes (query, max_results=10)") from None
        self._search_fn = search_fn
        self.timeout = checked_number("timeout", timeout)
        self.price = None if price is None else checked_number("price", price, allow_zero=True)

    async def search(self, query: str, max_results: int = 10) -> list[SearchResult]:
        call = partial(self._search_fn, query, max_results=max_results)
        try:
            async with asyncio.timeout(self.timeout) as limit:
                found = call() if inspect.iscoroutinefunction(call) else await in_daemon_thread(call)
                if inspect.isawaitable(found):
                    found = await found
        except ConfigurationError:
            raise
        except Exception as error:  # noqa: BLE001 - whatever it is, it costs only this search
            cause = f"no answer within {self.timeout:g} s" if limit.expired() else describe(error)
            raise SearchError(f"{self.name}: {cause}") from None
        strays = (
            [row for row in found if not isinstance(row, SearchResult)] if isinstance(found, list | tuple) else None
        )
        if strays is None or strays:
            got = f"a list holding {type(strays[0]).__name__}" if strays else type(found).__name__
            raise ConfigurationError(f"search_fn must return a list of SearchResult(url, title, snippet), not {got}")
        cleaned = [
            replace(hit(row.url, row.title, row.snippet, row.published, row.content), trust=_share(row.trust))
            for row in found
        ]
        return Hits([row for row in cleaned if row.url][:max_results], getattr(found, "failures", ()))

    async def aclose(self) -> None:
        """The function's connections are its owner's to close."""


def _share(trust: object) -> float | None:
    if trust is None or (isinstance(trust, int | float) and 0 <= trust <= 1):
        return trust
    raise ConfigurationError("search_fn must return a trust from 0 to 1, or None")


def describe(error: BaseException) -> str:
    """An error from code that is not ours, which may have put a key in it."""
    text = quotable(str(error))
    return text if isinstance(error, SearchError) else f"{type(error).__name__}: {text}".removesuffix(": ")
