"""Whether evidence has a name, in this form or another."""

from collections.abc import Iterable, Sequence

from definable_research.reports.statements import Statement, fold

_LONG_ROOT = 6  # Afghan and Afghanistan, but not Port and Portugal


def occurs(word: str, seen: Iterable[Statement]) -> bool:
    """Whether the word is there in some form: Armenia, Armenian, Armenians."""
    folded = fold(word)
    for statement in seen:
        stem = statement.language.stem(folded)
        if stem in statement.stems:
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


def is_abbreviation(name: list[str], absent: list[str], seen: Sequence[Statement]) -> bool:
    """UN for United Nations, or the reverse."""

    def initials(run: list[str]) -> str:
        return fold("".join(word[0] for word in run))

    theirs = [run for statement in seen for run in statement.names]
    runs = [initials(run) for run in theirs]
    joined = "".join(runs)  # "and" or "of" may stand inside a long name
    if all(word.isupper() and len(word) > 1 and fold(word) in (joined if len(word) > 2 else runs) for word in absent):
        return True
    short = {fold(word) for run in theirs for word in run if len(word) > 1 and word.isupper()}
    return initials(name) in short or initials(absent) in short


def is_full_form(name: list[str], seen: Sequence[Statement], known: Iterable[list[str]]) -> bool:
    """The cited fact says "Curie", and all the evidence knows of no Curie but "Marie Curie"."""
    used = {word for statement in seen for run in (*statement.names, statement.capitalised) for word in run}
    return name[-1] in used and {tuple(run[-2:]) for run in known if run[1:] and run[-1] == name[-1]} == {tuple(name)}
