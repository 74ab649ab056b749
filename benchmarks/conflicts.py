"""Conflicts from end to end, on QACC: python -m benchmarks.conflicts DATA [--split test] [--show missed|false]

DATA holds conflicts/qacc/questions.jsonl.gz: real search snippets, with the answers that its labellers saw in each.
Every search returns the question's snippets, as whole pages. The columns are percentages of questions:

reported    with no model, the result has a contradiction
across      and its two facts are from snippets that give different answers
both_kept   with no model, the context has facts from snippets that give different answers
shown       sentences from such snippets are on the model's shortlist
paired      and are among the pairs that the model is asked to check
ceiling     reported across answers if the model is told the labels, and calls every such pair a conflict

The labels are noisy: some second answers repeat or reword the first. The row "spelled out" keeps the questions with two
different answers that stand word for word in their snippets, and counts only the sentences that hold them.
"""

import argparse
import asyncio
import html
import json
import re
from itertools import combinations
from pathlib import Path

from benchmarks import stand_in
from benchmarks.datasets import plain_words, read_jsonl
from benchmarks.offline import StandInModel
from benchmarks.table import percent, print_table
from definable_research import DeepResearch, DeepResearchConfig, SearchResult


def flat(text):
    return f" {' '.join(plain_words(text))} "


class Sides:
    """Which of a question's answers a text speaks for."""

    def __init__(self, question, spelled_out):
        texts = {document["id"]: flat(document["text"]) for document in question["documents"]}
        self._spelled_out = spelled_out
        self._groups = [
            (flat(group["answer"]), [texts[id_] for id_ in group["doc_ids"]]) for group in question["answer_groups"]
        ]

    def of(self, text):
        text = flat(text)
        answers = {answer for answer, snippets in self._groups if any(text in snippet for snippet in snippets)}
        return {answer for answer in answers if answer in text or not self._spelled_out}

    def differ(self, a, b):
        first, second = self.of(a), self.of(b)
        return bool(first and second and first != second)

    def differ_among(self, texts):
        return any(self.differ(*pair) for pair in combinations(texts, 2))


async def research(question, budget, reply=None):
    async def search(query, max_results=10):
        return [
            SearchResult(f"https://{each['source']}.invalid/{each['id']}", each["title"], each["text"], each["text"])
            for each in question["documents"]
            if each["text"].strip()  # a hit without content would be fetched
        ]

    config = DeepResearchConfig(search_fn=search, max_context_tokens=budget)
    engine = DeepResearch(reply and StandInModel(reply), config=config)
    return await engine.arun(question["question"], sub_questions=[question["question"]] if reply else ())


def quote(fact):
    return fact.evidence[0].quote


def reported_across(result, sides):
    return any(sides.differ(quote(each.fact_a), quote(each.fact_b)) for each in result.contradictions)


async def measure(question, sides, alone, budget):
    shown, paired = [], []

    def informed(request):
        material = html.unescape(request["messages"][-1]["content"])
        texts = {int(number): text for number, text in re.findall(r"^(\d+)\. (.*)", material, re.MULTILINE)}
        asked = re.findall(r"\[(\d+), (\d+)\]", material.partition("\nPairs to check")[2])
        opposed = [(a, b) for a, b in combinations(texts, 2) if sides.differ(texts[a], texts[b])]
        shown.extend(opposed)
        paired.extend({(int(a), int(b)) for a, b in asked}.intersection(opposed))
        return json.dumps(stand_in.select(material, None) | {"conflicts": opposed})

    advised = await research(question, budget, informed)
    return {
        "reported": bool(alone.contradictions),
        "across": reported_across(alone, sides),
        "both_kept": sides.differ_among(map(quote, alone.facts)),
        "shown": bool(shown),
        "paired": bool(paired),
        "ceiling": reported_across(advised, sides),
    }


async def main(options):
    questions = read_jsonl(options.data / "conflicts/qacc/questions.jsonl.gz")
    conflicting, spelled_out, rest = [], [], []
    for question in [each for each in questions if each["split"] in options.split][: options.limit]:
        alone = await research(question, options.budget)
        labelled = question["type"] == "conflict"
        if labelled:
            conflicting.append(await measure(question, Sides(question, False), alone, options.budget))
            if (strict := Sides(question, True)).differ_among(each["text"] for each in question["documents"]):
                spelled_out.append(await measure(question, strict, alone, options.budget))
        else:
            rest.append({"reported": bool(alone.contradictions)})
        if options.show == "missed" and labelled and not alone.contradictions:
            print(question["question"], *(group["answer"] for group in question["answer_groups"]), sep=" ¦ ")
        for each in alone.contradictions if options.show == "false" and not labelled else ():
            print(question["question"], each.reason, each.fact_a.content, each.fact_b.content, sep=" ¦ ")
    groups = {"conflicting": conflicting, "  spelled out": spelled_out, "not conflicting": rest}
    columns = ("reported", "across", "both_kept", "shown", "paired", "ceiling")
    print_table(
        [
            {"": label, "n": len(rows)} | {name: percent(row[name] for row in rows if name in row) for name in columns}
            for label, rows in groups.items()
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", nargs="+", choices=["train", "dev", "test"], default=["test"])
    parser.add_argument("--limit", type=int)
    parser.add_argument("--budget", type=int, default=4000)
    parser.add_argument("--show", choices=["missed", "false"], help="print the conflicts missed, or the false alarms")
    asyncio.run(main(parser.parse_args()))
