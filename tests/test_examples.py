"""Every example script runs, offline, and prints what it is there to show."""

import asyncio
import runpy

import pytest

from tests.offline.world import ROOT, world  # noqa: F401

EXPECTED = {
    "agent.py": "The sources say so",
    "engine.py": "12 published studies",
    "offline_test.py": "Passed.",
    "own_documents.py": "Sources disagree",
    "own_search.py": "Backups are kept for 35 days. [1]",
    "streaming.py": "Wave 1: Searched for",
}


@pytest.mark.usefixtures("world")
@pytest.mark.parametrize("name", sorted(script.name for script in ROOT.glob("examples/*.py")))
async def test_the_example_runs(name, capsys):
    await asyncio.to_thread(runpy.run_path, f"examples/{name}", run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.strip()
    assert EXPECTED.get(name, "") in printed
