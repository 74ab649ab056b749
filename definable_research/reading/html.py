"""HTML into blocks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from definable_research.core.errors import ReadError
from definable_research.core.pages import Block, Page
from definable_research.reading.content import is_link, main_lines
from definable_research.reading.metadata import describe, label
from definable_research.reading.outline import Line, outline_of

MAX_DEPTH = 10_000

_NOT_TEXT = (
    "script, style, template, svg, canvas, iframe, object, video, audio, select, textarea, dialog, title, "
    "del, s, strike, rt, rp, annotation, nav, button:not([aria-expanded], h2 *, h3 *, h4 *)"
)
_MAYBE_HIDDEN = "noscript, [hidden], [style], [aria-hidden=true], [class*=hid], .sr-only, .screen-reader-text, .d-none"
_HIDING_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?<![\w-])(?:font-size|opacity)\s*:\s*0(?:px|em|pt|%)?\s*(?:[;!]|$)"
    r"|(?:left|top|text-indent)\s*:\s*-\d{4}",
    re.IGNORECASE,
)
_HIDING_CLASSES = frozenset(("hidden", "visually-hidden", "visuallyhidden", "sr-only", "screen-reader-text", "d-none"))
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_ONE_CLICK_AWAY = re.compile(r"accordion|\btabs?[-_]*(?:pane|content)|collaps|faq", re.IGNORECASE)
_HIDING_RULE = re.compile(r"(?:^|})\s*([.#][a-zA-Z][\w-]*)\s*\{([^{}]*)(?=})")
_AT_RULE = re.compile(r"@[^{}@]*\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}")
_LONGEST_STYLE_SHEET = 5000
_NESTING_TAG = re.compile(r"<(/?)(?:div|span|section|blockquote|[uod]l|font|sup|b|i)[\s>]", re.IGNORECASE)
_CALL_OUT = re.compile(r"(?:note|tip|warning|caution|important):?", re.IGNORECASE)
_APPARATUS = re.compile(r"(?:[\d.]+ )?(?:references|bibliography|works cited|footnotes|(?:table of )?contents):?", re.I)


def parse_html(html: str, url: str) -> Page:
    tree = _tree(html)
    page = describe(tree, url)
    blocks = tuple(_blocks(main_lines(outline_of(_visible(tree))))) if tree.body else ()
    heading = next((block.text for block in blocks[:1] if block.kind == "heading"), "")
    return replace(page, title=page.title or label(heading), blocks=blocks)


def fragment_blocks(html: str) -> tuple[Block, ...]:
    """The blocks of markup that is all content, such as rendered Markdown."""
    lines = outline_of(_visible(_tree(f"<body>{html}"))).lines
    return tuple(_blocks([line for line in lines if not is_link(line)]))


def _tree(html: str) -> LexborHTMLParser:
    # The standard's parsing algorithm takes quadratic time in the depth, and cannot be interrupted.
    if html.count("<") > 2 * MAX_DEPTH:
        steps = (-1 if closing else 1 for closing in _NESTING_TAG.findall(html))
        if max(accumulate(steps, lambda depth, step: max(depth + step, 0)), default=0) > MAX_DEPTH:
            raise ReadError(f"its elements are nested more than {MAX_DEPTH:,} deep")
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


def _visible(tree: LexborHTMLParser) -> LexborNode:
    body = tree.body
    assert body is not None
    styled_away = _hiding_selectors("".join(style.text() for style in tree.css("style")))
    for node in reversed(body.css(_NOT_TEXT)):
        node.decompose(recursive=False)
    for node in body.css(", ".join(styled_away)) if styled_away else ():
        node.attrs["hidden"] = ""
    for node in reversed(body.css(_MAYBE_HIDDEN)):
        if node.tag != "body" and _is_hidden(node):
            node.decompose(recursive=False)
    return body


def _hiding_selectors(css: str) -> list[str]:
    """The classes and ids that a short style sheet hides outright. Longer ones would take a browser to judge."""
    if len(css) > _LONGEST_STYLE_SHEET:
        return []
    rules = _HIDING_RULE.findall(_AT_RULE.sub("", css))
    return [selector for selector, style in rules if _HIDING_STYLE.search(style) and css.count(selector) == 1]


def _is_hidden(node: LexborNode) -> bool:
    if node.tag == "noscript":  # a plea to turn scripts on, unless it holds the page itself
        return len(node.text().strip()) < 500
    attributes = node.attributes
    classes = attributes.get("class") or ""
    hidden = (
        attributes.get("hidden", "until-found") != "until-found"
        or attributes.get("aria-hidden") == "true"
        or _HIDING_STYLE.search(attributes.get("style") or "")
        or (not _HIDING_CLASSES.isdisjoint(classes.split()) and not _SHOWN_WHEN_WIDE.search(classes))
    )
    if not hidden or _ONE_CLICK_AWAY.search(f"{classes} {attributes.get('role')}"):
        return False
    # Some pages hide everything until a script has run. React streams its parts under ids such as "S:1".
    return node.tag == "h1" or not ((attributes.get("id") or "").startswith("S:") or node.css_first("main, h1"))


def _blocks(lines: list[Line]) -> Iterator[Block]:
    """Give each line its section, and leave out the lists under headings such as "References"."""
    heading = ""
    in_apparatus = False
    for line in lines:
        if line.kind == "heading":
            in_apparatus = bool(_APPARATUS.fullmatch(line.text))
            if not in_apparatus:
                yield Block(line.text, "heading", heading)
            if not _CALL_OUT.fullmatch(line.text):  # its section resumes below it
                heading = label(line.text)
        elif not (in_apparatus and (line.kind == "item" or line.text.startswith("["))):
            yield Block(line.text, line.kind, line.term or heading, line.labelled)
