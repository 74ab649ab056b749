"""The text layer of a PDF, page by page."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby

import pypdfium2

from definable_research.core.errors import ReadError
from definable_research.core.pages import Block, Page
from definable_research.core.text import one_line
from definable_research.reading.metadata import label, parse_date
from definable_research.reading.plain import paragraphs

MAX_PAGES = 5000
_PDFIUM = threading.Lock()  # the library is not thread-safe, even across documents
_PLACEHOLDER_TITLE = re.compile(r"^untitled$|^Microsoft \w+ - |\.(?:docx?|dvi|pdf|tex|indd)$", re.IGNORECASE)
_NUMBERING = re.compile(r"^[\d.]+ ")
_CONTENTS_LINE = re.compile(r"(?:\. ?){5}\s?\w{1,5}$")


def parse_pdf(data: bytes, url: str) -> Page:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > MAX_PAGES:
                raise ReadError(f"the PDF has more than {MAX_PAGES:,} pages")
            pages = [_lines(document, index) for index in range(len(document))]
            headings = {_NUMBERING.sub("", one_line(mark.get_title())) for mark in document.get_toc()}
            declared = document.get_metadata_dict()
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        cause = "needs a password" if "password" in str(error).lower() else "is damaged"
        raise ReadError(f"the PDF {cause}") from None
    blocks = tuple(_blocks(pages, headings))
    if not blocks:
        raise ReadError("the PDF has no text; it may be a scan")
    title = label(declared.get("Title", ""))
    published, author = parse_date(declared.get("CreationDate")), label(declared.get("Author", ""))
    return Page(url, "" if _PLACEHOLDER_TITLE.search(title) else title, blocks, published, author or None)


def _lines(document: pypdfium2.PdfDocument, index: int) -> list[str]:
    with closing(document[index]) as page, closing(page.get_textpage()) as text:
        return [line for raw in text.get_text_range().splitlines() if (line := one_line(raw))]


def _blocks(pages: list[list[str]], headings: set[str]) -> Iterator[Block]:
    """Lines that the outline names are headings."""
    edges = Counter(edge for lines in pages for edge in {*lines[:1], *lines[-1:]})
    running: set[str] = set()
    section = ""
    for number, lines in enumerate(pages, 1):
        location = f"page {number}"
        page_number = re.compile(rf"\W*(?:page )?{number}(?: (?:of|/) \d+)?\W*", re.IGNORECASE)
        body = [line for line in lines if not _CONTENTS_LINE.search(line)]
        for edge in (0, -1):  # a running header or footer is kept once, a page number never
            if body and (body[edge] in running or page_number.fullmatch(body[edge])):
                del body[edge]
        running.update(line for line in (*lines[:1], *lines[-1:]) if edges[line] > max(2, len(pages) / 2))
        for is_heading, run in groupby(body, lambda line: _NUMBERING.sub("", line) in headings):
            if not is_heading:
                yield from paragraphs(run, section, location)
                continue
            for heading in run:
                yield Block(heading, "heading", section, location=location)
                section = heading
