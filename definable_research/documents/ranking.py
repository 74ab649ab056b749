"""Which documents answer a query best.

FTS5 tells how strongly a title, heading or section holds one word. A document's score combines those over the
query's words, so no word is required, and a section that has them all beats one that repeats a few.
"""

import heapq
import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from definable_research.core.language import detect, language, words
from definable_research.core.pages import Block, SearchResult
from definable_research.core.text import shorten
from definable_research.documents.index import SECTION_BITS, Document, Index

_MAX_WORDS = 24
_SNIPPET_CHARS = 400
TITLE, HEADING, SPREAD, FOLDER, POWER, PROSE = 1.0, 0.7, 0.5, 1.0, 2, 0.5


@dataclass
class _Word:
    stems: set[str]
    weight: float


@dataclass
class _Matches:
    """Where one index holds one word."""

    folders: dict[int, float]
    titles: dict[int, float]
    headings: dict[int, float]
    bodies: dict[int, float]

    def __post_init__(self) -> None:
        self.sections_by_document = Counter(section >> SECTION_BITS for section in self.bodies)


def best_documents(indexes: list[Index], query: str, count: int) -> list[SearchResult]:
    documents = {index: index.documents() for index in indexes}
    everything = [document for held in documents.values() for document in held.values()]
    wanted = _query_words(query, {document.language for document in everything})
    tables = ("folders", "titles", "headings", "bodies")
    matches = {
        index: [_Matches(*(index.matches(table, word.stems) for table in tables)) for word in wanted]
        for index in indexes
    }
    for word, *found in zip(wanted, *matches.values(), strict=True):
        holders = sum(len(match.sections_by_document.keys() - match.folders.keys()) for match in found)
        word.weight *= math.log(2 + len(everything) / (holders + 1))

    scored = [
        (score, document, section, index)
        for index in indexes
        for score, document, section in _scores(documents[index], wanted, matches[index])
    ]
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
    weight = detect(query).weight
    chosen = heapq.nlargest(_MAX_WORDS, dict.fromkeys(words(query)), key=weight)
    telling = [word for word in chosen if weight(word)] or chosen
    return [_Word({language(code).stem(word) for code in codes}, 0.2 + weight(word)) for word in telling]


def _scores(
    documents: dict[int, Document], wanted: list[_Word], matches: list[_Matches]
) -> list[tuple[float, Document, int]]:
    """Each matching document's score and best section."""
    total = sum(word.weight for word in wanted)
    strength, coverage = defaultdict[int, float](float), defaultdict[int, float](float)
    own_strength, own_coverage = defaultdict[int, float](float), defaultdict[int, float](float)
    for word, match in zip(wanted, matches, strict=True):
        share = word.weight / total
        throughout = match.folders.keys() | match.titles.keys()
        for document in throughout | match.sections_by_document.keys():
            spread = match.sections_by_document[document] / (documents[document].sections + 2)
            said = TITLE * match.titles.get(document, 0) + SPREAD * spread
            strength[document] += share * (FOLDER + 0.05 * said if document in match.folders else said)
            coverage[document] += share * (document in throughout)
        for section in match.bodies.keys() | match.headings.keys():
            document = section >> SECTION_BITS
            said = match.bodies.get(section, 0) + HEADING * match.headings.get(section, 0)
            own_strength[section] += share * said * (0.05 if document in match.folders else 1)
            own_coverage[section] += share * (document not in throughout)
    best = {
        document: (strength[document] * coverage[document] ** POWER, document << SECTION_BITS) for document in strength
    }
    for section, said in own_strength.items():
        document = section >> SECTION_BITS
        score = (strength[document] + said) * (coverage[document] + own_coverage[section]) ** POWER
        if score > best.get(document, (0,))[0]:
            best[document] = score, section
    return [
        (score * (1 - PROSE + PROSE * documents[id].prose), documents[id], section)
        for id, (score, section) in best.items()
    ]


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
