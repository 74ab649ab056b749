"""Both models, through their real SDKs, against a server on loopback."""

import asyncio
import json
import subprocess
import sys
import traceback
from contextlib import aclosing

import pytest
from aiohttp import web

from definable_research.core.chat import Message, ModelRequest, Tool, ToolCall
from definable_research.core.errors import ConfigurationError, CutShortError, ModelError
from definable_research.core.loops import run_sync
from definable_research.core.text import count_tokens
from definable_research.core.usage import Usage
from definable_research.models import AnthropicChat, OpenAIChat, create_model
from tests.model_server import ModelServer, Say, refuse

KEY = "sk-test-0123456789abcdef"
USAGE = Usage(calls=1, input_tokens=100, cached_tokens=30, output_tokens=20)
SCHEMA = {
    "title": "Pick",
    "type": "object",
    "properties": {"numbers": {"type": "array", "items": {"type": "integer"}, "maxItems": 3}},
    "required": ["numbers"],
    "additionalProperties": False,
}
TOOL = Tool("look", "Look it up.", {"type": "object", "properties": {"q": {"type": "string"}}})
QUESTION = [Message(role="system", content="Be brief."), Message(role="user", content="Hi")]

only_openai = pytest.mark.parametrize("kind", [OpenAIChat])
only_anthropic = pytest.mark.parametrize("kind", [AnthropicChat])


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for prefix in ("OPENAI", "ANTHROPIC"):
        monkeypatch.delenv(f"{prefix}_API_KEY", raising=False)
        monkeypatch.delenv(f"{prefix}_BASE_URL", raising=False)


@pytest.fixture(params=[OpenAIChat, AnthropicChat])
def kind(request):
    return request.param


@pytest.fixture
def prefix(kind):
    return kind.__name__.removesuffix("Chat").upper()


@pytest.fixture
def connect(kind, serve):
    async def start(*replies, **settings):
        server = ModelServer(*replies)
        return kind("m", base_url=await serve(server.handle), **{"api_key": KEY} | settings), server

    return start


async def ask(model, messages=QUESTION, cap=200, into=None, **request):
    parts = [] if into is None else into
    async for part in model.stream(ModelRequest(messages, cap, **request)):
        parts.append(part)
    return parts


def text_of(parts):
    return "".join(part for part in parts if isinstance(part, str))


def rejecting(*rules):
    """Refuse a body that holds a rule's first text with its second."""

    def reply(body):
        return next((refuse(400, complaint) for held, complaint in rules if held in json.dumps(body)), "ok")

    return reply


async def hung_up(server):
    async with asyncio.timeout(10):
        while server.open_requests:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return True


async def test_text_streams_without_reasoning_and_usage_comes_once(connect):
    model, _ = await connect(Say("Grüße, 世界!", thinking="Let me think."))
    assert await ask(model) == ["Grüß", "e, 世", "界!", USAGE]


@only_openai
async def test_openai_asks_for_a_strict_schema_and_no_reasoning(connect):
    model, server = await connect("{}", extra_body={"seed": 1, "reasoning_effort": "high"})
    await ask(model, schema=SCHEMA, low_effort=True)
    await ask(model)
    cheap, plain = server.bodies
    assert cheap["response_format"]["json_schema"] == {"name": "Pick", "schema": SCHEMA, "strict": True}
    assert cheap["messages"] == [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    assert (cheap["reasoning_effort"], plain["reasoning_effort"], cheap["seed"]) == ("none", "high", 1)


@only_anthropic
async def test_anthropic_asks_for_a_schema_it_accepts_and_no_thinking(connect):
    model, server = await connect("{}")
    await ask(model, schema=SCHEMA, low_effort=True)
    [body] = server.bodies
    assert (body["system"], body["thinking"]) == ("Be brief.", {"type": "disabled"})
    assert body["output_config"]["effort"] == "low"
    assert "maxItems" not in body["output_config"]["format"]["schema"]["properties"]["numbers"]


async def test_tool_calls_arrive_whole_and_go_back_with_their_reasoning(connect, kind):
    model, server = await connect(Say("Hm.", [("look", {"q": "first"}), ("look", {"q": "2"})], "Why not."), "Done")
    calls = [part for part in await ask(model, tools=[TOOL]) if isinstance(part, ToolCall)]
    assert [(call.name, json.loads(call.arguments)["q"]) for call in calls] == [("look", "first"), ("look", "2")]
    results = [Message(role="tool", content="found", tool_call_id=call.id) for call in calls]
    await ask(model, [*QUESTION, Message(role="assistant", content="Hm.", tool_calls=calls), *results], tools=[TOOL])
    sent = server.bodies[1]["messages"]
    if kind is OpenAIChat:
        assert sent[2]["reasoning_content"] == "Why not."
        assert [call["id"] for call in sent[2]["tool_calls"]] == [result["tool_call_id"] for result in sent[3:]]
    else:
        assert sent[1]["content"][:3] == [
            {"type": "thinking", "thinking": "Why not.", "signature": "signed"},
            {"type": "text", "text": "Hm."},
            {"type": "tool_use", "id": calls[0].id, "name": "look", "input": {"q": "first"}},
        ]
        assert [block["tool_use_id"] for block in sent[2]["content"]] == [call.id for call in calls]


@only_openai
@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ([("json_schema", "This response_format type is unavailable now")], '"json_object"'),
        ([("response_format", "Unknown name response_format")], "fits this schema"),
        ([("max_completion_tokens", "Unrecognized request argument: max_completion_tokens")], '"max_tokens"'),
        ([('"max_tokens', "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")], "max_completion"),
        ([("4296", "max_tokens is too large: 4296")], '"max_tokens": 1224'),
        ([("4296", "The maximum context length is 4096 tokens")], '"json_schema"'),
        ([("stream_options", "Extra inputs are not permitted: stream_options")], '"json_schema"'),
        ([('"none"', "reasoning_effort does not support 'none'")], '"minimal"'),
        ([("reasoning_effort", '"m" does not support thinking')], '"json_schema"'),
        ([("stream_options", "Bad request")], "fits this schema"),
    ],
)
async def test_what_a_server_rejects_is_worked_around_and_remembered(connect, rules, kept):
    model, server = await connect(rejecting(*rules))
    replies = await asyncio.gather(*(ask(model, schema=SCHEMA, low_effort=True) for _ in range(8)))
    assert all(text_of(parts) == "ok" and parts[-1].calls == 1 and parts[-1].input_tokens for parts in replies)
    server.bodies.clear()
    await ask(model, schema=SCHEMA, low_effort=True)
    [body] = server.bodies
    assert kept in json.dumps(body)


@only_openai
async def test_reasoning_is_turned_off_where_tools_need_that(connect):
    complaint = "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'."
    model, server = await connect(
        lambda b: refuse(400, complaint) if b.keys() & {"tools", "reasoning_effort"} == {"tools"} else "ok"
    )
    assert text_of(await ask(model, tools=[TOOL])) == "ok"
    await ask(model)
    assert [body.get("reasoning_effort") for body in server.bodies] == [None, "none", None]


@only_anthropic
async def test_anthropic_finds_the_least_thinking_that_a_model_accepts(connect):
    always_thinks = '"thinking.type" is not supported for this model. Use "output_config.effort".'
    model, server = await connect(rejecting(("thinking", always_thinks), ("format", "No output format here.")))
    assert text_of(await ask(model, schema=SCHEMA, low_effort=True)) == "ok"
    assert server.bodies[-1]["output_config"] == {"effort": "low"}
    assert "fits this schema" in server.bodies[-1]["system"]


async def test_a_bad_request_teaches_nothing(connect):
    model, server = await connect(rejecting(("Long", "The prompt is too long for the context window")))
    with pytest.raises(ModelError, match="too long"):
        await ask(model, [Message(role="user", content="Long")], schema=SCHEMA)
    await ask(model, schema=SCHEMA)
    assert "json_schema" in json.dumps(server.bodies[-1])


async def test_reasoning_does_not_use_up_the_cap(connect, kind):
    def reasons_at_length(body):
        cut = Say(stop="length" if kind is OpenAIChat else "max_tokens")
        return Say("Answer", thinking="hm " * 1000) if body["max_tokens"] > 1020 else cut

    model, _ = await connect(reasons_at_length)
    assert text_of(await ask(model, cap=20, low_effort=True)) == "Answer"


async def test_a_cut_reply_delivers_text_and_usage_but_no_half_call(connect, kind):
    model, _ = await connect(Say("Half", [("look", '{"q": "x')], stop="length" if kind is OpenAIChat else "max_tokens"))
    with pytest.raises(CutShortError):
        await ask(model, into=(parts := []))
    assert parts == ["Half", USAGE]


@pytest.mark.parametrize("text", ["and so on ", "1,2,", "没有尽头"])
async def test_a_server_that_ignores_the_cap_is_cut_off(connect, text):
    model, server = await connect(Say(text, then="repeat"))
    with pytest.raises(CutShortError, match="200 tokens"):
        await ask(model, into=(parts := []))
    assert 200 < count_tokens(text_of(parts)) == parts[-1].output_tokens < 250
    assert await hung_up(server)


@pytest.mark.parametrize("reply", [Say("Well", then="hang"), lambda body: asyncio.Event().wait()])
async def test_every_call_has_a_time_limit(connect, reply):
    model, server = await connect(reply, timeout=0.2)
    with pytest.raises(ModelError, match=r"within 0\.2 s"):
        await ask(model)
    assert await hung_up(server)


async def test_leaving_a_stream_hangs_up(connect):
    model, server = await connect(Say("Well", then="hang"))
    async with aclosing(model.stream(ModelRequest(QUESTION, 200))) as parts:
        assert await anext(parts) == "Well"
    assert await hung_up(server)


@pytest.mark.parametrize(
    ("status", "said", "error", "named", "requests"),
    [
        (401, f"Incorrect API key provided: {KEY}", ConfigurationError, "refused the API key", 1),
        (404, "The model `m` does not exist", ConfigurationError, "no model 'm'", 1),
        (400, "Model Not Exist", ConfigurationError, "no model 'm'", 3),
        (400, f"API key not valid: {KEY}", ConfigurationError, "refused the API key", 3),
        (429, f"Slow down, {KEY}", ModelError, "Slow down", 3),
        (500, f"\x1b[2J Broken by {KEY}", ModelError, "Broken", 3),
    ],
)
async def test_errors_name_the_cause_and_never_the_key(connect, status, said, error, named, requests):
    model, server = await connect(lambda body: refuse(status, said))
    with pytest.raises(error, match=named) as caught:
        await ask(model)
    assert 1 <= len(server.bodies) <= requests
    assert caught.value.__context__ is None
    shown = "".join(traceback.format_exception(caught.value)) + repr(model) + repr(vars(model))
    assert KEY not in shown
    assert "\x1b" not in shown


async def test_a_passing_failure_is_retried(connect):
    model, _ = await connect(refuse(429, "Slow down"), refuse(500, "Oops"), "ok")
    assert await ask(model) == ["ok", USAGE]


@pytest.mark.parametrize(
    "reply",
    [
        lambda body: Say("Half", then="drop"),
        lambda body: Say("No", stop="content_filter" if "stream_options" in body else "refusal"),
        lambda body: web.Response(text="<html>Sign in</html>", content_type="text/html"),
        lambda body: web.Response(text="event: message_start\ndata: {oops\n\n", content_type="text/event-stream"),
        lambda body: web.Response(text='event: error\ndata: {"error": {"message": "Overloaded"}}\n\n'),
    ],
)
async def test_a_broken_reply_is_never_taken_for_a_whole_one(connect, reply):
    model, _ = await connect(reply)
    with pytest.raises(ModelError) as caught:
        await ask(model)
    assert type(caught.value) is ModelError


async def test_the_environments_key_goes_only_to_the_environments_address(kind, prefix, serve, monkeypatch):
    ours, theirs = ModelServer("ok"), ModelServer("ok")
    for variable in (f"{prefix}_API_KEY", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, KEY)
    await ask(kind("m", base_url=await serve(theirs.handle)))
    monkeypatch.setenv(f"{prefix}_BASE_URL", await serve(ours.handle))
    await ask(kind("m", base_url=await serve(theirs.handle)))
    await ask(create_model(f"{prefix.lower()}:llama3:8b"))
    assert [KEY in str(list(headers.values())) for headers in theirs.headers + ours.headers] == [False, False, True]
    assert ours.bodies[0]["model"] == "llama3:8b"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({}, "_API_KEY"),
        ({"api_key": "sk-é\nx"}, "header"),
        ({"base_url": "localhost:8080"}, "base_url"),
        ({"base_url": ""}, "base_url"),
        ({"api_key": KEY, "timeout": 0}, "timeout"),
    ],
)
def test_bad_settings_fail_at_construction(kind, settings, named):
    with pytest.raises(ConfigurationError, match=named):
        kind("m", **settings)


@pytest.mark.parametrize("name", ["gpt-6-luna", "openai:", "other:m"])
def test_a_model_name_needs_a_known_provider(name):
    with pytest.raises(ConfigurationError, match="openai:ID"):
        create_model(name)


async def test_one_model_serves_several_loops_and_outlives_aclose(connect):
    model, _ = await connect("ok")
    for _ in range(2):
        assert await asyncio.to_thread(asyncio.run, ask(model)) == ["ok", USAGE]
        assert await asyncio.to_thread(run_sync, ask(model)) == ["ok", USAGE]
        assert await ask(model) == ["ok", USAGE]
        await model.aclose()


def test_no_sdk_is_imported_before_the_first_call():
    code = (
        "import sys; from definable_research.models import *;"
        "OpenAIChat('m', api_key='k'), AnthropicChat('m', api_key='k');"
        "assert not {'openai', 'anthropic'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
