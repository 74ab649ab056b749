"""Whether two pages are about one thing, judged by their titles."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from definable_research.core.language import Language
from definable_research.engine.wording import Word, word_reader

Kinship = Literal["one thing", "one story", "unknown", "two stories", "two things"]

_SECTION = re.compile(r" [>›] |\n")
_PART = re.compile(r" [-–—·»] |[|｜]| :: ")
_QUALIFIER = re.compile(r"\([^()]*\)")
_YEAR = re.compile(r"[12]\d{3}")
_HEADLINE_WORDS = 5
_HEADLINE_TERMS = 9  # for scripts without spaces


class Subject(NamedTuple):
    words: tuple[str, ...]
    """The title, without the site's name."""
    terms: frozenset[str]
    names: frozenset[str]
    section: tuple[str, ...]
    is_headline: bool
    """A headline tells a story, in words that differ from site to site. Any other title names a thing."""


@lru_cache(maxsize=2_000)
def read_subject(subject: str, language: Language) -> Subject:
    read = word_reader(language)
    title, *sections = _SECTION.split(subject)
    head: list[Word] = []
    prose: list[Word] = []
    for part in _PART.split(title):  # "Pricing | Acme" needs its second part, "Paris - Wikipedia" does not
        head += map(read, part.split())
        prose += map(read, _QUALIFIER.sub("", part).split())
        if len(head) >= _HEADLINE_WORDS or any(word.is_name for word in head):
            break
    terms = frozenset(stem for word in head for stem, _ in word.weights)
    names = frozenset(stem for word in head if word.is_name for stem, _ in word.weights)
    # Names of things and works are short and have capitals throughout.
    uncapitalised = sum(not word.capitalised and word.weights[0][0].isalpha() for word in prose if word.weights)
    length = len(prose) + (uncapitalised - 1 if uncapitalised else -3)
    is_headline = length >= _HEADLINE_WORDS or len(terms - names) >= _HEADLINE_TERMS
    if not names and not is_headline and (language.code == "de" or title.lower() == title.upper()):
        names = terms  # capitals tell nothing here, and a short title is most often a name
    names |= frozenset(filter(_YEAR.fullmatch, terms))
    section = tuple(token for word in " ".join(sections).split() for token in read(word).tokens)
    return Subject(tuple(token for word in head for token in word.tokens), terms, names, section, is_headline)


@lru_cache(maxsize=10_000)
def kinship(a: Subject, b: Subject) -> Kinship:
    if a.words == b.words:
        return "two stories" if a.section and b.section and a.section != b.section else "one thing"
    rivals = bool(a.names - b.terms and b.names - a.terms)
    one_form = _fill_one_form(a.words, b.words)
    shared = a.terms & b.terms
    if not a.terms or not b.terms:
        return "unknown"
    if rivals and one_form:  # "How to install PostgreSQL on Ubuntu", "How to install MySQL on Ubuntu"
        return "two things"
    if not a.is_headline and not b.is_headline and (a.names != b.names or (a.names and one_form)):
        return "two things"
    if rivals or not shared or (one_form and a.is_headline):
        return "two stories"
    alike = shared & a.names or 2 * len(shared) >= min(len(a.terms), len(b.terms))
    return "one story" if alike and a.is_headline and b.is_headline else "unknown"


def _fill_one_form(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """Whether the titles differ in just one stretch, which each fills in its own way."""
    fixed = _common_start(a, b) + _common_start(a[::-1], b[::-1])
    return max(len(a), len(b)) // 2 <= fixed < min(len(a), len(b))


def _common_start(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def is_named_in(terms: frozenset[str], subject: Subject, other: Subject) -> bool:
    """Whether the terms spell out this subject, as "Paris" does not when the other page is "Paris, Texas"."""
    return bool(subject.names) and subject.names <= terms and not subject.names <= other.terms
