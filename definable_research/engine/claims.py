"""Whether two sentences say the same thing, contradict each other, or need a model to tell.

Code rules only where the wording leaves no room. Sentences merge when no word that could matter differs, so a
denial never merges, whatever word carries it. They conflict when all that differs is one value or one negation.
"""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from definable_research.core.language import Language
from definable_research.core.quantities import Quantity, find_quantities
from definable_research.engine.subjects import Subject, kinship, read_subject
from definable_research.engine.wording import NOT, Word, word_reader

_VALUE = "\0"
_DATELINE = re.compile(r"[A-Z ,.]{0,30}\((?:[A-Z]{2,5}|Reuters)\) ?[-–—]* ?(?=[A-Z])")
_FOOTNOTE = re.compile(r"(?<=[.,;”\"。])(?: ?\[\d{1,3}\])+")
_MIN_OVERLAP = 0.15
_WIRE_TOKENS = 12  # two writers do not hit on this many words in a row by chance


class Verdict(NamedTuple):
    relation: Literal["same", "conflict", "doubtful", "distinct"]
    reason: str = ""
    closeness: float = 0.0


_DISTINCT = Verdict("distinct")


@dataclass(frozen=True, slots=True)
class Claim:
    terms: frozenset[str]
    """Content stems. Claims that share none are distinct."""
    weights: dict[str, float]
    mass: float
    frame: tuple[str, ...]
    """The words in order, with a blank for each quantity."""
    quantities: tuple[Quantity, ...]
    lead: frozenset[str]
    """The name that the sentence opens with. Without one, it leans on its page to say what it is about."""
    subject: Subject


def read_claim(text: str, language: Language, subject: str = "") -> Claim:
    """`subject` is the title of the sentence's page, and then any section after " > "."""
    if dateline := _DATELINE.match(text):
        text = text[dateline.end() :]
    if "[" in text:
        text = _FOOTNOTE.sub("", text)
    read = word_reader(language)
    words: list[Word] = []
    quantities = []
    position = 0
    for quantity in find_quantities(text, language):
        before = text[position : quantity.start]
        words += map(read, before.split())
        weights = ((quantity.key, 0.5),)
        if _is_label(quantity, before, words):
            words.append(Word((quantity.key,), weights, True, True))
        else:
            words.append(Word((_VALUE,), weights, False, False))
            quantities.append(quantity)
        position = quantity.end
    words += map(read, text[position:].split())
    weight_of = {stem: weight for word in words for stem, weight in word.weights}
    frame = tuple([token for word in words for token in word.tokens])
    return Claim(
        frozenset(weight_of),
        weight_of,
        sum(weight_of.values()),
        frame,
        tuple(quantities),
        _lead(words),
        read_subject(subject, language),
    )


def _is_label(quantity: Quantity, before: str, words: list[Word]) -> bool:
    """The number in "Apollo 11" or "COVID-19" is part of a name."""
    if quantity.unit or not words or not quantity.text[-1].isdigit() or (quantity.date and quantity.date[1]):
        return False
    attached = before[-2:-1].isalpha() and before[-1] in " -"
    return attached and words[-1].capitalised and (len(words) > 1 or bool(words[-1].weights))


def _lead(words: list[Word]) -> frozenset[str]:
    opening = words[1:] if words and not words[0].tokens else words
    name = []
    for word in opening:
        if not word.capitalised:
            break
        name.append(word)
    named = any(word.is_name for word in name) or (len(name) > 1 and bool(name[0].weights))
    return frozenset(stem for word in name for stem, _ in word.weights) if named else frozenset()


def compare(a: Claim, b: Claim) -> Verdict:
    shared = a.terms & b.terms
    if not shared:
        return _DISTINCT
    common = sum([min(a.weights[term], b.weights[term]) for term in shared])
    overlap = common / min(a.mass, b.mass)
    if overlap < _MIN_OVERLAP:
        return _DISTINCT
    if a.lead and b.lead and a.lead.isdisjoint(b.terms) and b.lead.isdisjoint(a.terms):
        return _DISTINCT
    closeness = min((overlap + common / max(a.mass, b.mass)) / 2, 1.0)
    verdict = _by_wording(a, b)
    if verdict is _DISTINCT:
        return verdict
    kin = kinship(a.subject, b.subject)
    named = bool(a.lead and b.lead)
    if kin in ("different", "namesakes") and not named:
        return _DISTINCT
    if verdict:
        copied = verdict.relation == "same" and len(a.frame) >= _WIRE_TOKENS
        if kin in ("one thing", "one story") or (named and kin != "namesakes") or (copied and kin == "unknown"):
            return verdict
    return Verdict("doubtful", "", closeness)


def _by_wording(a: Claim, b: Claim) -> Verdict | None:
    if a.frame == b.frame:
        differing = [(x, y) for x, y in zip(a.quantities, b.quantities, strict=True) if x.key != y.key]
        if not differing:
            return Verdict("same", "", 1.0)
        clashes = [(x, y) for x, y in differing if not x.covers(y) and not y.covers(x)]
        dates = [x for x, y in clashes if x.date and y.date]
        if dates and any(not x.date for x in a.quantities):
            return _DISTINCT if len(clashes) > len(dates) else None
        if len(clashes) == 1 and (clash := clashes[0])[0].unit == clash[1].unit:
            return Verdict("conflict", f"{clash[0].text} against {clash[1].text}", 1.0)
    elif abs(a.frame.count(NOT) - b.frame.count(NOT)) == 1:
        same_values = [x.key for x in a.quantities] == [y.key for y in b.quantities]
        if same_values and [t for t in a.frame if t != NOT] == [t for t in b.frame if t != NOT]:
            return Verdict("conflict", "one denies the other", 1.0)
    return None
