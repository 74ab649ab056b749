"""The shared path, through SearXNG."""

import asyncio
import gzip
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from definable_research.core.errors import SearchError
from definable_research.search import create_search_provider, pacing

FOUND = {"results": [{"url": "https://a.example/", "title": "A"}]}


def searxng(url, **options):
    return create_search_provider("searxng", base_url=url, **options)


@pytest.mark.parametrize(
    "refusal",
    [
        lambda: web.json_response({"results": []}, status=202),
        lambda: web.Response(status=429, headers={"Retry-After": "1"}),
        lambda: web.Response(status=429, headers={"Retry-After": "soon"}),
        lambda: web.Response(status=503, headers={"Retry-After": formatdate(time.time() + 2, usegmt=True)}),
    ],
)
async def test_a_backend_that_throttles_after_two_queries_is_waited_for(refusal, service):
    times = []

    def reply(_):
        times.append(time.monotonic())
        return refusal() if len(times) == 3 else FOUND

    provider = searxng((await service(reply)).url)
    assert all([await provider.search(query) for query in "abc"])
    assert len(times) == 4
    assert times[3] - times[2] > 0.9


async def test_a_pause_holds_for_other_runs_loops_and_provider_objects(service):
    server = await service(lambda _: web.Response(status=429, headers={"Retry-After": "600"}))
    first, second = searxng(server.url), searxng(server.url)
    with pytest.raises(SearchError, match="throttled"):
        await first.search("a")
    with pytest.raises(SearchError, match="throttled: the next request is allowed in"):
        await asyncio.to_thread(asyncio.run, second.search("b"))
    assert len(server.seen) == 1
    assert await searxng((await service(FOUND)).url).search("c")


async def test_endless_throttling_is_given_up(service):
    server = await service(lambda _: web.Response(status=429, headers={"Retry-After": "0"}))
    with pytest.raises(SearchError, match=r"searxng: throttled \(HTTP 429\)"):
        await searxng(server.url).search("a")


async def test_the_rate_limit_spaces_requests_and_bounds_the_wait(service, monkeypatch):
    provider = searxng((await service(FOUND)).url, requests_per_second=10)
    start = time.monotonic()
    await asyncio.gather(*map(provider.search, "abcd"))
    assert time.monotonic() - start >= 0.3
    monkeypatch.setattr(pacing, "MAX_WAIT", 0.15)
    outcomes = await asyncio.gather(*map(provider.search, "abcdef"), return_exceptions=True)
    assert any("throttled" in str(outcome) for outcome in outcomes)


async def test_a_hundred_searches_are_in_flight_at_once(service):
    everyone = asyncio.Barrier(100)

    async def reply(_):
        await everyone.wait()
        return FOUND

    provider = searxng((await service(reply)).url)
    assert all(await asyncio.gather(*(provider.search(f"q{n}") for n in range(100))))


async def test_connections_are_reused_until_closed(service):
    server = await service(FOUND)
    provider = searxng(server.url + "/search/")
    for query in "abc":
        await provider.search(query)
    await provider.aclose()
    await provider.search("d")
    first, second, third, fourth = (request.peer for request in server.seen)
    assert first == second == third != fourth
    assert server.seen[0].path == "/search"


async def test_a_passing_failure_is_retried_and_a_lasting_one_named(service):
    flaky = await service(lambda _: FOUND if len(flaky.seen) > 1 else web.Response(status=502))
    assert await searxng(flaky.url).search("a")
    broken = await service(lambda _: web.json_response({"error": "disk\x1b\nfull"}, status=500))
    with pytest.raises(SearchError, match=r"^searxng: HTTP 500: disk full$"):
        await searxng(broken.url).search("a")
    assert len(broken.seen) == 3


async def silent(_):
    await asyncio.sleep(60)


async def dripping(request):
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b" ")
        await asyncio.sleep(0.05)


@pytest.mark.parametrize("reply", [silent, dripping])
async def test_a_backend_that_never_finishes_is_given_up(reply, service):
    with pytest.raises(SearchError, match=r"^searxng: no answer within 0\.3 s"):
        await searxng((await service(reply)).url, timeout=0.3).search("a")


async def test_no_network_is_named_and_a_password_is_not(closed_port):
    with pytest.raises(SearchError, match=r"searxng: cannot reach 127\.0\.0\.1 .*network") as caught:
        await searxng(closed_port.replace("//", "//user:hunter2@")).search("a")
    assert "hunter2" not in str(caught.value)


async def test_a_password_in_the_address_is_sent(service):
    server = await service(FOUND)
    await searxng(server.url.replace("//", "//user:pass@")).search("a")
    assert server.seen[0].headers["Authorization"] == "Basic dXNlcjpwYXNz"


async def test_a_huge_reply_is_refused(service):
    body = gzip.compress(b" " * 30_000_000, 1)
    server = await service(lambda _: web.Response(body=body, headers={"Content-Encoding": "gzip"}))
    with pytest.raises(SearchError, match="larger than 20 MB"):
        await searxng(server.url).search("a")


async def test_cancelling_drops_the_request(service):
    arrived, dropped = asyncio.Event(), asyncio.Event()

    async def reply(request):
        arrived.set()
        try:
            await silent(request)
        finally:
            dropped.set()

    task = asyncio.create_task(searxng((await service(reply)).url).search("a"))
    await arrived.wait()
    task.cancel()
    await asyncio.wait_for(dropped.wait(), 5)
    assert task.cancelled()


async def test_repeats_are_dropped_before_the_count_is_applied(service):
    server = await service({"results": [{"url": f"https://{host}.example/"} for host in "aabc"]})
    found = await searxng(server.url).search("q", 2)
    assert [hit.url for hit in found] == ["https://a.example/", "https://b.example/"]
