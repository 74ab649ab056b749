"""Steering the command, through a pseudo-terminal where it asks."""

import asyncio
import json
import os
import select
import signal
import subprocess

import pytest

from tests.cli.test_command import COMMAND, FERRY, ROOT, posix_only, run
from tests.model_server import ModelServer

QUESTION = "How many passengers will the new ferry carry? How much will it cost?"


def converse(arguments, replies, **variables):
    """Types each reply at a prompt, or Ctrl-C for None. Returns the exit code, the terminal and standard output."""
    ours, theirs = os.openpty()
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *arguments, "-q"], cwd=ROOT, env=os.environ | variables, **streams) as process:
        shown = b""
        try:
            for count, reply in enumerate(replies, 1):
                while shown.count(b"\n> ") < count:
                    assert select.select([ours], [], [], 60)[0], shown
                    shown += os.read(ours, 65536)
                if reply is None:
                    process.send_signal(signal.SIGINT)
                else:
                    os.write(ours, f"{reply}\n".encode())
            output = process.communicate(timeout=60)[0]
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    return process.returncode, shown.decode(), output


def test_a_plan_can_be_shown_changed_and_given_back(tmp_path):
    plan = run(QUESTION, *FERRY, "--show-plan").stdout.splitlines()
    assert len(plan) == 2
    (tmp_path / "plan.txt").write_text(f"{plan[0]}\n\nferry battery size\n")
    done = run(QUESTION, *FERRY, "--plan", tmp_path / "plan.txt", "--follow-up=depth", "--format=json")
    assert json.loads(done.stdout)["sub_questions"] == [plan[0], "ferry battery size"]


@posix_only
def test_a_plan_is_edited_at_the_terminal():
    edits = ["-9", "-1", "-1", "1 ferry route", "+ ferry battery size", ""]
    code, shown, output = converse([QUESTION, *FERRY, "--edit-plan", "--format=json"], edits)
    assert (code, json.loads(output)["sub_questions"]) == (0, ["ferry route", "ferry battery size"])
    assert "a number from 1 to 2" in shown
    assert "needs one line" in shown


@posix_only
def test_ctrl_c_at_a_prompt():
    assert converse([QUESTION, *FERRY, "--edit-plan"], [None])[::2] == (130, b"")


@posix_only
async def test_clarifying_questions_at_the_terminal(serve):
    asks = json.dumps({"questions": ["Which \x1b[2Jvessel?", "When?"]})
    server = ModelServer(asks, json.dumps({"question": "How many passengers will the new ferry carry?"}), "{}")
    variables = {"OPENAI_BASE_URL": await serve(server.handle), "OPENAI_API_KEY": "test"}
    arguments = ["How big is it?", *FERRY, "--clarify", "--model=openai:test"]
    code, shown, output = await asyncio.to_thread(converse, arguments, ["the new férry", ""], **variables)
    assert (code, b"240 passengers" in output) == (0, True)
    assert "the new férry" in server.bodies[1]["messages"][1]["content"]
    assert "\x1b" not in shown


@pytest.mark.parametrize(("flags", "named"), [(["--clarify"], "terminal"), (["--plan", "absent.txt"], "absent.txt")])
def test_a_mistake_is_named(flags, named):
    done = run(QUESTION, *FERRY, *flags)
    assert (done.returncode, named in done.stderr) == (2, True)
