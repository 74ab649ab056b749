"""Reading one local file of any supported type."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from definable_research.core.errors import ReadError
from definable_research.core.pages import Block, Page
from definable_research.core.text import one_line
from definable_research.documents.office import docx_blocks, pptx_blocks, xlsx_blocks
from definable_research.documents.tables import csv_blocks
from definable_research.reading.formats import MAX_TEXT_BYTES, SUFFIXES, parse_file

MAX_UNZIPPED_BYTES = 500_000_000
MAX_XML_BYTES = 100_000_000

_OFFICE = {".docx": docx_blocks, ".pptx": pptx_blocks, ".xlsx": xlsx_blocks, ".xlsm": xlsx_blocks}
READABLE = SUFFIXES | {".csv", ".tsv", *_OFFICE}
UNREADABLE = frozenset({".doc", ".ppt", ".xls", ".rtf", ".odt", ".odp", ".ods", ".epub"})
"""Documents all the same, so the user is told that they were left out."""


def read_file(path: Path) -> Page:
    suffix = path.suffix.lower()
    if suffix in SUFFIXES:
        return parse_file(path)
    if suffix not in READABLE:
        raise ReadError(f"not a supported kind of file ({', '.join(sorted(READABLE))})")
    blocks = tuple(_office(path) if suffix in _OFFICE else csv_blocks(_text(path)))
    titled = blocks and blocks[0].kind == "heading"
    return Page(path.as_uri(), blocks[0].text if titled else one_line(path.name), blocks)


def _text(path: Path) -> str:
    from charset_normalizer import from_path

    _limit(path.stat().st_size, MAX_TEXT_BYTES, "larger than")
    if (text := from_path(path).best()) is None:
        raise ReadError("not a text document (binary data)")
    return str(text)


def _office(path: Path) -> Iterator[Block]:
    with path.open("rb") as stream:
        if not zipfile.is_zipfile(stream):
            raise ReadError("damaged, protected by a password, or in an older Office format")
        # The sizes can be trusted: zipfile stops reading a part at its declared size.
        parts = zipfile.ZipFile(stream).infolist()
        _limit(sum(part.file_size for part in parts), MAX_UNZIPPED_BYTES, "it unzips to more than")
        markup = sum(part.file_size for part in parts if "/media/" not in part.filename)
        _limit(markup, MAX_XML_BYTES, "its text unzips to more than")
        yield from _OFFICE[path.suffix.lower()](stream)


def _limit(size: int, limit: int, complaint: str) -> None:
    if size > limit:
        raise ReadError(f"{complaint} {limit // 1_000_000} MB")
