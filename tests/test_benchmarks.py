import gzip
import json
import sys

import pytest

pytest.importorskip("bm25s")
pytest.importorskip("rs_bpe")

from benchmarks import replay
from benchmarks.datasets import QuestionSet

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the replayed web uses 32 loopback addresses")

FACTS = {
    "When was the Varnel lighthouse built?": "The Varnel lighthouse was built in 1874 on a granite reef.",
    "How deep is Lake Orrimere?": "Lake Orrimere is 212 metres deep at its northern end.",
    "What does the Tessic moth eat?": "The Tessic moth will eat only the leaves of the dwarf willow.",
}
FIRST = next(iter(FACTS.values()))


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "research" / "tiny"
    folder.mkdir(parents=True)
    questions = [{"id": n, "question": asked, "needs": [[FACTS[asked]]]} for n, asked in enumerate(FACTS)]
    documents = [{"id": f"d{n}", "title": f"Note {n}", "text": fact} for n, fact in enumerate(FACTS.values())]
    (folder / "questions.jsonl").write_bytes(lines(questions))
    (folder / "corpus.jsonl.gz").write_bytes(gzip.compress(lines(documents)))
    (tmp_path / "plans.jsonl").write_bytes(lines({"question": asked, "queries": [asked]} for asked in FACTS))
    return tmp_path


async def replayed(data, *flags):
    return await replay.replay(replay.parse([str(data), "--sets", "tiny", *flags]))


async def test_the_replay_scores_and_meters_the_library(data, capsys):
    rows = await replayed(data, "--plans", str(data / "plans.jsonl"))
    assert [row["answerable"] for row in rows] == [True] * 3
    assert all(row["searches"] and row["pages"] and row["model_calls"] and row["tokens_in"] for row in rows)
    replay.report(rows)
    assert "100.0" in capsys.readouterr().out


async def test_nothing_is_answerable_without_the_needed_documents(data):
    rows = await replayed(data, "--without-needed")
    assert [(row["answerable"], row["status"]) for row in rows] == [(False, "no_evidence")] * 3


async def test_any_command_can_be_the_subject_and_is_cut_at_each_budget(data):
    reply = json.dumps({"context": f"/page/d0 {FIRST}"})
    command = [sys.executable, "-uc", f"import sys\nfor _ in sys.stdin: print({reply!r})"]
    rows = await replayed(data, "--limit", "1", "--budget", "8", "100", "--ask-once", "--", *command)
    assert [(row["budget"], row["answerable"]) for row in rows] == [(8, False), (100, True)]


@pytest.mark.parametrize(
    ("context", "credited"),
    [
        (f"/page/d0 {FIRST}", True),
        (FIRST, False),
        (f"/page/d1 {FIRST}", False),
        ("/page/d0 It dates from 1874, I believe.", False),
    ],
    ids=["quoted and cited", "uncited", "another page cited", "unquoted"],
)
def test_only_quoted_and_cited_words_score(data, context, credited):
    assert QuestionSet(data, "tiny").answerable(context, {"needs": [["1874"]]}) is credited
