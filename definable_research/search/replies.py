"""Turning what a service sent into hits and error messages, trusting none of it."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Any
from urllib.parse import urlsplit

from definable_research.core.errors import SearchError
from definable_research.core.pages import SearchResult
from definable_research.core.text import one_line, shorten

_MAX_CAUSE_CHARS = 200
_INLINE_TAG = re.compile(r"</?(?:b|i|em|strong|span|mark|sub|sup|scp)(?:\s[^<>]*)?>")
# A credential in a query string, a header or an address, or any long run of letters and digits.
_KEY_SHAPED = re.compile(
    r"(?:(?<=key=)|(?<=token=)|(?<=bearer ))[^\s&'\"]+|(?<=://)[^\s/@]+(?=@)|(?<![\w-])(?=[\w-]*\d)[\w-]{24,}", re.I
)


def dig(value: Any, path: str) -> Any:
    """The value at a dotted path, or None. `a|b.c` gives the first of the two that is filled."""
    for alternative in path.split("|"):
        found = value
        for key in alternative.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        if found:
            break
    return found


def rows(reply: Any, path: str, *, omitted_when_empty: bool = False) -> list[Any]:
    """The list of results in a reply. A reply of another shape is a failure, not an empty search."""
    found = dig(reply, path)
    if isinstance(found, list):
        return found
    if found is None and omitted_when_empty and isinstance(reply, dict) and not complaint(reply):
        return []
    raise SearchError(complaint(reply) or f"the reply has no list of {path}")


def complaint(reply: Any) -> str:
    """What went wrong, from wherever the service puts that."""
    said = dig(reply, "error.message|error.detail|error.info|detail.error|error|detail|message|esearchresult.ERROR")
    return said if isinstance(said, str) else ""


def hit(url: Any, title: Any = "", snippet: Any = "", published: Any = None, content: Any = None) -> SearchResult:
    """A hit with one-line text. A field of the wrong type is left empty."""
    if isinstance(published, str):
        with suppress(ValueError):
            published = date.fromisoformat(published[:10])
    return SearchResult(
        url=_line(url),
        title=_line(title),
        snippet=_line(snippet),
        content=content if isinstance(content, str) and content.strip() else None,
        published=published if isinstance(published, date) else _line(published) or None,
    )


def hits(found: Iterable[Any], **paths: str) -> list[SearchResult]:
    """One hit for each row, given the path to each of its fields."""
    return [hit(**{field: dig(row, path) for field, path in paths.items()}) for row in found]


def _line(value: Any) -> str:
    return one_line(value) if isinstance(value, str) else ""


def without_markup(value: Any) -> str:
    """For fields that a service sends as HTML. In any other, `<b>` is what the page says."""
    return html.unescape(_INLINE_TAG.sub("", _line(value).replace("<sup>", "^")))


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def quotable(text: str, *secrets: str | None) -> str:
    """Someone else's error text, made short and free of keys. Some services echo the key that they reject."""
    for secret in filter(None, secrets):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return shorten(_KEY_SHAPED.sub("***", one_line(text[: 10 * _MAX_CAUSE_CHARS])), _MAX_CAUSE_CHARS)
