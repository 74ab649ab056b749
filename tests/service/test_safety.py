import sys

import pytest

from definable_research import DeepResearchConfig
from definable_research.core.chat import Message, ModelRequest
from definable_research.core.errors import ConfigurationError, ModelError
from definable_research.testing import ScriptedModel
from tests.service.harness import FERRY, QUESTION, eventually

TOKEN = "a-long-enough-secret"


def message(reply, status):
    assert reply.status_code == status, reply.text
    return reply.json()["error"]["message"]


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example:80", "127.0.0.1.other.example", "[::1"])
def test_another_host_name_is_refused(api, host):
    for path in ("/", "/v1/research"):
        assert "host name" in message(api.get(path, headers={"Host": host}), 403)


def test_only_the_servers_own_origin_may_ask(api):
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        assert message(api.post("/v1/research", json={"question": QUESTION}, headers={"Origin": origin}), 403)
    for host in ("localhost:8000", "[::1]:8000"):
        reply = api.get("/health", headers={"Host": host, "Origin": f"http://{host}"})
        assert reply.json() == {"status": "ok"}


@pytest.mark.parametrize(
    "setting",
    [
        {"documents": [str(FERRY)]},
        {"allow_private_hosts": True},
        {"search_provider_config": {"base_url": "http://127.0.0.1:1", "api_key": "hunter2"}},
        {"mcp_servers": {"tool": {"command": "true"}}},
        {"source_urls": ["http://127.0.0.1:1"]},
        {"cache_dir": "cache"},
        {"max_waves": 50},
        {"max_cost": 1.01},
        {"question": " ?! "},
        {"question": "x" * 20_001},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_a_request_cannot_set_what_is_the_operators(api, setting):
    said = message(api.post("/v1/research", json={"question": QUESTION} | setting), 422)
    assert next(iter(setting)) in said and "hunter2" not in said


def test_the_operators_limits_hold_and_lower_ones_are_honoured(api, outside):
    assert "standard" in message(api.post("/v1/research", json={"question": QUESTION, "depth": "deep"}), 422)
    job, _ = api.research(depth="quick", max_cost=0)
    assert not outside.model.bodies
    assert api.events(job)[0][1]["depth"] == "quick"
    assert api.finish(api.start())["request"]["max_cost"] == 1


def test_a_depth_that_the_operator_names_is_also_the_limit():
    from definable_research import DeepResearch
    from definable_research.service.engines import Engines

    def depths(limit=None, **settings):
        engines = Engines(DeepResearch(config=DeepResearchConfig(documents=FERRY, **settings)), limit)
        return engines.engine.config.depth, engines.depths[-1]

    assert depths() == ("standard", "deep")
    assert depths(depth="quick") == depths("quick") == ("quick", "quick")
    assert depths("deep", depth="quick") == ("quick", "deep")


async def test_writing_is_held_to_max_cost():
    from definable_research.service.budget import Budgeted

    script = ScriptedModel("Cheap.")
    model = Budgeted(script, DeepResearchConfig(max_cost=0.001, prices={"scripted": {"input": 1, "output": 1}}))
    messages = [Message(role="user", content="Write.")]
    assert "Cheap." in [part async for part in model.stream(ModelRequest(messages, 500))]
    with pytest.raises(ModelError, match="max_cost"):
        await anext(model.stream(ModelRequest(messages, 5000)))
    script.assert_done()


def test_bodies_and_uploads_have_limits(api):
    assert "1 MB" in message(api.post("/v1/research", json={"question": "x" * 1_000_001}), 413)
    assert "2 MB" in message(api.upload("big.txt", (b"x" * 500_001 for _ in range(4))), 413)  # of no stated length
    assert api.delete(f"/v1/documents/{api.upload('big.txt', b'x' * 2_000_000).json()['id']}").status_code == 204
    assert ".pdf" in message(api.upload("program.exe", b"x"), 415)
    for name, content in [("../notes.md", b"x"), ("a\\notes.md", b"x"), ("é" * 200 + ".md", b"x"), ("empty.md", b"")]:
        assert message(api.upload(name, content), 422)


def test_a_token_and_the_limits_on_load(run, outside):
    outside.holds = lambda query: True
    limits = {"max_jobs": 2, "max_streams": 1, "max_documents_mb": 1}
    server = run("serve", "--port", 0, *outside.search_flags, token=TOKEN, allowed_hosts="research.example", **limits)
    with server.client() as stranger, server.client(headers={"Authorization": f"Bearer {TOKEN}"}) as api:
        for wrong in (b"", b"Bearer wrong", f"Basic {TOKEN}".encode(), "Bearer é".encode()):
            assert message(stranger.get("/v1/research", headers={"Authorization": wrong}), 401)
        assert stranger.get("/").is_success and stranger.get("/health").is_success
        assert api.get("/v1/about", headers={"Host": "research.example"}).is_success
        assert message(api.get("/v1/about", headers={"Host": "other.example"}), 403)

        first, _ = api.start(), api.start()
        full = api.post("/v1/research", json={"question": QUESTION})
        assert "2 unfinished" in message(full, 429) and full.headers["Retry-After"]
        with api.stream("GET", f"{first}/events"):
            assert "event streams" in message(api.get(f"{first}/events"), 429)
        api.post(f"{first}/cancel")
        api.start()
        eventually(lambda: api.get(f"{first}/events").is_success)
        assert api.upload("a.txt", b"x" * 600_000).is_success
        assert "in all" in message(api.upload("b.txt", b"x" * 600_000), 413)
    assert TOKEN not in server.log


def test_settings_that_would_be_unsafe_or_are_mistaken_are_refused(monkeypatch):
    from definable_research.service.guard import require_token
    from definable_research.service.settings import load_settings
    from definable_research.service.store import database_url

    for exposed in ({"host": "0.0.0.0"}, {"host": "::"}, {"allowed_hosts": "research.example"}):
        with pytest.raises(ConfigurationError, match="needs a token"):
            require_token(load_settings(**exposed))
        require_token(load_settings(**exposed, token=TOKEN))
    with pytest.raises(ConfigurationError, match="TOKEN"):
        load_settings(token="short")
    with pytest.raises(ConfigurationError, match="postgresql://") as refused:
        database_url(load_settings(database_url="postgresql://me:hunter2@localhost:port/db"))
    assert "hunter2" not in str(refused.value)
    monkeypatch.setenv("DEFINABLE_RESEARCH_SERVER_TOKN", TOKEN)
    with pytest.raises(ConfigurationError, match="TOKN"):
        load_settings()


def test_a_limit_that_cannot_be_kept_is_refused_at_once(run, outside):
    with run("serve", "--port", 0, "--docs", FERRY, *outside.model_flags).client() as api:
        assert "needs a price" in message(api.post("/v1/research", json={"question": QUESTION, "max_cost": 1}), 422)
        assert api.get("/v1/research").json() == []


def test_only_installed_types_are_offered(monkeypatch):
    from definable_research.service.routes.documents import document_types

    monkeypatch.setitem(sys.modules, "docx", None)
    assert {".docx", ".pdf"}.intersection(document_types()) == {".pdf"}
