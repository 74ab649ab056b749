"""Lines of plain text into paragraphs."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from definable_research.core.pages import Block
from definable_research.core.text import one_line

_BULLET = re.compile(r"(?:[-*•◦▪‣]|\d{1,2}[.)])\s+")
_SENTENCE_END = re.compile(r"[.!?:。！？।؟][\"'”’»)」]*(?:\[\d+\])*$")
_MARKERS = re.compile(r"(?<=[.,;!?。”])(?:\[(?:\d{1,3}|citation needed)\])+(?![\w(])")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_WIDEST_WRAP = 160


def without_markers(text: str) -> str:
    """Drop footnote markers that follow punctuation. Elsewhere, `[3]` may well be an index or a list."""
    return _MARKERS.sub("", text) if "[" in text else text


def breaks_sentence(line: str, following: str) -> bool:
    """Whether the break between two lines plainly falls inside a sentence."""
    start = following[:1]
    return bool(line) and start.isalpha() and not start.isupper() and not _SENTENCE_END.search(line[-20:])


def wrap_width(lines: list[str]) -> int | None:
    """The width that the lines were wrapped at, or None if each is a paragraph."""
    pairs = [(line, following) for line, following in pairwise(lines) if len(line) >= 20 and following]
    broken = sorted(len(line) for line, following in pairs if breaks_sentence(line, following))
    if not broken or len(broken) < len(pairs) / 6:
        return None
    width = broken[len(broken) // 2]
    return width if width <= _WIDEST_WRAP else None


def continues(line: str, following: str, width: int | None) -> bool:
    """Whether `following` belongs to the paragraph of `line`: its first word would not have fitted."""
    if width is None or not line or not following or _BULLET.match(following):
        return False
    if breaks_sentence(line, following) and len(line) > width / 2:
        return True
    first_word = 1 if _UNSPACED.match(following) else len(following.partition(" ")[0])
    return width * 0.9 <= len(line) + first_word and len(line) < width * 1.5


def paragraphs(lines: Iterable[str], section: str = "", location: str = "") -> Iterator[Block]:
    cleaned = [one_line(line) for line in lines]
    width = wrap_width(cleaned)
    pieces: list[str] = []
    for line, following in pairwise([*cleaned, ""]):
        pieces.append(line)
        if continues(line, following, width):
            joined = line[-1] == "-" and line[-2:-1].isalnum()
            pieces.append("" if joined or (_UNSPACED.match(line[-1]) and _UNSPACED.match(following)) else " ")
            continue
        text = without_markers("".join(pieces))
        pieces.clear()
        bullet = _BULLET.match(text)
        if any(char.isalnum() for char in text):
            body = text[bullet.end() :] if bullet and not text[0].isdigit() else text
            yield Block(body, "item" if bullet else "text", section, location=location)
