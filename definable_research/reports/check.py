"""The check: code tests a sentence against the facts that it cites. Nothing here does I/O or asks a model."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from definable_research.core.language import Language, words
from definable_research.core.quantities import Quantity
from definable_research.reports.names import is_abbreviation, is_full_form, occurs
from definable_research.reports.statements import Clause, Statement, fold, read_statement

MIN_SUPPORT = 0.3  # the share of a sentence's content that its facts must hold
_VERBATIM = re.compile(r'"([^"]+)"|“([^“”]+)”|「([^「」]+)」|«([^«»]+)»|`([^`]+)`|((?:\w+://|www\.)[!-~]+)')
_AT_LEAST = re.compile(r"(?:more than|over|at least|above|exceed\w*) $", re.I)
_AT_MOST = re.compile(r"(?:less than|fewer than|under|below|nearly|almost|up to) $", re.I)
_BOUND_SLACK = Decimal("0.2")
_UNIT = re.compile(r"[ -]?([kMGT]i?[bB]|[kMGT]?Wh?|[kMG]?Hz|[kcm]?m|[km]?g|ms|mph|lb|ft|°[CF])\b")
_SMALL_COUNT = 10
_OTHER_SCRIPT = re.compile("[\u0590-\u1cff\u3040-\ud7ff]")  # where a word with a capital is a name left as it was


class Support(NamedTuple):
    """A fact, as much of it as the writer was shown."""

    text: str
    context: str
    """Its page's title, section, author, site and date."""
    language: Language


class Checker:
    def __init__(self, facts: Mapping[int, Support], language: Language, question: str = "") -> None:
        self.language = language
        self._texts = {n: read_statement(fact.text, fact.language) for n, fact in facts.items()}
        self._contexts = {n: read_statement(fact.context, fact.language) for n, fact in facts.items()}
        self._question = read_statement(question, language)

    def problems(self, text: str, cited: Sequence[int], min_support: float = MIN_SUPPORT) -> list[str]:
        """Why the sentence may not stand, in words that a writer can act on."""
        if not cited:
            return ["it cites no fact"]
        if unknown := [number for number in cited if number not in self._texts]:
            return [f"there is no fact {number}" for number in unknown]
        sentence = read_statement(text, self.language)
        facts = [self._texts[number] for number in cited]
        seen = facts + [self._contexts[number] for number in cited]
        translated = self.is_translated(cited)
        missing = [*_missing_values(sentence, seen), *self._missing_names(sentence, seen, translated)]
        missing += _missing_quotations(sentence, [*seen, self._question], translated)
        found = [f"{item} is not in the cited facts" for item in dict.fromkeys(missing)]
        if not translated:
            found += _reversals(sentence, facts)
            if _support(sentence, seen) < min_support:
                found.append("the cited facts say too little of this")
        return found

    def needed(self, text: str, cited: Sequence[int]) -> list[int]:
        """The citations of a sound sentence, less any that have nothing to do with it."""
        if len(cited) < 2 or self.is_translated(cited):
            return list(cited)
        terms = read_statement(text, self.language).weights.keys()
        kept = [number for number in cited if not terms.isdisjoint(self._texts[number].weights)]
        return list(cited) if len(kept) == len(cited) or self.problems(text, kept) else kept

    def invents(self, text: str) -> bool:
        """Whether a heading, which cites nothing, has a value or name that neither a fact nor the question has."""
        heading = read_statement(text, self.language)
        seen = [*self._texts.values(), *self._contexts.values(), self._question]
        # Capitals say little in a heading, so each word is read as if it opened a sentence.
        names = read_statement(". ".join(text.split()), self.language).names
        lenient = self.is_translated(self._texts)
        unknown = [w for name in names for w in name if not occurs(w, seen) and not (lenient and w.istitle())]
        return any([*_missing_values(heading, seen), *unknown, *_missing_quotations(heading, seen, lenient)])

    def is_translated(self, cited: Iterable[int]) -> bool:
        return any(self._texts[number].language is not self.language for number in cited)

    @cached_property
    def _runs(self) -> list[list[str]]:
        return [name for text in (*self._texts.values(), self._question) for name in text.names]

    @cached_property
    def _all_names(self) -> set[str]:
        return {word for name in self._runs for word in name}

    def _missing_names(self, sentence: Statement, seen: list[Statement], translated: bool) -> Iterator[str]:
        # A page takes the question's subject for granted, unless it is about another of the question's subjects.
        asked = [word for name in (*self._question.names, self._question.capitalised) for word in name]
        if not any(occurs(word, seen) and not occurs(word, [sentence]) for word in asked):
            seen = [*seen, self._question]
        known = [[word] for word in sentence.capitalised if word in self._all_names]
        for name in sentence.names + known:
            absent = [word for word in name if not occurs(word, seen)]
            if translated and not _OTHER_SCRIPT.search(sentence.text):  # Genf may be Geneva
                absent = [word for word in absent if word in self._all_names or not word.istitle()]
            if absent and not is_abbreviation(name, absent, seen) and not is_full_form(name, seen, self._runs):
                yield f'the name "{" ".join(name)}"'


def _missing_values(sentence: Statement, seen: list[Statement]) -> Iterator[str]:
    known = [(quantity, statement.text) for statement in seen for quantity in statement.quantities]
    unused = [q for q, _ in known if not any(own.covers(q) for own in sentence.quantities)]
    for claimed in sentence.quantities:
        if any(_states(claimed, sentence.text, found, text) for found, text in known):
            continue
        if _date_in_parts(claimed, seen):
            continue
        if claimed.text.isalpha() and _is_small(claimed) and not any(map(_is_small, unused)):
            continue  # "two reasons": the writer's own count, with no other count to contradict it
        if claimed.value == 1 and any("one" in statement.stems for statement in seen):
            continue
        yield f'"{claimed.text}"'


def _is_small(quantity: Quantity) -> bool:
    return quantity.value is not None and 0 < quantity.value <= _SMALL_COUNT and not quantity.unit


def _states(claimed: Quantity, sentence: str, found: Quantity, fact: str) -> bool:
    units = [_UNIT.match(sentence, claimed.end), _UNIT.match(fact, found.end)]
    if len({unit[1] for unit in units if unit}) > 1:
        return False
    if claimed.covers(found):
        return True
    before = sentence[: claimed.start][-12:]
    if claimed.date and found.date and claimed.text.endswith("0") and sentence.startswith(("s", "'s"), claimed.end):
        return claimed.date[0] // 10 == found.date[0] // 10  # the 1940s
    if not claimed.value or found.value is None or claimed.date or claimed.unit != found.unit:
        return False
    excess = found.value / claimed.value - 1
    # A loose bound is true too, but only the same noun shows that it is a bound on this number.
    counted = words(sentence[claimed.end :][:30])[:1]
    is_near = abs(excess) <= _BOUND_SLACK or (counted and counted == words(fact[found.end :][:30])[:1])
    return bool(is_near and (_AT_LEAST if excess > 0 else _AT_MOST).search(before))


def _date_in_parts(claimed: Quantity, seen: list[Statement]) -> bool:
    """A page of 2014 says "21 April" or "in April", and the sentence adds the year."""
    year, month, day = claimed.date or (0, 0, 0)
    known = [quantity.date for statement in seen for quantity in statement.quantities if quantity.date]
    if not month or not any(y == year for y, _, _ in known):
        return False
    named = not day and any(f"in {claimed.text.split()[0]}" in statement.text for statement in seen)
    return named or any((y, m) == (0, month) and day in (0, d) for y, m, d in known)


def _missing_quotations(sentence: Statement, seen: list[Statement], translated: bool) -> Iterator[str]:
    for match in _VERBATIM.finditer(sentence.text):
        quoted = match[match.lastindex or 0]
        if translated and match[3] and not quoted.isascii():  # these brackets also mark terms
            continue
        texts = [_letters(statement.text) for statement in seen]
        if not all(any(_letters(piece) in text for text in texts) for piece in re.split(r"…|\.\.\.", quoted)):
            yield f'the wording "{quoted}"'


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _reversals(sentence: Statement, facts: list[Statement]) -> Iterator[str]:
    """A denial on either side must be met by one in the other side's closest clause."""
    theirs = [clause for fact in facts for clause in fact.clauses]
    if any(ours.denied and not any(c.may_deny(ours) for c in _closest(ours, theirs)) for ours in sentence.clauses):
        yield "it denies something that the cited facts do not deny"
    for denial in theirs:
        echoes = _closest(denial, sentence.clauses) if denial.denied else []
        if not echoes or any(echo.may_deny(denial) for echo in echoes):
            continue
        shared = echoes[0].terms.intersection(denial.denied)
        also_affirmed = any(shared <= clause.terms and not clause.denied for clause in _closest(echoes[0], theirs))
        is_echo = 2 * len(shared) > len(set(denial.denied)) or (denial.denied[0] in shared and len(shared) > 1)
        if is_echo and not also_affirmed:
            yield "it affirms something that the cited facts deny"
            return


def _closest(clause: Clause, others: list[Clause]) -> list[Clause]:
    """Those that hold most of what the clause denies, and then most of the rest."""
    scores = [(len(other.terms.intersection(clause.denied)), len(other.terms & clause.terms)) for other in others]
    best = max(scores, default=(0, 0))
    return [other for other, score in zip(others, scores, strict=True) if score == best > (0, 0)]


def _support(sentence: Statement, seen: list[Statement]) -> float:
    held = sum(weight for term, weight in sentence.weights.items() if occurs(term, seen))
    return held / total if (total := sum(sentence.weights.values())) else float(not words(sentence.text))
