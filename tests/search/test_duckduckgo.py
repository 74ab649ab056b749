"""The real ddgs against loopback."""

import asyncio
import signal
import sys

import pytest
from aiohttp import web
from ddgs.engines import ENGINES

from definable_research.core.errors import SearchError
from definable_research.core.pages import SearchResult
from definable_research.search import SearchScope, create_search_provider
from definable_research.search.duckduckgo import DuckDuckGo

PAGE = """<div class="result__body"><h2>Tides &amp; <b>moon</b></h2>
<a href="https://a.example/">The <b>moon</b>\n pulls.</a></div><div class="result__body"><h2>No link</h2></div>"""
FOUND = [SearchResult("https://a.example/", "Tides & moon", "The moon pulls.")]


async def test_hits_and_scope(service):
    server = await service(PAGE)
    scope = SearchScope(exclude_domains="b.example", max_age_days=7, region="gb")
    assert await create_search_provider(base_url=server.url, scope=scope).search("tides") == FOUND
    assert server.seen[0].params == {"q": "tides -site:b.example", "b": "", "l": "uk-en", "df": "w"}


async def test_throttling_is_retried(service):
    server = await service(lambda _: PAGE if len(server.seen) > 1 else web.Response(status=202))
    assert await create_search_provider(base_url=server.url).search("tides") == FOUND


@pytest.mark.parametrize("status", [200, 429])
async def test_no_hits_are_reported_as_empty_or_throttled(status, service):
    server = await service(lambda _: web.Response(status=status, text="<p>Nothing</p>"))
    with pytest.raises(SearchError, match=r"^duckduckgo: empty or throttled$"):
        await create_search_provider(base_url=server.url).search("tides")


async def test_other_engines_stand_behind_it(service, closed_port, monkeypatch):
    throttled, working = await service(lambda _: web.Response(status=202)), await service(PAGE)
    monkeypatch.setattr(DuckDuckGo, "default_url", throttled.url)
    for name, url in {"yahoo": closed_port, "startpage": working.url}.items():
        assert name in ENGINES["text"]
        monkeypatch.setitem(ENGINES["text"], name, type(name, (ENGINES["text"]["duckduckgo"],), {"search_url": url}))
    assert await create_search_provider().search("tides") == FOUND
    assert len(throttled.seen) == 1


async def test_no_network_is_named(closed_port):
    with pytest.raises(SearchError, match=r"duckduckgo: cannot reach .*network"):
        await asyncio.wait_for(create_search_provider(base_url=closed_port).search("tides"), 10)


async def test_silence_is_given_up(service):
    server = await service(lambda _: asyncio.sleep(60))
    with pytest.raises(SearchError, match="duckduckgo: no answer within"):
        await create_search_provider(base_url=server.url, timeout=0.5).search("tides")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
async def test_a_hanging_search_does_not_hold_up_ctrl_c(service):
    arrived = asyncio.Event()
    server = await service(lambda _: arrived.set() or asyncio.sleep(600))
    script = f"""
import asyncio, signal
from definable_research.search import create_search_provider
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    asyncio.run(create_search_provider(base_url={server.url!r}, timeout=600).search("tides"))
except KeyboardInterrupt:
    raise SystemExit(130)
"""
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", script)
    try:
        await asyncio.wait_for(arrived.wait(), 30)
        process.send_signal(signal.SIGINT)
        assert await asyncio.wait_for(process.wait(), 10) == 130
    finally:
        if process.returncode is None:
            process.kill()
