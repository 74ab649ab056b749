"""What a question or a title is about: its weighted terms, its names and its years."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

from definable_research.core.language import Language, words

YEAR = re.compile(r"(?<![\d.,])(?:1\d|20)\d\d(?![\d%]|[.,]\d)")
_QUOTED = re.compile(r'["“«„「『《]([^"“”«»„「」『』《》]{2,60})["”“»」』》]|([\u30a1-\u30fc]{3,})')
_TOKEN = re.compile(r"(?:\w\.)+(?!\w)|\w+(?:[-'’.&]\w+)*[+#]*|\S")
_PARTICLE = re.compile(r"of|the|[dl][aeiou][lnrs]?|v[ao]n|al|bin")
_POSSESSIVE = re.compile(r"['’]s$")
_TITLE_TAIL = re.compile(r"\s[-–—|·]\s.*|\s*[(（].*")


class Probe:
    """A text to look for in other texts."""

    def __init__(self, text: str, language: Language) -> None:
        self.text = text
        spelled = [word for word in words(text) if language.weight(word)] or words(text)
        self.spellings = {language.stem(word): word for word in spelled}
        self.weights = {stem: language.weight(word) or 0.1 for stem, word in self.spellings.items()}
        self.terms = frozenset(self.weights)
        self.total = sum(self.weights.values()) or 1.0
        self.pairs = frozenset(pair for pair in pairwise(language.terms(text)) if not self.terms.isdisjoint(pair))
        self.years = [int(year) for year in YEAR.findall(text)]

    def share_in(self, terms: Container[str]) -> float:
        """How much of this text's weight the terms hold, from 0 to 1."""
        return sum([weight for term, weight in self.weights.items() if term in terms]) / self.total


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
