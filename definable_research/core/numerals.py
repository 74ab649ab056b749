"""Each language's words for numbers, scales and months, from Unicode's spelling rules and from Arrow."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

# What those libraries do not carry.
DECIMAL_POINT_LANGUAGES = frozenset({"en", "zh", "ja", "ko", "ar", "he", "hi", "th", "bn", "ms", "tl", "ur"})
PERCENT = ("percent", "per cent", "prozent")
_SHORT_SCALES = {
    "en": {"k": 10**3, "mn": 10**6, "bn": 10**9, "tn": 10**12},
    "de": {"mio": 10**6, "mrd": 10**9},
    "ru": {"тыс": 10**3, "млн": 10**6, "млрд": 10**9, "трлн": 10**12},
    "zh": {"萬": 10**4, "億": 10**8},
}


@cache
def _speller(code: str) -> Callable[[int], set[str]]:
    """Gives every spelling of a number: all genders and cases."""
    from unicode_rbnf import RbnfEngine

    if code not in RbnfEngine.get_supported_languages():
        return lambda _: set()
    engine = RbnfEngine.for_language(code)
    return lambda number: {text.lower() for text in engine.format_number(number).text_by_ruleset.values()}


def number_words(code: str) -> dict[str, int]:
    """The numbers below 100 that are one word. The shortest are left out, as most are other words too."""
    spell = _speller(code)
    return {
        word: n for n in range(1, 100) for word in spell(n) if len(word) > 2 and " " not in word and word < "\u3000"
    }


def scale_words(code: str) -> dict[str, int]:
    """What remains of "five million" without the "five"."""
    spell = _speller(code)
    scales = dict(_SHORT_SCALES.get(code, {}))
    for count in (1, 2, 5):
        counts = sorted(spell(count), key=len, reverse=True)
        for power in (2, 3, 4, 5, 6, 7, 8, 9, 12):
            for phrase in spell(count * 10**power):
                rest = next((phrase.removeprefix(word) for word in counts if phrase.startswith(word)), None)
                word = phrase if rest is None and count == 1 and len(phrase) < 5 else (rest or "")
                if (word.startswith(" ") or power < 4 or word >= "\u3000") and word.strip() and " " not in word.strip():
                    scales.setdefault(word.strip(), 10**power)
    return scales


def month_names(code: str) -> dict[str, int]:
    """English names are understood in every language."""
    from arrow.locales import get_locale

    months = {"sept": 9}
    for name in ("en", code):
        with suppress(ValueError):  # Arrow does not know the language
            locale = get_locale(name)
            for names in (locale.month_names, locale.month_abbreviations):
                months |= {word.lower().rstrip("."): n for n, word in enumerate(names) if word[:1].isalpha()}
    return months
