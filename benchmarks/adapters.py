"""The time that each adapter adds to a turn: python -m benchmarks.adapters [ROUNDS]

Each framework holds the same conversation with and without research, against an instant model on loopback. The
engine is replaced by one that replays a full-budget result, so what is left is the adapter and the layer, with the
framework's own cost of carrying the longer prompt and the stored results.
"""

import asyncio
import gc
import itertools
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from aiohttp import web

from definable_research import DeepResearch, DeepResearchConfig
from definable_research.layer.transcripts import write_note
from tests.integrations.host_server import HostServer
from tests.integrations.hosts import HOSTS

DOCS = Path(__file__).parents[1] / "docs"
TURNS = 20
SHOWN = {"turns 1-3": range(3), "turns 18-20": range(17, 20)}


class Replay(DeepResearch):
    def __init__(self, config, events):
        super().__init__(config=config)
        self.events, self.serials = events, itertools.count()

    async def arun_stream(self, query, **options):
        *progress, completed = self.events
        for event in progress:
            yield event
        # No two results are equal, so no cache can stand in for reading one.
        result = completed.result.model_copy(update={"query": f"{query} {next(self.serials)}"})
        yield completed.model_copy(update={"result": result})


async def record():
    """A real run over this project's docs, on enough subjects to fill the default budget."""
    config = DeepResearchConfig(documents=DOCS, min_relevance=0, depth="deep")
    subjects = [f"{page.stem} settings and limits" for page in sorted(DOCS.glob("*.md"))]
    run = DeepResearch(config=config).arun_stream("What are the settings and limits?", sub_questions=subjects)
    events = [event async for event in run]
    result = events[-1].result
    sizes = f"{len(result.model_dump_json()) // 1000} kB, packed {len(write_note(result)) // 1000} kB"
    print(f"{len(events)} events; a result of {result.metrics.context_tokens} tokens, {sizes}")
    return Replay(config, events)


async def added_ms(kind, url, engine, rounds):
    hosts, added = [kind(url, None), kind(url, engine)], defaultdict(list)
    for _ in range(rounds):
        chats = [host.chat() for host in hosts]
        for turn in range(TURNS):
            plain, researched = [await milliseconds(chat.ask(f"Question {turn}?")) for chat in chats]
            added[turn].append(researched - plain)
    return [median(ms for turn in turns for ms in added[turn]) for turns in SHOWN.values()]


async def milliseconds(work):
    start = time.process_time()  # the model's server is in this process, and other programs do not count
    await work
    return (time.process_time() - start) * 1000


async def main(rounds=7):
    server, app = HostServer(lambda body: "So it is [1]."), web.Application()
    app.router.add_post("/{path:.*}", server.handle)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    engine = await record()
    gc.freeze()
    print(f"{'median ms added':22}", *(f"{title:>12}" for title in SHOWN))
    for kind in HOSTS:
        figures = await added_ms(kind, f"http://127.0.0.1:{runner.addresses[0][1]}", engine, rounds)
        print(f"{kind.__name__:22}", *(f"{ms:12.1f}" for ms in figures))
        server.bodies.clear()
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
