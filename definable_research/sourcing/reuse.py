"""Asking once: concurrent runs share a request, and a cache keeps its answer for later ones."""

from functools import partial

from definable_research.core.pages import Hits, Page, SearchResult
from definable_research.core.protocols import Reader, SearchProvider
from definable_research.core.urls import clean_url
from definable_research.reading.web import filled_in
from definable_research.sourcing.cache import Cache
from definable_research.sourcing.flights import Flights
from definable_research.sourcing.wrapper import Wrapper


class SharedSearch(Wrapper[SearchProvider]):
    """Only a provider with an `identity` is shared or cached: a user's function may answer each caller differently."""

    def __init__(self, provider: SearchProvider, cache: Cache | None = None) -> None:
        super().__init__(provider)
        self.price: float | None = getattr(provider, "price", None)
        self._identity = getattr(provider, "identity", None)
        self._cache = cache if self._identity else None
        self._flights: Flights[Hits] = Flights()

    async def search(self, query: str, max_results: int = 10) -> Hits:
        if not self._identity:
            return await self._search(query, max_results)
        shared = await self._flights.join((query, max_results), partial(self._search, query, max_results))
        cost, shared.cost = shared.cost, 0.0  # the first to collect pays, since whoever began it may have left
        return Hits(shared, shared.failures, cost)

    async def _search(self, query: str, max_results: int) -> Hits:
        key = "search", self._identity, query, max_results
        if self._cache and (kept := await self._cache.get(key, list[SearchResult])):
            return Hits(kept)
        found = await self.inner.search(query, max_results)
        hits = Hits(found, getattr(found, "failures", ()), self.price)
        if self._cache and hits and not hits.failures:  # an empty reply may be a throttled one
            await self._cache.put(key, list[SearchResult], hits)
        return hits


class SharedReader(Wrapper[Reader]):
    """`rules` stands for everything that decides which addresses `reader` may request."""

    def __init__(self, reader: Reader, rules: object, cache: Cache | None = None) -> None:
        super().__init__(reader)
        self._rules, self._cache = rules, cache
        self._flights: Flights[Page] = Flights()

    async def read(self, hit: SearchResult) -> Page:
        if hit.content and not hit.content.isspace():
            return await self.inner.read(hit)
        return filled_in(await self._flights.join(clean_url(hit.url), partial(self._read, hit.url)), hit)

    async def _read(self, url: str) -> Page:
        key = "page", self._rules, clean_url(url)
        if self._cache and (kept := await self._cache.get(key, Page)):
            return kept
        page = await self.inner.read(SearchResult(url))  # what one hit says of the page is not for the others
        if self._cache:
            await self._cache.put(key, Page, page)
        return page
