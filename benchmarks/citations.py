"""Measure the citation check: python -m benchmarks.citations DATA [--half tune|check] [--show KIND] [--time]

DATA holds research/wice and pairs/. A sentence counts as faithful where the data's own labellers said so: a WiCE claim
labelled "supported", cited to all its supporting sentences with their page's metadata; or sentence b of a pair labelled
"entailment", "same" or at least 4 of 5, cited to sentence a. Errors are planted by rules that know nothing of the
check, and only in sentences that it accepts, so that a catch is owed to the error. Cases are split in two by a hash of
their id: rules are tuned on one half and reported on the other. With --time, a model that answers at once writes
3,000 words of faithful sentences, so that all the time taken is ours.
"""

import argparse
import asyncio
import json
import random
import re
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.pairs import rows
from definable_research import Evidence, Fact, ModelRequest, ResearchMetrics, ResearchResult, SourceInfo, Usage
from definable_research.core.language import language
from definable_research.reports import FORMATS, write_report
from definable_research.reports.check import Checker, Support
from definable_research.reports.document import sentences_of

ENGLISH = language("en")
NUMBER = re.compile(r"(?<![\w.,])\d+(?!\w)")
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*")
NAME_OR_DIGITS = re.compile(r"\b[A-Z]\w+|\d+")
DENIAL = re.compile(r" (?:not|never)\b(?! only)|(?<!ca)(?<!wo)n't")
AUXILIARY = re.compile(r"\b(?:is|are|was|were|will|can|could|would|(?:has|have|had)(?= been| \w+ed\b))(?= )")
RULES = {"values": '"', "names": "the name", "quotations": "the wording", "denials": "it ", "overlap": "the cited"}


class Case(NamedTuple):
    data: str
    id: str
    sentence: str
    facts: list[str]
    title: str
    label: str
    page: tuple[str, ...] = ()


def untokenise(text: str) -> str:
    for token, mark in {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "`` ": '"', " ''": '"'}.items():
        text = text.replace(token, mark)
    return re.sub(r" (?=[.,;:!?)%]|'s\b|n't)|(?<=[($]) ", "", text)


def cases(data: Path) -> Iterator[Case]:
    pages = [(page["title"], page["text"]) for page in rows(data / "research/wice/corpus.jsonl.gz")]
    for line in (data / "research/wice/questions.jsonl").read_text(encoding="utf-8").splitlines():
        claim = json.loads(line)
        if facts := list(dict.fromkeys(fact for group in claim["needs"] for fact in group)):
            longest = max(facts, key=len)
            title, text = next((page for page in pages if longest in page[1]), ("", ""))
            title = " | ".join([title, *re.findall(r"^\(meta data\) [A-Z ]+: (.*)", text, re.MULTILINE)])
            label = "faithful" if claim["type"] == "supported" else "partly supported"
            yield Case("wice", claim["id"], claim["question"], facts, title, label, tuple(text.splitlines()))
    for path in sorted(data.glob("pairs/*/pairs.jsonl.gz")):
        for pair in rows(path):
            label = pair["label"]
            if label in ("entailment", "same") or (not isinstance(label, str) and label >= 4):
                label = "faithful"
            if isinstance(label, str):
                yield Case(path.parent.name, str(pair["id"]), untokenise(pair["b"]), [untokenise(pair["a"])], "", label)


def planted(case: Case, others: list[Case]) -> Iterator[tuple[str, Case]]:
    chance, text = random.Random(case.id), case.sentence

    def swap(match: re.Match[str], new: str) -> Case:
        return case._replace(sentence=text[: match.start()] + new + text[match.end() :])

    if numbers := list(NUMBER.finditer(text)):
        number = chance.choice(numbers)
        at = chance.randrange(len(number[0])) if len(number[0]) != 4 else chance.choice((2, 3))
        digit = chance.choice([digit for digit in "123456789" if digit != number[0][at]])
        yield "number: one digit changed", swap(number, number[0][:at] + digit + number[0][at + 1 :])
    if names := list(NAME.finditer(text)):
        name = chance.choice(names)
        strangers = [new for other in chance.choices(others, k=30) for new in NAME.findall(other.sentence)]
        if strangers := [new for new in strangers if new not in text]:
            yield "name: replaced", swap(name, strangers[0])
            if " " in name[0]:
                yield "name: first word replaced", swap(name, f"{strangers[0].split()[0]} {name[0].split(' ', 1)[1]}")
    if denial := DENIAL.search(text):
        yield "negation: removed", swap(denial, "")
    elif verb := AUXILIARY.search(text):
        yield "negation: added", swap(verb, f"{verb[0]} not")
    other = chance.choice([other for other in chance.choices(others, k=30) if other.facts != case.facts])
    yield "citation: another page", case._replace(facts=other.facts, title=other.title)
    if neighbours := [line for line in case.page if len(line.split()) >= 8 and line not in case.facts]:
        yield "citation: same page, other sentence", case._replace(facts=[chance.choice(neighbours)])


def problems(case: Case) -> list[str]:
    facts = {number: Support(fact, case.title, ENGLISH) for number, fact in enumerate(case.facts)}
    return Checker(facts, ENGLISH).problems(case.sentence, list(facts))


def measure(data: Path, half: str, show: str | None) -> None:
    chosen = [case for case in cases(data) if ("tune", "check")[zlib.crc32(case.id.encode()) % 2] == half]
    faithful = defaultdict(list)
    counts: dict[str, Counter[bool]] = defaultdict(Counter)

    def rejects(kind: str, case: Case, *totals: str) -> bool:
        found = problems(case)
        for name in (kind, *totals):
            counts[name][bool(found)] += 1
        if totals == ("faithful (all)",):
            given = " ".join([case.title, *case.facts]).lower()
            if all(word.lower() in given for word in NAME_OR_DIGITS.findall(case.sentence)):
                counts["faithful, with no name or digits of its own"][bool(found)] += 1
            for rule, sign in RULES.items():
                counts[f"faithful, by the rule on {rule}"][any(problem.startswith(sign) for problem in found)] += 1
        if show and kind.startswith(show) and bool(found) == (case.label == "faithful" and not totals[1:]):
            print(found, case.sentence, case.title, " ".join(case.facts)[:600], sep=" ¦ ")
        return bool(found)

    for case in chosen:
        if case.label != "faithful":
            rejects(f"labelled {case.label}: {case.data}", case)
        elif not rejects(f"faithful: {case.data}", case, "faithful (all)"):
            faithful[case.data].append(case)
    for name, group in faithful.items():
        for case in group:
            for kind, wrong in planted(case, group):
                rejects(f"planted {kind}", wrong, "planted (all)", f"planted (all in {name})")
    # Few faithful sentences hold a denial. Evidence, copied as the sentence, gives more to remove one from.
    for fact in dict.fromkeys(fact for case in chosen for fact in case.facts if len(fact) < 400):
        copy = Case("copies", fact, fact, [fact], "", "copied")
        if (denial := DENIAL.search(fact)) and not problems(copy):
            affirmed = copy._replace(sentence=fact[: denial.start()] + fact[denial.end() :])
            rejects("evidence copied less its negation", affirmed)
    print(f"{half + ' half':52}{'cases':>7}{'rejected':>10}")
    for name, count in sorted(counts.items()):
        print(f"{name:52}{count.total():7}{count[True] / count.total():10.1%}")


class Replay:
    id = "gpt-6-luna"  # so that looking up its price is timed too

    def __init__(self, draft: str) -> None:
        self.draft = draft

    async def stream(self, request: ModelRequest) -> AsyncGenerator[str | Usage, None]:
        for piece in re.findall(r"\S+\s*", '{"sentences": [], "comparisons": []}' if request.schema else self.draft):
            yield piece
        yield Usage(calls=1, input_tokens=1, output_tokens=1)


async def time_report(name: str, chosen: list[Case]) -> None:
    sources, facts, lines = [], [], []
    for number, case in enumerate(chosen, 1):
        url, text = f"https://example.com/{number}", " ".join(case.facts)
        sources.append(SourceInfo(number=number, url=url, title=case.title[:80], relevance_score=1, fact_count=1))
        facts.append(Fact(content=text, entities=[], evidence=[Evidence(url=url, quote=text)]))
        lines.append("\n## Findings\n" * (number % 20 == 1) + f"{case.sentence} [{number}]" + "\n" * (number % 5 == 0))
    empty = {name: [] for name in ("sub_questions", "ckus", "contradictions", "gaps", "failures")}
    ending = {"status": "complete", "stop_reason": "covered", "context": "", "report": "", "metrics": ResearchMetrics()}
    result = ResearchResult(query="What is known?", sources=sources, facts=facts, **empty, **ending)
    started = time.perf_counter()
    report = await write_report(result, Replay("\n".join(lines)), words=3000)
    taken = {"writing": time.perf_counter() - started}
    for suffix, render in FORMATS.items():
        started = time.perf_counter()
        render(report)
        taken[suffix] = time.perf_counter() - started
    words = sum(len(sentence.text.split()) for sentence in sentences_of(report.sections))
    print(f"{name}, {words} words:", *(f"{step} {seconds:.2f} s" for step, seconds in taken.items()))


async def time_reports(data: Path) -> None:
    """The two share no sentence. Only the first pays for loading word lists, prices and libraries."""
    faithful = [case for case in cases(data) if case.label == "faithful" and case.data in ("wice", "paws")]
    await time_report("first report of a process", faithful[0:400:2])
    await time_report("second report", faithful[1:400:2])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=("tune", "check"), default="check")
    parser.add_argument("--show", help="print the misjudged cases of the rows that start with this")
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    if arguments.time:
        asyncio.run(time_reports(arguments.data))
    else:
        measure(arguments.data, arguments.half, arguments.show)
