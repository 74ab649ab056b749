"""Searching and reading without barriers: a page is requested when its search returns."""

import asyncio
import statistics
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from definable_research.core.errors import ConfigurationError, RefusedError
from definable_research.core.language import words
from definable_research.core.pages import Block, Page, SearchResult
from definable_research.core.text import one_line
from definable_research.core.threads import compute, is_queued, turn
from definable_research.core.tracing import traced
from definable_research.core.urls import clean_url, url_key
from definable_research.engine.hits import hit_signals
from definable_research.engine.privacy import withheld_terms, without
from definable_research.engine.probes import Probe
from definable_research.engine.queries import to_query
from definable_research.engine.ranking import weigh
from definable_research.engine.run import Corpus, Parts, Request, Run
from definable_research.engine.searching import Searcher
from definable_research.engine.sources import Source, recall
from definable_research.engine.weights import HITS

MIN_PROMISE = 0.0004
SURE_READS = 3
SPARE_PROMISE = 0.012
KEY_PROMISE = 0.25
QUEUE_PATIENCE = 0.2  # seconds


class Patience(NamedTuple):
    """How long to wait for a page of at least this promise: seconds, or times the median of those that have come."""

    promise: float
    seconds: float
    medians: float


# Between waves a straggler costs nothing, since it goes on loading. At the end it is lost, so it gets longer.
BETWEEN_WAVES = (Patience(0.05, 0.9, 1.8), Patience(0, 0.4, 1.0))
FOR_KEY_PAGES = (Patience(KEY_PROMISE, 3.0, 5.0), *BETWEEN_WAVES)
AT_THE_END = (Patience(0.05, 1.8, 3.0), Patience(0.005, 1.1, 2.0), *BETWEEN_WAVES)


@dataclass(eq=False)
class Lead:
    """A hit, which may become a source."""

    hit: SearchResult
    corpus: Corpus
    ranks: dict[str, int] = field(default_factory=dict)
    promise: float = 0.0
    wave: int = 0
    """The wave that asked for it, if any has."""
    sought: str = ""
    pinned: bool = False
    requested_at: float | None = None


class Gatherer:
    """Owns every task of a run, so that closing it leaves nothing behind."""

    def __init__(self, run: Run, parts: Parts, request: Request) -> None:
        self._run, self.searcher = run, Searcher(run, parts.corpora)
        self._read_slots = asyncio.Semaphore(run.config.parallel_reads)
        self.leads: dict[str, Lead] = {}
        self._tasks: dict[asyncio.Task[Any], Lead | str] = {}
        self._latencies: list[float] = []
        self._failed_reads = 0
        self._finished = asyncio.Event()
        self._withheld = withheld_terms(request, run.language)
        self.sources = {url_key(source.url): source for source in recall(request.earlier, run.language)}
        self.pages_left = run.config.limits.max_sources

    def spawn(self, work: Coroutine[Any, Any, Any], about: Lead | str = "") -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks[task] = about
        task.add_done_callback(lambda _: self._finished.set())
        return task

    def is_new(self, query: str, *, private: bool = False) -> bool:
        return bool(self.searcher.open_to(Probe(query, self._run.language), private))

    def search(
        self, text: str, pages: int, *, private: bool = False, name: str = "", chance: float = 1
    ) -> dict[Corpus, asyncio.Task[list[SearchResult]]]:
        """Search each corpus that may see the query and has not yet, and read up to `pages` of the best hits.

        A hop gives the `name` that it is about, and the `chance` that it leads anywhere.
        """
        language = self._run.language
        query = Probe(to_query(text, language), language)
        corpora = self.searcher.open_to(query, private)
        tasks = {}
        for corpus in corpora:
            sent = Probe(self._run.plan.question, language) if corpus.once else query
            self.searcher.asked.append((sent, corpus))
            if self._withheld and corpus not in self.searcher.trusted:
                sent = Probe(without(sent.text, self._withheld, self.sources.values(), language), language)
                if not any(map(language.weight, words(sent.text))):
                    continue
            tasks[corpus] = self.spawn(self._search(corpus, sent, -(-pages // len(corpora)), name, chance), sent.text)
        return tasks

    def pin(self, hit: SearchResult, corpus: Corpus) -> None:
        """Read a page that the user named, whatever the limits and however slow it is."""
        lead = Lead(hit, corpus, wave=1, pinned=True)
        if self.leads.setdefault(url_key(hit.url), lead) is lead:
            self.spawn(self._read(lead), lead)

    async def _search(self, corpus: Corpus, query: Probe, pages: int, name: str, chance: float) -> list[SearchResult]:
        run = self._run
        hits = await self.searcher.search(corpus, query.text)
        leads = [self.leads.setdefault(url_key(hit.url), Lead(hit, corpus)) for hit in hits]
        for place, lead in enumerate(leads):
            lead.ranks.setdefault(query.text, place)
        open_hits = {place: hits[place] for place, lead in enumerate(leads) if not 0 < lead.wave < run.wave}
        probes = query, Probe(run.plan.question, run.language), Probe(name, run.language)
        shares = weigh(hit_signals(open_hits, *probes, run.language), HITS)
        promises = {place: share for place, share in shares.items() if place is not None}
        for place, promise in promises.items():
            leads[place].promise += promise * chance
        # Words are a poor guide to some questions, so the search engine's own favourite always gets its chance.
        best = [
            leads[at] for at, promise in promises.items() if promise * chance >= MIN_PROMISE or at == 0 == len(name)
        ]
        # The first hits are read on slight promise, and the rest only on real promise.
        for order, lead in enumerate([lead for lead in best if not lead.wave][:pages]):
            if order < SURE_READS or name or lead.promise >= SPARE_PROMISE:
                lead.sought = name
                self._want(lead)
        return hits

    @property
    def unread(self) -> list[Lead]:
        """Hits that were passed over, best first."""
        return sorted((lead for lead in self.leads.values() if not lead.wave), key=lambda lead: -lead.promise)

    def read_more(self, pages: int, min_promise: float = MIN_PROMISE) -> None:
        for lead in self.unread[: max(pages, 0)]:
            if lead.promise >= min_promise:
                self._want(lead)

    def _want(self, lead: Lead) -> None:
        if not lead.wave and self.pages_left > 0:
            lead.wave = self._run.wave
            self.pages_left -= 1
            self.spawn(self._read(lead), lead)

    async def _read(self, lead: Lead) -> bool:
        run = self._run
        # The oldest run's pages go first. In fair turns, a crowd of runs would all hold their memory and all end last.
        turn.set(run.started)
        try:
            async with self._read_slots:
                lead.requested_at = time.monotonic()
                with traced("read", run.span, private=lead.corpus.private):
                    page = await lead.corpus.reader.read(lead.hit)
        except ConfigurationError:
            raise
        except Exception as error:  # noqa: BLE001  (no page is worth the run)
            self._give_up(lead, error, use_snippet=not isinstance(error, RefusedError))
            self._failed_reads += 1
            if not lead.pinned and self._failed_reads <= run.config.limits.max_sources:
                self.pages_left += 1
                self.read_more(1)
            return False
        source = await compute(Source, page, run.language, private=lead.corpus.private)
        self._latencies.append(time.monotonic() - lead.requested_at)
        self._keep(source, lead)
        return True

    def _give_up(self, lead: Lead, reason: str | Exception, *, use_snippet: bool) -> None:
        hit = lead.hit
        self._run.fail("read", clean_url(hit.url), reason)
        if use_snippet and (snippet := one_line(hit.snippet)):
            page = Page(clean_url(hit.url), hit.title, (Block(snippet),), trust=hit.trust)
            self._keep(Source(page, self._run.language, private=lead.corpus.private, snippet_only=True), lead)

    def _keep(self, source: Source, lead: Lead) -> None:
        key = url_key(source.url)
        source.ranks, source.wave, source.promise = lead.ranks, self._run.wave, lead.promise
        source.sought = lead.sought
        self.leads.setdefault(key, lead).wave = lead.wave  # a redirect's target needs no second read
        known = self.sources.get(key)
        if not known or (not source.snippet_only and (known.snippet_only or not known.wave)):
            self.sources[key] = source

    @property
    def at_hand(self) -> list[Source]:
        return list(self.sources.values())

    @property
    def loading(self) -> list[Lead]:
        return [about for about in self._tasks.values() if isinstance(about, Lead)]

    @property
    def pages_read(self) -> list[Source]:
        return [source for source in self.sources.values() if source.wave and not source.snippet_only]

    @property
    def awaits_key_page(self) -> bool:
        key_pages = (lead for lead in self.loading if lead.promise >= KEY_PROMISE)
        return any(self._due(lead, FOR_KEY_PAGES) > time.monotonic() for lead in key_pages)

    async def arrivals(self, patience: Sequence[Patience] = BETWEEN_WAVES) -> AsyncIterator[str]:
        """Tell of each search and page as it comes, until only stragglers are left. Those go on loading."""
        while self._tasks:
            self._finished.clear()
            for task in [task for task in self._tasks if task.done()]:
                about = self._tasks.pop(task)
                outcome = task.result()  # a wrong key or setting surfaces here
                if isinstance(about, Lead):
                    yield f"{'Read' if outcome else 'Could not read'} {clean_url(about.hit.url)}"
                elif about:
                    yield f"Searched for {about}"
            if self._finished.is_set():
                continue
            due = max((self._due(about, patience) for about in self._tasks.values()), default=0)
            if self._tasks and await is_queued(self._run.started):  # a page has come, and it is we who are slow
                due = max(due, time.monotonic() + QUEUE_PATIENCE)
            if (seconds := min(due - time.monotonic(), self._run.seconds_left)) <= 0:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):  # not wait_for, which can swallow a cancellation
                    await self._finished.wait()

    def _due(self, about: Lead | str, patience: Sequence[Patience]) -> float:
        """When to stop waiting. Only a web page is ever left behind, and only once another has come."""
        if isinstance(about, str) or about.corpus.private or about.pinned or not self._latencies:
            return float("inf")
        _, least, times = next(tier for tier in patience if about.promise >= tier.promise)
        return (about.requested_at or time.monotonic()) + max(least, times * statistics.median(self._latencies))

    async def aclose(self) -> None:
        """Cancel and list whatever is still out."""
        tasks, self._tasks = self._tasks, {}
        reason = (
            "no reply before the deadline" if self._run.seconds_left <= 0 else "too slow: the run went on without it"
        )
        for task, about in tasks.items():
            if task.cancel() and about:
                if isinstance(about, Lead):
                    self._give_up(about, reason, use_snippet=True)
                else:
                    self._run.fail("search", about, reason)
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.searcher.aclose()
