"""Bytes into text."""

import codecs
import re
from contextlib import suppress

from definable_research.core.errors import ReadError

_UNREADABLE = {
    "a ZIP archive": re.compile(rb"PK\x03\x04|PK\x05\x06"),
    "a compressed file": re.compile(rb"\x1f\x8b"),
    "an image": re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL),
}


def decode(data: bytes, charset: str | None = None) -> str:
    """`charset` is what the server declared. Byte-order marks and meta tags are chardet's business."""
    for kind, signature in _UNREADABLE.items():
        if signature.match(data):
            raise ReadError(f"not a text document ({kind})")
    if (text := _as_utf8(data)) is not None:
        return text
    if charset and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with suppress(LookupError, ValueError):
            # Servers that say Latin-1 mean its Windows superset, or just have not been told better.
            if codecs.lookup(charset).name != "iso8859-1":
                return data.decode(charset)
    import chardet

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=1 << 20)
    if found["encoding"] is None:
        raise ReadError("not a text document (binary data)")
    return data.decode(found["encoding"], "replace")


def _as_utf8(data: bytes) -> str | None:
    """Real pages hold a stray byte now and then, which makes a detector garble all the rest."""
    start = data[:20_000]
    if start.count(0) > len(start) / 10 or b"\x1b$" in start:  # UTF-16 and ISO-2022 pass for UTF-8
        return None
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")
    text = data.decode("utf-8-sig", "replace")
    stray = text.count("\ufffd")
    return text if stray * 3 <= len(data) - len(text) else None
