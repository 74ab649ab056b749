"""Whether evidence has a name, in this form or another."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from definable_research.core.language import words
from definable_research.reports.statements import Statement, fold, respell

_LONG_ROOT = 6  # Afghan and Afghanistan, but not Port and Portugal
# Forms of one name that neither a shared root nor initials connect.
_SAME_NAME = [
    re.compile(rf"(?<!\w)(?:{forms})(?!\w)")
    for forms in (
        r"United States|USA?|U\.S\.(?:A\.)?|(?<!North )(?<!South )(?<!Latin )(?<!Central )Americans?",
        r"United Kingdom|UK|U\.K\.|Britain|British(?! Columbia)",
        "Belgium|Belgians?", "China|Chinese", "Cyprus|Cypriots?", "Denmark|Danish", "Finland|Finnish", "France|French",
        "Greece|Greeks?", "Ireland|Irish", "Lebanon|Lebanese", "Netherlands|Dutch", "Norway|Norwegians?",
        "Philippines|Filipinos?", "Poland|Polish", "Portugal|Portuguese", "Scotland|Scottish", "Spain|Spanish",
        "Sweden|Swedish", "Switzerland|Swiss", "Thailand|Thai", "Turkey|Türkiye|Turkish", "Wales|Welsh",
        r"Celsius|\d* ?° ?C", r"Fahrenheit|\d* ?° ?F",
    )
]  # fmt: skip
_LONGEST_ACRONYM = 8
_GAP = r"(?:-|[.,]? (?:(?:[^\W\dA-ZА-Я]{1,3}|&) ){0,2})"  # "and" or "of the" may stand inside a long name


def occurs(word: str, seen: Iterable[Statement]) -> bool:
    """Whether the word is there in some form: Armenia, Armenian, Armenians."""
    folded = fold(word)
    for statement in seen:
        stem = statement.language.stem(folded)
        if stem in statement.stems or statement.language.stem(respell(folded)) in statement.stems:
            return True
        if len(stem) >= 4 and stem.isalpha():
            root = stem[: min(max(len(stem) - 3, 4), _LONG_ROOT)]
            if any(other.startswith(root) and _same_root(stem, other) for other in statement.stems):
                return True
    return False


def _same_root(a: str, b: str) -> bool:
    short, long = sorted((a, b), key=len)
    is_inflected = len(long) - len(short) <= 3 and long.startswith(short.rstrip("aeioy"))
    return long.isalpha() and (is_inflected or (len(short) >= _LONG_ROOT and long.startswith(short)))


def other_forms(sentence: Statement, seen: Sequence[Statement]) -> Iterator[str]:
    """The sentence's names that the evidence has in another form: UN or United Nations, Dutch or Netherlands."""
    for forms in _SAME_NAME:
        if (ours := forms.findall(sentence.text)) and any(forms.search(statement.text) for statement in seen):
            yield from ours
    for short in {short for statement in seen for short in _acronyms(statement)}:
        yield from _spelled_out(short, sentence)
    yield from (short for short in _acronyms(sentence) if any(_spelled_out(short, statement) for statement in seen))


def _acronyms(statement: Statement) -> Iterator[str]:
    """Such as WHO, U.N. and DoJ. One whose meaning is listed means nothing else: US is not Union Station."""
    for word in chain(*statement.names, statement.capitalised):
        is_short = 2 <= len(fold(word)) <= _LONGEST_ACRONYM and fold(word).isalpha()
        if is_short and (word[0] + word.rstrip(".")[-1]).isupper() and not any(f.fullmatch(word) for f in _SAME_NAME):
            yield word


def _spelled_out(short: str, statement: Statement) -> list[str]:
    letters = fold(short).upper()
    first, inner, last = letters[0], letters[1:-1], letters[-1]
    if not inner:  # two words fit by chance, unless they are in one name
        return [f"{a} {b}" for run in statement.names for a, b in pairwise(run) if a[0] + b[0] == letters]
    parts = [rf"\b{first}\w*", *(rf"(?:{one}\w*|{one.lower()}\w\w?)" for one in inner), rf"{last}\w*"]
    plain = re.findall(r"\b" + "[ -]".join(rf"{one}\w+" for one in letters), statement.text, re.I)
    terms = [phrase for phrase in plain if all(map(statement.language.weight, words(phrase)))]
    return [*re.findall(_GAP.join(parts), statement.text), *terms]


def is_full_form(name: list[str], seen: Sequence[Statement], known: Iterable[list[str]]) -> bool:
    """The cited fact says "Curie", and all the evidence knows of no Curie but "Marie Curie"."""
    used = {word for statement in seen for run in (*statement.names, statement.capitalised) for word in run}
    bearers = [run for run in known if run[1:] and run[-1] == name[-1]]
    is_one = len({run[-2] for run in bearers}) == 1
    return name[-1] in used and is_one and any(run[-len(name) :] == name for run in bearers)
