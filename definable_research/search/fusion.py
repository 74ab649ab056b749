"""Several providers as one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from definable_research.core.errors import ConfigurationError, SearchError
from definable_research.core.pages import Hits, SearchResult
from definable_research.core.protocols import SearchProvider
from definable_research.core.scope import SearchScope
from definable_research.search.function import describe
from definable_research.search.provider import checked_number, within

_RANK_OFFSET = 60  # the usual constant of reciprocal rank fusion: agreement counts for more than a first place


class FusedSearch:
    """Asks all providers at once. When one has found something, the others get `grace` seconds more."""

    def __init__(self, providers: Mapping[str, SearchProvider], *, grace: float = 4) -> None:
        self.providers = dict(providers)
        self.grace = checked_number("grace", grace, allow_zero=True)
        self.name = "+".join(providers)
        prices = [getattr(provider, "price", None) for provider in providers.values()]
        self.price: float | None = None if None in prices else sum(filter(None, prices))

    @property
    def identity(self) -> object:
        identities = [getattr(provider, "identity", None) for provider in self.providers.values()]
        return identities if all(identities) else None

    def within(self, scope: SearchScope) -> "FusedSearch":
        return FusedSearch({name: within(each, scope) for name, each in self.providers.items()}, grace=self.grace)

    async def search(self, query: str, max_results: int = 10) -> Hits:
        tasks = {name: asyncio.create_task(each.search(query, max_results)) for name, each in self.providers.items()}
        try:
            late = await self._wait(set(tasks.values()))
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)
        rankings, failures = [], []
        for name, task in tasks.items():
            if task in late:
                failures.append(f"{name}: no answer within {self.grace:g} s of the first provider's")
            elif error := task.exception():
                failures.append(f"{name}: {describe(error).removeprefix(f'{name}: ')}")
            else:
                rankings.append(task.result())
                failures += getattr(task.result(), "failures", ())
        if not rankings:
            raise SearchError("; ".join(failures))
        return Hits(fuse(rankings)[:max_results], failures)

    async def aclose(self) -> None:
        await asyncio.gather(*(each.aclose() for each in self.providers.values() if hasattr(each, "aclose")))

    async def _wait(self, pending: set[asyncio.Task[list[SearchResult]]]) -> set[asyncio.Task[list[SearchResult]]]:
        """Return the searches that are still running when the grace is over."""
        clock, deadline = asyncio.get_running_loop().time, None
        while pending and (deadline is None or clock() < deadline):
            left = None if deadline is None else deadline - clock()
            done, pending = await asyncio.wait(pending, timeout=left, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                if isinstance(error := task.exception(), ConfigurationError):
                    raise error
                if deadline is None and not error and task.result():
                    deadline = clock() + self.grace
        return pending


def fuse(rankings: Iterable[list[SearchResult]]) -> list[SearchResult]:
    """Reciprocal rank fusion. A page found twice keeps what either copy knows, and ties go to the earlier ranking."""
    scores: defaultdict[str, float] = defaultdict(float)
    pages: dict[str, SearchResult] = {}
    for ranking in rankings:
        ranks: dict[str, int] = {}
        for rank, result in enumerate(ranking, 1):
            page = _page_key(result.url)
            ranks.setdefault(page, rank)
            known = vars(pages.get(page, result))
            pages[page] = replace(result, **{field: value for field, value in known.items() if value})
        for page, rank in ranks.items():
            scores[page] += 1 / (_RANK_OFFSET + rank)
    return [pages[page] for page in sorted(pages, key=lambda page: -scores[page])]


def _page_key(url: str) -> str:
    return url.partition("#")[0].partition("://")[2].removeprefix("www.").rstrip("/") or url
