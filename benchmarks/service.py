"""What the service adds to a run, and whether it loses jobs under load.

    python -m benchmarks.service [--database-url URL]

The server is a real `serve` process. It researches examples/fenwick-ferry with no model, so a run is short and the
service's share of it is plain. The client runs on the same machine.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import sys
import time
from collections import Counter
from contextlib import aclosing, asynccontextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from definable_research import DeepResearch, DeepResearchConfig

DOCUMENTS = Path(__file__).parents[1] / "examples" / "fenwick-ferry"
QUESTIONS = [
    "How much will the new ferry cost?",
    "When does regular service start?",
    "How many passengers will the ferry carry, and how long is the crossing?",
    "When will the charger be installed?",
]


@asynccontextmanager
async def running(*arguments):
    """Run a command, and give the first line that it says."""
    command = [sys.executable, "-m", "definable_research", *arguments, "--docs", DOCUMENTS]
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    try:
        if "queue research-" not in (said := (await process.stderr.readline()).decode()):
            sys.exit(said)
        yield said
    finally:
        if process.returncode is None:
            process.terminate()
        await process.communicate()


@asynccontextmanager
async def serving(*flags):
    async with running("serve", "--port", "0", *flags) as said:
        address, connector = re.search(r"http://\S+", said)[0], aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(address, connector=connector, raise_for_status=True) as client:
            yield client


async def submit(client, question):
    async with client.post("/v1/research", json={"question": question}) as reply:
        return (await reply.json())["id"]


async def open_stream(client, id):
    return await client.get(f"/v1/research/{id}/events")


async def is_whole(stream):
    """Whether it gives every event once, in order, and ends with a result."""
    text = await stream.text()
    ids, events = re.findall("^id: (.*)", text, re.M), re.findall("^data: (.*)", text, re.M)
    return ids == [*map(str, range(len(ids) - 1)), "end"] and "result" in json.loads(events[-1])


async def overhead(client, runs):
    """Each question is run in this process and then through the service, from the request to the last event."""
    direct, added = [], []
    async with aclosing(DeepResearch(config=DeepResearchConfig(documents=DOCUMENTS))) as engine:
        for question in islice(cycle(QUESTIONS), runs + len(QUESTIONS)):
            start = time.perf_counter()
            await engine.arun(question)
            middle = time.perf_counter()
            assert await is_whole(await open_stream(client, await submit(client, question)))
            direct.append((middle - start) * 1000)
            added.append((time.perf_counter() - middle) * 1000 - direct[-1])
    direct, added = direct[-runs:], added[-runs:]  # the first round warms both up
    print(f"{runs} runs, one at a time: {statistics.median(direct):.0f} ms each in the library (p50)")
    print(f"  the service adds {statistics.median(added):.0f} ms (p50), {p95(added):.0f} ms (p95)")


async def load(client, flags, jobs, streams):
    """The worker starts only when every job is accepted and every stream open, so all are held at once."""
    start = time.perf_counter()
    ids = await asyncio.gather(*(submit(client, question) for question in islice(cycle(QUESTIONS), jobs)))
    print(f"{jobs} jobs sent at once: accepted in {time.perf_counter() - start:.1f} s")
    opened = await asyncio.gather(*(open_stream(client, id) for id in ids[:: jobs // streams]))
    reading, listings = asyncio.gather(*map(is_whole, opened)), []
    async with running("worker", *flags):
        start, statuses = time.perf_counter(), Counter(queued=jobs)
        while (statuses["queued"] or statuses["running"]) and time.perf_counter() < start + 300:
            await asyncio.sleep(0.25)
            asked = time.perf_counter()
            async with client.get("/v1/research", params={"limit": jobs}) as reply:
                statuses = Counter(job["status"] for job in await reply.json() if job["id"] in ids)
            listings.append((time.perf_counter() - asked) * 1000)
        whole, took = sum(await reading), time.perf_counter() - start
    print(f"  one worker did {statuses['done']} in {took:.1f} s; {jobs - statuses['done']} lost")
    print(f"  {whole} of {len(opened)} streams whole")
    print(f"  listing them meanwhile: {statistics.median(listings):.0f} ms (p50), {max(listings):.0f} ms at worst")
    return statuses["done"] == jobs and whole == streams


def p95(values):
    return statistics.quantiles(values, n=20)[-1]


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database-url", help="an empty Postgres database, in place of SQLite")
    url = parser.parse_args().database_url
    print(f"{os.cpu_count()} cores, {'Postgres' if url else 'SQLite'}")
    with TemporaryDirectory() as folder:
        flags = ["--database-url", url] if url else ["--data-dir", folder]
        async with serving(*flags) as client:
            await overhead(client, runs=40)
        async with serving(*flags, "--concurrency", "0") as client:
            return await load(client, flags, jobs=200, streams=50)


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
