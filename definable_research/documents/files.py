"""Reading one local file of any supported type."""

import zipfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from definable_research.core.errors import ReadError
from definable_research.core.extras import require
from definable_research.core.pages import Block, Page
from definable_research.core.text import one_line
from definable_research.documents.office import docx_blocks, pptx_blocks, xlsx_blocks
from definable_research.documents.tables import csv_blocks
from definable_research.reading.decoding import decode
from definable_research.reading.formats import MAX_TEXT_BYTES, SUFFIXES, parse_file

MAX_UNZIPPED_BYTES = 500_000_000
MAX_XML_BYTES = 100_000_000
MAX_CHARS = 60_000_000
"""Column names and shared strings are repeated in every row, so text can far outgrow its file."""

_OFFICE = {
    ".docx": ("docx", docx_blocks),
    ".pptx": ("pptx", pptx_blocks),
    ".xlsx": ("openpyxl", xlsx_blocks),
    ".xlsm": ("openpyxl", xlsx_blocks),
}
READABLE = SUFFIXES | {".csv", ".tsv", *_OFFICE}
UNREADABLE = frozenset({".doc", ".ppt", ".xls", ".rtf", ".odt", ".odp", ".ods", ".epub"})
"""Documents all the same, so the user is told that they were left out."""


def require_parser(path: Path) -> None:
    """Raise `ConfigurationError` if the file needs the extra, without the time that importing it takes."""
    if (known := _OFFICE.get(path.suffix.lower())) and not find_spec(known[0]):
        require(known[0], "documents")


def read_file(path: Path) -> Page:
    suffix = path.suffix.lower()
    if suffix in SUFFIXES:
        return parse_file(path)
    if suffix not in READABLE:
        raise ReadError(f"not a supported kind of file ({', '.join(sorted(READABLE))})")
    blocks, size = [], 0
    for block in _office(path) if suffix in _OFFICE else _csv(path):
        _limit(size := size + len(block.labelled or block.text), MAX_CHARS, "its text is larger than")
        blocks.append(block)
    titled = blocks and blocks[0].kind == "heading"
    return Page(path.as_uri(), blocks[0].text if titled else one_line(path.name), tuple(blocks))


def _csv(path: Path) -> Iterator[Block]:
    _limit(path.stat().st_size, MAX_TEXT_BYTES, "larger than")
    return csv_blocks(decode(path.read_bytes()))


def _office(path: Path) -> Iterator[Block]:
    with path.open("rb") as stream:
        if not zipfile.is_zipfile(stream):
            raise ReadError("damaged, protected by a password, or in an older Office format")
        # The sizes can be trusted: zipfile stops reading a part at its declared size.
        parts = zipfile.ZipFile(stream).infolist()
        _limit(sum(part.file_size for part in parts), MAX_UNZIPPED_BYTES, "it unzips to more than")
        markup = sum(part.file_size for part in parts if "/media/" not in part.filename)
        _limit(markup, MAX_XML_BYTES, "its text unzips to more than")
        module, parse = _OFFICE[path.suffix.lower()]
        yield from parse(require(module, "documents"), stream)


def _limit(size: int, limit: int, complaint: str) -> None:
    if size > limit:
        raise ReadError(f"{complaint} {limit // 1_000_000} MB")
