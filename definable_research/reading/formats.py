"""Telling what kind of document some bytes are, and handing them to its parser."""

import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from definable_research.core.errors import ReadError
from definable_research.core.pages import Page
from definable_research.core.text import one_line, shorten
from definable_research.reading.decoding import decode
from definable_research.reading.quality import check

MAX_FILE_BYTES = 200_000_000
MAX_TEXT_BYTES = 20_000_000


@dataclass(frozen=True)
class Format:
    parser: str
    """`module.function` in this package, imported on first use. It takes the content and its URL."""
    suffixes: tuple[str, ...]
    media_types: tuple[str, ...]
    binary: bool = False
    """Whether the parser takes bytes rather than decoded text."""

    def parse(self, content: str | bytes, url: str) -> Page:
        module, _, name = self.parser.partition(".")
        parser: Callable[[str | bytes, str], Page] = getattr(importlib.import_module(f"{__package__}.{module}"), name)
        return parser(content, url)


HTML = Format("html.parse_html", (".html", ".htm", ".xhtml"), ("text/html", "application/xhtml+xml"))
PDF = Format("pdf.parse_pdf", (".pdf",), ("application/pdf",), binary=True)
MARKDOWN = Format("markdown.parse_markdown", (".md", ".markdown"), ("text/markdown", "text/x-markdown"))
TEXT = Format("markdown.parse_markdown_or_plain", (".txt", ".text", ".rst"), ("text/plain",))
FORMATS = (HTML, PDF, MARKDOWN, TEXT)
SUFFIXES = frozenset(suffix for known in FORMATS for suffix in known.suffixes)
"""In lower case; `parse_file` accepts any."""

_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-")
_HTML_START = re.compile(r"\s*<(?:!doctype html|html|head|body|\?xml[^>]*>\s*<(?:!doctype )?html)", re.IGNORECASE)


def parse_bytes(data: bytes, url: str, *, media_type: str = "", charset: str | None = None) -> Page:
    """Read a download, or raise `ReadError`. Servers mislabel files, so the content has the last word."""
    media_type = media_type.partition(";")[0].strip().lower()
    if media_type.startswith(("image/", "audio/", "video/", "font/")):
        raise ReadError(f"not a text document ({shorten(one_line(media_type), 60)})")
    labelled = next((known for known in FORMATS if media_type in known.media_types), TEXT)
    return check(_parse(data, url, labelled, charset))


def parse_text(text: str, url: str, title: str = "") -> Page:
    """Read Markdown or plain text, such as a search result's `content`."""
    _limit(len(text), MAX_TEXT_BYTES)
    page = TEXT.parse(text, url)
    return check(replace(page, title=one_line(title) or page.title))


def parse_file(path: Path) -> Page:
    """Read a file with one of `SUFFIXES`. The user chose it, so it is not screened as a web page is."""
    labelled = next((known for known in FORMATS if path.suffix.lower() in known.suffixes), None)
    if labelled is None:
        raise ReadError(f"not a supported kind of file ({', '.join(sorted(SUFFIXES))})")
    try:
        if path.exists() and not path.is_file():
            raise ReadError("not a regular file")
        _limit(path.stat().st_size, MAX_FILE_BYTES)
        data = path.read_bytes()
    except OSError as error:
        raise ReadError(error.strerror or "cannot be opened") from None
    page = _parse(data, path.absolute().as_uri(), labelled, None)
    return page if page.title else replace(page, title=one_line(path.name))


def _parse(data: bytes, url: str, labelled: Format, charset: str | None) -> Page:
    if _PDF_START.match(data):
        labelled = PDF
    if labelled.binary:
        page = labelled.parse(data, url)
    else:
        _limit(len(data), MAX_TEXT_BYTES)
        text = decode(data, charset)
        page = (HTML if _HTML_START.match(text) else labelled).parse(text, url)
    if not page.blocks:
        raise ReadError("it has no readable text")
    return page


def _limit(size: int, limit: int) -> None:
    if size > limit:
        raise ReadError(f"larger than {limit // 1_000_000} MB")
