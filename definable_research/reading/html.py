"""HTML into blocks."""

import re
from collections.abc import Iterator
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from definable_research.core.pages import Block, Page
from definable_research.reading.content import is_link, main_lines
from definable_research.reading.metadata import describe, label
from definable_research.reading.outline import Line, outline_of

_NOT_TEXT = (
    "script, style, noscript, template, svg, canvas, iframe, object, video, audio, select, textarea, dialog, title, "
    "del, s, strike, rt, rp, annotation, nav, button:not([aria-expanded], h2 *, h3 *, h4 *)"
)
_MAYBE_HIDDEN = "[hidden], [style], [aria-hidden=true], [class*=hid], .sr-only, .screen-reader-text, .d-none"
_HIDING_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?<![\w-])(?:font-size|opacity)\s*:\s*0(?:px|em|pt|%)?\s*(?:[;!]|$)"
    r"|(?:left|top|text-indent)\s*:\s*-\d{4}",
    re.IGNORECASE,
)
_HIDING_CLASSES = frozenset(("hidden", "visually-hidden", "visuallyhidden", "sr-only", "screen-reader-text", "d-none"))
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_APPARATUS = re.compile(r"(?:[\d.]+ )?(?:references|bibliography|works cited|footnotes|(?:table of )?contents):?", re.I)


def parse_html(html: str, url: str) -> Page:
    tree = LexborHTMLParser(html, scripting=True)
    page = describe(tree, url)
    blocks = tuple(_blocks(main_lines(outline_of(_visible(tree))))) if tree.body else ()
    heading = next((block.text for block in blocks[:1] if block.kind == "heading"), "")
    return replace(page, title=page.title or label(heading), blocks=blocks)


def fragment_blocks(html: str) -> tuple[Block, ...]:
    """The blocks of markup that is all content, such as rendered Markdown."""
    lines = outline_of(_visible(LexborHTMLParser(f"<body>{html}"))).lines
    return tuple(_blocks([line for line in lines if not is_link(line)]))


def _visible(tree: LexborHTMLParser) -> LexborNode:
    body = tree.body
    assert body is not None
    for node in reversed(body.css(_NOT_TEXT)):
        node.decompose(recursive=False)
    for node in reversed(body.css(_MAYBE_HIDDEN)):
        if node.tag != "body" and _is_hidden(node):
            node.decompose(recursive=False)
    return body


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    classes = attributes.get("class") or ""
    hidden = (
        attributes.get("hidden", "until-found") != "until-found"
        or attributes.get("aria-hidden") == "true"
        or _HIDING_STYLE.search(attributes.get("style") or "")
        or (not _HIDING_CLASSES.isdisjoint(classes.split()) and not _SHOWN_WHEN_WIDE.search(classes))
    )
    # Some pages hide everything until a script has run.
    return bool(hidden) and (node.tag == "h1" or node.css_first("main, h1") is None)


def _blocks(lines: list[Line]) -> Iterator[Block]:
    """Give each line its section, and leave out the lists under headings such as "References"."""
    heading = ""
    in_apparatus = False
    for line in lines:
        if line.kind == "heading":
            in_apparatus = bool(_APPARATUS.fullmatch(line.text))
            if not in_apparatus:
                yield Block(line.text, "heading", heading)
            heading = label(line.text)
        elif not (in_apparatus and (line.kind == "item" or line.text.startswith("["))):
            yield Block(line.text, line.kind, line.term or heading, line.labelled)
