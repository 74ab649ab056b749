"""What is particular to one host: pauses, handoffs, structured content and the user's own hooks."""

import asyncio
import json
import subprocess
import sys
from uuid import uuid4

import pytest

from definable_research import ConfigurationError, DeepResearch
from definable_research.layer.prompts import GUIDE
from tests.integrations import hosts
from tests.model_server import Say, refuse

# isort: split
import agents
import anthropic
import openai
import pydantic_ai
from agno.agent import Agent as AgnoAgent
from agno.models.message import Message as AgnoMessage
from agno.tools import tool as agno_tool
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelRetryMiddleware
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from definable_research.integrations import agno as for_agno
from definable_research.integrations import langchain as for_langchain
from definable_research.integrations import openai_agents as for_agents
from definable_research.integrations import pydantic_ai as for_pydantic
from definable_research.integrations.anthropic import AnthropicResearch
from definable_research.integrations.openai import OpenAIResearch

KETTLE, BICYCLE = "How much water does the Zephyr kettle hold?", "What does the Orbit bicycle weigh?"
CLOCK = Say(calls=[("clock", {})])
CACHED = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}


def researching(query):
    return Say(calls=[("deep_research", {"query": query})])


def numbers(results):
    return [[source.number for source in result.sources] for result in results]


def agents_model(stage):
    return agents.OpenAIResponsesModel("m", openai.AsyncOpenAI(**hosts.access(stage.url)))


def langchain_model(stage):
    return hosts.ChatOpenAI(model="m", **hosts.access(stage.url))


@pytest.mark.parametrize(
    ("module", "missing", "extra"),
    [
        ("integrations.openai_agents", "agents", "openai-agents"),
        ("integrations.pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("integrations.langchain", "langchain", "langchain"),
        ("integrations.agno", "agno", "agno"),
        ("mcp_server", "mcp", "mcp"),
    ],
)
def test_a_missing_framework_names_its_extra(module, missing, extra):
    code = f"import sys; sys.modules[{missing!r}] = None; import definable_research.{module}"
    assert f".[{extra}]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


async def test_openai_agents_keeps_the_users_hooks_instructions_and_run_config(stage):
    heard = []

    class Hooks(agents.AgentHooks):
        async def on_start(self, context, agent):
            heard.append("start")

        async def on_llm_end(self, context, agent, response):
            heard.append("reply")

    config = agents.RunConfig(model=agents_model(stage), model_settings=agents.ModelSettings(store=False))
    plain = agents.Agent(name="A", instructions=lambda context, _: f"Serve {context.context}.", hooks=Hooks())
    agent = for_agents.with_research(plain, stage.config(), run_config=config)
    await agents.Runner.run(agent, f"{KETTLE} And {BICYCLE}", context="Ada", run_config=config)
    assert stage.system(stage.prompts[0]).startswith(f"Serve Ada.\n\n{GUIDE}")
    assert (heard, bool(stage.asked)) == (["start", "reply"], True)
    assert {body["store"] for body in stage.server.bodies} == {False}
    with pytest.raises(ConfigurationError, match="with_research last"):
        await agents.Runner.run(agent.clone(instructions="Other."), KETTLE, run_config=config)


async def test_openai_agents_numbers_on_after_a_handoff(stage):
    stage.answers = [researching(KETTLE), Say(calls=[("transfer_to_b", {})]), researching(BICYCLE), "Done."]
    config, model = stage.config(trigger="tool"), agents_model(stage)
    second = for_agents.with_research(agents.Agent(name="b", model=model), config)
    first = for_agents.with_research(agents.Agent(name="a", model=model, handoffs=[second]), config)
    assert numbers(for_agents.research_results(await agents.Runner.run(first, "Compare them"))) == [[1], [2]]


@pytest.mark.parametrize("trigger", ["always", "tool"])
async def test_openai_agents_goes_on_from_a_stored_pause(stage, trigger):
    both = Say(calls=[*researching(KETTLE).calls, *CLOCK.calls])
    stage.answers = [both, researching(BICYCLE), "Done."] if trigger == "tool" else [CLOCK, "Done."]

    def build():
        tools = [agents.function_tool(hosts.clock, needs_approval=True)]
        plain = agents.Agent(name="A", model=agents_model(stage), tools=tools)
        return for_agents.with_research(plain, stage.config(trigger=trigger), on_event=stage.events.append)

    paused = await agents.Runner.run(build(), KETTLE)
    state = await agents.RunState.from_string(agent := build(), paused.to_state().to_string())
    state.approve(state.get_interruptions()[0])
    results = for_agents.research_results(await agents.Runner.run(agent, state))
    assert numbers(results) == ([[1], [2]] if trigger == "tool" else [[1]])
    assert len(stage.started) == len(results)
    assert "1.7 litres" in json.dumps(stage.prompts[-1]["messages"])


async def test_pydantic_ai_streams_the_tools_events_live(stage):
    host = None

    async def search(query, max_results=10):
        async with asyncio.timeout(10):
            while not host.streamed:  # noqa: ASYNC110
                await asyncio.sleep(0.005)
        return await stage.search.search(query)

    stage.answers = [researching(KETTLE), "Done."]
    host = hosts.PydanticAIStreamed(stage.url, stage.config(trigger="tool", search_fn=search))
    _, [result] = await host.chat().ask(KETTLE)
    assert (result.status, host.streamed[-1].result) == ("complete", result)


async def test_pydantic_ai_run_stream_takes_a_prompt_in_parts(stage):
    agent = hosts.PydanticAI(stage.url, stage.config(), after_history=True).agent
    async with agent.run_stream(["Tell me.", KETTLE]) as run:
        await run.get_output()
    [result] = for_pydantic.research_results(run)
    sent = [part["text"] for part in stage.prompts[0]["messages"][-1]["content"]]
    assert sent == [result.context, "Tell me.", KETTLE]


async def test_pydantic_ai_goes_on_from_a_pause(stage):
    stage.answers = [CLOCK, "Done."]
    agent = pydantic_ai.Agent(
        hosts.PydanticAI(stage.url, None).agent.model,
        tools=[pydantic_ai.Tool(hosts.clock, requires_approval=True)],
        output_type=[str, pydantic_ai.DeferredToolRequests],
        capabilities=[for_pydantic.Research(stage.config(), on_event=stage.events.append)],
    )
    paused = await agent.run(KETTLE)
    approvals = pydantic_ai.DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    await agent.run(message_history=paused.all_messages(), deferred_tool_results=approvals)
    assert stage.started == [KETTLE]
    assert stage.system(stage.prompts[0]) == stage.system(stage.prompts[1])


async def test_langchain_goes_on_from_a_pause_in_another_process(stage):
    stage.answers = [CLOCK, "Done."]
    saver, thread = InMemorySaver(), {"configurable": {"thread_id": "1"}}

    def build():
        research = for_langchain.ResearchMiddleware(stage.config(), on_event=stage.events.append)
        middleware = [research, HumanInTheLoopMiddleware({"clock": True})]
        return create_agent(langchain_model(stage), [hosts.clock], middleware=middleware, checkpointer=saver)

    await build().ainvoke({"messages": [("user", KETTLE)]}, thread)
    state = await build().ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)
    assert (stage.started, numbers(for_langchain.research_results(state))) == ([KETTLE], [[1]])
    assert stage.system(stage.prompts[0]) == stage.system(stage.prompts[1])


async def test_langchain_retries_research_nothing_again_and_the_plan_is_not_streamed(stage):
    stage.answers = [lambda body: refuse(500, "later"), "Done."]
    research = for_langchain.ResearchMiddleware(stage.config(), on_event=stage.events.append)
    middleware = [ModelRetryMiddleware(initial_delay=0), research]
    agent = create_agent(langchain_model(stage), system_prompt=SystemMessage([CACHED]), middleware=middleware)
    stream = agent.astream({"messages": [("user", f"{KETTLE} And {BICYCLE}")]}, stream_mode="messages")
    assert "".join([chunk.text async for chunk, _ in stream]) == "Done."
    assert (len(stage.started), bool(stage.asked)) == (1, True)
    assert stage.prompts[-1]["messages"][0]["content"][0] == CACHED


async def test_a_message_object_sent_to_two_conversations_carries_nothing_across(stage):
    shared, agno_shared = HumanMessage(KETTLE, id="1"), AgnoMessage(role="user", content=KETTLE)
    graph = hosts.LangGraph(stage.url, stage.config(), on_event=stage.events.append).graph
    agent = hosts.Agno(stage.url, stage.config(), on_event=stage.events.append).agent
    for _ in range(2):
        await graph.ainvoke({"messages": [shared]})
        await agent.arun([agno_shared], session_id=uuid4().hex)
    assert (len(stage.started), shared.response_metadata, agno_shared.provider_data) == (4, {}, None)


def test_a_graph_without_the_research_state_is_told_so(stage):
    with pytest.raises(ConfigurationError, match="ResearchState"):
        for_langchain.ResearchMiddleware(stage.config()).prompt({"messages": []})


async def test_agno_survives_a_copy_and_a_pause_and_stores_the_plain_prompts(stage):
    stage.answers = [CLOCK, "Done."]
    model = hosts.AgnoChat(id="m", **hosts.access(stage.url))
    researching = for_agno.with_research(model, stage.config(), after_history=True, on_event=stage.events.append)
    tools = [agno_tool(requires_confirmation=True)(hosts.clock)]
    agent = AgnoAgent(model=researching, tools=tools, db=hosts.InMemoryDb(), telemetry=False).deep_copy()
    paused = await agent.arun(KETTLE)
    paused.active_requirements[0].confirm()
    output = await agent.acontinue_run(paused)
    assert (stage.started, numbers(for_agno.research_results(output))) == ([KETTLE], [[1]])
    assert [message.content for message in output.messages if message.content] == [KETTLE, "noon", "Done."]
    assert "1.7 litres" in stage.prompts[1]["messages"][1]["content"]
    await researching.aresponse([AgnoMessage(role="user", content="Summarise this session.")])
    assert len(stage.started) == 1


def plain(stage, trigger="always", **options):
    client = openai.AsyncOpenAI(**hosts.access(stage.url))
    engine = DeepResearch(config=stage.config(trigger=trigger))
    return client, OpenAIResearch(client, "m", engine, on_event=stage.events.append, **options)


async def test_the_responses_api_with_its_history_on_the_server(stage):
    stage.answers = [researching(KETTLE), researching(BICYCLE)]
    client, research = plain(stage, "tool")
    messages = [{"role": "user", "content": [{"type": "input_text", "text": "Compare them"}]}]
    for _ in range(2):
        sent = await research.aadd(messages, conversation="1")
        [call] = (await client.responses.create(model="m", input=sent, tools=[research.responses_tool])).output
        messages = [await research.ahandle(call, messages, conversation="1")]
    assert numbers(results := research.results("1")) == [[1], [2]]
    assert messages == [{"type": "function_call_output", "call_id": call.call_id, "output": results[1].context}]


async def test_an_emptied_list_is_a_new_conversation_and_old_ones_are_dropped(stage):
    _, research = plain(stage, max_conversations=2)
    messages = []
    for question in (KETTLE, KETTLE, BICYCLE):
        messages[:] = [{"role": "user", "content": question}]
        await research.aadd(messages)
    assert (len(stage.started), numbers(research.results(messages))) == (3, [[1]])
    for conversation in "ab":
        await research.aadd(messages, conversation=conversation)
    assert (research.results(messages), numbers(research.results("a"))) == ([], [[1]])


async def test_anthropic_blocks_keep_their_cache_marks_and_images(stage):
    client = anthropic.Anthropic(**hosts.access(stage.url))
    research = AnthropicResearch(client, "m", stage.config(), after_history=True)
    parts = [{"type": "image", "source": {"type": "base64", "data": ""}}, {"type": "text", "text": KETTLE}]
    sent = await research.aadd(messages := [{"role": "user", "content": parts}], system=[CACHED])
    [result] = research.results(messages)
    assert sent["system"] == [CACHED, {"type": "text", "text": GUIDE}]
    assert sent["messages"] == [{"role": "user", "content": [{"type": "text", "text": result.context}, *parts]}]
    assert (result.query, len(parts)) == (KETTLE, 2)


async def test_bad_arguments_name_the_cause(stage):
    _, research = plain(stage)
    for mistake, cause in [
        (lambda: research.add(KETTLE), "messages"),
        (lambda: research.add([], conversation=""), "conversation"),
        (lambda: OpenAIResearch("m", stage.config()), "client"),
        (lambda: plain(stage, max_conversations=0), "max_conversations"),
        (lambda: for_agno.with_research("openai:m", stage.config()), "Agno model"),
    ]:
        with pytest.raises(ConfigurationError, match=cause):
            mistake()
