"""The reader for search hits: download, then parse away from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from definable_research.core.loops import LoopLocal
from definable_research.core.pages import Page, SearchResult
from definable_research.core.text import one_line
from definable_research.core.urls import clean_url
from definable_research.reading.fetch import Download, Fetcher
from definable_research.reading.formats import parse_bytes, parse_text
from definable_research.reading.metadata import parse_date

_PARSERS = 3


class WebReader:
    def __init__(self, allow_private_hosts: bool = False, *, fetcher: Fetcher | None = None) -> None:
        self._fetcher = fetcher or Fetcher(allow_private_hosts)
        self._threads = ThreadPoolExecutor(_PARSERS, "definable-research-parse")
        self._turns = LoopLocal(lambda: asyncio.Semaphore(_PARSERS))

    async def read(self, hit: SearchResult) -> Page:
        if hit.content and not hit.content.isspace():
            page = await self._off_loop(partial(parse_text, hit.content, hit.url, hit.title))
        else:
            page = await self._off_loop(partial(_parse, await self._fetcher.fetch(hit.url)))
        return filled_in(replace(page, url=clean_url(page.url)), hit)

    async def aclose(self) -> None:
        await self._fetcher.aclose()

    async def _off_loop(self, parse: Callable[[], Page]) -> Page:
        # Work queues on the loop, not in the pool: threads that never run dry would starve the loop of the GIL.
        async with await self._turns.get():
            return await asyncio.get_running_loop().run_in_executor(self._threads, parse)


def filled_in(page: Page, hit: SearchResult) -> Page:
    """The page, with the hit's title and date where it declares none."""
    return replace(page, title=page.title or one_line(hit.title), published=page.published or parse_date(hit.published))


def _parse(download: Download) -> Page:
    return parse_bytes(download.body, download.url, media_type=download.media_type, charset=download.charset)
