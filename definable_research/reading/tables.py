"""Table rows as lines that make sense alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

_MAX_COLUMNS = 200
_MAX_REPEATED = 120  # names and spanning cells are copied into every row, so long ones must not be


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    is_header: bool = False
    columns: int = 1
    rows: int = 1


def row_texts(rows: list[list[Cell]]) -> Iterator[tuple[str, str]]:
    """Each row's own words, and the same with column names if the table has any."""
    grid = list(_spread(rows))
    heads = len(list(takewhile(_is_heading, rows)))
    if heads == len(rows):  # no data below them, so they are the data
        heads = 0
    names = _column_names(grid[:heads])
    for index, (row, placed) in enumerate(zip(rows, grid, strict=True)):
        text = " | ".join(cell.text for cell in row if cell.text)
        if index < heads or len(placed) < 2 or placed[0] is placed[-1]:
            yield text, ""
        elif heads and len(row) == len(names) > 2 and all(cell.is_header for cell in row):
            names = _column_names([placed])
            yield text, ""
        else:
            yield text, _labelled(placed, names)


def _is_heading(row: list[Cell]) -> bool:
    return all(cell.is_header or not cell.text for cell in row[:1]) and all(cell.is_header for cell in row[1:])


def _spread(rows: list[list[Cell]]) -> Iterator[list[Cell]]:
    """The cell at every position, with spans filled in."""
    above: dict[int, tuple[Cell, int]] = {}
    for number, row in enumerate(rows):
        placed: list[Cell] = []
        for cell in (*row, None):
            while (spanning := above.get(len(placed))) and spanning[1] > number:
                placed.append(spanning[0])
            if cell is None:
                break
            for _ in range(max(min(cell.columns, _MAX_COLUMNS - len(placed)), 1)):
                if cell.rows > 1 and len(cell.text) <= _MAX_REPEATED:
                    above[len(placed)] = cell, number + cell.rows
                elif cell.rows > 1:
                    above[len(placed)] = Cell(""), number + cell.rows
                placed.append(cell)
        yield placed


def _column_names(heads: list[list[Cell]]) -> list[str]:
    """Stacked headings join: `2024 Revenue`. One that spans the table is its title, not a name."""
    heads = [row for row in heads if row and row[0] is not row[-1]]
    return [
        " ".join(dict.fromkeys(row[column].text for row in heads if column < len(row))).strip()[:_MAX_REPEATED]
        for column in range(max(map(len, heads), default=0))
    ]


def _labelled(placed: list[Cell], names: list[str]) -> str:
    cells = [
        (names[column] if column < len(names) else "", cell)
        for column, cell in enumerate(placed)
        if cell.text and (column == 0 or cell is not placed[column - 1])
    ]
    if names:
        return " | ".join(f"{name}: {cell.text}" if name else cell.text for name, cell in cells)
    if len(cells) > 1 and (placed[0].is_header or placed[0].text.endswith(":")):
        key, *values = (cell.text for _, cell in cells)
        return f"{key.rstrip(': ')}: {' | '.join(values)}"
    return ""
