"""Which documents answer a query best.

FTS5 tells how strongly a title, heading or section holds one word. A document's score adds those up for its best
section, and falls with the share of the query that is missing there. No word is required.
"""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from definable_research.core.language import detect, language, words
from definable_research.core.pages import Block, SearchResult
from definable_research.core.text import shorten
from definable_research.documents.index import SECTION_BITS, Document, Index

_MAX_WORDS = 24
_SNIPPET_CHARS = 400

# What a word is worth, against 1 in the section's text.
_IN_TITLE = 1.3
_IN_HEADING = 0.3
_IN_EVERY_SECTION = 1.5
_IF_FOLDER_NAME = 0.05  # a manual's pages take their product for granted, so saying it again tells little

_NAMED_FOLDER_BONUS = 4
_CHANGELOG = re.compile(r"\b(?:release (?:notes|history|\d)|change ?log|what.s new|news$)", re.IGNORECASE)


@dataclass
class _Word:
    stems: set[str]
    weight: float


class _Matches:
    """Where one index holds one word."""

    def __init__(self, index: Index, word: _Word) -> None:
        self.folders, self.titles, self.headings, self.bodies = (
            index.matches(table, word.stems) for table in ("folders", "titles", "headings", "bodies")
        )
        self.sections_by_document = Counter(section >> SECTION_BITS for section in self.bodies)


def best_documents(indexes: list[Index], query: str, count: int) -> list[SearchResult]:
    documents = {index: index.documents() for index in indexes}
    everything = [document for held in documents.values() for document in held.values()]
    wanted = _query_words(query, {document.language for document in everything})
    matches = {index: [_Matches(index, word) for word in wanted] for index in indexes}
    for word, *found in zip(wanted, *matches.values(), strict=True):
        holders = sum(len(match.sections_by_document.keys() - match.folders.keys()) for match in found)
        word.weight *= math.log(2 + len(everything) / (holders + 1))

    scored = [(*row, index) for index in indexes for row in _scores(documents[index], wanted, matches[index])]
    results: dict[str, SearchResult] = {}
    for _, document, section, index in sorted(scored, key=lambda row: (-row[0], len(row[1].url), row[1].url)):
        if len(results) >= count:
            break
        if document.digest not in results:
            snippet = _best_passage(index.section(section), document, wanted)
            results[document.digest] = SearchResult(document.url, document.title, snippet, published=document.published)
    return list(results.values())


def _query_words(query: str, codes: set[str]) -> list[_Word]:
    """A few keywords do not show their language, so each is stemmed in every language of the documents."""
    weight, said = detect(query).weight, words(query)
    chosen = heapq.nlargest(_MAX_WORDS, dict.fromkeys(said), key=weight)
    spellings = {word: {word} for word in [word for word in chosen if weight(word)] or chosen}
    for pair in islice(pairwise(said), _MAX_WORDS):  # "back up" also finds "backup"
        for word in spellings.keys() & pair:
            spellings[word].add("".join(pair))
    return [
        _Word({language(code).stem(form) for code in codes for form in forms}, 0.3 + weight(word))
        for word, forms in spellings.items()
    ]


class _Tally:
    """For each document or section, how strongly it holds the query's words, and what share of them."""

    def __init__(self) -> None:
        self.strength, self.coverage = defaultdict[int, float](float), defaultdict[int, float](float)


def _scores(
    documents: dict[int, Document], wanted: list[_Word], matches: list[_Matches]
) -> Iterator[tuple[float, Document, int]]:
    """Each matching document's score and best section."""
    total = sum(word.weight for word in wanted)
    wholes, sections = _Tally(), _Tally()
    named, titled = defaultdict[int, float](float), set[int]()
    for word, match in zip(wanted, matches, strict=True):
        share = word.weight / total
        throughout = match.folders.keys() | match.titles.keys()
        titled |= match.titles.keys() - match.folders.keys()
        worth = {}
        for number in throughout | match.sections_by_document.keys():
            worth[number] = share * (_IF_FOLDER_NAME if number in match.folders else 1)
            spread = match.sections_by_document[number] / (documents[number].sections + 5)
            strength = _IN_TITLE * match.titles.get(number, 0) + _IN_EVERY_SECTION * spread
            wholes.strength[number] += worth[number] * strength
            wholes.coverage[number] += share * (number in throughout)
            named[number] += share * (number in match.folders)
        for section, strength in match.bodies.items():
            number = section >> SECTION_BITS
            sections.strength[section] += worth[number] * (strength + _IN_HEADING * match.headings.get(section, 0))
            if number not in throughout:
                sections.coverage[section] += share

    # A document that matches only by its title or folder is shown by its first section.
    candidates = dict.fromkeys((number << SECTION_BITS for number in wholes.strength), 0.0) | sections.strength
    best: dict[int, tuple[float, int]] = {}
    for section, strength in candidates.items():
        number = section >> SECTION_BITS
        score = (wholes.strength[number] + strength) * (wholes.coverage[number] + sections.coverage[section]) ** 2
        if number not in best or score > best[number][0]:
            best[number] = score, section
    for number, (score, section) in best.items():
        bonus = 1 + _NAMED_FOLDER_BONUS * named[number]
        yield score * bonus * _worth(documents[number], asked_for=number in titled), documents[number], section


def _worth(document: Document, *, asked_for: bool) -> float:
    """Indexes, tables of contents and release notes mention everything and explain nothing."""
    return (1 + document.prose) * (0.4 if not asked_for and _CHANGELOG.search(document.title) else 1)


def _best_passage(blocks: list[Block], document: Document, wanted: list[_Word]) -> str:
    spoken = language(document.language)

    def worth(text: str) -> float:
        terms = set(spoken.terms(text))
        return sum(word.weight for word in wanted if not terms.isdisjoint(word.stems))

    passages = [block.labelled or block.text for block in blocks if block.kind != "heading"] or [blocks[0].text]
    passage = max(passages, key=worth)
    if len(passage) > _SNIPPET_CHARS:
        passage = passage[max(passage.find(max(spoken.sentences(passage), key=worth, default="")), 0) :]
    return shorten(passage, _SNIPPET_CHARS)
