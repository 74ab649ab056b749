"""Whether the numbers of a sentence are those of its facts: the value, its bound, and what it counts."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import takewhile
from math import prod
from typing import NamedTuple

from definable_research.core.language import words
from definable_research.core.quantities import Quantity
from definable_research.reports.names import occurs
from definable_research.reports.statements import Statement

_BOUND = re.compile(
    r"\b(?:(?P<least>at least|not? (?:less|fewer) than|minimum of)|(?P<most>at most|up to|not? more than|maximum of)"
    r"|(?P<above>(?:more|greater|higher) than|over|(?<!the )above|exceed\w*|in excess of|upwards of)"
    r"|(?P<below>(?:less|fewer|lower) than|under|(?<!the )below|nearly|almost)) $",
    re.I,
)
_DIRECTIONS = {"least": 1, "above": 1, "most": -1, "below": -1, "": 0}
_OR_MORE = re.compile(r"\+|[ -]plus\b| or more\b")
_BOUND_SLACK = Decimal("0.2")
_UNIT = re.compile(r"[ -]?([kMGT]i?[bB]|[kMGT]?Wh?|[kMG]?Hz|[kcm]?m|[km]?g|ms|mph|lb|ft|°[CF])\b")
_NEXT_WORDS = re.compile(r"(?:[ -][^\W\d_]+\b){1,3}")
_RATE = re.compile(r"(?: \w+)? (?:a|an|per|each|every) (second|minute|hour|day|week|month|year)\b")
_PERIODS = {"day": "day|daily", "year": "year|annu", "hour": r"hour|ph\b|/h", "second": r"second|ps\b|/s"}
_SCALES = {"ten": 10, "dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALE = "|".join(_SCALES)
_ROUGH = re.compile(rf"\b(?:(?:({_SCALE})s of )?({_SCALE})s(?: of)?|a ({_SCALE})|(?:one|a single))\b(?!-)", re.I)
_SMALL_COUNT = 10
_SPECIFIC = 0.4  # the weight from which a noun is more than a general word for the fact's own, such as "people"


class Value(NamedTuple):
    """A quantity where it stands."""

    quantity: Quantity
    statement: Statement

    @property
    def bound(self) -> str:
        text, start = self.statement.text, self.quantity.start
        if found := _BOUND.search(text, max(start - 20, 0), start):
            return found.lastgroup or ""
        return "least" if _OR_MORE.match(text, self.quantity.end) else ""

    @property
    def is_decade(self) -> bool:
        return self.quantity.text.endswith("0") and self.statement.text.startswith(("s", "'s", "’s"), self.quantity.end)

    @property
    def counted(self) -> list[str]:
        """The nouns after a plain count."""
        return _nouns(self.statement, self.quantity.end) if _is_count(self.quantity) else []

    def counts(self, nouns: list[str]) -> bool:
        stem = self.statement.language.stem
        return not set(map(stem, nouns)).isdisjoint(map(stem, self.counted))


def wrong_values(sentence: Statement, seen: list[Statement], *, translated: bool) -> Iterator[str]:
    """The wording of each value that the facts do not give. Across languages, the words around it say nothing."""
    known = [Value(quantity, statement) for statement in seen for quantity in statement.quantities]
    unused = [q for q, _ in known if _is_count(q) and not any(own.covers(q) for own in sentence.quantities)]
    for claimed in sentence.quantities:
        value = Value(claimed, sentence)
        if matches := [found for found in known if _states(value, found)]:
            yield from () if translated else _wrong_wording(value, matches, known, seen)
        elif not (
            _date_in_parts(claimed, seen)
            or (_is_own_count(value, seen) and not unused)
            or (claimed.value == 1 and any("one" in statement.stems for statement in seen))
        ):
            yield claimed.text
    if sentence.language.code == "en" and not translated:
        yield from _wrong_rough_counts(sentence, known, seen)


def _is_count(quantity: Quantity) -> bool:
    return quantity.value is not None and not quantity.unit and not quantity.date


def _nouns(statement: Statement, position: int) -> list[str]:
    following = _NEXT_WORDS.match(statement.text, position)
    if not following or _UNIT.match(statement.text, position):
        return []
    return list(takewhile(statement.language.weight, words(following[0])))


def _is_own_count(value: Value, seen: list[Statement]) -> bool:
    """As in "two modes": the writer counted things that the facts name."""
    quantity = value.quantity
    is_small = quantity.text.isalpha() and _is_count(quantity) and 0 < (quantity.value or 0) <= _SMALL_COUNT
    return is_small and (not value.counted or any(occurs(noun, seen) for noun in value.counted))


def _states(ours: Value, theirs: Value) -> bool:
    (claimed, sentence), (found, fact) = ours, theirs
    units = [_UNIT.match(sentence.text, claimed.end), _UNIT.match(fact.text, found.end)]
    if len({unit[1] for unit in units if unit}) > 1:
        return False
    if claimed.covers(found):
        return True
    if ours.is_decade and claimed.date and found.date:
        return claimed.date[0] // 10 == found.date[0] // 10
    if ours.is_decade and theirs.is_decade and (claimed.date or found.date):  # the '90s
        return claimed.text[-2:] == found.text[-2:]
    if not claimed.value or found.value is None or claimed.date or claimed.unit != found.unit:
        return False
    # A loose bound is true too, but only the same noun shows that it is a bound on this number.
    is_near = abs(found.value / claimed.value - 1) <= _BOUND_SLACK or theirs.counts(ours.counted)
    return is_near and bool(ours.bound) and _bound_holds(ours, theirs)


def _bound_holds(ours: Value, theirs: Value) -> bool:
    claimed, found = ours.quantity.value, theirs.quantity.value
    direction, given = _DIRECTIONS[ours.bound], _DIRECTIONS[theirs.bound]
    if not direction or claimed is None or found is None or ours.quantity.date:
        return True
    if claimed == found:
        return given == direction or (not given and ours.bound in ("least", "most"))
    return (found - claimed) * direction > 0 and given != -direction


def _wrong_wording(value: Value, matches: list[Value], known: list[Value], seen: list[Statement]) -> Iterator[str]:
    """The number is in the facts, but with another bound, of another thing, or not as a rate."""
    quantity, sentence = value
    if not any(_bound_holds(value, found) for found in matches):
        before = _BOUND.search(sentence.text, 0, quantity.start)
        yield f"{before[0]}{quantity.text}" if before else f"{quantity.text} or more"
    if (nouns := value.counted) and all(found.counted and not found.counts(nouns) for found in matches):
        is_new = sentence.language.weight(nouns[0]) >= _SPECIFIC and not any(occurs(noun, seen) for noun in nouns)
        if is_new or any(other.counts(nouns[:1]) for other in known):
            yield f"{quantity.text} {' '.join(nouns)}"
    if not quantity.date and (rate := _RATE.match(sentence.text, quantity.end)):
        period = _PERIODS.get(rate[1], rate[1])
        if not any(re.search(period, statement.text, re.I) for statement in seen):
            yield quantity.text + rate[0]


def _wrong_rough_counts(sentence: Statement, known: list[Value], seen: list[Statement]) -> Iterator[str]:
    """Counts with no numeral: "thousands of", "a dozen", "one"."""
    for match in _ROUGH.finditer(sentence.text):
        scales = [word.lower() for word in match.groups() if word]
        if any(re.search(rf"\b{match[0].removesuffix(' of')}\b", statement.text, re.I) for statement in seen):
            continue
        nouns = _nouns(sentence, match.end())
        same = [found for found in known if found.counts(nouns[:1])]
        size = prod(_SCALES[word] for word in scales)
        low, high = (size, size * (20 if match[1] or size < 1000 else 1000)) if match[2] else (size * 0.8, size * 1.2)
        values = [found.quantity.value or 0 for found in same or known if not found.quantity.date]
        if (scales or same) and not any(low <= value < high for value in values):  # "one" is a pronoun too
            yield " ".join([match[0], *nouns])


def _date_in_parts(claimed: Quantity, seen: list[Statement]) -> bool:
    """A page of 2014 says "21 April" or "in April", and the sentence adds the year."""
    year, month, day = claimed.date or (0, 0, 0)
    known = [quantity.date for statement in seen for quantity in statement.quantities if quantity.date]
    if not month or not any(y == year for y, _, _ in known):
        return False
    named = not day and any(f"in {claimed.text.split()[0]}" in statement.text for statement in seen)
    return named or any((y, m) == (0, month) and day in (0, d) for y, m, d in known)
