"""Score main-text extraction: python benchmarks/extraction.py DATA_FOLDER [--worst N]

DATA_FOLDER holds one folder for each set, with `gold.jsonl.gz` and `html/ID.html.gz`. A gold record has either
the page's whole `text`, scored as word 4-grams, or snippets that must (`with`) and must not (`without`) appear.
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from pathlib import Path
from statistics import mean

from definable_research.core.errors import ReadError
from definable_research.reading.formats import parse_bytes


def four_grams(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return Counter(tuple(words[start : start + 4]) for start in range(max(len(words) - 3, min(len(words), 1))))


def score(text: str, gold: dict) -> tuple[float, float]:
    """Precision and recall. A page that gave no text scores 0 on both."""
    if "text" in gold:
        found, wanted = four_grams(text), four_grams(gold["text"])
        right = (found & wanted).total()
        return right / max(found.total(), 1), right / wanted.total()
    text = " ".join(text.split())
    right, wrong = (sum(" ".join(snippet.split()) in text for snippet in gold[key]) for key in ("with", "without"))
    return right / max(right + wrong, 1), right / len(gold["with"])


def measure(folder: Path, worst: int) -> None:
    with gzip.open(folder / "gold.jsonl.gz", "rt", encoding="utf-8") as lines:
        labelled = [gold for gold in map(json.loads, lines) if gold.get("text") or gold.get("with")]
    results, seconds = [], 0.0
    for gold in labelled:
        data = gzip.decompress((folder / "html" / f"{gold['id']}.html.gz").read_bytes())
        started = time.process_time()
        try:
            text, refusal = parse_bytes(data, gold["url"] or "", media_type="text/html").text, ""
        except ReadError as error:
            text, refusal = "", str(error)
        seconds += time.process_time() - started
        results.append((*score(text, gold), gold["id"], refusal))
    precision, recall = (mean(result[column] for result in results) for column in (0, 1))
    print(
        f"{folder.name}: {len(results)} pages, precision {precision:.3f}, recall {recall:.3f}, "
        f"{1000 * seconds / len(results):.1f} ms a page"
    )
    for precision, recall, name, refusal in sorted(results, key=lambda result: result[0] * result[1])[:worst]:
        print(f"  {name}: precision {precision:.2f}, recall {recall:.2f} {refusal}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--worst", type=int, default=0, help="also list this many of the worst pages")
    arguments = parser.parse_args()
    parse_bytes(b"<html>Imports are not timed.", "")
    for labels in sorted(arguments.data.glob("*/gold.jsonl.gz")):
        measure(labels.parent, arguments.worst)
