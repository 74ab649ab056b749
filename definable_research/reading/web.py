"""The reader for search hits: download, then parse away from the event loop."""

from dataclasses import replace

from definable_research.core.pages import Page, SearchResult
from definable_research.core.text import one_line
from definable_research.core.threads import compute
from definable_research.core.urls import clean_url
from definable_research.reading.fetch import Download, Fetcher
from definable_research.reading.formats import parse_bytes, parse_text
from definable_research.reading.metadata import parse_date


class WebReader:
    def __init__(self, allow_private_hosts: bool = False, *, fetcher: Fetcher | None = None) -> None:
        self._fetcher = fetcher or Fetcher(allow_private_hosts)

    async def read(self, hit: SearchResult) -> Page:
        if hit.content and not hit.content.isspace():
            page = await compute(parse_text, hit.content, hit.url, hit.title)
        else:
            page = await compute(_parse, await self._fetcher.fetch(hit.url))
        return filled_in(replace(page, url=clean_url(page.url)), hit)

    async def aclose(self) -> None:
        await self._fetcher.aclose()


def filled_in(page: Page, hit: SearchResult) -> Page:
    """The page, with the hit's title and date where it declares none."""
    return replace(page, title=page.title or one_line(hit.title), published=page.published or parse_date(hit.published))


def _parse(download: Download) -> Page:
    return parse_bytes(download.body, download.url, media_type=download.media_type, charset=download.charset)
