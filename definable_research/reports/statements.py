"""A text taken apart into what code can compare: values, names, terms and denials."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from definable_research.core.language import Language, detect, language, words
from definable_research.core.quantities import Quantity, find_quantities
from definable_research.engine.wording import NOT, word_reader

_CASED = r"[^\W_\u0590-\u1cff\u3040-\ud7ff]"
_WORD = re.compile(rf"(?:[A-Z]\. ?)+[A-Z]\.|{_CASED}+(?:\+\+|#)?")
_CLAUSE_END = re.compile(
    r"[.,;:!?] |[\n()—。、，；]|\b(?:but|while|whereas|although|though|because|and|so|if|whether|when|which)\b"
)
_OPENING = re.compile(r"(?:^|[.:!?\n\"“‘(|])\W*$")
_ADVERB = re.compile(r"\w{3}(?:al|ous|ive|ant|ent|ing|ed|ate|ab|ari|ful)ly$")  # a rare word looks like a name
_NO_DENIAL = re.compile(
    r"\bnot (?:only|just)(?=.{,200}\b(?:but|also)\b)|\b(?:not until|or not|no (?:more|less|fewer|later) than)\b"
    r"|(?:\bnot|\bnever|n['’]t) fail(?:s|ed)? to\b",
    re.I,
)
_AS_NOT = re.compile(r"\b(?:refus(?:e[sd]?|ing)|fail(?:s|ed|ing)?|unable) to\b")
# These deny without a "not", so a sentence may put a "not" in their place, or the reverse.
_IMPLIED_DENIAL = re.compile(
    r"\b(?:without|no(?:ne|r|thing|body|n\w*)|neither|fail\w*|lack\w*|refus\w+|den(?:y|ie[sd])|reject\w*|prevent\w*"
    r"|avoid\w*|disabl\w+|impossible|instead|rather|only|except|un(?!der|i[tovq])\w{4,}|\w{3,}less|ohne)\b"
    r"|[不非無未]|ず|なく|なし"
)
_BRITISH = re.compile(r"(?<=\w{3})(?:is(?=e|ing|ation)|our|(?<=t)re(?=s?$)|(?<=en)ce(?=s?$))")
_AMERICAN = {"is": "iz", "our": "or", "re": "er", "ce": "se"}
_YEAR_FIRST = re.compile(r"\b([12]\d{3})([./])(0\d|1[0-2])\2([0-3]\d)\b(?!\.\d)")
_SPLIT_YEAR = re.compile(r"(?<![\w/])([12]\d{3})/(?=(?:[12]\d)?\d\d(?![\w/]))")
_DENIED_TERMS = 3
_NOT_LATIN = {"ar", "el", "hi", "ja", "ko", "ru", "zh"}


class Clause(NamedTuple):
    terms: frozenset[str]
    denied: tuple[str, ...]
    """The first terms that a "not" bears on."""
    implied: frozenset[str]
    """The terms around its words that deny without a "not"."""

    def may_deny(self, other: "Clause") -> bool:
        """Whether this could be the other's denial in other words."""
        return bool(self.denied or (self.implied - other.implied).intersection(other.denied))


@dataclass(frozen=True)
class Statement:
    text: str
    language: Language
    weights: dict[str, float]
    """Content stems, and how much each says."""
    stems: frozenset[str]
    quantities: list[Quantity]
    names: list[list[str]]
    """Runs of capitalised words, as written."""
    capitalised: list[str]
    """Words whose capital may or may not mark a name, such as a sentence's first."""
    clauses: list[Clause]


def read_statement(text: str, language: Language) -> Statement:
    quantities = _quantities(text, language)
    plain = [fold(word) for word in words(text)]
    forms = {*plain, *map(fold, _WORD.findall(text))}
    names, capitalised = _names(text, quantities, language)
    parts = _CLAUSE_END.split(_AS_NOT.sub("not", _NO_DENIAL.sub("", text)))
    return Statement(
        text=text,
        language=language,
        weights={language.stem(word): weight for word in plain if (weight := language.weight(word))},
        stems=frozenset(language.stem(word) for word in [*forms, *map(respell, forms)]),
        quantities=quantities,
        names=names,
        capitalised=capitalised,
        clauses=[_clause(part, language) for part in parts if part.strip()],
    )


def fold(word: str) -> str:
    """The word without case, dots or Latin accents."""
    if not word.isascii():
        word = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word)))
    return word.lower().replace(".", "").replace(" ", "")


def respell(word: str) -> str:
    """One spelling for both "organisation" and "organization", "centre" and "center"."""
    return _BRITISH.sub(lambda found: _AMERICAN[found[0]], word)


def main_language(text: str) -> Language:
    """English, if nothing shows otherwise. A table or a few keywords may hold a stop word of any language."""
    found = detect(text)
    is_plain = all(letter.isascii() for letter in text if letter.isalpha())
    telling = found.stopwords.intersection(word for word in words(text) if word.isalpha())
    return language("en") if is_plain and len(telling) < 2 else found


def language_of(text: str, likely: Language) -> Language:
    """The likely language, unless the text is plainly in another. Short texts mislead a detector."""
    found = detect(text)
    if found.code in ("ja", "zh"):
        return likely if likely.code == "ja" else found
    if text.isascii() and likely.code in _NOT_LATIN and any(map(str.isalpha, text)):
        likely = language("en")
    spoken = set(filter(str.isalpha, words(text)))  # some lists of stop words hold digits
    ours, theirs = (sum(word in one.stopwords for word in spoken) for one in (likely, found))
    return found if theirs >= 2 * ours + 2 else likely


def _quantities(text: str, language: Language) -> list[Quantity]:
    """With dates that a writer will spell out: 2014/04/21, and the second year of 2019–20 or 2019/20."""
    plain = _SPLIT_YEAR.sub(r"\1–", _YEAR_FIRST.sub(r"\1-\3-\4", text))  # of the same length, so positions hold
    found = [q._replace(text=text[q.start : q.end]) for q in find_quantities(plain, language)]
    for at, (first, second) in enumerate(pairwise(found), 1):
        is_short = len(second.text) == 2 and second.text.isdecimal() and plain[first.end : second.start] in ("–", "-")
        if is_short and first.date and first.value:
            year = first.date[0] // 100 * 100 + int(second.text)
            if year == first.value + 1 or (year > first.value and int(second.text) > 12):  # 2003-11 may be November
                found[at] = second._replace(key=str(year), value=Decimal(year), date=(year, 0, 0))
    return found


def _names(text: str, quantities: list[Quantity], language: Language) -> tuple[list[list[str]], list[str]]:
    read = word_reader(language)
    runs: list[list[str]] = []
    capitalised, end = [], -1
    initials = [word[0] for word in text.split() if len(word) > 3 and word[0].isalpha()]
    is_headline = len(initials) > 3 and all(map(str.isupper, initials)) and not text.endswith(".")
    for match in _WORD.finditer(text):
        word, start = match[0], match.start()
        if word.lower() == word or word[0].isdigit() or any(q.start <= start < q.end for q in quantities):
            continue
        # Any word has a capital at the start of a sentence, and in German any noun.
        doubtful = language.code == "de" or is_headline or _OPENING.search(text[max(start - 4, 0) : start])
        may_be_name = not doubtful and len(word) > 2 and word != "The"  # New Mexico is not Mexico
        if word.istitle() and not language.weight(word.lower()) and not may_be_name:
            continue
        if doubtful and (not read(word).is_name or _ADVERB.search(word)):
            capitalised.append(word)
            continue
        if runs and text[end:start] in (" ", "-"):
            runs[-1].append(word)
        else:
            runs.append([word])
        end = match.end()
    return runs, capitalised


def _clause(text: str, language: Language) -> Clause:
    read, written = word_reader(language), text.split()
    parts = [read(word) for word in written]
    terms = [[stem for stem, _ in part.weights] for part in parts]
    if not any(terms):  # "not all"
        terms = [[token for token in part.tokens if token != NOT] for part in parts]

    def stems(start: int, end: int | None = None) -> list[str]:
        return [stem for each in terms[start:end] for stem in each]

    at = next((i for i, part in enumerate(parts) if NOT in part.tokens), None)
    denied: list[str] = []
    if at is not None and language.code in ("ja", "zh"):  # no spaces, and the verb comes late
        denied = [stem for stem in stems(0) if not re.search("[\u3040-\u309f不未没]", stem)][::-1]
    elif at is not None:
        denied = stems(at + 1) or stems(0)[::-1]
    implied: list[str] = []
    for at, word in enumerate(written):
        if found := _IMPLIED_DENIAL.search(word.lower()):
            implied += [*stems(0, at)[-1:], *terms[at], *stems(at + 1)[:_DENIED_TERMS]]
            implied += language.terms(re.sub("^(?:un|non|dis|im)|less$", "", found[0]))
    return Clause(frozenset(stems(0)), tuple(denied[:_DENIED_TERMS]), frozenset(implied))
