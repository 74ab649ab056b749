"""Documents that the user holds in memory."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any, Protocol, runtime_checkable

from definable_research.core.errors import ConfigurationError, ReadError
from definable_research.core.pages import Page, SearchResult
from definable_research.core.text import one_line
from definable_research.reading.formats import MAX_TEXT_BYTES, TEXT

Parts = list[tuple[SearchResult, str]]
"""The pieces of one document, each with its location."""


@runtime_checkable
class LangChainDocument(Protocol):
    @property
    def page_content(self) -> str: ...

    @property
    def metadata(self) -> Mapping[str, Any]: ...


def gather(items: Iterable[object]) -> dict[str, Parts]:
    """Texts by address. Loaders and splitters cut one source into many pieces, which belong together."""
    texts: dict[str, Parts] = {}
    for number, item in enumerate(items, 1):
        location = ""
        if isinstance(item, LangChainDocument):
            metadata = item.metadata
            source, title = (str(metadata.get(name) or "") for name in ("source", "title"))
            item, location = SearchResult(source, title, content=item.page_content), _location(metadata)
        if not isinstance(item, SearchResult):
            raise ConfigurationError(
                f"documents: expected a path, a SearchResult or a LangChain document, not {type(item).__name__}"
            )
        if not isinstance(item.content, str):
            raise ConfigurationError(f"documents: {item.url!r} needs its text as content=")
        texts.setdefault(one_line(item.url) or f"document:{number}", []).append((item, location))
    return texts


def _location(metadata: Mapping[str, Any]) -> str:
    if label := metadata.get("page_label") or metadata.get("page_number"):
        return one_line(f"page {label}")
    if isinstance(page := metadata.get("page"), int):  # LangChain's PDF loaders count from 0
        return f"page {page + 1}"
    if isinstance(row := metadata.get("row"), int):  # its CSV loader counts from 0, below the header
        return f"row {row + 2}"
    return ""


def read_text(url: str, parts: Parts) -> Page:
    first = parts[0][0]
    if any(len(text.content or "") > MAX_TEXT_BYTES for text, _ in parts):
        raise ReadError(f"longer than {MAX_TEXT_BYTES:,} characters")
    # Not `parse_text`, which screens web pages and would take a cookie policy for a cookie wall.
    pages = [(TEXT.parse(text.content or "", url), location) for text, location in parts]
    blocks = tuple(replace(block, location=location) for page, location in pages for block in page.blocks)
    return Page(url, one_line(first.title) or pages[0][0].title, blocks, _day(first.published))


def _day(published: date | str | None) -> date | None:
    try:
        return date.fromisoformat(str(published)[:10])
    except ValueError:
        return None
