"""Whether two pages are about one thing, judged by their titles."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from definable_research.core.language import Language
from definable_research.engine.wording import word_reader

Kinship = Literal["one thing", "one story", "unknown", "namesakes", "different"]

_SECTION = re.compile(r" [>›] |\n")
_PART = re.compile(r" [-–—·»] |[|｜_]| :: ")
_HEADLINE_WORDS = 6
_HEADLINE_TERMS = 10  # for scripts without spaces


class Subject(NamedTuple):
    terms: frozenset[str]
    """The title without the site's name."""
    names: frozenset[str]
    section: frozenset[str]
    is_headline: bool
    """A headline tells a story, in words that differ from site to site. Any other title names a thing."""


@lru_cache(maxsize=2_000)
def read_subject(subject: str, language: Language) -> Subject:
    read = word_reader(language)
    title, *sections = _SECTION.split(subject)
    head = []
    for part in _PART.split(title):  # "Pricing | Acme" needs its second part, "Paris - Wikipedia" does not
        head += [read(word) for word in part.split()]
        if len(head) >= _HEADLINE_WORDS or any(word.is_name or not word.capitalised for word in head[:1]):
            break
        if any(word.is_name for word in head):
            break
    terms = frozenset(stem for word in head for stem, _ in word.weights)
    names = frozenset(stem for word in head for stem, _ in word.weights if word.is_name or stem.isdigit())
    section = frozenset(stem for word in " ".join(sections).split() for stem, _ in read(word).weights)
    is_headline = (len(head) >= _HEADLINE_WORDS and len(terms - names) >= 3) or len(terms - names) >= _HEADLINE_TERMS
    return Subject(terms or frozenset(title.lower().split()), names, section, is_headline)


def kinship(a: Subject, b: Subject) -> Kinship:
    if a.terms == b.terms:
        return "one thing" if a.section == b.section or not (a.section and b.section) else "unknown"
    if not a.terms or not b.terms:
        return "unknown"
    shared = a.terms & b.terms
    if a.is_headline and b.is_headline:
        rivals = a.names - b.terms and b.names - a.terms
        return "one story" if len(shared) >= 2 and not (rivals and shared.isdisjoint(a.names)) else "unknown"
    if a.is_headline or b.is_headline or (shared and a.names == b.names):
        return "unknown"
    return "namesakes" if shared else "different"
