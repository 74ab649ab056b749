"""One run's searches: limited, paid for, and never repeated."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from definable_research.core.errors import ConfigurationError
from definable_research.core.pages import Hits, SearchResult
from definable_research.core.protocols import SearchProvider
from definable_research.core.text import one_line
from definable_research.core.tracing import traced
from definable_research.engine.privacy import may_see_private
from definable_research.engine.probes import Probe
from definable_research.engine.queries import is_repeat
from definable_research.engine.run import Corpus, Run

RESULTS_PER_SEARCH = 10
MAX_HITS = 30  # from a provider that returns more than it was asked for


class Searcher:
    def __init__(self, run: Run, corpora: Sequence[Corpus]) -> None:
        self._run = run
        self._corpora = [corpus for corpus in corpora if corpus.provider or corpus.session]
        self._slots = asyncio.Semaphore(run.config.limits.parallel_searches)
        self._sessions: dict[Corpus, tuple[asyncio.Future[SearchProvider], asyncio.Task[None]]] = {}
        self._reported: set[str] = set()
        self.trusted = [corpus for corpus in corpora if may_see_private(corpus, corpora, run.config)]
        self._closing = asyncio.Event()
        self.asked: list[tuple[Probe, Corpus]] = []
        self.answered_waves: set[int] = set()
        """The waves in which some search worked."""

    def open_to(self, query: Probe, private: bool) -> list[Corpus]:
        """The corpora that may see this query and have not answered it already."""
        return [
            corpus
            for corpus in self._corpora
            if query.terms
            and (not private or corpus in self.trusted)
            and not any(where is corpus and (corpus.once or is_repeat(query, old)) for old, where in self.asked)
        ]

    async def search(self, corpus: Corpus, query: str) -> list[SearchResult]:
        """The hits, or none with the failure listed."""
        run, price = self._run, corpus.price
        try:
            async with self._slots:
                with run.meter.reserve(price), traced("search", run.span, private=corpus.private) as span:
                    run.meter.searches += 1
                    found = await self._ask(corpus, query, price)
                    span.set(hits=len(found))
        except ConfigurationError:
            raise
        except Exception as error:  # noqa: BLE001  (a user's own provider may raise anything)
            run.fail("search", query, error)
            return []
        for reason in found.failures if isinstance(found, Hits) else ():
            if not corpus.private or reason not in self._reported:  # an unreadable file fails every search alike
                self._reported.add(reason)
                run.fail("search", query, reason)
        self.answered_waves.add(run.wave)
        return list(map(_cleaned, found[:MAX_HITS]))

    async def _ask(self, corpus: Corpus, query: str, price: float | None) -> list[SearchResult]:
        try:
            found = await (await self._provider(corpus)).search(query, RESULTS_PER_SEARCH)
        except asyncio.CancelledError:
            self._run.meter.record_search(price)  # it was sent, so it may be billed
            raise
        self._run.meter.record_search(found.cost if isinstance(found, Hits) else price)
        return found

    async def _provider(self, corpus: Corpus) -> SearchProvider:
        if not corpus.session:
            assert corpus.provider
            return corpus.provider
        if corpus not in self._sessions:
            ready: asyncio.Future[SearchProvider] = asyncio.get_running_loop().create_future()
            self._sessions[corpus] = ready, asyncio.create_task(self._hold(corpus.session, ready))
        return await asyncio.shield(self._sessions[corpus][0])

    async def _hold(
        self, session: Callable[[], AbstractAsyncContextManager[SearchProvider]], ready: asyncio.Future[SearchProvider]
    ) -> None:
        """A session must be entered and left by one task."""
        try:
            async with session() as provider:
                ready.set_result(provider)
                await self._closing.wait()
        except Exception as error:  # noqa: BLE001  (each search that needs the session reports it)
            if not ready.done():
                ready.set_exception(error)

    async def aclose(self) -> None:
        self._closing.set()
        for ready, holder in self._sessions.values():
            if ready.cancel():
                holder.cancel()
        await asyncio.gather(*(holder for _, holder in self._sessions.values()), return_exceptions=True)


def _cleaned(hit: SearchResult) -> SearchResult:
    content = hit.content and hit.content.encode(errors="ignore").decode()
    return replace(hit, title=one_line(hit.title or ""), snippet=one_line(hit.snippet or ""), content=content)
