"""Fit the ranking weights on the tuning questions, and rewrite definable_research/engine/weights.py.

    PLANS=plans.jsonl python -m benchmarks.fit_weights DATA

The scored questions are never seen. Each needed string is one example: the weights are those under which the
sentences that hold it get the largest share. Questions that PLANS has a plan for are also run with that plan.
"""

import argparse
import asyncio
from itertools import pairwise
from multiprocessing import Pool
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize

from benchmarks import offline, stand_in
from benchmarks.datasets import SCORED, SETS, QuestionSet, holds, plain_words
from definable_research.engine import gathering, hits, ranking, weights

PENALTY = 4e-4
MAX_QUESTIONS = 200
HEADER = (
    '''"""What each signal counts for, in log odds. benchmarks/fit_weights.py fits them and writes this file."""\n'''
)


def states(text, need):
    """Whether the text holds the need, or is a large part of a need that spans sentences."""
    words, pairs = plain_words(text), set(pairwise(plain_words(need)))
    return holds(words, need) or (len(pairs) > 6 and len(pairs.intersection(pairwise(words))) >= 0.5 * len(pairs))


def examples_of(candidates, question):
    """(signals, whether each is right) for each need of the alternative that the (text, signals) pairs cover best."""
    marked = [[[states(text, need) for text, _ in candidates] for need in needs] for needs in question["needs"][:8]]
    best = max(marked, key=lambda rows: sum(map(any, rows)) / len(rows))
    return [([signals for _, signals in candidates], row) for row in best if any(row) and not all(row)]


async def observe(web, question, model):
    """Run the engine, and note what it had to choose among: hits in each search, and sentences at the end."""
    with (
        patch.object(gathering, "hit_signals", wraps=hits.hit_signals) as searches,
        patch.object(ranking, "all_signals", wraps=ranking.all_signals) as rankings,
    ):
        await offline.run(web, question["question"], model, max_context_tokens=1000)
    found = {"HITS": [], "FIRST_PASS": [], "SECOND_PASS": []}
    for call in searches.call_args_list:
        texts = [web.questions.by_id[hit.url.rpartition("/")[2]]["text"] for hit in call.args[0]]
        found["HITS"] += examples_of(list(zip(texts, hits.hit_signals(*call.args).values(), strict=True)), question)
    if rankings.called:
        *inputs, size = rankings.call_args.args
        passes = ranking.match_signals(*inputs, size // 2), ranking.all_signals(*inputs, size)
        for name, signals in zip(("FIRST_PASS", "SECOND_PASS"), passes, strict=True):
            found[name] += examples_of([(sentence.quote, values) for sentence, values in signals.items()], question)
    return found


def collect(data, name):
    questions = QuestionSet(data, name)
    web, plans = offline.MemoryWeb(questions), stand_in.recorded_plans()
    examples = {}
    for question in questions.questions[SCORED:][:MAX_QUESTIONS]:
        for model in [None] + [offline.StandInModel()] * (" ".join(question["question"].split()) in plans):
            for table, found in asyncio.run(observe(web, question, model)).items():
                examples.setdefault(table, []).extend(found)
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
    right = np.concatenate([right for _, right, _ in per_set])
    sizes = np.concatenate([sizes for _, _, sizes in per_set])
    importance = np.concatenate([np.full(len(sizes), 1 / len(sizes) / len(per_set)) for _, _, sizes in per_set])
    starts = np.cumsum(sizes) - sizes

    def loss(w):
        odds = np.exp((x @ w.astype(np.float32)).astype(np.float64))
        total, hit = np.add.reduceat(odds, starts), np.add.reduceat(odds * right, starts)
        slope = odds * (np.repeat(importance / total, sizes) - right * np.repeat(importance / hit, sizes))
        return importance @ np.log(total / hit) + PENALTY * w @ w, slope.astype(np.float32) @ x + 2 * PENALTY * w

    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    return dict(zip(names, best.x, strict=True)), best.fun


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
        source += "".join([f"\n{table} = {{\n", *(f'    "{name}": {w:.2f},\n' for name, w in fitted.items()), "}\n"])
    Path(weights.__file__).write_text(source)


if __name__ == "__main__":
    main()
