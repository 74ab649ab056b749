"""Time and memory to index folders, and the ranking of queries over them.

    python benchmarks/documents.py FOLDER... [--cache-dir DIR] [--query TEXT]...

Memory is the peak resident size of this process plus that of every worker, taken as the largest one's. Linux only.
"""

import argparse
import asyncio
import os
import resource
import time
from pathlib import Path

from definable_research.documents import DocumentLibrary


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--cache-dir", type=Path)
    parser.add_argument("--query", action="append", default=[])
    arguments = parser.parse_args()

    started = time.perf_counter()
    library = DocumentLibrary(arguments.folders, cache_dir=arguments.cache_dir)
    first = await library.search("introduction")
    print(f"first search: {time.perf_counter() - started:.1f} s, {len(first.failures)} files unreadable")
    for query in arguments.query:
        started = time.perf_counter()
        hits = await library.search(query, 5)
        print(f"{query}: {time.perf_counter() - started:.2f} s")
        for hit in hits:
            print(f"    {'/'.join(hit.url.split('/')[-2:]):55} {hit.title[:60]}")
    await library.aclose()

    own, workers = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in (own, workers))
    cores = len(os.sched_getaffinity(0))
    print(f"CPU: {cpu:.1f} s; memory: {own.ru_maxrss // 1024} MB + {cores} workers x {workers.ru_maxrss // 1024} MB")


if __name__ == "__main__":
    asyncio.run(main())
