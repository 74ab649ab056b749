"""Measure what code alone makes of sentence pairs: python -m benchmarks.pairs DATA [--pages] [--show RELATION]

DATA holds pairs/*/pairs.jsonl.gz, with fields a, b and label. Pairs are split in two by a hash of their id: rules are
tuned on one half and checked on the other. With --pages, sentences of different pages in DATA/research and
DATA/conflicts are compared instead. Those have no labels, so the verdicts are there to be read.
"""

import argparse
import gzip
import json
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from pathlib import Path
from typing import Any

from definable_research.core.language import language
from definable_research.engine.claims import Verdict, compare, read_claim

RELATIONS = ("same", "conflict", "doubtful", "distinct")
CLOSE = 0.5
COLUMNS = ("same", "conflict", "doubtful, close", "doubtful, remote", "distinct")
ENGLISH = language("en")
MAX_PAGES = 4000
RAREST_TERMS = 3
MAX_SENTENCES_A_TERM = 40
MAX_SENTENCES_A_PAGE = 40


def rows(path: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def label_of(pair: dict[str, Any]) -> str:
    label = pair["label"]
    if isinstance(label, str):
        return label
    return "similar (4-5)" if label >= 4 else "related (2-4)" if label >= 2 else "unrelated (0-2)"


def column(verdict: Verdict) -> str:
    if verdict.relation != "doubtful":
        return verdict.relation
    return "doubtful, close" if verdict.closeness >= CLOSE else "doubtful, remote"


def print_table(counts: dict[str, Counter[str]]) -> None:
    print(f"{'':48}{'pairs':>8}", *(f"{relation:>17}" for relation in COLUMNS))
    for name, count in sorted(counts.items()):
        cells = (f"{count[relation]:>9} {count[relation] / count.total():7.2%}" for relation in COLUMNS)
        print(f"{name:48}{count.total():8}", *cells)


def labelled(data: Path, show: str | None) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for path in sorted(data.glob("pairs/*/pairs.jsonl.gz")):
        for pair in rows(path):
            half = "check" if zlib.crc32(str(pair["id"]).encode()) % 2 else "tune"
            verdict = compare(read_claim(pair["a"], ENGLISH), read_claim(pair["b"], ENGLISH))
            for group in (path.parent.name, "(all)"):
                counts[f"{half} {group} {label_of(pair)}"][column(verdict)] += 1
            if half == "tune" and verdict.relation == show:
                print(path.parent.name, label_of(pair), verdict.reason, pair["a"], pair["b"], sep=" ¦ ")
    print_table(counts)


def topics(data: Path) -> Iterator[tuple[str, Iterable[dict[str, Any]]]]:
    for path in sorted(data.glob("research/*/corpus.jsonl.gz")):
        yield path.parent.name, islice(rows(path), MAX_PAGES)
    for path in sorted(data.glob("conflicts/*/questions.jsonl.gz")):
        for question in rows(path):
            yield path.parent.name, question["documents"]


def unlabelled(data: Path, show: str | None) -> None:
    """Sentences are paired when they share one of their rarest terms, which finds templates and copies."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, pages in topics(data):
        sentences = [
            (number, page["title"], text)
            for number, page in enumerate(pages)
            for text in ENGLISH.sentences(page["text"][:8000])[:MAX_SENTENCES_A_PAGE]
            if len(text.split()) > 3
        ]
        started = time.process_time()
        claims = [read_claim(text, ENGLISH, title) for _, title, text in sentences]
        reading = time.process_time() - started
        frequency = Counter(term for claim in claims for term in claim.terms)
        index = defaultdict(list)
        for number, claim in enumerate(claims):
            words = [term for term in claim.terms if term.isalpha()]
            for term in sorted(words, key=lambda term: (frequency[term], term))[:RAREST_TERMS]:
                index[term].append(number)
        groups = (group[:MAX_SENTENCES_A_TERM] for group in index.values())
        pairs = {(i, j) for group in groups for i, j in combinations(group, 2) if sentences[i][0] != sentences[j][0]}
        for i, j in sorted(pairs):
            verdict = compare(claims[i], claims[j])
            counts[name][column(verdict)] += 1
            if verdict.relation == show:
                print(name, verdict.reason, *sentences[i][1:], *sentences[j][1:], sep=" ¦ ")
        if len(claims) > 1000:
            print(f"{name}: {len(claims)} sentences read in {reading / len(claims) * 1e6:.0f} µs each")
    print_table(counts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pages", action="store_true")
    parser.add_argument("--show", choices=RELATIONS, help="print the pairs with this verdict")
    arguments = parser.parse_args()
    (unlabelled if arguments.pages else labelled)(arguments.data, arguments.show)
