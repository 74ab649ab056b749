"""Choosing a page's main content among its lines."""

import re
from functools import lru_cache
from itertools import accumulate

from definable_research.reading.outline import Line, Outline, Region

_CLUTTER_TAGS = frozenset(("nav", "aside", "footer", "menu", "form", "figcaption"))
_CLUTTER_ROLES = frozenset(("navigation", "banner", "contentinfo", "complementary", "search", "menu", "dialog"))
_CLUTTER_WORDS = frozenset(
    "ad ads advert advertisement author banner bio breadcrumb breadcrumbs byline consent cookie cookies credit "
    "disclaimer footer gdpr login masthead menu meta modal nav navbar navbox navfooter navheader navigation newsletter "
    "outbrain pager pagination popular popup promo recommended related share sharing sidebar signup social sponsored "
    "subscribe subscription taboola tags toolbar trending widget caption".split()
)
_APPARATUS_WORDS = frozenset(("toc", "references", "reflist", "footnotes", "endnotes", "bibliography"))
_COMMENT_WORDS = frozenset(("comment", "comments", "commentlist", "disqus", "respond"))
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_STATES = ("has-", "no-", "with-", "is-", "tag-", "category-", "author-")

P = dict(link=1.0, short=10, guard=0.5, comm=600, dens=0.7, sem=0.5, clut=0.3)


def main_lines(outline: Outline) -> list[Line]:
    """Drop what is marked as clutter, take the element where prose most outweighs links, and drop its menus."""
    lines = outline.lines
    cluttered = _cluttered(outline)
    gains = [-P["clut"] * min(len(line.text), 200) if out else _gain(line) for line, out in zip(lines, cluttered, strict=True)]
    prose = [0.0, *accumulate(max(gain, 0) for gain in gains)]
    totals = [0.0, *accumulate(gains)]
    start, end = 0, len(lines)
    for region in reversed(outline.regions):
        inside = start <= region.start and region.end <= end
        if inside and _is_main(region) and prose[region.end] - prose[region.start] > P["sem"] * prose[-1]:
            start, end = region.start, region.end
    spans = [(start, end)] + [
        (region.start, region.end)
        for region in reversed(outline.regions)
        if start <= region.start and region.end <= end
        and prose[region.end] - prose[region.start] > P["keep"] * (prose[end] - prose[start])
    ]
    start, end = max(spans, key=lambda span: totals[span[1]] - totals[span[0]])
    return [lines[index] for index in range(start, end) if not cluttered[index] and not is_link(lines[index])]

P["keep"] = 0.7

def is_link(line: Line) -> bool:
    if line.kind in ("heading", "code") or line.labelled:
        return False
    return line.linked > len(line.text) * (0.9 if line.tag == "p" else P["dens"])


def _gain(line: Line) -> float:
    if is_link(line):
        return -P["link"] * min(len(line.text), 100)
    if line.tag == "p" or line.kind in ("row", "code", "heading"):
        return max(len(line.text) - line.linked, 1)
    return len(line.text) - line.linked - P["short"]


def _is_main(region: Region) -> bool:
    return region.tag in ("main", "article") or region.node.attrs.get("role") == "main"


def _cluttered(outline: Outline) -> list[bool]:
    """Names mislead, as in `content-with-sidebar`, so an element with most of the prose is never clutter."""
    prose = [0.0, *accumulate(max(_gain(line), 0) for line in outline.lines)]
    marked = [(region, mark) for region in outline.regions if (mark := _mark(region))]
    size = len(outline.lines)
    aside = _covered([region for region, mark in marked if mark in ("comments", "apparatus")], size)
    own = [0.0, *accumulate(0 if out else prose[index + 1] - prose[index] for index, out in enumerate(aside))]
    is_thread = own[-1] < P["comm"]
    if not is_thread:
        prose = own
    return _covered(
        [
            region
            for region, mark in marked
            if mark == "apparatus"
            or (not is_thread if mark == "comments" else prose[region.end] - prose[region.start] <= P["guard"] * prose[-1])
        ],
        size,
    )


def _covered(regions: list[Region], size: int) -> list[bool]:
    steps = [0] * (size + 1)
    for region in regions:
        steps[region.start] += 1
        steps[region.end] -= 1
    return [depth > 0 for depth in accumulate(steps[:size])]


def _mark(region: Region) -> str:
    attributes = region.node.attributes
    if region.tag in _CLUTTER_TAGS or attributes.get("role") in _CLUTTER_ROLES:
        return "clutter"
    if region.tag in ("main", "article") or not attributes:
        return ""
    return _named(attributes.get("class") or "") or _named(attributes.get("id") or "")


@lru_cache(maxsize=4096)
def _named(names: str) -> str:
    words = {
        word.lower() for name in names.split() if not name.startswith(_STATES) for word in _NAME_PARTS.findall(name)
    }
    if words & _COMMENT_WORDS:
        return "comments"
    if words & _APPARATUS_WORDS and len(names) < 30:
        return "apparatus"
    return "clutter" if words & _CLUTTER_WORDS else ""
