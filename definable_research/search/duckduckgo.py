"""The default provider, which needs no key."""

import asyncio
import os
from functools import partial
from typing import Any

from definable_research.core.errors import SearchError
from definable_research.core.pages import SearchResult
from definable_research.core.threads import in_daemon_thread
from definable_research.search.pacing import TransientError
from definable_research.search.provider import Provider
from definable_research.search.replies import hit

_ENGINES = ("duckduckgo", "yahoo", "startpage")


class DuckDuckGo(Provider):
    """DuckDuckGo through ddgs, with Yahoo and Startpage behind it unless `base_url` is given.

    The engines are called one by one. `DDGS.text` would run them in a pool that the process waits for on exit.
    """

    name = "duckduckgo"
    default_url = "https://html.duckduckgo.com/html"
    price = 0.0
    requests_per_second = 4
    timeout = 6

    async def find(self, query: str, count: int) -> list[SearchResult]:
        return await self.limiter.run(partial(self._ask_in_turn, self.scope.with_sites(query)))

    async def _ask_in_turn(self, query: str) -> list[SearchResult]:
        answered = False
        try:
            async with asyncio.timeout(self.timeout):
                for engine in _ENGINES if self.base_url == self.default_url else _ENGINES[:1]:
                    try:
                        if found := await in_daemon_thread(partial(self._ask, engine, query)):
                            return found
                        answered = True
                    except SearchError as error:
                        failure = error
        except TimeoutError:
            failure = SearchError(f"no answer within {self.timeout:g} s; is the network up?")
        if answered:  # a bot check looks just like a page with no results
            raise TransientError("empty or throttled", attempts=2, pause=1)
        raise failure

    def _ask(self, name: str, query: str) -> list[SearchResult]:
        from ddgs.engines import ENGINES
        from ddgs.exceptions import DDGSException, TimeoutException

        scope = self.scope
        country = {None: "us", "gb": "uk"}.get(scope.region, scope.region)
        patience: Any = self.timeout / 2  # leaves the next engine its chance
        try:
            engine = ENGINES["text"][name](proxy=os.environ.get("DDGS_PROXY"), timeout=patience)
            if name == "duckduckgo":
                engine.search_url = f"{self.base_url}/"
            found = engine.search(
                query, region=f"{country}-{scope.language or 'en'}", timelimit=scope.period and scope.period[0]
            )
        except TimeoutException:
            raise SearchError(f"no answer within {patience:g} s; is the network up?") from None
        except DDGSException:
            raise TransientError("cannot reach the service; is the network up?", attempts=2) from None
        except Exception as error:  # noqa: BLE001 - a scraper fails in many ways when a page changes
            raise SearchError(f"ddgs failed with {type(error).__name__}; a newer release of it may help") from None
        return [hit(row.href, row.title, row.body) for row in found or () if row.href]
