"""What one word, as written, contributes to a claim."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from definable_research.core.language import Language, words
from definable_research.core.text import encode

NOT = "\1"
# No library lists these. They only let code name a conflict: with a word missing here, the pair goes to the model.
_NEGATIONS = {
    "en": r"\b(?:not|never|no(?!\.))\b",
    "de": r"\b(?:nicht|nie|kein(?:e[mnrs]?)?)\b",
    "ru": r"\bне\b",
    "ar": r"\b(?:لا|لم|لن|غير)\b",
    "zh": "没有|尚未|[不未没]",
    "ja": "(?<!なら|いけ|しれ)(?:ない|なかっ|ません)",
}
# What comes and goes with a negation: "does not run" and "runs", 未批准 and 已批准, Japanese verb endings.
AUXILIARY = re.compile("do|does|did|ein(?:e[mnrs]?)?|[已了\u3040-\u309f]")
# "More than 400" and "more than 300" can both be true.
BOUNDS = frozenset({"than", "least", "over", "under", "before", "after"})
_FILLERS = frozenset({"a", "an", "the", "also"})
_CONTRACTION = re.compile(r"\b(?:(can)(?:not|'t)|(wo)n't|(\w*?)n't)\b", re.IGNORECASE)
_PUNCTUATION = re.compile(
    r"""[.,;:!…](?=[.,;:!…'"`)\]”»]{0,6}$)|\b[-‐]\b|^[-–—|·]+$|['"`()\[\]“”„‘«»—,。、「」『』《》،]"""
)
_TOKEN = re.compile(r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\S")
# Megabits are not megabytes, nor milliwatts megawatts; "vitamin A" holds no article; -v is not -V.
_CASE_MATTERS = re.compile(r"[MGT]b|mWh?|A|-\w")


class Word(NamedTuple):
    tokens: tuple[str, ...]
    """Everything that could change the meaning, in lower case. Symbols count: C++ is not C."""
    weights: tuple[tuple[str, float], ...]
    """Content stems, and how much each says."""
    capitalised: bool = False
    is_name: bool = False
    """Whether it is a name wherever it stands, even first in a sentence or in a Title Case Headline."""


@cache
def word_reader(language: Language) -> Callable[[str], Word]:
    negation = re.compile(_NEGATIONS.get(language.code, "(?!)"))
    fillers = _FILLERS if language.code == "en" else frozenset()

    @lru_cache(maxsize=50_000)
    def read(written: str) -> Word:
        text = unicodedata.normalize("NFKC", written).replace("’", "'")
        if "'" in text or "annot" in text:
            text = _CONTRACTION.sub(lambda found: f"{'will' if found[2] else found[1] or found[3]} not", text)
        bare = _PUNCTUATION.sub(" ", text).strip()
        folded = negation.sub(NOT, bare if _CASE_MATTERS.fullmatch(bare) else bare.lower())
        tokens = tuple([token for token in _TOKEN.findall(folded) if token not in fillers])
        weights = tuple([(language.stem(word), weight) for word in words(bare) if (weight := language.weight(word))])
        first = bare.partition(" ")[0]
        capitalised = first.lower() != first
        return Word(tokens, weights, capitalised, capitalised and _is_name(first, language))

    return read


def _is_name(word: str, language: Language) -> bool:
    """A tokenizer has met "Paris" more often than "paris", and has no token at all for most names in lower case."""
    if word.lower() in language.stopwords:
        return False
    if not word.istitle():
        return True
    if language.code == "de":  # every noun has a capital
        return False
    capital, small = encode(f" {word}"), encode(f" {word.lower()}")
    return (len(capital), sum(capital)) < (len(small), sum(small)) or (word.isascii() and len(small) > 1)
