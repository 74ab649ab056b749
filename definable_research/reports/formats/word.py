"""DOCX, through python-docx."""

from base64 import b64decode
from datetime import UTC, datetime
from io import BytesIO
from typing import Any

from definable_research.core.extras import require
from definable_research.core.text import one_line, shorten
from definable_research.reports.document import Report
from definable_research.reports.formats.layout import ACCENT, VERDICT_COLOURS, Block, Span, is_right_to_left, lay_out

_STYLES = {"title": "Title", "heading": "Heading 1", "bullet": "List Bullet", "reference": "Reference"}
_EAST_ASIAN_FONTS = {"ja": "Yu Gothic", "zh": "Microsoft YaHei", "ko": "Malgun Gothic"}
_POINT = 12_700  # in the format's own unit
_BAR_POINTS = 110
# One pixel of the accent colour, which is stretched into a bar.
_PIXEL = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGOQj18BAAHHASdPJTHcAAAAAElFTkSuQmCC")


def to_docx(report: Report) -> bytes:
    return _Word(report).write()


def _add_picture(paragraph: Any, data: bytes, height: int, width: int | None = None) -> None:
    picture = paragraph.add_run().add_picture(BytesIO(data), width, height)
    picture._inline.attrib.update({"distL": "0", "distR": "0"})  # LibreOffice would add margins


class _Word:
    def __init__(self, report: Report) -> None:
        self._docx, self._report = require("docx", "export"), report
        self._document = self._docx.Document()

    def write(self) -> bytes:
        self._set_up()
        for block in lay_out(self._report):
            self._block(block)
        self._document.save(file := BytesIO())
        return file.getvalue()

    def _element(self, tag: str, **attributes: str) -> Any:
        qualify = self._docx.oxml.ns.qn
        return self._docx.oxml.OxmlElement(f"w:{tag}", {qualify(f"w:{k}"): v for k, v in attributes.items()})

    def _colour(self, code: str) -> Any:
        return self._docx.shared.RGBColor.from_string(code.upper())

    def _set_up(self) -> None:
        document, language = self._document, self._report.language
        about = document.core_properties
        about.title, about.language = shorten(one_line(self._report.title), 255), language
        about.author = about.comments = ""
        about.created = about.modified = datetime.now(UTC)
        page = document.sections[0]
        page.page_width, page.page_height = 595 * _POINT, 842 * _POINT  # A4
        page.left_margin = page.right_margin = 71 * _POINT
        footer = page.footer.paragraphs[0]
        footer.alignment = 1  # centred
        footer._p.append(self._element("fldSimple", instr="PAGE"))
        styles = document.styles
        hanging = styles.add_style("Reference", 1)  # a paragraph style
        hanging.base_style = styles["Normal"]
        hanging.paragraph_format.left_indent, hanging.paragraph_format.first_line_indent = 28 * _POINT, -28 * _POINT
        for name, size, after in [("Normal", 11, 8), ("Title", 22, 12), ("Heading 1", 14, 4), ("Reference", 9.5, 4)]:
            style = styles[name]
            style.font.size, style.paragraph_format.space_after = int(size * _POINT), after * _POINT
            style.font.color.rgb = self._colour("1d2329")
            settings = style.element.get_or_add_rPr()
            settings.get_or_add_rFonts().attrib.clear()  # the template's theme fonts would win
            style.font.name = "Calibri"
            if font := _EAST_ASIAN_FONTS.get(language.partition("-")[0]):
                settings.rFonts.set(self._docx.oxml.ns.qn("w:eastAsia"), font)
        spoken = {"eastAsia" if font else "val": language}
        styles["Normal"].element.rPr.append(self._element("lang", **spoken))
        if is_right_to_left(self._report):
            styles["Normal"].element.get_or_add_pPr().insert(0, self._element("bidi"))

    def _block(self, block: Block) -> None:
        paragraph = self._document.add_paragraph(style=_STYLES.get(block.kind))
        match block.kind:
            case "verdict":
                paragraph._p.get_or_add_pPr().append(self._element("shd", val="clear", fill="F0F2F5"))
                status, *remarks = self._spans(paragraph, block.spans)
                status.font.color.rgb = self._colour(VERDICT_COLOURS[self._report.verdict.status])
                status.add_break()
                for run in remarks:
                    run.font.size = 10 * _POINT
            case "reference":
                self._spans(paragraph, block.spans)[0].add_tab()
            case "picture" if self._report.illustration:
                _add_picture(paragraph, self._report.illustration.data, 200 * _POINT)
                self._spans(self._document.add_paragraph(style="Caption"), block.spans)
            case "table":
                paragraph.paragraph_format.keep_with_next = True
                self._spans(paragraph, [Span(span.text, "bold") for span in block.spans])
                self._table(block)
            case _:
                self._spans(paragraph, block.spans)

    def _table(self, block: Block) -> None:
        table = self._document.add_table(len(block.rows), len(block.rows[0]))
        for row, cells in zip(table.rows, block.rows, strict=True):
            for cell, spans in zip(row.cells, cells, strict=True):
                cell._tc.get_or_add_tcPr().append(borders := self._element("tcBorders"))
                borders.append(self._element("bottom", val="single", sz="4", color="D9DEE4"))
                spacing = cell.paragraphs[0].paragraph_format
                spacing.space_before = spacing.space_after = 3 * _POINT
                for run in self._spans(cell.paragraphs[0], spans):
                    run.font.superscript, run.font.size, run.bold = None, 10 * _POINT, cells is block.rows[0]
        longest = min(_BAR_POINTS * _POINT, table.columns[0].width - 12 * _POINT)
        for row, bar in zip(table.rows[1:], block.bars, strict=False):
            _add_picture(row.cells[-2].paragraphs[0], _PIXEL, 8 * _POINT, max(int(bar * longest), 1))
        self._document.add_paragraph().paragraph_format.space_after = 0

    def _spans(self, paragraph: Any, spans: list[Span]) -> list[Any]:
        runs = [paragraph.add_run(span.text) for span in spans]
        for span, run in zip(spans, runs, strict=True):
            run.italic, run.bold = span.kind == "italic" or None, span.kind in ("bold", "warning") or None
            run.font.superscript = span.kind == "citation" or None
            if span.kind == "code":
                run.font.name = "Consolas"
            if span.url or span.kind == "warning":
                run.font.color.rgb = self._colour(ACCENT if span.url else VERDICT_COLOURS["needs_review"])
            if span.url:
                link = self._element("hyperlink")
                if span.quotes:
                    link.set(self._docx.oxml.ns.qn("w:tooltip"), shorten(one_line(span.quotes[0].quote), 250))
                kind = self._docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK
                link.set(self._docx.oxml.ns.qn("r:id"), paragraph.part.relate_to(span.url, kind, is_external=True))
                run._r.addprevious(link)
                link.append(run._r)
        return runs
