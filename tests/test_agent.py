"""The Agent with the real engine, and both real SDKs against a server on loopback."""

import asyncio
import json
from collections import defaultdict
from contextlib import aclosing

import pytest

from definable_research.agent import Agent, RunOutput
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError, ModelError
from definable_research.core.pages import SearchResult
from definable_research.layer import MAX_TOOL_CALLS
from definable_research.models import AnthropicChat, OpenAIChat
from definable_research.testing import ScriptedModel, StaticSearch, research_call
from tests.model_server import ModelServer, Say, refuse

PAGES = [
    SearchResult(
        "https://a.example/kettle",
        "Zephyr kettle",
        content="The Zephyr kettle holds 1.7 litres of water. The price of the Zephyr kettle is 49 euros.",
    ),
    SearchResult("https://b.example/bike", "Orbit bicycle", content="The Orbit bicycle weighs 9 kilograms in total."),
]
KETTLE, BICYCLE = "How much water does the Zephyr kettle hold?", "What does the Orbit bicycle weigh?"


def schema_of(body):
    asked = body.get("response_format", {}).get("json_schema") or body.get("output_config", {}).get("format") or {}
    return asked.get("schema")


class World:
    """An agent whose model gives `answers` in turn, and answers structured calls by their schema's title."""

    def __init__(self, answers, structured):
        self.answers, self.structured, self.prompts = list(answers), structured, []
        self.server, self.search = ModelServer(self.reply), StaticSearch(PAGES)

    def reply(self, body):
        if schema := schema_of(body):
            reply = self.structured.get(schema["title"], "{}")
        else:
            self.prompts.append(body)
            reply = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        return reply(body) if callable(reply) else reply


@pytest.fixture(params=[OpenAIChat, AnthropicChat])
def build(request, serve):
    async def start(*answers, structured=None, **settings):
        world = World(answers, structured or {})
        model = request.param("m", base_url=await serve(world.server.handle))
        config = DeepResearchConfig(**{"search_fn": world.search.search} | settings)
        world.agent = Agent(model=model, instructions="Be brief.", deep_research=config)
        return world

    return start


def system_of(body):
    return body.get("system") or body["messages"][0]["content"]


def researching(*queries):
    return Say(calls=[("deep_research", {"query": query}) for query in queries])


def scripted(*replies, **settings):
    config = DeepResearchConfig(search_fn=StaticSearch(PAGES).search, trigger="tool")
    return Agent(ScriptedModel(*replies), deep_research=config, **settings)


async def test_a_run_researches_then_streams_a_cited_answer(build):
    world = await build("It holds 1.7 litres [1], I hear [4].")
    events = [event async for event in world.agent.arun_stream(KETTLE)]
    output = events[-1].output
    assert list(dict.fromkeys(event.event for event in events)) == [
        "DeepResearchStarted",
        "DeepResearchProgress",
        "DeepResearchCompleted",
        "RunContent",
        "RunCompleted",
    ]
    streamed = "".join(event.content for event in events if event.event == "RunContent")
    assert streamed == output.content == "It holds 1.7 litres [1], I hear [4]."
    assert "[[1]](https://a.example/kettle)" in output.citations.text
    assert output.citations.unknown == [4]
    assert "1.7 litres" in output.research.context
    assert system_of(world.prompts[0]) == f"Be brief.\n\n{world.agent.layer.guide}\n\n{output.research.context}"
    assert output.usage.calls == len(world.server.bodies) > 1
    assert output.usage.input_tokens == 100 * output.usage.calls
    assert RunOutput.model_validate_json(output.model_dump_json()) == output


async def test_a_follow_up_is_researched_as_the_question_it_means(build):
    world = await build("Noted [1].")
    first = await world.agent.arun(BICYCLE)
    second = await world.agent.arun(KETTLE, messages=first.messages)
    world.search.queries.clear()
    stored = json.loads(json.dumps([message.model_dump(mode="json") for message in second.messages]))
    third = await world.agent.arun("And its price?", messages=stored)
    assert "Zephyr" in world.search.queries[0]
    assert "49 euros" in third.research.context
    assert [message.role for message in third.messages] == ["user", "assistant"] * 3
    assert [[source.number for source in turn.research.sources] for turn in (first, second, third)] == [[1], [2], [2]]
    assert third.citations.sources[0].url == "https://b.example/bike"


async def test_the_planner_sees_the_history_and_rewrites_a_follow_up(build):
    meant = "What is the price of the Zephyr kettle?"
    plan = json.dumps({"standalone": meant, "queries": ["Zephyr kettle price"]})
    world = await build("49 euros [1].", structured={"SearchPlan": plan})
    history = [{"role": "user", "content": KETTLE}, {"role": "assistant", "content": "1.7 litres."}]
    output = await world.agent.arun("And its price?", messages=history)
    assert KETTLE in json.dumps(world.server.bodies[0])
    assert (output.research.query, world.search.queries[0]) == (meant, "Zephyr kettle price")


@pytest.mark.parametrize(("trigger", "calls"), [("tool", 1), ("auto", 2)])
async def test_arithmetic_needs_no_search(build, trigger, calls):
    world = await build("4", structured={"ResearchDecision": '{"needs_research": false}'}, trigger=trigger)
    output = await world.agent.arun("What is 2+2?")
    assert (output.content, output.research, world.search.queries, output.usage.calls) == ("4", None, [], calls)


@pytest.mark.parametrize(
    "decision",
    ['```json\n{"needs_research": true}\n```', "{}", "", Say("no ", then="repeat"), lambda body: refuse(500, "Oops")],
)
async def test_auto_researches_unless_it_is_clearly_told_not_to(build, decision):
    world = await build("Yes.", structured={"ResearchDecision": decision}, trigger="auto")
    assert "1.7 litres" in (await world.agent.arun(KETTLE)).research.context


async def test_tool_calls_get_unique_numbers_under_an_unchanging_prompt(build):
    world = await build(researching(KETTLE, BICYCLE), researching(KETTLE), "Both [1][2].", trigger="tool")
    output = await world.agent.arun("Tell me about both.")
    results = [message.research for message in output.messages if message.role == "tool"]
    assert [[source.number for source in result.sources] for result in results] == [[1], [2], [1]]
    assert [source.url for source in output.citations.sources] == [page.url for page in PAGES]
    assert output.research == results[-1]
    first, second, last = world.prompts
    assert system_of(first) == system_of(last)
    assert last["messages"][: len(second["messages"])] == second["messages"]
    assert "9 kilograms" in json.dumps(second["messages"])


async def test_a_model_that_never_stops_calling_is_stopped():
    agent = scripted(*(research_call(KETTLE) for _ in range(20)))
    with pytest.raises(ModelError, match="still calling"):
        await agent.arun(KETTLE)
    last = agent.model.requests[-1].messages
    assert sum(message.research is not None for message in last) == MAX_TOOL_CALLS
    assert "limit is reached" in last[-1].content


async def test_the_model_is_told_when_nothing_was_found(build):
    world = await build("I found nothing.")
    output = await world.agent.arun("Who discovered Neptune?")
    assert output.research.status == "no_evidence"
    assert output.research.context
    assert system_of(world.prompts[0]).endswith(output.research.context)


async def test_events_arrive_while_research_is_still_running(build):
    """Each step waits for the consumer to have seen an event, so a held-back event would stall the run."""
    seen = defaultdict(asyncio.Event)

    async def search(query, max_results=10):
        await seen["DeepResearchStarted"].wait()
        return PAGES

    async def compress(body):
        await seen["DeepResearchProgress"].wait()
        seen["compressed"].set()
        return "{}"

    world = await build("Done.", structured={"Selection": compress}, search_fn=search)
    async with asyncio.timeout(20):
        async for event in world.agent.arun_stream(KETTLE):
            seen[event.event].set()
    assert seen["compressed"].is_set()
    assert "1.7 litres" in event.output.research.context


@pytest.mark.parametrize(
    ("stalled_at", "last_event"),
    [
        ("search", None),
        ("search", "DeepResearchProgress"),
        ("plan", None),
        ("answer", None),
        ("answer", "RunContent"),
    ],
)
async def test_stopping_leaves_no_request_or_task_behind(build, stalled_at, last_event):
    """With a last event the consumer stops iterating there; with none its task is cancelled."""
    stalled = asyncio.Event()

    async def step(name, reply):
        if name == stalled_at:
            stalled.set()
            if name != "answer":
                await asyncio.Event().wait()
        return reply

    async def consume():
        async with aclosing(world.agent.arun_stream(KETTLE)) as events:
            async for event in events:
                if event.event == last_event:
                    await stalled.wait()
                    break

    world = await build(
        lambda body: step("answer", Say("Well", then="hang")),
        structured={"SearchPlan": lambda body: step("plan", json.dumps({"queries": [BICYCLE]}))},
        search_fn=lambda query, max_results=10: step("search" if "Orbit" in query else "first search", PAGES),
    )
    before = asyncio.all_tasks()
    async with asyncio.timeout(20):
        task = asyncio.create_task(consume())
        if not last_event:
            await stalled.wait()
            task.cancel()
        await asyncio.wait([task])
        assert task.exception() is None if last_event else task.cancelled()
        # The server shares this loop, and may keep an idle connection.
        while world.server.open_requests or any(  # noqa: ASYNC110
            "RequestHandler" not in repr(other) for other in asyncio.all_tasks() - before
        ):
            await asyncio.sleep(0.01)


async def test_run_works_twice_and_inside_a_running_loop(build):
    world = await build("Fine.")

    async def notebook_cell():
        return world.agent.run(KETTLE), world.agent.run(KETTLE)

    outputs = await asyncio.to_thread(asyncio.run, notebook_cell())
    assert [(output.content, len(output.research.sources)) for output in outputs] == [("Fine.", 1)] * 2


async def test_concurrent_runs_never_see_each_others_facts(build):
    world = await build(system_of)
    outputs = await asyncio.gather(*(world.agent.arun(question) for question in [KETTLE, BICYCLE] * 5))
    assert [("litres" in out.content, "kilograms" in out.content) for out in outputs] == [
        (True, False),
        (False, True),
    ] * 5


@pytest.mark.parametrize("trigger", ["always", "auto", "tool"])
async def test_a_wrong_key_raises(build, trigger):
    world = await build(trigger=trigger)
    world.server.replies = [lambda body: refuse(401, "No")]
    with pytest.raises(ConfigurationError, match="API key"):
        await world.agent.arun(KETTLE)


async def test_an_endless_answer_is_kept_and_marked(build):
    world = await build(Say("and on ", then="repeat"), trigger="tool")
    world.agent.max_output_tokens = 50
    output = await world.agent.arun("Go on.")
    assert output.cut_short
    assert output.content.startswith("and on and on")


def test_mistakes_are_named():
    with pytest.raises(ConfigurationError, match="question"):
        scripted().run("  ")
    with pytest.raises(ConfigurationError, match="model"):
        Agent("gpt-6-luna")
    with pytest.raises(ModelError, match="empty answer"):
        scripted("").run("Hi")
