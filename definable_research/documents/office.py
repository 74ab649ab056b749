"""Word, PowerPoint and Excel files. Each parser is handed its library, which comes with an extra."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, time
from types import ModuleType
from typing import IO, Any

from definable_research.core.errors import ReadError
from definable_research.core.pages import Block
from definable_research.core.text import one_line
from definable_research.documents.tables import Row, table_blocks

MAX_CELLS = 5_000_000

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_PAGE_BREAK = f"{_W}lastRenderedPageBreak"
_MARKS = {f"{_W}tab": " ", f"{_W}br": " ", f"{_W}cr": " ", f"{_W}p": " ", f"{_W}noBreakHyphen": "-"}
# Hidden and deleted text, and the second copy that Word keeps of each text box.
_UNSEEN = (
    ".//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]] | .//w:del | .//w:moveFrom"
    " | .//*[local-name()='Fallback']"
)


def docx_blocks(docx: ModuleType, stream: IO[bytes]) -> Iterator[Block]:
    document = docx.Document(stream)
    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    body = document.element.body
    for element in body.xpath(_UNSEEN):
        element.getparent().remove(element)
    pages, section = _Pages(body), ""
    for element in _children(body, "p", "tbl"):
        if element.tag == f"{_W}tbl":
            yield from table_blocks([(pages.enter(row), _cells(row)) for row in _children(element, "tr")], section)
            continue
        location, text, style = pages.enter(element), _text(element), styles.get(element.style, "")
        if not text or style.startswith("toc"):
            continue
        if style.startswith(("heading", "title")):
            yield Block(text, "heading", section, location=location)
            section = text
        else:
            listed = style.startswith("list") or element.find(f"{_W}pPr/{_W}numPr") is not None
            yield Block(text, "item" if listed else "text", section, location=location)


class _Pages:
    """Word notes where its pages broke when it saved the file. Without such notes, pages are unknown."""

    def __init__(self, body: Any) -> None:
        self._page = 0 if body.find(f".//{_PAGE_BREAK}") is None else 1

    def enter(self, element: Any) -> str:
        """Where the next paragraph or row starts."""
        if not self._page:
            return ""
        start = self._page + (getattr(next(element.iter(_PAGE_BREAK, f"{_W}t"), None), "tag", "") == _PAGE_BREAK)
        # Each cell of a row repeats the row's break.
        parts = list(_children(element, "tc")) if element.tag == f"{_W}tr" else [element]
        self._page += max((len(list(part.iter(_PAGE_BREAK))) for part in parts), default=0)
        return f"page {start}"


def _children(parent: Any, *names: str) -> Iterator[Any]:
    """python-docx's own iterators skip what stands in a content control or a tracked insertion."""
    for child in parent:
        if child.tag.removeprefix(_W) in names:
            yield child
        else:
            yield from _children(child, *names)


def _text(element: Any) -> str:
    return one_line("".join(_MARKS.get(node.tag) or node.text or "" for node in element.iter(f"{_W}t", *_MARKS)))


def _cells(row: Any) -> list[str]:
    return [text for cell in _children(row, "tc") for text in [_text(cell), *[""] * min(cell.grid_span - 1, 63)]]


def pptx_blocks(pptx: ModuleType, stream: IO[bytes]) -> Iterator[Block]:
    for number, slide in enumerate(pptx.Presentation(stream).slides, 1):
        if slide.element.get("show") in ("0", "false"):
            continue
        location, title = f"slide {number}", slide.shapes.title
        if section := one_line(title.text) if title is not None else "":
            yield Block(section, "heading", location=location)
        shapes = [shape for shape in slide.shapes if shape != title]
        if slide.has_notes_slide:
            shapes.append(slide.notes_slide.notes_placeholder)
        yield from _shape_blocks(shapes, section, location)


def _shape_blocks(shapes: Iterable[Any], section: str, location: str) -> Iterator[Block]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_blocks(shape.shapes, section, location)
        elif getattr(shape, "has_table", False):
            yield from table_blocks(((location, [c.text for c in row.cells]) for row in shape.table.rows), section)
        elif getattr(shape, "has_text_frame", False):
            texts = (one_line(paragraph.text) for paragraph in shape.text_frame.paragraphs)
            yield from (Block(text, "item", section, location=location) for text in texts if text)


def xlsx_blocks(openpyxl: ModuleType, stream: IO[bytes]) -> Iterator[Block]:
    with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
        cells_left = MAX_CELLS

        def rows(sheet: Any) -> Iterator[Row]:
            nonlocal cells_left
            sheet.reset_dimensions()  # many programs record a wrong size
            for number, cells in enumerate(sheet.iter_rows(), 1):
                if (cells_left := cells_left - (len(cells) or 1)) < 0:
                    raise ReadError(f"it has more than {MAX_CELLS:,} cells")
                yield f"{one_line(sheet.title)}, row {number}", [_shown(cell) for cell in cells]

        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                yield from table_blocks(rows(sheet), one_line(sheet.title))


def _shown(cell: Any) -> str:
    """The cell's value at full precision, with the parts of its format that change its meaning."""
    value = cell.value
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    pattern = re.sub(r"[_*].|\[\$(?=-)", "", cell.number_format)
    if "%" in re.sub(r'"[^"]*"|\\.', "", pattern):
        return f"{value * 100:.15g}%"
    sign = re.search(r"\[\$([^-\]]+)|([$€£¥₹%])", pattern)
    digits = f"{value:.15g}" if isinstance(value, float) else str(value)
    if sign:
        return f"{digits} {sign[1] or sign[2]}"
    return digits if pattern.strip("0") else digits.zfill(len(pattern))  # postcodes and part numbers
