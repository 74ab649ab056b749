import json
import sqlite3
from xml.etree import ElementTree

import pytest

from definable_research import ResearchResult
from tests.model_server import refuse
from tests.service.harness import FERRY, QUESTION, ROOT, SENTENCE, eventually

NOBODY = "0" * 32


def test_research_from_start_to_deletion(api):
    job = api.start()
    events = api.events(job)
    assert [id for id, _ in events] == [*map(str, range(len(events) - 1)), "end"]
    kinds = [event["event"].removeprefix("DeepResearch") for _, event in events]
    assert (kinds[0], set(kinds[1:-1]), kinds[-1]) == ("Started", {"Progress"}, "Completed")
    done = api.get(job).json()
    assert done["status"] == "done" and done["finished_at"] and done["result"] == events[-1][1]["result"]
    assert SENTENCE in ResearchResult.model_validate(done["result"]).context
    assert api.get("/v1/research", params={"limit": 1}).json() == [done | {"result": None}]
    assert api.post(f"{job}/cancel").json() == done

    report = api.post(f"{job}/reports", json={"type": "brief"}).json()["id"]
    assert api.delete(job).status_code == 204
    for path in ("", "/events", "/reports", f"/reports/{report}", "/graph"):
        assert api.get(job + path).status_code == 404


def test_a_stream_resumes_after_the_last_event_seen(api):
    events = api.events(job := api.start())
    assert api.events(job, headers={"Last-Event-ID": "1"}) == events[2:]
    assert api.events(job, params={"after": events[-2][0]}) == events[-1:]
    assert api.events(job, params={"after": 9999}) == events[-1:]
    assert api.get(f"{job}/events", headers={"Last-Event-ID": "end"}).status_code == 204


def test_a_websocket_gives_the_same_events(api):
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    def listen(job, query="", **options):
        with connect(f"ws://{api.base_url.netloc.decode()}{job}/events{query}", **options) as socket:
            return [(message["id"], message["data"]) for message in map(json.loads, socket)]

    live = listen(job := api.start())
    assert live == api.events(job)
    assert listen(job, "?after=0") == live[1:]
    with pytest.raises(InvalidStatus, match="403"):
        listen(job, origin="https://other.example")
    with pytest.raises(InvalidStatus, match="404"):
        listen(f"/v1/research/{NOBODY}")


def test_events_arrive_during_the_run_and_cancelling_stops_its_requests(api, outside):
    outside.holds = lambda query: True
    job = api.start()
    with api.stream("GET", f"{job}/events") as stream:
        lines = stream.iter_lines()
        assert "DeepResearchStarted" in next(lines)
        eventually(lambda: outside.held)
        assert api.get(f"{job}/reports").status_code == 409
        assert api.post(f"{job}/cancel").json()["status"] == "cancelled"
        assert '"event":"JobStopped","status":"cancelled"' in "".join(lines)
    eventually(lambda: not outside.held)
    assert not outside.reads


def test_deleting_a_running_job_ends_its_stream_and_its_requests(api, outside):
    outside.holds = lambda query: True
    job = api.start()
    with api.stream("GET", f"{job}/events") as stream:
        eventually(lambda: outside.held)
        assert api.delete(job).status_code == 204
        assert '"status":"cancelled"' in stream.read().decode()
    eventually(lambda: not outside.held)
    assert api.get(job).status_code == 404


def test_a_refused_key_fails_the_job_and_is_shown_nowhere(api, outside, web_server):
    key = outside.model_variables["OPENAI_API_KEY"]
    outside.model.replies = [lambda body: refuse(401, f"Incorrect API key: {key}")]
    job = api.start()
    last, failed = api.events(job)[-1][1], api.get(job).json()
    assert (last["event"], last["status"], failed["status"]) == ("JobStopped", "failed", "failed")
    assert "key" in failed["error"] and last["error"] == failed["error"]
    assert key not in failed["error"] + web_server.log


def test_only_json_is_stored_and_no_key(api, outside, tmp_path_factory):
    pasted = "sk-proj-4f9aB7c2D1e8F3g6H5i0J9k8L7m6N5o4"
    job, _ = api.research(f"{QUESTION} My key is {pasted}")
    assert pasted not in api.get(job).text
    [file] = tmp_path_factory.getbasetemp().glob("web*[0-9]/data/service.sqlite3")
    assert file.stat().st_mode & 0o077 == 0
    database = sqlite3.connect(file)
    dump = "\n".join(database.iterdump())
    database.close()
    assert QUESTION in dump and "format_version" in dump and "portable_json" in dump
    for unwanted in (pasted, outside.model_variables["OPENAI_API_KEY"], "py_pickle"):
        assert unwanted not in dump


def test_reports_are_written_kept_and_downloaded(api):
    job, _ = api.research()
    written = api.post(f"{job}/reports", json={"type": "full", "references": "apa"})
    assert written.status_code == 201 and written.json()["report"]["usage"]["calls"]
    id = written.json()["id"]
    assert api.get(f"{job}/reports").json() == [{"id": "brief", "type": "brief"}, {"id": id, "type": "full"}]
    assert api.get(f"{job}/reports/{id}").json() == written.json()["report"]
    for format, mark in {"md": b"Norvolt", "html": b"Norvolt", "pdf": b"%PDF", "docx": b"word/"}.items():
        file = api.get(f"{job}/reports/{id}", params={"format": format})
        assert mark in file.content and file.headers["content-disposition"].startswith("attachment")
    assert ElementTree.fromstring(api.get(f"{job}/graph").content).tag.endswith("graphml")
    assert "language" in api.post(f"{job}/reports", json={"language": "Klingon!"}).json()["error"]["message"]


def test_chat_carries_its_conversation(api, outside):
    job, result = api.research()
    outside.model.replies = [f"{result['facts'][0]['content']} [1]"]
    first = api.post(f"{job}/chat", json={"question": "How long does it last, in all?"}).json()
    assert first["answered"] and "Norvolt" in first["content"]
    second = api.post(f"{job}/chat", json={"question": "Are you sure?", "messages": first["messages"]}).json()
    assert [message["role"] for message in second["messages"]] == ["user", "assistant"] * 2
    assert "How long does it last, in all?" in json.dumps(outside.model.bodies[-1])


def test_what_needs_a_model_says_so(ferry):
    job, _ = ferry.research("When does ferry service start?")
    assert ferry.post(f"{job}/reports", json={}).json()["type"] == "brief"
    for reply in (
        ferry.post(f"{job}/reports", json={"type": "full"}),
        ferry.post(f"{job}/chat", json={"question": "Why?"}),
        ferry.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": "Why?"}]}),
    ):
        assert reply.is_client_error and "needs a model" in reply.json()["error"]["message"]


def test_no_reply_shows_a_path(ferry):
    job, result = ferry.research("How much will the new ferry cost?")
    assert f"document:{FERRY.name}/project-overview.md" in [source["url"] for source in result["sources"]]
    for path in (job, f"{job}/events", f"{job}/graph", f"{job}/reports/brief?format=html", "/v1/about"):
        assert str(ROOT) not in (text := ferry.get(path).text) and "file:" not in text


def test_uploads_keep_the_web_out_unless_asked(api, outside, tmp_path_factory):
    texts = {"my notes.md": "The Norvolt battery lasts 9,100 cycles.", "broken.pdf": "not a PDF"}
    ids = [api.upload(name, text).json()["id"] for name, text in texts.items()]
    ids.append(api.upload("my notes.md", "The Norvolt battery loses 2% in 1,000 cycles.").json()["id"])
    job, result = api.research(documents=ids)
    assert "9,100" in result["context"] and "2%" in result["context"]
    assert {source["url"] for source in result["sources"]} == {"upload:my%20notes.md", "upload:3/my%20notes.md"}
    assert any("broken.pdf" in failure["reason"] for failure in result["failures"])
    unreadable = api.finish(api.start(documents=ids[1:2]))
    assert unreadable["status"] == "failed" and "broken.pdf" in unreadable["error"]
    assert str(tmp_path_factory.getbasetemp()) not in json.dumps([result, unreadable])

    outside.model.replies.insert(0, "-")  # the facts do not hold the answer, which would call for more research
    assert not api.post(f"{job}/chat", json={"question": "What does a Norvolt battery weigh?"}).json()["answered"]
    assert not outside.queries
    _, both = api.research(documents=ids[:1], also_search=True)
    assert "9,100" in both["context"] and "6,000" in both["context"]

    assert set(ids) <= {each["id"] for each in api.get("/v1/documents").json()}
    assert [api.delete(f"/v1/documents/{id}").status_code for id in (*ids, ids[0])] == [204, 204, 204, 404]
    assert api.post("/v1/research", json={"question": QUESTION, "documents": ids}).status_code == 422


def test_an_openai_client_works_unchanged(api, outside):
    from openai import APIError, OpenAI, UnprocessableEntityError

    with OpenAI(base_url=str(api.base_url.join("/v1")), api_key="unused", max_retries=0) as client:
        [model] = client.models.list()
        question = {"role": "user", "content": [{"type": "text", "text": QUESTION}]}
        request = {"model": model.id, "messages": [{"role": "system", "content": "Be brief."}, question]}
        whole = client.chat.completions.create(**request, temperature=0)
        answer = whole.choices[0].message.content
        assert answer.startswith(f"{SENTENCE} [1].") and f"{outside.url}/pages/" in answer and whole.usage.total_tokens
        prompt = outside.model.bodies[-1]["messages"][0]["content"]
        assert prompt.startswith("Be brief.") and "<research_context" in prompt and SENTENCE in prompt

        *chunks, last = client.chat.completions.create(**request, stream=True, stream_options={"include_usage": True})
        streamed = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        assert streamed.startswith(f"{SENTENCE} [1].") and f"{outside.url}/pages/" in streamed
        assert chunks[-1].choices[0].finish_reason == "stop" and last.usage.total_tokens

        with pytest.raises(UnprocessableEntityError, match="response_format"):
            client.chat.completions.create(**request, response_format={"type": "json_object"})
        outside.model.replies = [lambda body: refuse(401, "Bad key")]
        with pytest.raises(APIError, match="key"):
            list(client.chat.completions.create(**request, stream=True))
