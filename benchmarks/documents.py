"""Time and memory to index folders, and the ranking of queries over them.

    python benchmarks/documents.py FOLDER... [--cache-dir DIR] [--query TEXT]... [--labelled SET]

The sets are in documents_queries.json. `databases` is for Debian's postgresql-doc-15/html and sqlite3, and was used to
choose the ranking's weights. `programming` is for python3.11/html, python-django-doc/html and git-doc, and was not.

Memory is the peak of this process and its workers together, sampled every 50 ms. Linux only.
"""

import argparse
import asyncio
import json
import re
import resource
import time
from contextlib import suppress
from pathlib import Path

from definable_research.documents import DocumentLibrary

LABELS = json.loads(Path(__file__).with_name("documents_queries.json").read_text())


def resident_mb(process: str = "self") -> float:
    size = 0.0
    with suppress(OSError):  # a worker may end meanwhile
        size += int(Path(f"/proc/{process}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            size += sum(map(resident_mb, children.read_text().split()))
    return size


async def sample_memory(samples: list[float]) -> None:
    while True:
        samples.append(resident_mb())
        await asyncio.sleep(0.05)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--cache-dir", type=Path)
    parser.add_argument("--query", action="append", default=[])
    parser.add_argument("--labelled", choices=["databases", "programming"])
    arguments = parser.parse_args()
    labels = LABELS.get(arguments.labelled, {})

    samples: list[float] = []
    sampler = asyncio.create_task(sample_memory(samples))
    started = time.perf_counter()
    library = DocumentLibrary(arguments.folders, cache_dir=arguments.cache_dir)
    first = await library.search("introduction")
    print(f"first search: {time.perf_counter() - started:.1f} s, {len(first.failures)} files unreadable")
    ranks = []
    for query in [*arguments.query, *labels]:
        started = time.perf_counter()
        hits = await library.search(query, 5)
        print(f"{query}: {time.perf_counter() - started:.2f} s")
        for hit in hits:
            print(f"    {'/'.join(hit.url.split('/')[-2:]):55} {hit.title[:60]}")
        if query in labels:
            ranks.append(next((n for n, hit in enumerate(hits, 1) if re.search(labels[query], hit.url)), 0))
    sampler.cancel()
    await library.aclose()
    if ranks:
        print(f"of {len(ranks)} queries, a right page is first for {ranks.count(1)}", end=" ")
        print(f"and in the first five for {len(ranks) - ranks.count(0)}")

    own, workers = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in (own, workers))
    print(f"CPU: {cpu:.1f} s; memory: {max(samples):.0f} MB")


if __name__ == "__main__":
    asyncio.run(main())
