"""One HTML file with no script, which loads nothing. A citation shows its quote and links to it in the source."""

from html import escape
from importlib.resources import files
from itertools import groupby

from definable_research.core.text import one_line
from definable_research.reports.document import Quote, Report
from definable_research.reports.formats.layout import ACCENT, VERDICT_COLOURS, Block, Span, is_right_to_left, lay_out
from definable_research.reports.formats.markdown import data_url

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_BLOCK_TAGS = {"title": "h1", "heading": "h2", "paragraph": "p", "bullet": "li"}
_SPAN_TAGS = {"code": "code", "italic": "i", "bold": "strong", "warning": "mark"}


def to_html(report: Report) -> str:
    parts = []
    for kind, group in groupby(lay_out(report), lambda block: block.kind):
        drawn = "\n".join(_block(block, report) for block in group)
        parts.append(f'<ul class="{kind}s">\n{drawn}\n</ul>' if kind in ("bullet", "reference") else drawn)
    colours = f":root {{ --accent: #{ACCENT}; --verdict: #{VERDICT_COLOURS[report.verdict.status]}; }}"
    style, content = files(__package__).joinpath("report.css").read_text(encoding="utf-8"), "\n".join(parts)
    return f"""<!doctype html>
<html lang="{_text(report.language)}" dir="{"rtl" if is_right_to_left(report) else "ltr"}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(report.title)}</title>
<style>{colours}
{style}</style>
</head>
<body><main>
{content}
</main></body>
</html>
"""


def _text(text: str) -> str:
    return escape(one_line(text))


def _block(block: Block, report: Report) -> str:
    match block.kind:
        case "verdict":
            return f"<aside>{_spans(block.spans)}</aside>"
        case "reference":
            return f"<li><span>{_spans(block.spans[:1])}</span><span>{_spans(block.spans[1:])}</span></li>"
        case "picture":
            source = data_url(report.illustration) if report.illustration else ""
            return f'<figure><img alt="" src="{source}"><figcaption>{_spans(block.spans)}</figcaption></figure>'
        case "table":
            header, *rows = [[_spans(cell) for cell in row] for row in block.rows]
            for row, bar in zip(rows, block.bars, strict=False):
                row[-2] = f'<div class="track"><div style="width: {bar:.1%}"></div></div>'
            lines = [f"<tr><th>{'</th><th>'.join(header)}</th></tr>"]
            lines += [f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows]
            return "\n".join([f"<table><caption>{_spans(block.spans)}</caption>", *lines, "</table>"])
    return f"<{_BLOCK_TAGS[block.kind]}>{_spans(block.spans)}</{_BLOCK_TAGS[block.kind]}>"


def _spans(spans: list[Span]) -> str:
    return "".join(map(_span, spans))


def _span(span: Span) -> str:
    text = f'<a href="{escape(span.url)}">{escape(span.text)}</a>' if span.url else escape(span.text)
    if span.kind == "citation":
        card = "".join(map(_quote, span.quotes))
        return f'&#8288;<span class="citation">{text}<span role="tooltip" dir="auto">{card}</span></span>'
    return f"<{tag}>{text}</{tag}>" if (tag := _SPAN_TAGS.get(span.kind)) else text


def _quote(quote: Quote) -> str:
    place = " · ".join(dict.fromkeys(filter(None, [quote.title, quote.section, quote.location])))
    return f"<q>{_text(quote.quote)}</q><cite>{_text(place)}</cite>"
