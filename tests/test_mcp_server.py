"""The MCP server with the official client: in this process, and as the real command on each transport."""

import asyncio
import os
import re
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import asynccontextmanager

import pytest
from aiohttp import ClientSession, web
from mcp import Client, StdioServerParameters

from definable_research import ConfigurationError, DeepResearch, DeepResearchConfig, SearchError, SearchResult
from definable_research import mcp_server as module
from definable_research.testing import StaticSearch

PAGES = {
    "kettle": "The Zephyr kettle holds 1.7 litres of water. The price of the Zephyr kettle is 49 euros.",
    "bicycle": "The Orbit bicycle weighs 9 kilograms in total.",
}
KETTLE, BICYCLE = "How much water does the Zephyr kettle hold?", "What does the Orbit bicycle weigh?"
COMMAND = [sys.executable, "-m", "definable_research", "mcp"]


def connect(search_fn=None):
    pages = [SearchResult(f"https://{name}.example/", name, content=text) for name, text in PAGES.items()]
    config = DeepResearchConfig(search_fn=search_fn or StaticSearch(pages).search)
    return Client(module.create_server(DeepResearch(config=config)))


async def research(client, query, **arguments):
    return await client.call_tool("research", {"query": query, **arguments})


def numbered(reply):
    return [(source["number"], source["title"]) for source in reply.structured_content["sources"]]


@asynccontextmanager
async def over_stdio(*flags):
    yield StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], *flags], env=dict(os.environ))


@asynccontextmanager
async def over_http(*flags):
    process = await asyncio.create_subprocess_exec(
        *COMMAND, "--http", "--port", "0", *flags, stdout=DEVNULL, stderr=PIPE
    )
    try:
        async with asyncio.timeout(60):
            while not (address := re.search(rb"http://\S+", line := await process.stderr.readline())):
                assert line, "the server stopped"
        assert address[0].startswith(b"http://127.0.0.1:")
        yield f"{address[0].decode()}/mcp"
    finally:
        process.terminate()
        await process.communicate()


@pytest.fixture
def documents(tmp_path):
    (folder := tmp_path / "served").mkdir()
    for name, text in PAGES.items():
        (folder / f"{name}.txt").write_text(text)
    return folder


@pytest.mark.parametrize("transport", [over_stdio, over_http])
async def test_the_command_serves_the_operators_documents_and_no_others(transport, documents, tmp_path):
    (other := tmp_path / "lamp.txt").write_text("The Nimbus lamp draws 12 watts of power.")
    progress = []

    async def hear(step, total, message):
        progress.append((step, message))

    async with transport("--docs", str(documents)) as server, Client(server) as client:
        [tool] = (await client.list_tools()).tools
        reply = await client.call_tool("research", {"query": KETTLE, "depth": "quick"}, progress_callback=hear)
        outside = await research(
            client, f"What power does the Nimbus lamp draw? {other.as_uri()}", documents=str(other)
        )
    assert (tool.name, tool.input_schema["required"]) == ("research", ["query"])
    assert list(tool.input_schema["properties"]) == ["query", "depth", "conversation"]
    assert list(tool.output_schema["properties"]) == list(reply.structured_content)
    assert "1.7 litres" in reply.content[0].text
    assert reply.structured_content["facts"][0] == {"content": PAGES["kettle"].split(" The")[0], "sources": [1]}
    assert reply.structured_content["sources"][0]["url"] == (documents / "kettle.txt").as_uri()
    assert [step for step, _ in progress] == list(range(1, len(progress) + 1))
    assert (progress[0][1], progress[-1][1][:5], len(progress) > 2) == ("Researching", "Done:", True)
    assert "12 watts" not in outside.model_dump_json()


async def test_a_web_page_cannot_call_the_http_server(documents):
    async with (
        over_http("--docs", str(documents)) as url,
        ClientSession() as session,
        session.post(url, json={}, headers={"Origin": "https://site.example"}) as response,
    ):
        assert response.status == 403


async def test_a_caller_cannot_lift_the_address_guard(serve):
    visits = []

    async def page(request):
        visits.append(request.path)
        return web.Response(text=PAGES["kettle"])

    url = await serve(page)

    async def search(query, max_results=10):
        return [SearchResult(url, "Zephyr kettle", "The Zephyr kettle")]

    async with connect(search) as client:
        reply = await research(client, f"{KETTLE} {url}", allow_private_hosts=True, source_urls=[url])
    assert (visits, reply.structured_content["status"]) == ([], "no_evidence")


async def test_a_conversation_keeps_its_numbers_and_no_other_sees_them():
    async with connect() as client:
        first = await research(client, BICYCLE)
        conversation = first.structured_content["conversation"]
        second, other = await research(client, KETTLE, conversation=conversation), await research(client, KETTLE)
        third = await research(client, "And its price?", conversation=conversation)
    assert conversation in first.content[1].text
    assert other.structured_content["conversation"] != conversation
    assert [*map(numbered, (first, second, third, other))] == [
        [(1, "bicycle")],
        [(2, "kettle")],
        [(2, "kettle")],
        [(1, "kettle")],
    ]
    assert "49 euros" in third.content[0].text


async def test_conversations_are_bounded(monkeypatch):
    monkeypatch.setattr(module, "MAX_CONVERSATIONS", 1)
    monkeypatch.setattr(module, "MAX_CALLS", 1)
    async with connect() as client:
        ids = [(await research(client, KETTLE)).structured_content["conversation"] for _ in range(2)]
        dropped, full = [await research(client, KETTLE, conversation=each) for each in ids]
    assert (dropped.is_error, "expired" in dropped.content[0].text) == (True, True)
    assert (full.is_error, "takes 1 calls" in full.content[0].text) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"query": " "}, "empty"), ({"query": "a" * 200_001}, "limit"), ({"query": KETTLE, "depth": "vast"}, "depth")],
)
async def test_a_bad_call_is_told_the_cause(arguments, cause):
    async with connect() as client:
        reply = await client.call_tool("research", arguments)
    assert (reply.is_error, cause in reply.content[0].text) == (True, True)


@pytest.mark.parametrize("error", [SearchError, ConfigurationError])
async def test_a_failed_search_is_an_error_and_an_empty_one_is_not(error):
    async def search(query, max_results=10):
        if "Zephyr" in query:
            raise error("the backend refused")
        return []

    async with connect(search) as client:
        failed, empty = await research(client, KETTLE), await research(client, BICYCLE)
    assert (failed.is_error, "the backend refused" in failed.content[-1].text) == (True, True)
    assert (empty.is_error, empty.structured_content["status"]) == (False, "no_evidence")


async def test_progress_is_live_and_cancelling_stops_the_search():
    heard, searching, stopped = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def hear(*_):
        heard.set()

    async def search(query, max_results=10):
        searching.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    async with connect(search) as client, asyncio.timeout(20):
        call = asyncio.create_task(client.call_tool("research", {"query": KETTLE}, progress_callback=hear))
        await asyncio.gather(heard.wait(), searching.wait())
        call.cancel()
        await stopped.wait()
    assert call.cancelled()


@pytest.mark.parametrize(("flags", "cause"), [(["--port", "1"], b"--http"), (["--docs", "no-such"], b"no-such")])
async def test_a_wrong_flag_stops_the_command_at_the_start(flags, cause):
    process = await asyncio.create_subprocess_exec(*COMMAND, *flags, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    output, errors = await process.communicate()
    assert (process.returncode, output, cause in errors) == (2, b"", True)
