"""Processes are killed in the middle of a run, and no job is lost or finished twice."""

import json
from collections import Counter

import pytest

from tests.service.harness import FERRY, QUESTION, SENTENCE, TWO_WAVES, eventually, plans_two_waves


@pytest.fixture
def database(tmp_path):
    """A function that runs SQL on the service's database."""
    import sqlalchemy as sa

    def query(sql, url=None):
        address = (
            url.replace("postgresql:", "postgresql+psycopg:") if url else f"sqlite:///{tmp_path}/data/service.sqlite3"
        )
        with sa.create_engine(address, poolclass=sa.NullPool).connect() as connection:
            return connection.exec_driver_sql(sql.format(dbos="dbos." if url else "")).scalars().all()

    return query


def stop_in_second_wave(api, outside, query):
    """Start a job, and leave it waiting on a search after its first checkpoint. Gives the searches before that."""
    outside.holds = lambda _: query("SELECT 1 FROM {dbos}workflow_events WHERE key = 'checkpoint'")
    job = api.start(TWO_WAVES)
    held = eventually(lambda: list(outside.held))
    return job, outside.queries[: min(map(outside.queries.index, held))]


def assert_paid_once(outside, first_wave):
    assert QUESTION in first_wave and all(outside.queries.count(query) == 1 for query in first_wave)
    assert sum(map(plans_two_waves, outside.model.bodies)) == 1


def assert_finished_once(api, job):
    events = [event for _, event in api.events(job)]
    kinds = Counter(event["event"] for event in events)
    assert kinds["DeepResearchStarted"] == kinds["DeepResearchCompleted"] == 1
    assert api.get(job).json()["result"] == events[-1]["result"]
    assert SENTENCE in events[-1]["result"]["context"]
    return events[-1]["result"]


def test_sqlite_survives_kill_without_repeating_a_wave(run, outside, database):
    command = "serve", "--port", 0, "--concurrency", 1, *outside.search_flags, *outside.model_flags
    with (server := run(*command)).client() as api:
        job, first_wave = stop_in_second_wave(api, outside, database)
        waiting = api.start("Norvolt battery cycles")
        server.kill()
    assert sorted(outside.reads) == ["maker", "review"]
    outside.holds = lambda _: False
    with run(*command).client() as api:
        assert assert_finished_once(api, job)["metrics"]["waves"] > 1
        assert_finished_once(api, waiting)
    assert_paid_once(outside, first_wave)
    assert Counter(outside.reads) == {"maker": 2, "review": 2}  # once for each job
    assert set(database("SELECT value FROM workflow_events")) == {"null"}  # checkpoints do not pile up


def test_postgres_gives_a_dead_workers_jobs_to_the_other(run, outside, database, postgres):
    def query(sql):
        return database(sql, postgres)

    shared = "--database-url", postgres, *outside.search_flags, *outside.model_flags
    server, doomed = run("serve", "--port", 0, "--concurrency", 0, *shared), run("worker", "--concurrency", 2, *shared)
    with server.client() as api:
        job, first_wave = stop_in_second_wave(api, outside, query)
        survivor = run("worker", "--concurrency", 2, *shared)
        notes = api.upload("notes.md", "The Norvolt battery lasts 9,100 cycles.").json()["id"]
        others = [api.start(f"Norvolt battery cycles {number}", depth="quick") for number in range(5)]
        uploaded = api.start("Norvolt battery cycles", documents=[notes])
        running = "SELECT executor_id FROM dbos.workflow_status WHERE status = 'PENDING'"
        eventually(lambda: sorted(Counter(query(running)).values()) == [2, 2])
        doomed.kill()
        outside.holds = lambda _: False

        assert assert_finished_once(api, job)["metrics"]["waves"] > 1
        for other in others:
            assert_finished_once(api, other)
        assert "9,100" in api.finish(uploaded)["result"]["context"]
        assert api.post(f"{job}/reports", json={}).status_code == 201
        assert api.get("/v1/about").json()["workers"] == 1
    assert_paid_once(outside, first_wave)
    assert query("SELECT count(*) FROM dbos.operation_outputs WHERE function_name = 'waves'") == [7]
    assert "taken back from stopped workers: 2" in survivor.log


def test_a_stopped_server_hands_its_jobs_back_and_other_sources_leave_them_alone(run, outside):
    command = "serve", "--port", 0, *outside.search_flags
    outside.holds = lambda _: True
    with (server := run(*command, worker_timeout=600)).client() as api:
        job = api.start()
        eventually(lambda: outside.held)
        server.child.terminate()
        server.wait()
    assert "Traceback" not in server.log
    outside.holds = lambda _: False
    with (other := run("serve", "--port", 0, "--docs", FERRY)).client() as api:
        api.research("When does ferry service start?")
        assert api.get(job).json()["status"] == "running" and "other sources" in other.log
    with run(*command, worker_timeout=600).client() as api:
        assert_finished_once(api, job)


def test_a_killed_batch_goes_on_where_it_stopped(run, outside, tmp_path):
    questions = [QUESTION, "Norvolt battery cycles, slowly"]
    (file := tmp_path / "list.txt").write_text(
        "\n".join(["# batteries", *questions, "", QUESTION]), encoding="utf-8-sig"
    )
    command, folder = ("batch", file, "--depth", "quick", *outside.search_flags), tmp_path / "list-results"
    outside.holds = lambda query: "slowly" in query
    first = run(*command)
    first.said("How many cycles")
    first.kill()
    assert [path.name[:12] for path in folder.glob("*.md")] == ["001-how-many"]
    assert questions[0] in outside.queries

    outside.holds = lambda _: False
    outside.queries.clear()
    second = run(*command)
    assert second.wait() == 0 and "2 of 2 done" in second.log and "Traceback" not in second.log
    assert questions[1] in outside.queries and questions[0] not in outside.queries
    results = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*.json"))]
    assert [result["query"] for result in results] == questions

    file.write_text(questions[1])
    (folder / "003-mine.json").write_text("{}")
    assert run(*command).wait() == 0
    assert sorted(path.name[:8] for path in folder.glob("0*")) == ["001-norv", "001-norv", "003-mine"]
    assert len(list((folder / "earlier").iterdir())) == 4
