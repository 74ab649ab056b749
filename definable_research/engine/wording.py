"""What one word, as written, contributes to a claim."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from definable_research.core.language import Language, words
from definable_research.core.text import encode

NOT = "¬"
# No library lists these. They only let code name a conflict: with a word missing here, the pair goes to the model.
_NEGATIONS = {
    "en": "not never",
    "de": "nicht nie niemals",
    "ru": "не",
    "ar": "لا لم لن غير",
    "zh": "不 未 没",
}
_ENGLISH_FILLERS = frozenset({"a", "an", "the", "also", "do", "does", "did"})
_CONTRACTION = re.compile(r"\b(?:(can)(?:not|'t)|(wo)n't|(\w*?)n't)\b", re.IGNORECASE)
_TOKEN = re.compile(r"[^\W_\u3040-\u30ff\u3400-\u9fff]+|\S")
_SILENT = frozenset(".,;:!'\"`()[]{}-‐–—‘’“”„«»…_|。、「」『』《》،·")
_CAPITALISES_NOUNS = ("de", "lb")


class Word(NamedTuple):
    tokens: tuple[str, ...]
    """Everything that could change the meaning, in lower case. Symbols count: C++ is not C."""
    weights: tuple[tuple[str, float], ...]
    """Content stems, and how much each says."""
    capitalised: bool
    is_name: bool
    """Whether it is a name wherever it stands, even first in a sentence or in a Title Case Headline."""


@cache
def word_reader(language: Language) -> Callable[[str], Word]:
    negations = _NEGATIONS.get(language.code, "").split()
    fillers = _ENGLISH_FILLERS if language.code == "en" else frozenset()

    @lru_cache(maxsize=50_000)
    def read(written: str) -> Word:
        text = unicodedata.normalize("NFKC", written).replace("’", "'")
        if fillers:
            text = _CONTRACTION.sub(lambda found: f"{'will' if found[2] else found[1] or found[3]} not", text)
        pieces = [piece for piece in _TOKEN.findall(text) if piece not in _SILENT]
        lowered = [piece if _case_matters(piece) else piece.lower() for piece in pieces]
        tokens = tuple(NOT if token in negations else token for token in lowered if token not in fillers)
        weights = tuple((language.stem(word), weight) for word in words(text) if (weight := language.weight(word)))
        capitalised = bool(pieces) and not pieces[0].islower() and pieces[0].lower() != pieces[0]
        if language.code in _CAPITALISES_NOUNS:
            capitalised = capitalised and not pieces[0].istitle()
        return Word(tokens, weights, capitalised, capitalised and _is_name(pieces[0], language))

    return read


def _case_matters(piece: str) -> bool:
    """Megabits are not megabytes, nor milliwatts megawatts."""
    return piece in ("Mb", "Gb", "Tb", "mW", "mWh")


def _is_name(word: str, language: Language) -> bool:
    """A tokenizer has met "Paris" more often than "paris", and has no token at all for most names in lower case."""
    if not word.istitle():
        return True
    if word.lower() in language.stopwords:
        return False
    capital, small = encode(f" {word}"), encode(f" {word.lower()}")
    return (len(capital), sum(capital)) < (len(small), sum(small)) or (word.isascii() and len(small) > 1)
