"""The command, as a real process."""

import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
from aiohttp import web

from definable_research import ResearchResult
from definable_research.core.text import count_tokens
from tests.model_server import ModelServer, refuse

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "definable_research"]
FERRY = ["--docs", "examples/fenwick-ferry"]
QUESTION = "How many passengers will the new ferry carry? How much will it cost? Is it wheelchair accessible?"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


def run(*arguments, command=COMMAND, input="", stdout=subprocess.PIPE, **variables):
    done = subprocess.run(
        [*command, *map(str, arguments)],
        input=input,
        stdout=stdout,
        stderr=subprocess.PIPE,
        cwd=ROOT,
        env=os.environ | variables,
        encoding="utf-8",
        errors="replace",
        timeout=90,
    )
    assert "Traceback" not in done.stderr
    return done


async def arun(*arguments, **options):
    return await asyncio.to_thread(run, *arguments, **options)


def on_a_terminal(*arguments, **variables):
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"} | variables
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while more := os.read(ours, 65536):
                shown += more
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


@pytest.fixture
def searxng(serve):
    """Starts a search service whose hits are the given paths on itself, and returns the flags that reach it."""

    async def start(pages):
        async def handler(request):
            if request.path == "/search":
                hits = [{"url": f"http://{request.host}{quote(path)}", "title": "Tides"} for path in pages]
                return web.json_response({"results": [hit | {"content": "What causes the tides"} for hit in hits]})
            text = pages[request.path]
            return web.Response(text=text) if text else web.Response(status=404)

        return ["--search", "searxng", "--search-url", await serve(handler), "--allow-private-hosts"]

    return start


def test_the_sample_shows_a_merged_fact_a_contradiction_and_a_gap():
    done = run(QUESTION, *FERRY, command=[Path(sys.executable).with_name("definable-research")])
    sections = dict(re.findall(r"^## (.*)\n([^#]*)", done.stdout, re.MULTILINE))
    assert done.returncode == 0
    assert re.search(r"240 passengers and 30 cars\. \[\d\]\[\d\]", done.stdout)
    assert "$18.5 million" in sections["Contradictions"]
    assert "$21 million" in sections["Contradictions"]
    assert "wheelchair" in sections["Gaps"]
    assert "project-overview.md" in sections["Sources"]
    assert "Council approval" not in done.stdout  # a first row is no introduction
    assert "Searched for" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_context_formats_keep_to_the_budget():
    xml, markdown = (run(QUESTION, *FERRY, "-q", "--max-tokens=200", "--format", each) for each in ("xml", "markdown"))
    assert ElementTree.fromstring(xml.stdout).tag == "research_context"
    assert "ferry" in markdown.stdout
    assert "<research_context" not in markdown.stdout
    assert count_tokens(xml.stdout.strip()) <= 200
    assert xml.stderr == ""


@pytest.mark.parametrize(
    ("words", "input"), [(["ferry", "battery", "size"], ""), (["-"], "\ufeffferry battery size\n")]
)
def test_a_question_unquoted_or_on_stdin(words, input):
    result = ResearchResult.model_validate_json(run(*words, *FERRY, "--format=json", input=input).stdout)
    assert result.query == "ferry battery size"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "Ask a question"),
        ([" ", *FERRY], "empty"),
        (["ferry", "--docs", "no-such-folder"], "no-such-folder"),
        (["ferry", *FERRY, "--depth", "bottomless"], "--depth"),
        (["ferry", *FERRY, "--model", "gpt"], "openai:ID"),
        (["ferry", *FERRY, "--search", "altavista"], "altavista"),
        (["ferry", *FERRY, "--search-url", "http://127.0.0.1:1"], "--search NAME"),
        (["ferry", *FERRY, "--max-tokens", "3"], "max_context_tokens"),
        (["ferry", *FERRY, "--set", "colour=red"], "colour"),
        (["ferry", *FERRY, "--set", "colour"], "name=value"),
        (["ferry", *FERRY, "--url", "nowhere"], "http://"),
        (["ferry", *FERRY, "--search", "searxng"], "--search-url"),
        (["ferry", *FERRY, "--colour"], "--colour"),
        (["the ferry", *FERRY, "README.md"], "README.md is a file"),
    ],
)
def test_a_mistake_is_named(arguments, named):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr
    assert "Value error" not in done.stderr


def test_no_evidence_has_its_own_code():
    done = run("Which volcanoes erupted on Io?", *FERRY)
    assert done.returncode == 3
    assert "no usable evidence" in done.stdout


@pytest.mark.parametrize("provider", ["duckduckgo", "searxng"])
def test_no_network_points_to_docs(provider):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = run("tides", "--search", provider, "--search-url", f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert done.returncode == 4
    assert "is the network up?" in done.stderr
    assert "--docs" in done.stderr


async def test_web_research_sums_up_its_failures(searxng):
    flags = await searxng({"/moon": "The pull of the Moon causes the tides in the oceans.", "/a": None, "/b": None})
    done = await arun("What causes the tides?", *flags, "-q")
    assert done.returncode == 0
    assert "pull of the Moon" in done.stdout
    assert re.fullmatch(r"Failed \(read\): HTTP 404 \[\S+ and 1 more\]\n", done.stderr)


async def test_a_model_is_used_only_when_named(serve):
    server = ModelServer(lambda body: refuse(401, "Incorrect API key: sk-secret"))
    variables = {"OPENAI_BASE_URL": await serve(server.handle), "OPENAI_API_KEY": "sk-secret"}
    assert (await arun(QUESTION, *FERRY, **variables)).returncode == 0
    assert not server.bodies
    done = await arun(QUESTION, *FERRY, "--model", "openai:small", **variables)
    assert (done.returncode, server.bodies[0]["model"]) == (2, "small")
    assert "refused the API key" in done.stderr
    assert "sk-secret" not in done.stderr
    assert not re.search("api_key|base_url", done.stderr)


@posix_only
async def test_ctrl_c_stops_it_cleanly(serve):
    asked = asyncio.Event()

    async def silent(request):
        asked.set()
        await asyncio.Event().wait()

    flags = ["--search", "searxng", "--search-url", await serve(silent)]
    process = await asyncio.create_subprocess_exec(*COMMAND, "tides", *flags, stdout=-1, stderr=-1)
    await asyncio.wait_for(asked.wait(), 60)
    process.send_signal(signal.SIGINT)
    assert await asyncio.wait_for(process.communicate(), 60) == (b"", b"Interrupted.\n")
    assert process.returncode == 130


@posix_only
def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    done = run(QUESTION, *FERRY, "-q", stdout=writer, PYTHONUNBUFFERED="")
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        done = run(QUESTION, *FERRY, "-q", "--max-tokens=200", stdout=full, PYTHONUNBUFFERED="")
    assert done.returncode == 1
    assert re.fullmatch("Error: .*No space left.*\n", done.stderr)


@posix_only
async def test_a_page_cannot_steer_the_terminal(searxng):
    text = "The Moon causes the tides \x1b]0;title\x07 as *all* [red]sailors[/red] know <b>well</b> in 東京."
    flags = await searxng({"/tides\x1b[2J": None, "/tides": text})
    shown = await asyncio.to_thread(on_a_terminal, "What causes the tides?", *flags)
    visible = re.sub(r"\x1b\[[\d;?]*[mhlAK]|\x1b]8;.*?\x1b\\", "", shown)  # rich's own styles and links
    assert "*all* [red]sailors[/red] know <b>well</b> in 東京" in " ".join(visible.split())
    assert not re.search(r"[\x1b\x07]|\\[^ ]|## ", visible)  # a lone backslash is the spinner


@posix_only
def test_a_file_name_cannot_steer_the_terminal_and_an_ascii_console_copes(tmp_path):
    (tmp_path / "a\x1b[2J.txt").write_text("The ferry to 東京 costs €12 a trip.", encoding="utf-8")
    arguments = ["What does the ferry cost?", "--docs", tmp_path]
    shown = on_a_terminal(*arguments, PYTHONIOENCODING="ascii")
    assert "ferry to ?? costs ?12" in shown
    assert "\x1b[2J" not in shown
    assert "ferry to 東京 costs €12" in run(*arguments, PYTHONIOENCODING="ascii").stdout


WITH_A_SUBCOMMAND = """
import json
from definable_research import cli
from definable_research.cli.flags import EngineFlags

def batch(flags: EngineFlags, file: str, size: int = 1):
    print(json.dumps([file, size, flags.engine().config.model_dump(mode="json", exclude_unset=True)]))

cli.COMMANDS["batch"] = ("__main__:batch", "Run many.")
cli.main()
"""


def run_with_subcommand(*arguments):
    return run(*arguments, command=[sys.executable, "-c", WITH_A_SUBCOMMAND])


def test_a_subcommand_gets_the_engine_flags(tmp_path):
    (tmp_path / "settings.toml").write_text('depth = "deep"\nmax_waves = 9')
    flags = (
        "--size 2 --search searxng --search arxiv --search-url http://127.0.0.1:1 --url http://127.0.0.1:1/a"
        " --include-domain a.example --exclude-domain b.example --max-age-days 7 --max-cost 0.5 --set max_waves=2"
    )
    done = run_with_subcommand(
        "batch", "questions.txt", *flags.split(), "--cache-dir", tmp_path, "--config", tmp_path / "settings.toml"
    )
    assert json.loads(done.stdout) == [
        "questions.txt",
        2,
        {
            "depth": "deep",
            "max_waves": 2,
            "max_cost": 0.5,
            "search_provider": ["searxng", "arxiv"],
            "search_provider_config": {"searxng": {"base_url": "http://127.0.0.1:1"}},
            "source_urls": ["http://127.0.0.1:1/a"],
            "include_domains": ["a.example"],
            "exclude_domains": ["b.example"],
            "max_age_days": 7,
            "cache_dir": str(tmp_path),
        },
    ]


def test_a_question_may_start_with_a_subcommands_word():
    assert run_with_subcommand("batch", "production", *FERRY).stdout.startswith("# batch production")
    assert "Put the command first" in run_with_subcommand(*FERRY, "batch").stderr
    assert re.search(r"batch +Run many\.", run_with_subcommand("--help").stdout)


def test_help_is_light_and_documented():
    done = run("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = set(re.findall(r"\| +(\S+)$", done.stderr, re.MULTILINE))
    assert "typer" in imported
    assert not imported & {"rich", "pydantic_settings", "openai", "anthropic", "curl_cffi", "ddgs"}
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    assert [flag for flag in re.findall(r"--[a-z-]+", done.stdout) if flag not in manual] == []


def test_version():
    assert run("--version").stdout == f"definable-research {version('definable-research')}\n"


def test_evidence_that_does_not_fit_is_no_success(tmp_path):
    (tmp_path / "ferry.txt").write_text(f"The ferry will carry {', '.join(f'{n} crates' for n in range(11, 41))}.")
    done = run("What will the ferry carry?", "--docs", tmp_path, "--max-tokens=100")
    assert (done.returncode, "Raise --max-tokens" in done.stderr) == (3, True)


async def test_a_refused_address_names_the_flag(searxng):
    *flags, allowing = await searxng({"/moon": "The pull of the Moon causes the tides in the oceans."})
    assert f"add {allowing}" in (await arun("What causes the tides?", *flags)).stderr
