"""Score and time research over a replayed web: python -m benchmarks.replay DATA [OPTIONS] [-- COMMAND]

DATA holds research/SET/questions.jsonl and corpus.jsonl.gz. A question is answerable if its context, cut at the budget,
quotes all that the labels say it needs, from pages whose addresses it gives.

The subject is this project, or else COMMAND. That finds a SearXNG search at $SEARCH_URL and an OpenAI-compatible model
at $BASE_URL, reads lines of {"question", "max_context_tokens"}, and answers each with a line of {"context"}, to which
it may add "status" and "waves". Time, requests and tokens are all measured from outside.
"""

import argparse
import asyncio
import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from benchmarks.child import ROOT, child, module, replayed_web
from benchmarks.datasets import SCORED, SETS
from benchmarks.table import percent, percentile, print_table

WARM_UP = "Which river runs through London?"  # loading is timed in footprint.py
MEANS = {"searches": 1, "pages": 1, "model_calls": 1, "tokens_in": 0, "tokens_out": 0}  # with their decimal places
STATUSES = ("complete", "partial", "no_evidence")


def start_subject(options, url):
    variables = {"SEARCH_URL": url, "BASE_URL": f"{url}/v1"}
    if options.command:
        return child(options.command, **variables)
    return child(module("subject", options.through, "on" if options.with_model else "off"), ROOT, **variables)


async def sitting(web, budgets, options):
    """Put every question to a new subject, at the largest of the budgets, and score its contexts at each."""
    questions = (await web(do="questions"))[options.offset :][: options.limit]
    async with start_subject(options, await web(do="address")) as subject:
        await web(do="prepare")
        await subject(question=WARM_UP, max_context_tokens=max(budgets))
        for question in questions:
            await web(do="prepare", paced=options.paced, without_needs_of=question if options.without_needed else None)
            start = time.perf_counter()
            reply = await subject(question=question["question"], max_context_tokens=max(budgets))
            row = reply | {"seconds": time.perf_counter() - start} | await web(do="meter")
            for budget in budgets:
                score = await web(do="score", context=reply["context"], question=question, budget=budget)
                yield {"id": question["id"], "question": question["question"], "budget": budget} | row | score


async def replay(options):
    rows = []
    sittings = [options.budget] if options.ask_once else [[budget] for budget in options.budget]
    for name in options.sets:
        async with replayed_web(options.data, name, options.plans, options.random_choices, options.stand_in) as web:
            for budgets in sittings:
                rows += [{"set": name} | row async for row in sitting(web, budgets, options)]
        if options.out:
            options.out.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return rows


def grouped(rows, field):
    groups = defaultdict(list)
    for row in rows:
        groups[row[field]].append(row)
    return groups


def summary(rows):
    seconds = [row["seconds"] for row in rows]
    figures = {
        "n": len(rows),
        "answerable": percent(row["answerable"] for row in rows),
        "uncut": percent(row["answerable_uncut"] for row in rows),
        "tokens": round(fmean(row["context_tokens"] for row in rows)),
        "over": sum(row["context_tokens"] > row["budget"] for row in rows),
        "p50_s": f"{median(seconds):.2f}",
        "p95_s": f"{percentile(seconds, 0.95):.2f}",
    }
    figures |= {name: f"{fmean(row[name] for row in rows):.{places}f}" for name, places in MEANS.items()}
    return figures | {each: percent(row["status"] == each for row in rows) for each in STATUSES if "status" in rows[0]}


def report(everything):
    for budget, rows in grouped(everything, "budget").items():
        groups = grouped(rows, "set") | {"all": rows}
        if "waves" in rows[0]:
            groups |= {f"waves: {count}": group for count, group in sorted(grouped(rows, "waves").items())}
        print_table([{f"budget {budget}": label} | summary(group) for label, group in groups.items()])


def parse(arguments):
    end = arguments.index("--") if "--" in arguments else len(arguments)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("data", type=Path)
    add("--sets", nargs="+", default=SETS)
    add("--limit", type=int, default=SCORED, help="questions from each set")
    add("--offset", type=int, default=0, help="questions to pass over in each set")
    add("--budget", type=int, nargs="+", default=[1000], help="context tokens; one table for each")
    add("--ask-once", action="store_true", help="for a subject with no budget: cut one context at every budget")
    add("--through", choices=["library", "agent", "cli"], default="library")
    add("--plans", type=Path, help="recorded search plans; with them, the stand-in plays the model")
    add("--random-choices", action="store_true", help="the stand-in makes valid but random choices")
    add("--stand-in", type=Path, help="another file with reply(request) -> str, for another subject's prompts")
    add("--paced", action="store_true", help="with the delays and failures described in web.py")
    add("--without-needed", action="store_true", help="hide the documents that each question needs")
    add("--out", type=Path, help="keep every context and its figures, as JSON lines")
    options = parser.parse_args(arguments[:end])
    options.command = arguments[end + 1 :]
    options.with_model = bool(options.plans or options.random_choices or options.stand_in)
    if options.through == "agent" and not options.with_model:
        parser.error("an agent needs a model: add --plans")
    return options


if __name__ == "__main__":
    report(asyncio.run(replay(parse(sys.argv[1:]))))
