"""Outside text in Markdown stays text: it cannot open a link, a tag, a heading or a citation."""

import re
from urllib.parse import quote

_MARKUP = re.compile(r"[\\`*\[\]<~]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)|^[#>+=|-]|(?:(?<=^\d)|(?<=^\d\d))[.)](?= )")


def markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def markdown_url(url: str) -> str:
    """A URL that is safe bare, in angle brackets, or as a link's target."""
    return quote(url, safe="%/:=&?~#+!$,;'@")
