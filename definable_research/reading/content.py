"""Choosing a page's main content among its lines."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import Literal

from definable_research.reading.outline import Line, Outline, Region

_FRAME_TAGS = frozenset(("aside", "footer", "menu"))
_FRAME_ROLES = frozenset(("navigation", "banner", "contentinfo", "complementary", "search", "menu", "dialog"))
_FRAME_WORDS = frozenset((
    "breadcrumb", "breadcrumbs", "consent", "cookie", "cookies", "footer", "gdpr", "masthead", "menu", "navbar",
    "navbox", "navfooter", "navheader", "navigation", "newsletter", "pager", "pagination", "sidebar", "toc",
))  # fmt: skip
_EXTRA_WORDS = frozenset((
    "ad", "ads", "advert", "advertisement", "author", "banner", "bio", "byline", "caption", "credit", "disclaimer",
    "login", "meta", "modal", "popular", "popup", "promo", "recommended", "related", "share", "sharing", "signup",
    "sponsored", "subscribe", "tags", "toolbar", "trending",
))  # fmt: skip
_APPARATUS_WORDS = frozenset(("references", "reflist", "footnotes", "endnotes", "bibliography"))
_COMMENT_WORDS = frozenset(("comment", "comments", "commentlist"))
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_STATES = ("has-", "no-", "with-", "is-", "tag-", "category-", "author-")

# Lengths are in characters.
_PARAGRAPH = 100
_SHORTEST_ARTICLE = 500
_LONGEST_OPENING_POST = 2500
_LONGEST_MENU_ITEM = 40
_LONGEST_BUTTON = 15

Mark = Literal["frame", "extra", "comments", "apparatus"]
Span = tuple[int, int]


class _Sums:
    """The total of a value over any run of lines, in constant time."""

    def __init__(self, values: Iterable[int]) -> None:
        self._before = [0, *accumulate(values)]
        self.total = self._before[-1]

    def __call__(self, span: Span) -> int:
        return self._before[span[1]] - self._before[span[0]]


def main_lines(outline: Outline) -> list[Line]:
    """An article is cut closely. Any other page, such as a thread or a listing, loses only its frame."""
    lines, regions = outline.lines, outline.regions[::-1]
    gains = list(map(_gain, lines))
    marks = [(region, mark) for region in regions if (mark := _mark(region, lines[region.span[0]]))]
    clutter = _clutter(marks, gains)
    prose = _prose(gains, clutter)
    mains = [region for region in regions if prose(region.span) > prose.total / 2 and _is_main(region)]
    whole = (0, len(lines))

    # The body is the element, with most of the prose, where prose most outweighs links and clutter.
    inner = mains[-1].span if mains else whole
    least = 0.7 * prose(inner)
    parts = [region.span for region in regions if prose(region.span) > least and _within(region.span, inner)]
    worth = _Sums(
        -min(len(line.text), 200) if out else gain for line, gain, out in zip(lines, gains, clutter, strict=True)
    )
    body = max([inner, *parts], key=worth)

    replies = _covered([region.span for region, mark in marks if mark == "comments"], len(lines))
    is_thread = prose(body) < min(_LONGEST_OPENING_POST, _prose(gains, [not reply for reply in replies]).total / 4)
    if not is_thread and _is_article([lines[index] for index in range(*body) if not clutter[index]]):
        span = mains[0].span if mains else body
        return [lines[index] for index in range(*span) if not (clutter[index] or is_link(lines[index]))]
    frame = _clutter([(region, mark) for region, mark in marks if mark in ("frame", "apparatus")], gains)
    return [
        lines[index]
        for index in range(*(mains[0].span if mains and mains[0].tag != "article" else whole))
        if not (frame[index] or _is_menu_entry(lines[index]))
    ]


def is_link(line: Line) -> bool:
    if not line.linked or line.kind in ("heading", "code") or line.labelled:
        return False
    return line.linked > len(line.text) * (0.9 if line.tag == "p" else 0.7)


def _is_menu_entry(line: Line) -> bool:
    return is_link(line) and len(line.text) < (_LONGEST_MENU_ITEM if line.kind == "item" else _LONGEST_BUTTON)


def _is_article(lines: list[Line]) -> bool:
    paragraphs = sum(len(line.text) for line in lines if len(line.text) > _PARAGRAPH and not is_link(line))
    return paragraphs > max(_SHORTEST_ARTICLE, 0.7 * sum(len(line.text) for line in lines))


def _gain(line: Line) -> int:
    """How much a line speaks for its element being content. Links and stray words speak against."""
    if is_link(line):
        return -min(len(line.text), 100)
    if line.tag == "p" or line.kind in ("row", "code", "heading"):
        return max(len(line.text) - line.linked, 1)
    return len(line.text) - line.linked - 10


def _prose(gains: list[int], left_out: list[bool]) -> _Sums:
    return _Sums([0 if out or gain < 0 else gain for gain, out in zip(gains, left_out, strict=True)])


def _within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _is_main(region: Region) -> bool:
    return region.tag in ("main", "article") or region.node.attrs.get("role") == "main"


def _clutter(marks: list[tuple[Region, Mark]], gains: list[int]) -> list[bool]:
    """Names mislead, as in `content-with-sidebar`, so an element with much of the prose is not clutter by name."""
    certain = [region.span for region, mark in marks if mark in ("comments", "apparatus") or region.tag in _FRAME_TAGS]
    prose = _prose(gains, _covered(certain, len(gains)))
    return _covered(certain + [region.span for region, _ in marks if prose(region.span) <= prose.total / 5], len(gains))


def _covered(spans: list[Span], size: int) -> list[bool]:
    steps = [0] * (size + 1)
    for start, end in spans:
        steps[start] += 1
        steps[end] -= 1
    return [depth > 0 for depth in accumulate(steps[:size])]


def _mark(region: Region, first: Line) -> Mark | None:
    attributes = region.node.attributes
    if region.tag in _FRAME_TAGS or attributes.get("role") in _FRAME_ROLES:
        return "frame"
    if region.tag in ("form", "figcaption"):
        return "extra"
    if region.tag in ("main", "article") or not attributes:
        return None
    # The id of a section or term repeats its subject, which in a manual may well be "cookies" or "comments".
    is_anchor = first.kind == "heading" or region.tag in ("dt", "p", "pre")
    return _named(attributes.get("class") or "") or (None if is_anchor else _named(attributes.get("id") or ""))


@lru_cache(maxsize=4096)
def _named(names: str) -> Mark | None:
    words = {
        word.lower() for name in names.split() if not name.startswith(_STATES) for word in _NAME_PARTS.findall(name)
    }
    if words & _COMMENT_WORDS:
        return "comments"
    if words & _APPARATUS_WORDS and len(names) < 30:
        return "apparatus"
    if words & _FRAME_WORDS:
        return "frame"
    return "extra" if words & _EXTRA_WORDS else None
