"""Fit the ranking weights on the tuning questions, and rewrite definable_research/engine/weights.py.

    python -m benchmarks.fit_weights DATA

The scored questions are never seen. Each needed string is one example: the weights are those under which the
sentences that hold it get the largest share. A question with a model-written plan in tuning_plans.jsonl is also run
with that plan.
"""

import argparse
import asyncio
from functools import cache
from itertools import pairwise
from multiprocessing import Pool
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize

from benchmarks import offline, stand_in
from benchmarks.datasets import SCORED, SETS, QuestionSet, holds, plain_words, read_jsonl
from definable_research.engine import coverage, gathering, hits, hops, outcome, ranking, waves, weights
from definable_research.engine.knowledge import Knowledge

TUNING_PLANS = Path(__file__).with_name("tuning_plans.jsonl")
PENALTY = 8e-4
MAX_QUESTIONS = 250
# A better match must never count against a sentence, whatever these questions happen to show.
MATCHES = ["whole_question", "question_in_setting", "question_in_page", "question_in_fact", "rare_terms", "phrases"]
BOUNDS = dict.fromkeys(MATCHES, (0, None)) | {"telling_terms": (1.5, None), "best_on_page": (0, None)}
HEADER = (
    '''"""What each signal counts for, in log odds. benchmarks/fit_weights.py fits them and writes this file."""\n'''
)


@cache
def word_pairs(text):
    return frozenset(pairwise(plain_words(text)))


def states(text, need):
    """Whether the text holds the need, or is a large part of a need that spans sentences."""
    pairs = word_pairs(need)
    shared = len(pairs & word_pairs(text))
    if len(pairs) <= 6:
        return shared == len(pairs) and holds(plain_words(text), need)
    return shared >= (0.9 if len(text) > 2 * len(need) else 0.5) * len(pairs)


def examples_of(candidates, alternatives):
    """(signals, whether each is right) for each need of the alternative that the (text, signals) pairs cover best."""
    marked = [[[states(text, need) for text, _ in candidates] for need in needs] for needs in alternatives[:8]]
    best = max(marked, key=lambda rows: sum(map(any, rows)) / (len(rows) or 1))
    return [([signals for _, signals in candidates], row) for row in best if any(row) and not all(row)]


async def observe(web, question, model):
    """Run the engine, and note what it had to choose among: hits, names to follow, and at the end sentences."""
    found = {"HITS": [], "HOPS": [], "FIRST_PASS": [], "SECOND_PASS": []}
    lacking = question["needs"]

    def text_of(url):
        return web.questions.by_id[url.rpartition("/")[2]]["text"]

    def watch_hits(results, *probes):
        signals = hits.hit_signals(results, *probes)
        candidates = [("" if at is None else text_of(results[at].url), signals[at]) for at in signals]
        found["HITS"] += examples_of(candidates, lacking) or [(list(signals.values()), [at is None for at in signals])]
        return signals

    def watch_hops(asked, knowledge, *rest):
        nonlocal lacking
        read = {source.url.rpartition("/")[2] for source in knowledge.relevance}
        texts = [text_of(url) for url in read]
        lacking = [[need for need in needs if not any(states(text, need) for text in texts)] for needs in lacking]
        signals = hops.hop_signals(asked, knowledge, *rest)

        def is_right(hop):
            if not hop or not all(lacking):
                return not hop and not all(lacking)
            fresh = [page for _, page, _ in web.search_now(hop.query) if page["id"] not in read]
            pages = fresh[:1] + [page for page in fresh if page["title"].startswith(hop.name)]
            return any(states(page["text"], need) for page in pages for needs in lacking for need in needs)

        if any(right := [is_right(hop) for hop in signals]):
            found["HOPS"].append((list(signals.values()), right))
        return signals

    with (
        patch.object(gathering, "hit_signals", watch_hits),
        patch.object(waves, "hop_signals", watch_hops),
        patch.object(ranking, "all_signals", wraps=ranking.all_signals) as rankings,
    ):
        await offline.run(web, question["question"], model, max_context_tokens=1000)
    if rankings.called:
        *inputs, size = rankings.call_args.args
        passes = (
            ranking.match_signals(*inputs, ranking.per_source(size, inputs[-1])),
            ranking.all_signals(*inputs, size),
        )
        for name, signals in zip(("FIRST_PASS", "SECOND_PASS"), passes, strict=True):
            found[name] += examples_of(
                [(sentence.quote, values) for sentence, values in signals.items()], question["needs"]
            )
    return found


async def observe_status(web, question):
    """Run with and without the needed documents: the signals should tell a whole answer from the rest."""
    examples = []
    for removed in (web.questions.needed_documents(question), frozenset()):
        web.removed = removed
        with patch.object(outcome, "find_gaps", wraps=coverage.find_gaps) as gaps:
            result = await offline.run(web, question["question"], max_context_tokens=1000)
        plan, knowledge, findings = gaps.call_args.args
        if findings:
            signals = coverage.answer_signals(knowledge.probe(plan.question), knowledge, findings)
            whole = web.questions.answerable(result.context, question)
            examples.append(([signals, {}], [whole, not whole]))
    return examples


@patch.object(Knowledge, "release", lambda self: None)  # a run is studied after it ends
def collect(data, name):
    questions = QuestionSet(data, name)
    web = offline.MemoryWeb(questions)
    plans = {row["line"]: row["queries"] for row in read_jsonl(TUNING_PLANS) if row["set"] == name}
    examples = {}
    for line, question in enumerate(questions.questions[SCORED:][:MAX_QUESTIONS], SCORED):
        stand_in.recorded_plans = lambda: {" ".join(question["question"].split()): plans[line]}  # noqa: B023
        for model in [None] + [offline.StandInModel()] * (line in plans):
            for table, found in asyncio.run(observe(web, question, model)).items():
                examples.setdefault(table, []).extend(found)
        examples.setdefault("ANSWERED", []).extend(asyncio.run(observe_status(web, question)))
    return {table: as_arrays(found) for table, found in examples.items()}


def as_arrays(examples):
    rows = [signals for candidates, _ in examples for signals in candidates]
    names = dict.fromkeys(name for signals in rows for name in signals)
    columns = {name: np.array([signals.get(name, 0) for signals in rows], dtype=np.float32) for name in names}
    return columns, np.concatenate([right for _, right in examples]), np.array([len(right) for _, right in examples])


def fit(per_set):
    """Minimise the mean of -log(share of the right candidates), with every set counting alike."""
    names = list(dict.fromkeys(name for columns, _, _ in per_set for name in columns))
    x = np.vstack([np.stack([c.get(n, np.zeros(len(r), np.float32)) for n in names], 1) for c, r, _ in per_set])
    bounds = [BOUNDS.get(name, (None, None)) for name in names]
    if "long_page" in names:  # long pages get the same weights plus a correction, so that each kind informs the other
        x = np.hstack([x, x * x[:, [names.index("long_page")]]])
        bounds += [(0, None) if name in MATCHES else (None, None) for name in names]
    right = np.concatenate([right for _, right, _ in per_set])
    sizes = np.concatenate([sizes for _, _, sizes in per_set])
    importance = np.concatenate([np.full(len(sizes), 1 / len(sizes) / len(per_set)) for _, _, sizes in per_set])
    starts = np.cumsum(sizes) - sizes

    def loss(w):
        odds = np.exp((x @ w.astype(np.float32)).astype(np.float64))
        total, hit = np.add.reduceat(odds, starts), np.add.reduceat(odds * right, starts)
        slope = odds * (np.repeat(importance / total, sizes) - right * np.repeat(importance / hit, sizes))
        return importance @ np.log(total / hit) + PENALTY * w @ w, slope.astype(np.float32) @ x + 2 * PENALTY * w

    best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    return [dict(zip(names, row, strict=True)) for row in best.x.reshape(-1, len(names)).cumsum(0)], best.fun


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with Pool() as pool:
        collected = pool.starmap(collect, [(data, name) for name in SETS], 1)
    source = HEADER
    for table in collected[0]:
        fitted, loss = fit([examples[table] for examples in collected])
        print(f"{table}: loss {loss:.3f}")
        for title, values in zip((table, f"{table}_ON_LONG_PAGES"), fitted, strict=False):
            source += "".join([f"\n{title} = {{\n", *(f'    "{n}": {w:.2f},\n' for n, w in values.items()), "}\n"])
    Path(weights.__file__).write_text(source)


if __name__ == "__main__":
    main()
