"""What a question or a title is about: its weighted terms, its names and its years."""

import re
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import pairwise

from definable_research.core.language import Language, words

NAME_WEIGHT = 0.4
MAIN_WORD = 0.2  # the weight above which a word carries a question rather than frames it
ROOT_LETTERS = 5  # enough for "directed" to meet "director"
QUESTION_MARKS = ("?", "？", "؟")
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
        capitalised, short_names = _capitals(text, language)
        spelled = [word for word in every if language.weight(word) or word in short_names] or every
        self.spellings = {language.stem(word): word for word in spelled}
        self.weights = {
            stem: max(language.weight(word), NAME_WEIGHT if word in capitalised or word in short_names else 0.05)
            for stem, word in self.spellings.items()
        }
        self.terms = frozenset(self.weights)
        self.main_terms = [term for term, weight in self.weights.items() if weight > MAIN_WORD]
        self.total = sum(self.weights.values()) or 1.0
        stems = list(map(language.stem, every))
        self.pairs = frozenset(pair for pair in pairwise(stems) if not self.terms.isdisjoint(pair))
        self.phrase = f" {' '.join(stems)} "
        self._language = language
        self.years = [int(year) for year in YEAR.findall(text)]

    def share_in(self, terms: Container[str]) -> float:
        """How much of this text's weight the terms hold, from 0 to 1."""
        return sum([weight for term, weight in self.weights.items() if term in terms]) / self.total

    @property
    def main_words(self) -> list[str]:
        return [self.spellings[term] for term in self.main_terms]

    def words_in(self, terms: Container[str]) -> float:
        """The share of its main words that the terms hold, each counting alike."""
        main = self.main_terms or list(self.weights)
        return sum(term in terms for term in main) / (len(main) or 1)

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


def _capitals(text: str, language: Language) -> tuple[set[str], set[str]]:
    """The words with a capital, which say more than usual, and those that say something only so: "US" and "Go"."""
    tokens = text.split()
    short = [
        token
        for at, (before, token, after) in enumerate(zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False))
        if token[0].isupper() and len(token) > 1 and not before[:1].isupper() and not after[:1].isupper()
        if token.isupper() or (at and not before.endswith((".", "?", "!", ":"))) or _is_keywords(tokens, language)
    ]
    return set(words(" ".join(filter(str.istitle, tokens[1:])))), set(words(" ".join(short)))


def _is_keywords(tokens: list[str], language: Language) -> bool:
    return len(tokens) <= 4 and len(tokens[0]) == 2 and all(map(language.weight, words(" ".join(tokens[1:]))))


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
        is_model_number = start is not None and end == match.start() - 1 and re.fullmatch(r"\d{1,2}(?:\.\d+)*", token)
        if is_model_number or (not ordinary and (token[0].isupper() or token[1:2].isupper())):
            start, end = match.start() if start is None else start, match.end()
        elif start is not None and not _PARTICLE.fullmatch(token):
            name = _POSSESSIVE.sub("", text[start:end])
            if start or " " in name or not name.istitle() or language.weight(name.lower()) > 0.6:
                yield name
            start = None
