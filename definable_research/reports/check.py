"""The check: code tests a sentence against the facts that it cites. Nothing here does I/O or asks a model."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from definable_research.core.language import Language, words
from definable_research.reports.names import is_full_form, occurs, other_forms
from definable_research.reports.statements import Clause, Statement, fold, read_statement
from definable_research.reports.values import wrong_values

MIN_SUPPORT = 0.3  # the share of a sentence's content that its facts must hold
_VERBATIM = re.compile(r'"([^"]+)"|“([^“”]+)”|「([^「」]+)」|«([^«»]+)»|`([^`]+)`|((?:\w+://|www\.)[!-~]+)')
# Words that name a part of a report, and claim nothing.
_TOPIC_WORDS = re.compile(
    r"(?:about|analysis|answer|background|capacity|compar\w+|conclusion|context|cost|design|detail|difference|evidence"
    r"|feature|figure|finding|funding|history|introduction|key|life|limit|main|method|option|other|outlook|overview"
    r"|performance|plan|price|pricing|report|result|safety|schedule|size|status|summary|timeline|versus|vs)s?"
)
_SLIGHT = 0.1  # the weight of a word that claims nothing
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
        missing = [f'"{value}"' for value in wrong_values(sentence, seen, translated=translated)]
        missing += self._missing_names(sentence, seen, translated)
        missing += _missing_quotations(sentence, [*seen, self._question], translated)
        found = [f"{item} is not in the cited facts" for item in dict.fromkeys(missing)]
        if not translated:
            found += _reversals(sentence, facts)
            if not _is_supported(sentence, seen, min_support):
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
        """Whether a heading, which cites nothing, has a value, name, word or denial that the evidence lacks."""
        heading = read_statement(text, self.language)
        seen = [*self._texts.values(), *self._contexts.values(), self._question]
        # Capitals say little in a heading, so each word is read as if it opened a sentence.
        names = read_statement(". ".join(text.split()), self.language).names
        lenient = self.is_translated(self._texts)
        unknown = [w for name in names for w in name if not occurs(w, seen) and not (lenient and w.istitle())]
        if facts := [fact for fact in self._texts.values() if fact.language is self.language]:
            # One word can make a heading false, so a share of known words is not enough.
            telling = [w for w in words(text) if self.language.weight(w) > _SLIGHT and not _TOPIC_WORDS.fullmatch(w)]
            unknown += [word for word in telling if word.isalpha() and not occurs(word, seen)]
            unknown += _reversals(heading, facts)
        values = wrong_values(heading, seen, translated=lenient)
        return any([*values, *unknown, *_missing_quotations(heading, seen, lenient)])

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
            if absent := [word for word in name if not occurs(word, seen)]:
                given = _restated(sentence, seen)
                absent = [word for word in absent if fold(word) not in given]
            if translated and not _OTHER_SCRIPT.search(sentence.text):  # Genf may be Geneva
                absent = [word for word in absent if word in self._all_names or not word.istitle()]
            if absent and not is_full_form(name, seen, self._runs):
                yield f'the name "{" ".join(name)}"'


def _restated(sentence: Statement, seen: list[Statement]) -> set[str]:
    return {fold(word) for form in other_forms(sentence, seen) for word in (form, *words(form))}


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


def _is_supported(sentence: Statement, seen: list[Statement], least: float) -> bool:
    if not (total := sum(sentence.weights.values())):
        return not least or not words(sentence.text)
    absent = {term: weight for term, weight in sentence.weights.items() if not occurs(term, seen)}
    if 1 - sum(absent.values()) / total >= least:
        return True
    given = set(map(sentence.language.stem, _restated(sentence, seen)))  # slow, and seldom needed
    return 1 - sum(weight for term, weight in absent.items() if term not in given) / total >= least
