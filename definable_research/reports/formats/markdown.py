"""Markdown, with tables as on GitHub."""

from base64 import b64encode
from collections.abc import Iterable
from itertools import groupby

from definable_research.core.markdown import markdown_text
from definable_research.reports.document import Illustration, Report, Section
from definable_research.reports.formats.layout import Block, Facts, Span, body, lay_out, section_blocks
from definable_research.reports.labels import Labels

_BAR_CHARS = 20
_PREFIXES = {"title": "# ", "heading": "## ", "bullet": "- ", "paragraph": ""}


def to_markdown(report: Report) -> str:
    return _document(lay_out(report), report.illustration)


def section_markdown(section: Section, facts: Facts, labels: Labels) -> str:
    return _document(section_blocks(section, facts, labels)) + "\n"


def answer_markdown(report: Report) -> str:
    excuse = report.labels.no_reply if "writer_failed" in report.verdict.limits else report.labels.no_answer
    return _document(body(report) if report.sections else [Block("paragraph", [Span(excuse)])])


def data_url(picture: Illustration) -> str:
    return f"data:{picture.media_type};base64,{b64encode(picture.data).decode()}"


def _document(blocks: Iterable[Block], picture: Illustration | None = None) -> str:
    parts = [
        ("\n" if kind in ("bullet", "reference") else "\n\n").join(_block(block, picture) for block in group)
        for kind, group in groupby(blocks, lambda block: block.kind)
    ]
    return "\n\n".join(parts) + "\n"


def _block(block: Block, picture: Illustration | None) -> str:
    match block.kind:
        case "verdict":
            return f"> {_spans(block.spans[:1])}\n>\n> {_spans(block.spans[1:])}"
        case "reference":
            return f"- {block.spans[0].text} {_spans(block.spans[1:])}"
        case "picture":
            return f"![]({data_url(picture) if picture else ''})\n\n*{_spans(block.spans)}*"
        case "table":
            header, *rows = [[_spans(cell).replace("|", "&#124;") for cell in row] for row in block.rows]
            for row, bar in zip(rows, block.bars, strict=False):
                row[-2] = "█" * round(bar * _BAR_CHARS)
            lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
            return "\n".join([f"**{_spans(block.spans)}**", "", *lines])
    return _PREFIXES[block.kind] + _spans(block.spans)


def _spans(spans: list[Span]) -> str:
    text = ""
    for span in spans:
        # The space also keeps a sentence's "!" from turning its citation into an image.
        text += " " if span.kind == "citation" and text and not text.endswith(("。", ")")) else ""
        text += _span(span)
    return text


def _span(span: Span) -> str:
    match span.kind:
        case "code":
            return f"`{span.text}`"
        case "citation" if span.url:
            return f"[{span.text}]({span.url})"
        case "link" if span.url:
            return f"<{span.url}>"
        case "italic":
            return f"*{markdown_text(span.text)}*"
        case "bold" | "warning":
            return f"**{markdown_text(span.text)}**"
    return markdown_text(span.text)
