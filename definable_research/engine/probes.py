"""What a question or a title is about: its weighted terms, its names and its years."""

import re
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import pairwise

from definable_research.core.language import Language, words

NAME_WEIGHT = 0.4
YEAR = re.compile(r"(?<![\d.,])(?:1\d|20)\d\d(?![\d%]|[.,]\d)")
_QUOTED = re.compile(r'["“«„「『《]([^"“”«»„「」『』《》]{2,60})["”“»」』》]|([\u30a1-\u30fc]{3,})')
_TOKEN = re.compile(r"(?:\w\.)+(?!\w)|\w+(?:[-'’.&]\w+)*[+#]*|\S")
_PARTICLE = re.compile(r"of|the|[dl][aeiou][lnrs]?|v[ao]n|al|bin")
_POSSESSIVE = re.compile(r"['’]s$", re.IGNORECASE)
_TITLE_TAIL = re.compile(r"\s[-–—|·]\s.*|\s*[(（].*")


class Probe:
    """A text to look for in other texts."""

    def __init__(self, text: str, language: Language) -> None:
        self.text = text
        every = words(text)
        # An everyday word says more where it is part of a name.
        capitalised = set(words(" ".join(word for word in text.split()[1:] if word.istitle())))
        spelled = [word for word in every if language.weight(word)] or every
        self.spellings = {language.stem(word): word for word in spelled}
        self.weights = {
            stem: max(language.weight(word), NAME_WEIGHT if word in capitalised else 0.05)
            for stem, word in self.spellings.items()
        }
        self.terms = frozenset(self.weights)
        self.total = sum(self.weights.values()) or 1.0
        stems = list(map(language.stem, every))
        self.pairs = frozenset(pair for pair in pairwise(stems) if not self.terms.isdisjoint(pair))
        self.phrase = f" {' '.join(stems)} "
        self._language = language
        self.years = [int(year) for year in YEAR.findall(text)]

    def share_in(self, terms: Container[str]) -> float:
        """How much of this text's weight the terms hold, from 0 to 1."""
        return sum([weight for term, weight in self.weights.items() if term in terms]) / self.total

    @cached_property
    def names(self) -> list[str]:
        """The phrases of the names in it."""
        return [f" {' '.join(self._language.terms(name))} " for name in names(self.text, self._language)]

    def spells(self, title: "Probe") -> float:
        """1 if the title is word for word one of this text's names, 0.5 if it is any other phrase of it, or 0."""
        if not title.terms or title.phrase not in self.phrase:
            return 0.0
        whole = any(name in title.phrase for name in self.names)
        return 1.0 if whole else 0.5


def subject_of(title: str) -> str:
    """A title without its site name or qualifier."""
    return _TITLE_TAIL.sub("", title) or title


def names(text: str, language: Language) -> list[str]:
    """The proper names and quoted titles in a text."""
    quoted = [
        name.strip(" ,.")
        for match in _QUOTED.finditer(text)
        if not (name := match[1] or match[2])[0].islower() and name[0] != " " and len(name.split()) <= 8
    ]
    found = [name for name in _capitalised_runs(text, language) if not any(name in title for title in quoted)]
    return list(dict.fromkeys(name for name in quoted + found if any(map(language.weight, words(name)))))


def _capitalised_runs(text: str, language: Language) -> Iterator[str]:
    start = end = None
    for position, match in enumerate(_TOKEN.finditer(text + " .")):
        token = match[0]
        # The first word has a capital anyway, so it must earn its place.
        ordinary = position == 0 and token.istitle() and token.lower() in language.stopwords
        if not ordinary and (token[0].isupper() or token[1:2].isupper()):
            start, end = match.start() if start is None else start, match.end()
        elif start is not None and not _PARTICLE.fullmatch(token):
            name = _POSSESSIVE.sub("", text[start:end])
            if start or " " in name or not name.istitle() or language.weight(name.lower()) > 0.6:
                yield name
            start = None
