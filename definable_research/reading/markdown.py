"""Markdown, read by way of the HTML that it stands for."""

import re
from functools import cache
from typing import TYPE_CHECKING

from definable_research.core.pages import Page
from definable_research.reading.html import fragment_blocks
from definable_research.reading.metadata import label, parse_date
from definable_research.reading.plain import paragraphs, wrap_width

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_SIGNS = re.compile(
    r"^(?:#{1,6} \S|```|~~~|(?:={3,}|-{3,})[ \t\r]*$|\|? ?:?-{3,}:? ?\|)|\]\((?:http|[/#.])|\*\*\w[^*\n]{0,200}\*\*",
    re.MULTILINE,
)
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n([\w-]+ ?[:=].*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_RESIDUE = re.compile(r"\x1b\[[\d;]*m|[\0\ufeff]")  # terminal colours, padding and byte-order marks
_FIELD = re.compile(r"^(\w+) ?[:=][ \t]*(.*)", re.MULTILINE)
_FOOTNOTE = re.compile(r"^\[\^[\w-]{1,40}\]:.*|\[\^\d{1,3}\]", re.MULTILINE)


def parse_markdown_or_plain(text: str, url: str) -> Page:
    """Plain text keeps its asterisks and angle brackets, which Markdown would take for markup."""
    text = _RESIDUE.sub("", text)
    return parse_markdown(text, url) if _SIGNS.search(text) else Page(url, "", tuple(paragraphs(text.splitlines())))


def parse_markdown(text: str, url: str) -> Page:
    text = "\n".join(_RESIDUE.sub("", text).splitlines())
    fields = {}
    if front := _FRONT_MATTER.match(text):
        fields = {name.lower(): value.strip().strip("\"'") for name, value in _FIELD.findall(front[2])}
        text = text[front.end() :]
    blocks = fragment_blocks(_render(_FOOTNOTE.sub("", text)))
    heading = blocks[0].text if blocks and blocks[0].kind == "heading" else ""
    published = parse_date(fields.get("date") or fields.get("published"))
    return Page(url, label(fields.get("title") or heading), blocks, published, label(fields.get("author", "")) or None)


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.render("*a*\n> b\n- c")  # its rules are compiled on first use, which threads must not race for
    return parser


def _render(text: str) -> str:
    """Markdown joins all adjacent lines. Text with one line a paragraph must stay apart."""
    parser = _markdown()
    tokens = parser.parse(text)
    for token in tokens:
        breaks = [child for child in token.children or () if child.type == "softbreak"]
        lines = [line.strip() for line in token.content.split("\n")] if breaks else []
        if breaks and not (wrap_width(lines) or _ends_open(lines[0])):
            for child in breaks:
                child.type = "hardbreak"
    html: str = parser.renderer.render(tokens, parser.options, {})
    return html


def _ends_open(line: str) -> bool:
    """A line of a usual width that ends on a word was wrapped, even if a name comes next."""
    return 60 <= len(line) <= 120 and (line[-1].isalpha() or line[-1] == ",")
