"""One pass over an HTML tree, which flattens it into lines and notes the run of lines that each element holds."""

import re
from dataclasses import dataclass, field
from typing import Literal

from selectolax.lexbor import LexborNode

from definable_research.core.text import one_line
from definable_research.reading.metadata import label
from definable_research.reading.plain import breaks_sentence, without_markers
from definable_research.reading.tables import Cell, row_texts

HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_BLOCKS = HEADINGS | frozenset((
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dir", "div", "dl", "dt",
    "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "li", "main", "menu",
    "nav", "ol", "p", "pre", "section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul",
))  # fmt: skip
_MARKER = re.compile(r"(?:\[[^\]]{1,25}\]|[\s¶#§↩↑^🔗\ufe0e])*")
_NOTE_NUMBER = re.compile(r"[\s(]*(?:\d{1,3}|[a-z*†‡])[\s),]*")
_EXPONENT = re.compile(r"[-−+]?\d+")
_LONGEST_CELL = 2500
_DEEPEST_TABLE = 8

Kind = Literal["text", "heading", "item", "row", "code"]


@dataclass(slots=True)
class Line:
    text: str
    tag: str
    """The innermost block element around it."""
    kind: Kind = "text"
    linked: int = 0
    """How many of its characters are links."""
    labelled: str = ""
    term: str = ""
    """The term that it defines, or its table's caption."""


@dataclass(slots=True)
class Region:
    tag: str
    node: LexborNode
    span: tuple[int, int]


@dataclass
class Outline:
    lines: list[Line] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    """Inner elements come before the ones around them. Empty ones are left out."""


def outline_of(root: LexborNode, tables: int = 0) -> Outline:
    """`tables` is how many tables stand around `root`."""
    walker = _Walker(tables)
    walker.walk(root)
    return walker.outline


class _Walker:
    def __init__(self, tables: int) -> None:
        self.outline = Outline()
        self._tables = tables
        self._pieces: list[str] = []
        self._linked = 0
        self._after_break = False
        self._open: list[tuple[str, Kind, str]] = [("body", "text", "")]
        self._term = ""

    def walk(self, root: LexborNode) -> None:
        """A loop with its own stack, as unclosed tags nest deeper than Python can recurse."""
        lines, pieces = self.outline.lines, self._pieces
        stack: list[tuple[LexborNode, str, int, bool]] = []
        node, in_link = root.first_child, False
        while node is not None or stack:
            if node is None:
                node, tag, start, in_link = stack.pop()
                if tag in _BLOCKS:
                    self._end_line()
                    self._open.pop()
                    self._tables -= tag == "table"
                    if len(lines) > start:
                        self.outline.regions.append(Region(tag, node, (start, len(lines))))
                    if tag in ("dt", "dl"):
                        self._term = label(lines[start].text) if tag == "dt" and lines[start:] else self._open[-1][2]
            elif (tag := node.tag or "") == "-text":
                text = node.text_content or ""
                if pieces or not text.isspace():
                    pieces.append(text)
                    self._linked += len(text.strip()) if in_link else 0
            elif tag in _BLOCKS:
                self._end_line()
                self._open.append((tag, self._kind(tag), self._term if tag == "dd" else self._open[-1][2]))
                stack.append((node, tag, len(lines), in_link))
                self._tables += tag == "table"
                node = None if tag == "table" and self._add_data_table(node) else node.first_child
                continue
            elif tag == "br":
                self._break_line()
            elif tag != "sup" or self._enter_superscript(node):
                target = node.attrs.get("href") if tag == "a" else None
                if not (target and "#" in target and _is_marker(node, _MARKER)):
                    stack.append((node, tag, 0, in_link))
                    node, in_link = node.first_child, in_link or target is not None
                    continue
            node = node.next
        self._end_line()

    def _kind(self, tag: str) -> Kind:
        around = self._open[-1][1]
        if tag == "pre" or around == "code":
            return "code"
        if tag in HEADINGS or (around == "heading" and tag == "div"):
            return "heading"
        return "item" if tag == "li" or around == "item" else "text"

    def _enter_superscript(self, node: LexborNode) -> bool:
        """Skip footnote markers, and keep 10<sup>3</sup> from reading as 103."""
        if _is_marker(node, _MARKER) or (node.css_first("a[href]") and _is_marker(node, _NOTE_NUMBER)):
            return False
        if node.parent and node.parent.tag == "a" and _is_marker(node, _NOTE_NUMBER):
            return False
        if self._pieces and self._pieces[-1][-1:].isdigit() and _is_marker(node, _EXPONENT):
            self._pieces.append("^")
        return True

    def _break_line(self) -> None:
        if self._open[-1][1] in ("code", "heading"):
            self._pieces.append(" ")
        else:
            self._after_break = self._end_line()

    def _end_line(self) -> bool:
        after_break, self._after_break = self._after_break, False
        if not self._pieces:
            return False
        text, linked = "".join(self._pieces), self._linked
        self._pieces.clear()
        self._linked = 0
        if not (text := one_line(" ".join(text.split()))):
            return False
        lines, (tag, kind, term) = self.outline.lines, self._open[-1]
        if kind != "code":
            text = without_markers(text)
        if after_break and text[0].islower() and len(lines[-1].text) < 2000 and breaks_sentence(lines[-1].text, text):
            lines[-1].text += f" {text}"
            lines[-1].linked += linked
        else:
            lines.append(Line(text, tag, kind, linked, term=term))
        return True

    def _add_data_table(self, table: LexborNode) -> bool:
        """Add a line for each row, unless the table only lays out the page."""
        rows = [row for group in table.iter() for row in group.iter() if row.tag == "tr"]
        elements = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in rows]
        if self._tables > _DEEPEST_TABLE or max(map(len, elements), default=0) < 2 or _is_layout(table, elements):
            return False
        contents = [[outline_of(cell, self._tables).lines for cell in row] for row in elements]
        cells = [list(map(_cell, *pair)) for pair in zip(elements, contents, strict=True)]
        if len(cells) > 2 and all(map(_is_bold, elements[0])) and not any(map(_is_bold, elements[1][1:])):
            cells[0] = [Cell(cell.text, True, cell.columns, cell.rows) for cell in cells[0]]
        captions = [
            line for child in table.iter() if child.tag == "caption" for line in outline_of(child, self._tables).lines
        ]
        self.outline.lines += captions
        term = label(captions[0].text) if captions else self._open[-1][2]
        for (text, labelled), row in zip(row_texts(cells), contents, strict=True):
            if text:
                linked = sum(line.linked for lines in row for line in lines)
                self.outline.lines.append(Line(text, "tr", "row", linked, labelled, term))
        return True


def _is_marker(node: LexborNode, pattern: re.Pattern[str]) -> bool:
    return pattern.fullmatch(node.text()) is not None


def _is_layout(table: LexborNode, rows: list[list[LexborNode]]) -> bool:
    cells = [cell for row in rows for cell in row]
    if table.attrs.get("role") in ("presentation", "none"):
        return True
    if any(cell.tag == "th" for cell in cells):
        return table.css_first("h1") is not None
    return len(rows) < 2 or any(
        cell.css_first("table, h1, h2, h3, p + p + p, form") or len(cell.text()) > _LONGEST_CELL for cell in cells
    )


def _is_bold(cell: LexborNode) -> bool:
    bold = cell.css_first("b, strong")
    return (bold.text().strip() if bold else "") == cell.text().strip() != ""


def _cell(node: LexborNode, lines: list[Line]) -> Cell:
    attributes = node.attributes
    spans = (attributes.get(name) or "" for name in ("colspan", "rowspan"))
    columns, rows = (int(span[:5]) if span.isdecimal() else 1 for span in spans)
    group = node.parent and node.parent.parent
    is_header = node.tag == "th" or (group is not None and group.tag == "thead")
    text = "".join(line.text + (" " if is_header or line.text[-1] in ".,;:!?" else "; ") for line in lines[:-1])
    return Cell(text + (lines[-1].text if lines else ""), is_header, columns, rows)
