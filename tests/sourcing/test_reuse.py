import asyncio
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from definable_research import DeepResearch, DeepResearchConfig, SearchError, SearchResult
from definable_research.core.pages import Block, Hits, Page
from definable_research.sourcing.cache import Cache
from definable_research.sourcing.reuse import SharedSearch
from tests.sourcing.hosts import HOSTS

TALL = "The Veldra lighthouse is 41 metres tall."


class Gated:
    """A provider that answers when it is told to."""

    price, identity = 0.01, "gated"

    def __init__(self, reply=None):
        self.reply = [SearchResult("https://a.example")] if reply is None else reply
        self.gate, self.calls, self.open = asyncio.Event(), 0, 0

    async def search(self, query, max_results=10):
        self.calls += 1
        self.open += 1
        try:
            await self.gate.wait()
        finally:
            self.open -= 1
        if isinstance(self.reply, Exception):
            raise self.reply
        return self.reply


async def start(search, count):
    tasks = [asyncio.create_task(search.search("q")) for _ in range(count)]
    await asyncio.sleep(0.01)
    return tasks


async def test_concurrent_runs_share_requests_and_pay_once(net):
    net.found("a/", TALL)
    net.before_reply = lambda request: asyncio.sleep(0.7)
    engine = DeepResearch(config=net.settings(depth="quick", search_provider_config={"base_url": net.base, "price": 1}))
    results = await asyncio.gather(*(engine.arun(net.question) for _ in range(5)))
    assert all("41 metres" in result.context for result in results)
    assert net.requests == ["a/"]
    assert len(net.searches) == len({search["q"] for search in net.searches})
    assert sum(result.metrics.cost for result in results) == len(net.searches)
    await engine.arun(net.question)
    assert net.requests == ["a/", "a/"]  # nothing is kept without a cache_dir


async def test_the_others_go_on_and_pay_when_the_first_caller_leaves():
    provider = Gated()
    first, *others = await start(SharedSearch(provider), 3)
    first.cancel()
    await asyncio.wait([first])
    provider.gate.set()
    found = await asyncio.gather(*others)
    assert (provider.calls, sorted(hits.cost for hits in found)) == (1, [0, 0.01])
    found[0].clear()
    assert found[1] == provider.reply


async def test_the_last_to_leave_cancels_the_request_and_a_newcomer_starts_afresh():
    provider, before = Gated(), asyncio.all_tasks()
    tasks = await start(search := SharedSearch(provider), 2)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert (provider.open, asyncio.all_tasks()) == (0, before)
    provider.gate.set()
    assert await search.search("q") == provider.reply


async def test_a_failure_reaches_every_caller():
    provider = Gated(SearchError("down"))
    tasks = await start(SharedSearch(provider), 2)
    provider.gate.set()
    assert await asyncio.gather(*tasks, return_exceptions=True) == [provider.reply] * 2


@pytest.mark.parametrize(("options", "priced"), [(None, False), ({"price": 0.5}, True)])
async def test_a_search_function_has_no_price_unless_given_one_and_is_never_cached(options, priced, tmp_path):
    calls = []

    async def search(query, max_results=10):
        calls.append(query)
        return [SearchResult("https://a.example", content=TALL)]

    config = DeepResearchConfig(search_fn=search, search_provider_config=options, cache_dir=tmp_path)
    for _ in range(2):
        calls.clear()
        result = await DeepResearch(config=config).arun("How tall is the Veldra lighthouse?")
        assert calls
        assert result.metrics.cost == (0.5 * len(calls) if priced else None)


async def test_another_engine_is_served_from_the_cache_and_no_key_is_stored(net, tmp_path):
    net.found("a/", TALL, "2020-01-02")
    options = {"base_url": net.base.replace("//", "//me:hunter2@"), "price": 1}
    first = await net.research(cache_dir=tmp_path, search_provider_config=options)
    sent = len(net.searches), len(net.requests)
    second = await net.research(cache_dir=tmp_path, search_provider_config=options)
    assert (len(net.searches), len(net.requests)) == sent
    assert (second.context, second.sources) == (first.context, first.sources)
    assert (first.metrics.cost, second.metrics.cost) == (sent[0], 0)
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"41 metres" in stored
    assert b"hunter2" not in stored


@pytest.mark.parametrize("other", ["language", "address"])
async def test_a_search_is_cached_by_provider_and_scope(net, tmp_path, other):
    net.found("a/", TALL)
    await net.research(cache_dir=tmp_path)
    net.searches.clear()
    change = {"language": "de"} if other == "language" else {"search_provider_config": {"base_url": net.url("b/")}}
    await net.research(cache_dir=tmp_path, **change)
    assert net.searches


@pytest.mark.parametrize(
    "stricter",
    [
        {"allow_private_hosts": False},
        {"exclude_domains": HOSTS["via"]},
        {"include_domains": [HOSTS["a"], HOSTS["b"]]},
        {"respect_robots": True},
        {"max_age_days": 30},
        {"trust": {"domains": {HOSTS["b"]: 0}, "minimum": 0.1}},
    ],
)
async def test_a_cached_page_is_not_served_to_a_stricter_engine(net, tmp_path, stricter):
    net.hit("a/")
    net.redirect("a/", "via/")
    net.redirect("via/", "b/")
    net.page("b/", TALL, "2020-01-02")
    net.text("b/robots.txt", "User-agent: *\nDisallow: /")
    assert "41 metres" in (await net.research(cache_dir=tmp_path)).context
    assert "41 metres" not in (await net.research(cache_dir=tmp_path, **stricter)).context


async def test_a_failed_page_is_asked_for_again(net, tmp_path):
    net.hit("a/")
    await net.research(cache_dir=tmp_path)
    net.page("a/", TALL)
    assert "41 metres" in (await net.research(cache_dir=tmp_path)).context


@pytest.mark.parametrize("reply", [SearchError("down"), [], Hits([SearchResult("https://a.example")], ["b: down"])])
async def test_a_failed_empty_or_partial_search_is_not_cached(tmp_path, reply):
    provider = Gated(reply)
    provider.gate.set()
    search = SharedSearch(provider, Cache(tmp_path, 60))
    for _ in range(2):
        await asyncio.gather(search.search("q"), return_exceptions=True)
    assert provider.calls == 2


async def test_closing_the_engine_reaches_the_wrapped_provider():
    provider, closed = Gated(), asyncio.Event()

    async def aclose():
        closed.set()

    provider.aclose = aclose
    await DeepResearch(search_provider=provider).aclose()
    assert closed.is_set()


async def test_entries_expire_by_the_shorter_of_two_lifetimes(tmp_path, monkeypatch):
    brief, lasting = Cache(tmp_path, 10), Cache(tmp_path, 1000)
    await brief.put("brief", str, "x")
    await lasting.put("lasting", str, "y")
    later = time.time() + 100
    monkeypatch.setattr(time, "time", lambda: later)
    found = [await cache.get(key, str) for cache in (brief, lasting) for key in ("brief", "lasting")]
    assert found == [None, None, None, "y"]


async def test_the_oldest_entries_go_when_the_cache_is_full(tmp_path):
    cache = Cache(tmp_path, 60, max_bytes=300_000)
    for number in range(40):
        await cache.put(number, str, "x" * 50_000)
    assert (await cache.get(0, str), await cache.get(39, str)) == (None, "x" * 50_000)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 400_000


async def test_a_damaged_locked_or_deleted_cache_only_misses(tmp_path):
    cache, page = Cache(tmp_path, 60), Page("https://a.example", "A", (Block("x", "row", "s", "l", "page 1"),))
    for harm in (lambda: cache.path.write_bytes(b"not a database" * 100), cache.path.unlink):
        harm()
        assert await cache.get("k", Page) is None
        await cache.put("k", Page, page)
        assert await cache.get("k", Page) == page
    with closing(sqlite3.connect(cache.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        await cache.put("late", str, "x")
        assert (await cache.get("late", str), await cache.get("k", Page)) == (None, page)


WRITER = """
import asyncio, itertools, pathlib, sys
from definable_research.sourcing.cache import Cache

async def main():
    cache = Cache(pathlib.Path(sys.argv[1]), 60)
    for number in itertools.count():
        await cache.put(number % 20, str, str(number % 10) * 200_000)
        if number == 30:
            print(flush=True)

asyncio.run(main())
"""


def test_processes_that_write_together_and_are_killed_leave_whole_entries(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE) for _ in range(2)]
    try:
        assert all(writer.stdout.readline() for writer in writers)
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    cache = Cache(tmp_path, 60)
    assert all(asyncio.run(cache.get(number, str)) == str(number % 10) * 200_000 for number in range(20))
