"""Reports from the command, as a real process."""

import json
import re
import sys
from pathlib import Path

import pytest
from aiohttp import web

from definable_research import ResearchResult
from definable_research.reports import Report
from tests.cli.test_command import FERRY, arun, run
from tests.model_server import ModelServer, refuse
from tests.reports.evidence import DRAFT, result

QUESTION = "How many passengers will the new ferry carry?"
WITHOUT_TYPST = "import sys; sys.modules['typst'] = None; from definable_research.cli import main; main()"


@pytest.fixture
def saved(tmp_path):
    (path := tmp_path / "result.json").write_text(result().model_dump_json())
    return path


@pytest.fixture
def with_model(serve, tmp_path):
    """Runs the command with a model that gives `prose()` when asked to write, and `structured` otherwise."""

    async def start(*arguments, prose=lambda: DRAFT, structured="{}", **options):
        server = ModelServer(lambda body: structured if "response_format" in body else prose())
        variables = {"OPENAI_BASE_URL": await serve(server.handle), "OPENAI_API_KEY": "test", "TMPDIR": str(tmp_path)}
        return await arun(*arguments, "--model", "openai:test", **variables, **options), server

    return start


def rescued(done):
    return ResearchResult.model_validate_json(Path(re.search(r"--from (.+)", done.stderr)[1]).read_bytes())


def test_research_once_and_write_later(tmp_path):
    assert run(QUESTION, *FERRY, "-o", tmp_path / "result.json").stdout == ""
    done = run("--from", tmp_path / "result.json", "--output", tmp_path / "brief.HTML")
    assert (done.returncode, done.stdout) == (0, "")
    assert "240 passengers" in (tmp_path / "brief.HTML").read_text(encoding="utf-8")


async def test_a_report_with_options(with_model, tmp_path):
    options = ["--report-option", "words=123", "--report-option", "tone=dry", "--report-option", "figures=false"]
    prose = "# Ferry\n\nThe ferry will carry 240 passengers [1]. It has 9 decks [1]."
    output = tmp_path / "report.json"
    done, server = await with_model(QUESTION, *FERRY, "--report=full", *options, "-o", output, prose=lambda: prose)
    report = Report.model_validate_json(output.read_bytes())
    assert (done.returncode, report.type, report.removed[0].text) == (0, "full", "It has 9 decks.")
    assert re.search(r"Tone: dry.*about 123 words", json.dumps(server.bodies))
    assert "1 sentence removed" in done.stderr
    assert list(tmp_path.iterdir()) == [output]
    assert "is a written report" in (await arun("--from", output)).stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["-o", "{}/report.txt"], ".docx"),
        (["-o", "{}/report.pdf"], "[export]"),
        (["-o", "{}/absent/report.md"], "Cannot write"),
        (["--report=full", "-o", "{}/report.md"], "needs a model"),
        (["--report=brief", "--report-option", "colour=red"], "colour"),
        (["--report-option", "words=50"], "needs --report"),
        (["--report=brief", "--format=json"], "does not go with"),
        (["--from", "{}/result.json"], "no question"),
        (["--format=json", "-o", "{}/y.html"], "ends in .html"),
        (["--format=xml", "-o", "{}/y.json"], "ends in .json"),
    ],
)
async def test_a_mistake_stops_the_command_before_research(arguments, named, serve, tmp_path):
    asked = []

    async def search(request):
        asked.append(request.query)
        return web.json_response({"results": []})

    flags = ["--search=searxng", "--search-url", await serve(search)]
    arguments = [each.format(tmp_path) for each in arguments]
    done = await arun(QUESTION, *flags, *arguments, command=[sys.executable, "-c", WITHOUT_TYPST])
    assert (done.returncode, done.stdout, asked, list(tmp_path.iterdir())) == (2, "", [], [])
    assert named in done.stderr


def test_a_saved_result_is_checked_and_kept(saved):
    assert "overwrite" in run("--from", saved, "-o", saved).stderr
    assert ResearchResult.model_validate_json(saved.read_bytes()) == result()
    assert "not a result saved with" in run("--from", "README.md").stderr


@pytest.mark.parametrize(("status", "code"), [(401, 2), (400, 0)])
async def test_research_outlives_a_failed_writer(with_model, status, code):
    done, _ = await with_model(QUESTION, *FERRY, "--report=full", prose=lambda: refuse(status, "No."))
    assert done.returncode == code
    assert "240 passengers" in rescued(done).context


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_research_and_report_outlive_a_full_disk(tmp_path):
    (tmp_path / "brief.md").symlink_to("/dev/full")
    done = run(QUESTION, *FERRY, "-o", tmp_path / "brief.md", TMPDIR=str(tmp_path))
    assert (done.returncode, "No space" in done.stderr) == (1, True)
    assert "240 passengers" in done.stdout
    assert rescued(done).query == QUESTION


async def test_writing_gets_only_what_research_left(with_model):
    # Each reply costs $0.02. A draft of 300 words may cost $1.60, which fits the limit only if nothing else was spent.
    limit = ["--max-cost=1.61", "--set", 'prices={"test": {"input": 0, "output": 1000}}']
    done, server = await with_model(QUESTION, *FERRY, *limit, "--report=full", "--report-option", "words=300")
    assert server.bodies
    assert all("response_format" in body for body in server.bodies)
    assert re.search(r"max_cost.*\[write\]", done.stderr)


async def test_a_saved_question_goes_to_no_search_that_was_not_named(with_model, saved):
    review = ["--from", saved, "--report=full", "--report-option", "review=1"]
    critique = '{"questions": ["How many passengers will the ferry carry?"]}'
    done, _ = await with_model(*review, structured=critique)
    assert ("Reviewing" in done.stderr, "Researching" in done.stderr) == (True, False)
    assert "# Norvolt and Kestrel compared" in done.stdout
    assert "Researching" in (await with_model(*review, *FERRY, structured=critique))[0].stderr


@pytest.mark.parametrize(
    ("flag", "read", "written"),
    [
        ("--docs", "notes.md", "notes.md"),
        ("--docs", ".", "notes.md"),
        ("--docs", "notes.md", ".link.md"),
        ("--plan", "notes.md", "notes.md"),
        ("--config", "settings.json", "settings.json"),
    ],
)
def test_no_input_is_overwritten(flag, read, written, tmp_path):
    (tmp_path / "notes.md").write_text("The backup runs every night.")
    (tmp_path / "settings.json").write_text("{}")
    (tmp_path / ".link.md").hardlink_to(tmp_path / "notes.md")
    before = (tmp_path / written).read_text()
    done = run("backup", *FERRY, flag, tmp_path / read, "-o", tmp_path / written)
    assert (done.returncode, "overwrite" in done.stderr, (tmp_path / written).read_text()) == (2, True, before)
