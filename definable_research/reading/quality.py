"""Pages that arrive with status 200 but are not what was asked for."""

import re
from collections import Counter

from definable_research.core.errors import ReadError
from definable_research.core.pages import Page

_SHORT = 1000
_LONG = 20_000

# A notice opens a title or a sentence. Prose that is merely about such things does not read this way.
_NOTICES = {
    "a bot check": r"just a moment\W*$|attention required\W*(?:$|cloudflare)"
    r"|access denied\W*$|are you a (?:robot|human)\?"
    r"|checking (?:your browser|if the site connection)|pardon our interruption|one more step\W*$"
    r"|(?:verify(?:ing)?|confirm|prove) (?:that )?you(?: are|.re) (?:a human|human|not a (?:ro)?bot)"
    r"|(?:complete|solve) the (?:security check|captcha)|(?:we|our systems) have detected unusual"
    r"|(?:sorry, )?you have been blocked",
    "a page that needs JavaScript": r"(?:you need to |you must )?(?:enable|turn on) (?:javascript|js)\b"
    r"(?:\W*$| and (?:cookies|disable|reload)| to (?:continue|run|view|use))|javascript is (?:required|disabled)\W*$",
    "a cookie wall": r"(?:we|this (?:web)?site)(?: and our partners)? uses? cookies|before you continue to"
    r"|we value your privacy|(?:you must )?accept (?:all |our )?cookies",
    "a not-found page": r"(?:error )?404\W*(?:error\W*)?(?:page |file )?not found\W*$|error 404\W*$|404(?: error)?$"
    r"|(?:(?:page|file|article) )?not found\W*$"
    r"|(?:the|this|that) (?:requested (?:page|url)|page)\b.{0,60}"
    r"(?:n.t|not|no longer) (?:be )?(?:found|exists?|available)"
    r"|we (?:can.?t|cannot|could ?n.t) find (?:the|that|this) page",
}
_PATTERNS = {
    reason: re.compile(rf"(?:(?:please|sorry|oops)\W+(?:but )?)*(?:{notice})", re.IGNORECASE)
    for reason, notice in _NOTICES.items()
}
_PARTS = re.compile(r"(?<=[.!?])\s+|\s[|·–—-]\s|\n")


def check(page: Page) -> Page:
    """Return the page, or raise `ReadError` if it is no evidence."""
    text = page.text
    if not text:
        raise ReadError("it has no readable text")
    if len(text) < _SHORT and (reason := _notice(page.title, text)):
        raise ReadError(f"{reason}, not the content")
    if len(text) > _LONG and _is_word_list(page):
        raise ReadError("a word list, not prose")
    return page


def _notice(title: str, text: str) -> str | None:
    """A notice counts when it heads the page or makes up much of it, not when it trails real content."""
    sentences = _PARTS.split(text)
    for reason, pattern in _PATTERNS.items():
        heads = any(map(pattern.match, [*_PARTS.split(title), sentences[0]]))
        share = sum(len(sentence) for sentence in sentences if pattern.match(sentence)) / len(text)
        if share > 0.6 or (heads and (share or len(text) < _SHORT / 3)):
            return reason
    return None


def _is_word_list(page: Page) -> bool:
    """Thousands of words with next to no sentence ends, or one word a line."""
    kinds = Counter(block.kind for block in page.blocks)
    if kinds["row"] + kinds["code"] > len(page.blocks) / 2:
        return False
    text = page.text
    step = len(text) // 10
    words = " ".join(text[start : start + 2000] for start in range(0, len(text), step)).split()
    ends = sum(word[-1] in ".!?:।؟" for word in words)
    # Speech transcripts lack sentence ends too, but lean on a few function words.
    commonest = sum(count for _, count in Counter(words).most_common(10))
    spaced = sum(map(len, words)) < 15 * len(words)
    return spaced and ends < len(words) / 500 and commonest < len(words) / 10
