"""Plays the model in benchmarks. It replays recorded search plans, and is otherwise as trivial as can be.

PLANS names a JSON-lines file of {"question", "queries"}; the default is peers/plans.jsonl beside the running script.
With CHOICES=random it makes valid but random choices, as a very weak model would. It never sees a label.
"""

import html
import json
import os
import random
import re
import sys
from functools import cache
from pathlib import Path

PER_SUB_QUESTION = 3


@cache
def recorded_plans():
    path = Path(os.environ.get("PLANS") or Path(sys.argv[0]).with_name("peers") / "plans.jsonl")
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return {" ".join(row["question"].split()): row["queries"] for row in rows}


def long_words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


def plan(material, luck):
    question = re.search(r"<question>\n(.*)\n</question>", material)[1]
    queries = recorded_plans().get(question, [question])
    if luck:
        words = question.split()
        queries = [" ".join(luck.sample(words, min(len(words), 3))) for _ in range(3)]
    kind = luck.choice(["answer", "parts", "overview"]) if luck else "answer"
    return {"queries": queries, "sub_questions": queries, "standalone": "", "kind": kind, "recent": False}


def select(material, luck):
    sub_questions = re.findall(r"^\d+\) (.*)", material, re.MULTILINE)
    sentences = {int(number): long_words(text) for number, text in re.findall(r"^(\d+)\. (.*)", material, re.MULTILINE)}
    rankings = [sorted(sentences, key=lambda n, q=q: -len(sentences[n] & long_words(q))) for q in sub_questions]
    keep = list(dict.fromkeys(n for row in list(zip(*rankings, strict=True))[:PER_SUB_QUESTION] for n in row))
    choices = {"keep": keep, "subjects": [], "same": [], "conflicts": [], "missing": []}
    if luck and len(sentences) > 1:
        numbers = list(sentences)
        choices["keep"] = luck.sample(numbers, len(keep))
        choices["same"], choices["conflicts"] = [luck.sample(numbers, 2)], [luck.sample(numbers, 2)]
        query = " ".join(sorted(sentences[luck.choice(numbers)])[:3])
        choices["missing"] = [{"sub_question": 1, "query": query}] * luck.randrange(2)
    return choices


def reply(request):
    material = html.unescape(request["messages"][-1]["content"])
    luck = random.Random(material) if os.environ.get("CHOICES") == "random" else None
    return json.dumps((plan if material.endswith("</question>") else select)(material, luck))
