"""Rows of cells as blocks that carry their column names, and CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from statistics import median_high

from definable_research.core.errors import ReadError
from definable_research.core.pages import Block
from definable_research.core.text import one_line, shorten

Row = tuple[str, Sequence[str]]
"""A location and its cells."""

MAX_ROW_CHARS = 1_000_000
_SAMPLE_ROWS = 50
_NAME_CHARS = 100
_AMOUNT = re.compile(r"(?!(19|20)\d\d$)[-+$€£]?\d[\d.,]*%?")  # a year may well name a column


def table_blocks(rows: Iterable[Row], section: str) -> Iterator[Block]:
    filled = _filled(rows)
    sample = list(islice(filled, _SAMPLE_ROWS))
    if not sample:
        return
    usual = median_high(sum(map(bool, cells)) for _, cells in sample)
    # A title or note above the header has fewer cells than the rows have. The header's corner may be blank.
    top = next(n for n, (_, cells) in enumerate(sample) if _width(cells) >= usual * 0.75)
    for location, cells in sample[:top]:
        yield Block(" ".join(filter(None, cells)), "text", section, location=location)
    names: Sequence[str] = ()
    if usual > 1 and len(sample) > top + 1 and not any(map(_AMOUNT.fullmatch, sample[top][1])):
        location, cells = sample[top]
        yield Block(" | ".join(filter(None, cells)), "row", section, location=location)
        names, top = [shorten(name, _NAME_CHARS) for name in cells], top + 1
        if len(sample) > top + 1 and _are_units(units := sample[top][1], sample[top + 1][1]):
            names = [f"{name} ({unit})" if unit else name for name, unit in zip_longest(names, units, fillvalue="")]
            top += 1
    for location, cells in chain(sample[top:], filled):
        pairs = zip_longest(names[: len(cells)], cells)
        labelled = " | ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell) if names else ""
        yield Block(" | ".join(filter(None, cells)), "row", section, labelled, location)


def _are_units(cells: Sequence[str], below: Sequence[str]) -> bool:
    """A second header row with nothing but short words or signs, each above an amount."""
    return not cells[0] and all(
        len(cell) <= 12 and not _AMOUNT.fullmatch(cell) and _AMOUNT.fullmatch(value)
        for cell, value in zip_longest(cells, below, fillvalue="")
        if cell
    )


def _width(cells: Sequence[str]) -> int:
    count = sum(map(bool, cells))
    return count + (count > 1 and not cells[0])


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for location, cells in rows:
        if sum(map(len, cells)) > MAX_ROW_CHARS:
            raise ReadError(f"a row has more than {MAX_ROW_CHARS:,} characters ({location})")
        if any(cleaned := [cell and one_line(cell) for cell in cells]):
            yield location, cleaned


def csv_blocks(text: str) -> Iterator[Block]:
    """Rows are numbered as a spreadsheet shows them."""
    declared = re.match(r'"?sep=(.)"?\r?\n', text)  # Excel's way to name the delimiter
    text = text[declared.end() :] if declared else text
    try:
        delimiter = declared[1] if declared else max(";\t,|", key=lambda delimiter: _fit(text[:100_000], delimiter))
        rows = enumerate(_records(text, delimiter), 1)
        yield from table_blocks(((f"row {number}", cells) for number, cells in rows), "")
    except csv.Error as error:
        raise ReadError(f"not valid CSV, perhaps for a quote that is never closed: {error}") from error


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows a delimiter cuts into one number of columns, and that number. csv.Sniffer fails on a title."""
    widths = Counter(len(cells) for cells in islice(_records(text, delimiter), _SAMPLE_ROWS) if len(cells) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))
