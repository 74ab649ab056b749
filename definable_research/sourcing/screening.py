"""A policy applied to everything that a provider finds and a reader returns."""

import asyncio
from contextlib import suppress

from definable_research.core.errors import RefusedError
from definable_research.core.pages import Hits, Page, SearchResult
from definable_research.core.protocols import Reader, SearchProvider
from definable_research.sourcing.policy import Policy
from definable_research.sourcing.wrapper import Wrapper


class ScreenedSearch(Wrapper[SearchProvider]):
    """Drops the hits that the policy refuses, and rates the rest. `surplus` times as many are asked for."""

    def __init__(
        self, provider: SearchProvider, policy: Policy, *, price: float | None = 0.0, surplus: int = 1
    ) -> None:
        super().__init__(provider)
        self._policy, self._surplus = policy, surplus
        self.price = price

    async def search(self, query: str, max_results: int = 10) -> Hits:
        found = await self.inner.search(query, max_results * self._surplus)
        # Rating a file looks at the disk.
        kept = await asyncio.to_thread(self._screen, found) if self._policy.trust else self._screen(found)
        return Hits(kept[:max_results], getattr(found, "failures", ()), getattr(found, "cost", 0.0))

    def _screen(self, hits: list[SearchResult]) -> list[SearchResult]:
        kept = []
        for hit in hits:
            with suppress(RefusedError):
                kept.append(self._policy.admit_hit(hit))
        return kept


class ScreenedReader(Wrapper[Reader]):
    def __init__(self, reader: Reader, policy: Policy) -> None:
        super().__init__(reader)
        self._policy = policy

    async def read(self, hit: SearchResult) -> Page:
        page, admit = await self.inner.read(hit), self._policy.admit_page
        return await asyncio.to_thread(admit, page, hit) if self._policy.trust else admit(page, hit)
