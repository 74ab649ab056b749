import asyncio
import gzip
from datetime import date

import pytest
from aiohttp import web

from definable_research.core.errors import ReadError, RefusedError
from definable_research.core.pages import SearchResult
from definable_research.reading import fetch, guard
from definable_research.reading.fetch import Fetcher
from definable_research.reading.web import WebReader


async def hello(request):
    return web.Response(text="<p>Hello.</p>", content_type="text/html")


def redirect(to, **headers):
    return web.Response(status=302, headers={"Location": to, **headers})


@pytest.fixture
async def read():
    reader = WebReader(allow_private_hosts=True)
    yield lambda url, **fields: reader.read(SearchResult(url, **fields))
    await reader.aclose()


@pytest.fixture
async def watched(serve):
    """A server's address, and the requests that reached it."""
    requests = []

    async def handler(request):
        requests.append(request)
        return await hello(request)

    return await serve(handler), requests


@pytest.fixture
async def guarded(monkeypatch):
    """A guarded fetcher for which 127.0.0.2 plays a public server, and every name resolves to it."""
    monkeypatch.setattr(guard, "is_public", lambda address: address == "127.0.0.2")

    async def resolve(host):
        return ["127.0.0.2"]

    fetcher = Fetcher(resolve=resolve)
    yield fetcher
    await fetcher.aclose()


async def test_a_page_is_cited_by_its_final_clean_url(serve, read):
    async def handler(request):
        if request.path == "/old":
            return redirect("/new?id=1&utm_source=x#top", **{"Set-Cookie": "seen=1"})
        return web.Response(text=f"Cookie {request.cookies.get('seen')}.")

    base = await serve(handler)
    page = await read(f"{base}/old", title="From search", published="2024-03-05")
    assert (page.url, page.title, page.published) == (f"{base}/new?id=1", "From search", date(2024, 3, 5))
    assert page.text == "Cookie 1."
    assert (await read(f"{base}/new")).text == "Cookie None."


async def test_given_content_is_not_fetched(watched, read):
    url, requests = watched
    assert (await read(url, content="# Port\n\nIt is **open**.")).text == "Port\nIt is open."
    assert not requests


async def test_connections_are_reused_and_look_like_a_browser(serve, read):
    peers = set()

    async def handler(request):
        peers.add(request.transport.get_extra_info("peername"))
        return web.Response(text=request.headers["User-Agent"])

    url = await serve(handler)
    assert all(["Chrome" in (await read(url)).text for _ in range(3)])
    assert len(peers) == 1


async def test_a_pdf_without_extension_and_a_declared_charset(serve, read, make_pdf):
    async def handler(request):
        if request.path == "/report":
            return web.Response(body=make_pdf(["Tolls rose."]))
        return web.Response(text="<p>Да</p>", content_type="text/html", charset="koi8-r")

    base = await serve(handler)
    assert [(await read(base + path)).text for path in ("/report", "/ru")] == ["Tolls rose.", "Да"]


@pytest.mark.parametrize(("status", "reason"), [(403, "HTTP 403"), (429, "HTTP 429"), (302, "redirects")])
async def test_failures_name_their_cause(serve, read, status, reason):
    async def handler(request):
        return web.Response(status=status, headers={"Location": "/", "Retry-After": "3600"})

    with pytest.raises(ReadError, match=reason):
        await read(await serve(handler))


async def test_silent_and_dripping_pages_time_out_and_hold_up_no_other(serve):
    async def handler(request):
        if request.path == "/fine":
            return await hello(request)
        response = web.StreamResponse()
        while True:
            if request.path == "/drip":
                await response.prepare(request)
                await response.write(b"a")
            await asyncio.sleep(0.05)

    base, fetcher = await serve(handler), Fetcher(True, timeout=1.5)
    slow = [asyncio.create_task(fetcher.fetch(base + path)) for path in ("/silent", "/drip")]
    assert (await fetcher.fetch(f"{base}/fine")).body == b"<p>Hello.</p>"
    assert not any(task.done() for task in slow)
    assert list(map(str, await asyncio.gather(*slow, return_exceptions=True))) == ["timed out after 1.5 s"] * 2
    await fetcher.aclose()


@pytest.mark.parametrize("form", ["declared", "chunked", "gzip"])
async def test_a_huge_body_is_stopped_at_the_limit(serve, read, form):
    megabyte, sent = b"a" * 1_000_000, []

    async def handler(request):
        if form == "gzip":
            return web.Response(body=gzip.compress(megabyte * 50, 1), headers={"Content-Encoding": "gzip"})
        response = web.StreamResponse(headers={"Content-Length": "50000000"} if form == "declared" else {})
        await response.prepare(request)
        for _ in range(50):
            sent.append(await response.write(megabyte))
        return response

    with pytest.raises(ReadError, match="larger than 20 MB"):
        await read(await serve(handler))
    assert len(sent) < 50


@pytest.mark.parametrize("accepted", [1, 2, 100])
async def test_a_host_is_read_in_full_within_its_limit(serve, read, accepted):
    active = most = 0

    async def handler(request):
        nonlocal active, most
        if active >= accepted:
            return web.Response(status=429)
        active += 1
        most = max(most, active)
        await asyncio.sleep(0.05)
        active -= 1
        return await hello(request)

    base = await serve(handler)
    pages = await asyncio.gather(*(read(f"{base}/{n}") for n in range(20)))
    assert [page.text for page in pages] == ["Hello."] * 20
    assert most <= fetch.PER_HOST


async def test_cancelling_closes_the_connection_and_leaves_no_task(serve):
    arrived, dropped = asyncio.Event(), asyncio.Event()

    async def handler(request):
        arrived.set()
        try:
            await asyncio.sleep(60)
        finally:
            dropped.set()

    url, reader, before = await serve(handler), WebReader(allow_private_hosts=True), asyncio.all_tasks()
    task = asyncio.create_task(reader.read(SearchResult(url)))
    await asyncio.wait_for(arrived.wait(), 5)
    task.cancel()
    await asyncio.wait_for(dropped.wait(), 5)
    await asyncio.sleep(0.05)
    assert task.cancelled()
    assert asyncio.all_tasks() == before
    await reader.aclose()


async def test_one_reader_serves_several_loops(watched):
    reader = WebReader(allow_private_hosts=True)
    for _ in range(2):
        assert (await asyncio.to_thread(asyncio.run, reader.read(SearchResult(watched[0])))).text == "Hello."


async def test_loopback_and_files_are_refused_by_default(watched, tmp_path, read):
    url, requests = watched
    for address in (url, url.replace("127.0.0.1", "localhost"), url.replace("127.0.0.1", "0x7f.1")):
        with pytest.raises(RefusedError):
            await WebReader().read(SearchResult(address))
    (tmp_path / "a.txt").write_text("Private.")
    with pytest.raises(RefusedError):
        await read((tmp_path / "a.txt").as_uri())
    assert not requests


async def test_a_redirect_to_a_refused_address_is_not_followed(serve, watched, guarded, tmp_path):
    async def handler(request):
        return redirect(request.query["to"])

    url, requests = watched
    public = await serve(handler, "127.0.0.2")
    for to in (url, (tmp_path / "a.txt").as_uri()):
        with pytest.raises(RefusedError):
            await guarded.fetch(f"{public}/?to={to}")
    assert not requests


async def test_the_checked_address_is_pinned_and_no_proxy_is_used(serve, watched, guarded, monkeypatch):
    proxy, requests = watched
    monkeypatch.setenv("http_proxy", proxy)
    url = (await serve(hello, "127.0.0.2")).replace("127.0.0.2", "pinned.invalid")
    assert (await guarded.fetch(url)).body == b"<p>Hello.</p>"
    assert not requests
