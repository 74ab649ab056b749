import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from definable_research import ConfigurationError, DeepResearch, DeepResearchConfig
from definable_research.sourcing.mcp_tools import reply_text

types = pytest.importorskip("mcp.types")

SERVER = str(Path(__file__).with_name("mcp_server.py"))
QUESTION = "How tall is the Veldra lighthouse?"
PARTS = ["Veldra lighthouse height", "Veldra ferry timetable"]


class Log:
    def __init__(self, path):
        self.path = path
        path.touch()

    @property
    def calls(self):
        return [line for line in self.path.read_text().splitlines() if not line.startswith("pid")]

    def assert_server_is_gone(self):
        with pytest.raises(ProcessLookupError):
            os.kill(int(self.path.read_text().split()[1]), 0)


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "log")


@pytest.fixture(scope="module")
def http_server(tmp_path_factory):
    log = Log(tmp_path_factory.mktemp("mcp") / "log")
    with subprocess.Popen([sys.executable, SERVER, log.path, "http"], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/mcp", log
        finally:
            process.kill()


@pytest.fixture
def remote(http_server):
    url, log = http_server
    log.path.write_text("")
    return {"url": url, "headers": {"Authorization": "Bearer open-sesame"}}, log


def local(log, **server):
    return {"command": sys.executable, "args": [SERVER, str(log.path)], **server}


def engine(server, **settings):
    return DeepResearch(config=DeepResearchConfig(mcp_servers={"notes": server}, **settings))


async def test_fast_asks_the_read_only_search_tool_once_and_stops_the_server(log, capfd):
    before = asyncio.all_tasks()
    result = await engine(local(log), trust={"domains": {"notes": 0.9}}).arun(QUESTION, sub_questions=PARTS)
    assert "41 metres" in result.context
    assert log.calls == [f"search {QUESTION}"]
    [source] = result.sources
    assert (source.url.rpartition("/")[0], source.private, source.trust) == ("mcp://notes/search", True, 0.9)
    log.assert_server_is_gone()
    assert (asyncio.all_tasks(), capfd.readouterr()) == (before, ("", ""))


async def test_deep_asks_for_each_sub_question(remote):
    server, log = remote
    result = await engine(server | {"strategy": "deep"}).arun(QUESTION, sub_questions=PARTS)
    assert "41 metres" in result.context
    assert {f"search {part}" for part in PARTS} <= set(log.calls)
    assert len(result.sources) == 1


async def test_only_listed_tools_are_called(remote):
    server, log = remote
    result = await engine(server | {"tools": "lookup", "arguments": {"lookup": {"shelf": "coast"}}}).arun(QUESTION)
    assert "135 feet" in result.context
    assert log.calls == ["lookup coast"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"tools": "serch"}, "no tool 'serch'. It offers: search"),
        ({"tools": "lookup"}, "needs 'shelf'"),
        ({"arguments": {"search": {"query": "fixed"}}}, "list the tools"),
        ({"headers": {"Authorization": "Bearer wrong"}}, "HTTP 401"),
    ],
)
async def test_a_wrong_setting_is_fatal(remote, change, said):
    server, log = remote
    with pytest.raises(ConfigurationError, match=f"mcp_servers.notes: .*{said}"):
        await engine(server | change).arun(QUESTION)
    assert log.calls == []


async def test_a_failing_tool_costs_only_its_own_part_and_shows_no_key(log):
    result = await engine(local(log, tools=["search", "broken"], env={"NOTES_KEY": "hunter2"})).arun(QUESTION)
    assert "41 metres" in result.context
    assert "the key *** has expired" in result.failures[0].reason


async def test_a_server_that_dies_or_cannot_be_reached_is_a_listed_failure(log):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        servers = [
            local(log, tools="crash"),
            {"command": sys.executable, "args": ["-c", "pass"]},
            {"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"], "timeout": 0.3},
            {"url": f"http://127.0.0.1:{unused.getsockname()[1]}/hunter2"},
        ]
        for server in servers:
            result = await engine(server).arun(QUESTION)
            assert result.status == "no_evidence"
            assert result.failures[0].reason.startswith("notes")
            assert "hunter2" not in result.model_dump_json()


async def test_cancelling_the_run_stops_a_server_that_is_stuck(log):
    before = asyncio.all_tasks()
    run = asyncio.create_task(engine(local(log, tools="hang")).arun(QUESTION))
    async with asyncio.timeout(60):
        while not log.calls:  # noqa: ASYNC110 - another process writes it
            await asyncio.sleep(0.05)
        run.cancel()
        await asyncio.wait([run])
    log.assert_server_is_gone()
    assert (run.cancelled(), asyncio.all_tasks()) == (True, before)


async def test_the_deadline_stops_a_server_that_is_still_starting(log):
    script = "import os, sys, time; open(sys.argv[1], 'w').write(f'pid {os.getpid()}'); time.sleep(60)"
    result = await engine({"command": sys.executable, "args": ["-c", script, str(log.path)]}, timeout=2).arun(QUESTION)
    assert result.stop_reason == "timeout"
    log.assert_server_is_gone()


def test_a_missing_extra_names_its_install_command(log, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(ConfigurationError, match=r"\[mcp\]"):
        engine(local(log))


def test_json_replies_become_a_paragraph_for_each_record():
    data = {"total": 2, "items": [{"name": "A", "tags": ["x", "y"], "note": None}, {"name": "B"}]}
    reply = types.CallToolResult(content=[], structured_content=data)
    assert reply_text(reply).split("\n\n") == ["total: 2", "name: A", "tags: x, y", "name: B"]
