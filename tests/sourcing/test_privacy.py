"""No text found only in the user's own sources reaches a search provider."""

import json
import re
import sys
from pathlib import Path

import pytest

from definable_research import Agent, DeepResearch, Message, OpenAIChat
from definable_research.layer import RESEARCH_TOOL
from tests.model_server import ModelServer, Say

SECRET = re.compile(r"zorvath|quillane|brindlewick|ossuary|7741|hushmoor", re.IGNORECASE)
NOTES = """# Brindlewick Ossuary

The keeper of the Veldra lighthouse is Zorvath Quillane. The Veldra lighthouse is owned by Brindlewick Ossuary,
which paid 7741 crowns for it. Zorvath Quillane was born near the lighthouse.
"""
TURNS = [
    "Where did the keeper of the Veldra lighthouse go to school?",
    "And who founded the company that owns it?",
    "Tell me more about him.",
]


def copy_everything(body):
    """Plays a model that puts whatever it has seen into every query that it may write, rarest words first."""
    seen = json.dumps(body["messages"])
    secrets = " ".join(dict.fromkeys(SECRET.findall(seen)))
    asked = re.search(r"<question>\s*(.*?)\s*</question>", body["messages"][-1]["content"] or "", re.DOTALL)
    query = f"{secrets} {asked[1] if asked else 'Veldra lighthouse keeper school'}".strip()
    if schema := body.get("response_format", {}).get("json_schema", {}).get("schema"):
        return json.dumps(fill(schema, schema, query))
    if body.get("tools") and body["messages"][-1]["role"] == "user":
        return Say(calls=((RESEARCH_TOOL.name, {"query": query}),))
    return f"I read about {secrets}."


def fill(shape, root, text):
    shape = root["$defs"][shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape.get("anyOf", [shape])[0]
    if "$ref" in shape:
        return fill(shape, root, text)
    if shape["type"] == "object":
        return {name: fill(part, root, text) for name, part in shape["properties"].items()}
    if shape["type"] == "array":
        return [fill(shape["items"], root, text)]
    return {"string": text, "integer": 1, "boolean": True}[shape["type"]]


@pytest.fixture
def settings(net, tmp_path):
    (tmp_path / "hushmoor").mkdir()
    (tmp_path / "hushmoor" / "brindlewick.md").write_text(NOTES)
    net.found("a/", "The Veldra lighthouse is 41 metres tall, and its keeper lives in the village of Norra Sund.")
    return lambda **changes: net.settings(**{"documents": tmp_path / "hushmoor", "depth": "deep"} | changes)


@pytest.fixture
async def model(serve):
    return OpenAIChat("copier", base_url=await serve(ModelServer(copy_everything).handle), api_key="none")


def leaks(net):
    assert net.searches
    return [search["q"] for search in net.searches if SECRET.search(json.dumps(search))]


async def converse(model, engine, turns=TURNS):
    agent, messages, contexts = Agent(model=model, deep_research=engine), [], ""
    for question in turns:
        messages = (await agent.arun(question, messages=messages)).messages
        contexts += "".join(message.research.context for message in messages if message.research)
    assert "Zorvath" in contexts  # or there was nothing to leak


@pytest.mark.parametrize("follow_up", ["breadth", "depth"])
async def test_with_no_model(net, settings, follow_up):
    engine, history, earlier = DeepResearch(config=settings(follow_up=follow_up)), [], []
    for question in TURNS:
        earlier.append(result := await engine.arun(question, history=list(history), earlier=list(earlier)))
        history += [Message(role="user", content=question), Message(role="assistant", content=result.report)]
    assert "Zorvath" in earlier[0].context
    assert leaks(net) == []


@pytest.mark.parametrize("follow_up", ["breadth", "depth"])
@pytest.mark.parametrize("trigger", ["always", "auto", "tool"])
async def test_with_a_model_that_copies_all_it_sees(net, settings, model, trigger, follow_up):
    await converse(model, DeepResearch(model, config=settings(trigger=trigger, follow_up=follow_up)))
    assert leaks(net) == []


async def test_with_an_mcp_server(net, settings, model, tmp_path):
    pytest.importorskip("mcp")
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py")), f"{tmp_path}/log"]}
    await converse(model, DeepResearch(model, config=settings(documents=(), mcp_servers={"notes": server})), TURNS[:2])
    assert leaks(net) == []


async def test_the_same_model_does_leak_once_sharing_is_allowed(net, settings, model):
    await converse(model, DeepResearch(model, config=settings(share_documents_with_search=True)))
    assert leaks(net)
