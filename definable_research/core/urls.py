"""Tidying and comparing addresses. Nothing here raises, whatever a search engine returned."""

import re
from urllib.parse import quote, unquote, urlsplit

_TRACKING = re.compile(
    r"(?:utm_\w*|(?:g|d|fb|ms|tw|tt|y)clid|msclkid|[gw]braid|gad_source|gclsrc|srsltid|igshid|mc_[ce]id|mkt_tok"
    r"|_ga|_gl|_hsenc|_hsmi|ref_src|oly_(?:anon|enc)_id|vero_id)(?:=|$)",
    re.IGNORECASE,
)
_CREDENTIALS = re.compile(r"^(\w+://)[^/?]*@")
_UNSAFE = frozenset(' "<>\\`')


def clean_url(url: str) -> str:
    """The address without fragment, tracking parameters or credentials, as one printable word."""
    address, _, query = _CREDENTIALS.sub(r"\1", url.strip().partition("#")[0]).partition("?")
    query = "&".join(pair for pair in query.split("&") if pair and not _TRACKING.match(pair))
    return "".join(
        char if char.isprintable() and char not in _UNSAFE else quote(char, errors="replace")
        for char in (f"{address}?{query}" if query else address)
    )


def url_key(url: str) -> str:
    """Equal for addresses that differ only in ways that rarely change the page. Not an address itself."""
    url = clean_url(url)
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return url
    if parts.scheme not in ("http", "https"):
        return url
    host = (parts.hostname or "").rstrip(".").removeprefix("www.")
    query = "&".join(sorted(parts.query.split("&"), key=lambda pair: pair.partition("=")[0]))
    return f"{host}{port}{unquote(parts.path, errors='surrogateescape').rstrip('/')}?{query}"
