"""Whether two sentences say the same thing, contradict each other, or need a model to tell.

Code rules only where the wording leaves no room. Sentences merge when no word that could matter differs, so a
denial never merges, whatever word carries it. They conflict when all that differs is one value or one negation.
Either ruling stands only if both sentences are about one thing.
"""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from definable_research.core.language import Language
from definable_research.core.quantities import Quantity, find_quantities
from definable_research.engine.subjects import Subject, is_named_in, kinship, read_subject
from definable_research.engine.wording import AUXILIARY, BOUNDS, NOT, Word, word_reader

_BLANK = "<quantity>"
_DATELINE = re.compile(r"[A-Z ,.]{0,30}\((?:[A-Z]{2,5}|Reuters)\) ?[-–—]* ?(?=[A-Z])")
_FOOTNOTE = re.compile(r"(?<=[.,;”\"。])(?: ?\[\d{1,3}\])+")
_ORDINAL = re.compile(r"(?:st|nd|rd|th|'?s)\b|-[а-я]")
_MIN_OVERLAP = 0.1
_RARE_NAME = 0.9  # the weight of one unusual word, or two everyday ones
_TELLING_TERMS = 5  # with fewer, a sentence could be about anything
_COPIED_TOKENS = 12  # two writers do not hit on this many words in a row by chance


class Verdict(NamedTuple):
    relation: Literal["same", "conflict", "doubtful", "distinct"]
    reason: str = ""
    closeness: float = 0.0
    """From 0 to 1: how much a doubtful pair deserves the model's attention."""


_SAME = Verdict("same", "", 1.0)
_DISTINCT = Verdict("distinct")


@dataclass(frozen=True, slots=True)
class Claim:
    terms: frozenset[str]
    """Content stems and values. Claims that share none are distinct, unless they have none."""
    weights: dict[str, float]
    mass: float
    frame: tuple[str, ...]
    """The words in order, with a blank for each quantity."""
    quantities: tuple[Quantity, ...]
    negations: int
    lead: frozenset[str]
    """The name that the sentence opens with. Without one, it leans on its page to say what it is about."""
    row: tuple[str, str] | None
    """The heading and content of a table row's first cell, which says what the row is about."""
    subject: Subject
    language: Language


def read_claim(text: str, language: Language, subject: str = "") -> Claim:
    """`subject` is the title of the sentence's page, and then any section after " > "."""
    if dateline := _DATELINE.match(text):
        text = text[dateline.end() :]
    if "[" in text:
        text = _FOOTNOTE.sub("", text)
    text = text.removeprefix("A ")
    read = word_reader(language)
    words: list[Word] = []
    quantities = []
    position = 0
    for quantity in find_quantities(text, language):
        words += map(read, text[position : quantity.start].split())
        is_label = _is_label(quantity, text, words)
        words.append(Word((quantity.key if is_label else _BLANK,), ((quantity.key, 0.5),), is_label))
        if not is_label:
            quantities.append(quantity)
        position = quantity.end
    words += map(read, text[position:].split())
    weights = dict([weight for word in words for weight in word.weights])
    frame = tuple([token for word in words for token in word.tokens])
    first_cell, bar, _ = text.partition(" | ")
    heading, _, content = first_cell.lower().rpartition(": ") if bar else ("", "", "")
    return Claim(
        terms=frozenset(weights),
        weights=weights,
        mass=sum(weights.values()),
        frame=frame,
        quantities=tuple(quantities),
        negations=frame.count(NOT),
        lead=frozenset() if bar else _lead(words),
        row=(heading, content) if bar else None,
        subject=read_subject(subject, language),
        language=language,
    )


def _is_label(quantity: Quantity, text: str, words: list[Word]) -> bool:
    """Whether the number says which thing is meant: Apollo 11, the 5th season, the 2018 World Cup, 第3章."""
    if quantity.unit or not quantity.text[-1].isdigit() or (quantity.date and quantity.date[1]):
        return False
    before = text[max(quantity.start - 4, 0) : quantity.start]
    if _ORDINAL.match(text, quantity.end) or before.endswith("第") or (quantity.date and before.lower() == "the "):
        return True
    follows_word = before[-2:-1].isalpha() and before[-1] in " -"
    return follows_word and words[-1].capitalised and bool(words[-1].weights)


def _lead(words: list[Word]) -> frozenset[str]:
    name = []
    for word in words[1:] if words and not words[0].tokens else words:
        if not word.capitalised:
            break
        name.append(word)
    named = any(word.is_name for word in name) or (len(name) > 1 and bool(name[0].weights))
    return frozenset(stem for word in name for stem, _ in word.weights) if named else frozenset()


def compare(a: Claim, b: Claim) -> Verdict:
    shared = a.terms & b.terms
    if not shared and (a.terms or b.terms):
        return _DISTINCT
    common = sum([min(a.weights[term], b.weights[term]) for term in shared])
    if common < _MIN_OVERLAP * min(a.mass, b.mass) or _name_different_things(a, b):
        return _DISTINCT
    verdict = _by_values(a, b) if a.frame == b.frame else _by_negation(a, b) or _by_date(a, b)
    if verdict and (verdict is _DISTINCT or _about_one_thing(a, b, verdict)):
        return verdict
    if not shared:
        return _DISTINCT
    closeness = min((common / a.mass + common / b.mass) / 2, 1.0)
    if kinship(a.subject, b.subject) == "two things" and not (_mentions(a, b) or _mentions(b, a)):
        return Verdict("doubtful", "", closeness / 2) if a.lead and b.lead else _DISTINCT
    at_odds = a.negations != b.negations or (_has_own_value(a, b) and _has_own_value(b, a))
    return Verdict("doubtful", "", closeness**0.7 if at_odds else closeness)


def _name_different_things(a: Claim, b: Claim) -> bool:
    if a.row and b.row:
        return a.row[0] == b.row[0] and a.row[1] not in b.row[1] and b.row[1] not in a.row[1]
    return bool(a.lead and b.lead) and a.lead.isdisjoint(b.terms) and b.lead.isdisjoint(a.terms)


def _mentions(claim: Claim, other: Claim) -> bool:
    return is_named_in(claim.terms, other.subject, claim.subject)


def _has_own_value(claim: Claim, other: Claim) -> bool:
    return any(quantity.key not in other.terms for quantity in claim.quantities)


def _about_one_thing(a: Claim, b: Claim, verdict: Verdict) -> bool:
    kin = kinship(a.subject, b.subject)
    if kin == "one thing":
        return True
    shared, lead = a.terms & b.terms, a.lead & b.lead
    disputed = [x for x in a.quantities + b.quantities if x.key not in shared]
    dates = [x.date for x in disputed if x.date]
    if not lead and not all(year for year, _, _ in dates):
        return False  # daily reports repeat their sentences with each day's date
    if any(x.key in page.terms for x in disputed for page in (a.subject, b.subject) if not page.is_headline):
        return False  # the value is part of what the page is about
    if _mentions(a, b) or _mentions(b, a):
        return True
    if kin == "two things":  # a name that both titles hold is a namesake, as in Paris, France and Paris, Texas
        namesake = a.subject.terms & b.subject.terms
        editions = any(name.isdigit() for name in a.subject.names ^ b.subject.names)  # two years' cup finals
        return not editions and sum(a.weights[term] for term in lead - namesake) >= _RARE_NAME
    is_telling = kin != "two stories" and not dates and min(len(a.terms), len(b.terms)) >= _TELLING_TERMS
    if lead or is_telling:
        return True
    if verdict is _SAME:
        may_be_copied = kin == "unknown" or a.subject.is_headline or b.subject.is_headline
        return kin == "one story" or (may_be_copied and len(a.frame) >= _COPIED_TOKENS)
    return kin == "one story" and not shared.isdisjoint(a.subject.terms | b.subject.terms)


def _by_values(a: Claim, b: Claim) -> Verdict | None:
    """For sentences that differ in nothing but their quantities."""
    slots = zip(a.quantities, b.quantities, _before_blanks(a.frame), strict=True)
    differing = [(x, y, before) for x, y, before in slots if x.key != y.key]
    if not differing:
        return _SAME
    has_amount = not all(x.date for x in a.quantities + b.quantities)
    if has_amount and any(x.date and y.date and _clash(x, y) for x, y, _ in differing):
        return _DISTINCT if len(differing) > 1 else None  # figures for different times
    x, y, before = differing[0]
    if len(differing) > 1 or before in BOUNDS or "?" in a.frame or a.row != b.row or len(a.frame) == 1:
        return None
    return _against(x, y) if _clash(x, y) else None


def _by_negation(a: Claim, b: Claim) -> Verdict | None:
    if abs(a.negations - b.negations) != 1 or len(a.terms ^ b.terms) > len(a.terms) or "?" in a.frame:
        return None
    if [x.key for x in a.quantities] != [y.key for y in b.quantities] or _affirmed(a) != _affirmed(b):
        return None
    return Verdict("conflict", "one denies the other", 1.0)


def _affirmed(claim: Claim) -> list[str]:
    return [claim.language.stem(token) for token in claim.frame if token != NOT and not AUXILIARY.fullmatch(token)]


def _by_date(a: Claim, b: Claim) -> Verdict | None:
    """For a sentence that only dates an event, and one that tells more: "X was born in 1956", "X (born 1945) is"."""
    short, long = (a, b) if len(a.terms) < len(b.terms) else (b, a)
    if len(short.quantities) != 1 or not (date := short.quantities[0]).date or short.frame[-1] != _BLANK:
        return None
    if not short.lead or not short.lead <= long.lead or a.negations or b.negations:
        return None
    if len(a.terms) == len(b.terms) or short.terms - long.terms != {date.key}:
        return None
    if not all(_clash(date, x) for x in long.quantities if x.date):
        return None
    (event,) = _events(short)
    rivals = [x for x, other in zip(long.quantities, _events(long), strict=True) if x.date and other == event]
    if len(rivals) != 1 or not a.language.weight(event) or a.language.stem(event) in short.lead:
        return None
    return _against(date, rivals[0]) if short is a else _against(rivals[0], date)


def _events(claim: Claim) -> list[str]:
    return _before_blanks(tuple(token for token in claim.frame if token not in ("in", "on")))


def _before_blanks(frame: tuple[str, ...]) -> list[str]:
    return [before for before, token in zip(("", *frame), frame, strict=False) if token == _BLANK]


def _clash(x: Quantity, y: Quantity) -> bool:
    """Whether both measure the same thing, and neither is the other rounded."""
    if x.date and y.date:
        return any(mine and theirs and mine != theirs for mine, theirs in zip(x.date, y.date, strict=True))
    return x.value is not None and y.value is not None and x.unit == y.unit and not x.covers(y) and not y.covers(x)


def _against(x: Quantity, y: Quantity) -> Verdict:
    return Verdict("conflict", f"{x.text} against {y.text}", 1.0)
