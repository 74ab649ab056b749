"""Stamina over the replayed web: python -m benchmarks.load DATA {crowd,marathon,growth,faults} [--plans FILE]

crowd     100 paced runs at once on one engine: failures, time, peak memory and the event loop's worst stall
marathon  1,000 runs in a row: memory, sockets, tasks and threads along the way
growth    CPU time at one and ten times the sources, the page size and the budget
faults    30% of searches, pages and model calls fail: are deadlines and promises kept?

The web is another process, so the memory and CPU time are the engine's own.
"""

import argparse
import asyncio
import gc
import re
import resource
import threading
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median
from xml.etree import ElementTree

import psutil

from benchmarks.child import replayed_web
from benchmarks.subject import KEY, make_engine
from benchmarks.table import percent, percentile, print_table
from definable_research import DeepResearch, DeepResearchConfig
from definable_research.core.text import count_tokens

HEARTBEAT = 0.005
LONG_STALL = 0.1
FAULT_RATE = 0.3
FAULTY_AT_ONCE = 10
GRACE = 1.0  # seconds after the deadline, for packing what there is
SCALES = {  # sources, documents to a page, budget
    "as by default": (15, 1, 4000),
    "10 x sources": (150, 1, 4000),
    "10 x page size": (15, 10, 4000),
    "10 x budget": (15, 1, 40_000),
    "10 x sources and budget": (150, 1, 40_000),
}


async def warm_engine(web, options, **settings):
    engine = make_engine(await web(do="address"), bool(options.plans), max_context_tokens=options.budget, **settings)
    await engine.arun("Which river runs through London?")
    return engine


async def timed(engine, question):
    """The result, or the error raised in its place, and the seconds taken."""
    start = time.perf_counter()
    [outcome] = await asyncio.gather(engine.arun(question["question"]), return_exceptions=True)
    return outcome, time.perf_counter() - start


def tally(labels):
    return ", ".join(f"{label} {count}" for label, count in Counter(labels).most_common()) or "none"


def print_outcomes(runs):
    """Say how the runs ended, and return the results of those that did not raise."""
    results = [outcome for outcome, _ in runs if not isinstance(outcome, BaseException)]
    print("raised:", tally(repr(outcome) for outcome, _ in runs if isinstance(outcome, BaseException)))
    print("status:", tally(result.status for result in results))
    print("stopped by:", tally(result.stop_reason for result in results))
    print("listed failures:", tally(f"{f.stage} ({f.reason[:50]})" for result in results for f in result.failures))
    return results


async def timings(web, questions, runs, budget):
    scores = [
        await web(do="score", context=getattr(outcome, "context", ""), question=question, budget=budget)
        for question, (outcome, _) in zip(questions, runs, strict=True)
    ]
    seconds = [taken for _, taken in runs]
    return {
        "runs": len(runs),
        "answerable": percent(score["answerable"] for score in scores),
        "p50_s": f"{median(seconds):.1f}",
        "p95_s": f"{percentile(seconds, 0.95):.1f}",
        "max_s": f"{max(seconds):.1f}",
    }


async def crowd(web, questions, options):
    engine, stalls = await warm_engine(web, options), []

    async def heartbeat():
        while True:
            start = time.perf_counter()
            await asyncio.sleep(HEARTBEAT)
            stalls.append(time.perf_counter() - start - HEARTBEAT)

    await web(do="prepare", paced=True)
    beating, cpu = asyncio.create_task(heartbeat()), time.process_time()
    runs = await asyncio.gather(*(timed(engine, question) for question in questions))
    beating.cancel()
    figures = {
        "cpu_s": f"{time.process_time() - cpu:.1f}",
        "peak_MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6,
        "worst_stall_ms": round(max(stalls) * 1000),
        "stalls_over_100_ms": sum(stall > LONG_STALL for stall in stalls),
    }
    print_outcomes(runs)
    print_table([await timings(web, questions, runs, options.budget) | figures])


async def marathon(web, questions, options):
    engine, process, rows = await warm_engine(web, options), psutil.Process(), []
    for done, question in enumerate(questions, 1):
        await engine.arun(question["question"])
        if done % max(len(questions) // 10, 1) == 0:
            held = {"MB": process.memory_info().rss // 10**6, "sockets": len(process.net_connections())}
            running = {"tasks": len(asyncio.all_tasks()), "threads": threading.active_count()}
            rows.append({"runs": done, **held, **running, "objects": len(gc.get_objects())})
    print_table(rows)


async def growth(web, questions, options):
    """No model. The best documents for each question are given as `source_urls`, so that all of them are read."""

    async def measure(question, sources, documents_each, budget):
        urls = await web(do="long_pages", query=question, pages=sources, documents_each=documents_each)
        settings = {"max_sources": sources, "max_context_tokens": budget, "allow_private_hosts": True}
        engine = DeepResearch(config=DeepResearchConfig(source_urls=urls, **settings))
        gc.collect()
        start = time.process_time()
        metrics = (await engine.arun(question)).metrics
        cpu = time.process_time() - start
        await engine.aclose()
        return cpu, metrics.sources_read, metrics.facts_used, metrics.context_tokens

    await measure("Which river runs through London?", *SCALES["as by default"])
    rows, base = [], None
    for label, scale in SCALES.items():
        measured = [await measure(question["question"], *scale) for question in questions]
        cpu, *sizes = map(fmean, zip(*measured, strict=True))
        base = base or cpu
        sized = dict(zip(["pages_read", "facts", "tokens"], map(round, sizes), strict=True))
        rows.append({"": label, **sized, "cpu_s": f"{cpu:.2f}", "times": f"{cpu / base:.1f}"})
    print_table(rows)


def is_xml(text):
    try:
        return ElementTree.fromstring(text).tag == "research_context"
    except ElementTree.ParseError:
        return False


async def promises(web, result, seconds, options):
    """Whether each was kept. Quotes are compared without white space, and a snippet's without its closing dots."""
    evidence = [each for fact in result.facts for each in fact.evidence]
    pages = {each.url: await web(do="document", id=each.url.rpartition("/")[2]) for each in evidence}
    failed = {url for url, page in pages.items() if page["fault"]}

    def is_verbatim(each):
        quote, page = each.quote.removesuffix("...") if each.snippet_only else each.quote, pages[each.url]
        return "".join(quote.split()) in "".join((page["title"] + page["text"]).split())

    cited = {*pages, *re.findall(r' url="(.*?)"', result.context)}
    return {
        "ends by its deadline": seconds <= options.deadline + GRACE,
        "within the budget": count_tokens(result.context) <= options.budget,
        "well-formed XML": is_xml(result.context),
        "quotes are verbatim": all(map(is_verbatim, evidence)),
        "cites only listed sources": cited <= {source.url for source in result.sources},
        "a failed page is cited only as a snippet": all(e.snippet_only for e in evidence if e.url in failed),
        "and its failure is listed": failed <= {failure.target for failure in result.failures},
        "no_evidence means no facts": (result.status == "no_evidence") == (not result.facts),
        "complete means a page read and no gap": result.status != "complete"
        or not (result.gaps or all(each.snippet_only for each in evidence)),
        "no key in the result": KEY not in result.model_dump_json(),
    }


async def faults(web, questions, options):
    engine, turns = await warm_engine(web, options, timeout=options.deadline), asyncio.Semaphore(FAULTY_AT_ONCE)

    async def in_turn(question):
        async with turns:
            return await timed(engine, question)

    await web(do="prepare", paced=True, fault_rate=FAULT_RATE)
    runs = await asyncio.gather(*map(in_turn, questions))
    print_outcomes(runs)
    print_table([await timings(web, questions, runs, options.budget)])
    checked = [await promises(web, *run, options) for run in runs if not isinstance(run[0], BaseException)]
    print_table([{"promise": name, "broken": sum(not each[name] for each in checked)} for name in checked[0]])


TRIALS = {"crowd": (crowd, 100), "marathon": (marathon, 1000), "growth": (growth, 5), "faults": (faults, 100)}


async def main(options):
    trial, runs = TRIALS[options.trial]
    async with replayed_web(options.data, options.set, options.plans) as web:
        await trial(web, list(islice(cycle(await web(do="questions")), options.runs or runs)), options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("trial", choices=TRIALS)
    parser.add_argument("--set", default="realtimeqa", help="the question set; by default, whole news articles")
    parser.add_argument("--plans", type=Path, help="recorded search plans; with them, the stand-in plays the model")
    parser.add_argument("--runs", type=int)
    parser.add_argument("--budget", type=int, default=4000)
    parser.add_argument("--deadline", type=float, default=20, help="a faulty run's timeout, short enough to be met")
    asyncio.run(main(parser.parse_args()))
