"""Each real framework behind one face, with its own way of keeping a conversation.

`host.chat()` begins one. Its `ask` and `ask_sync` return the answer and the conversation's results. Histories go
through JSON or a database between turns. With `setup=None` the host runs without research.
"""

import json
import os
from contextlib import aclosing
from functools import partial
from uuid import uuid4

from tests.integrations.host_server import TELEMETRY_OFF

os.environ.update(TELEMETRY_OFF)

import agents
import anthropic
import openai
import pydantic_ai
from agno.agent import Agent as AgnoAgent
from agno.db.in_memory import InMemoryDb
from agno.models.openai import OpenAIChat as AgnoChat
from agno.run.agent import RunErrorEvent, RunOutput
from agno.run.base import RunStatus
from langchain.agents import create_agent
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from definable_research.integrations import agno as for_agno
from definable_research.integrations import langchain as for_langchain
from definable_research.integrations import openai_agents as for_agents
from definable_research.integrations import pydantic_ai as for_pydantic
from definable_research.integrations.anthropic import AnthropicResearch
from definable_research.integrations.openai import OpenAIResearch

INSTRUCTIONS = "Be brief."


def clock() -> str:
    """Tell the time."""
    return "noon"


def access(url):
    return {"base_url": url, "api_key": "secret-key", "max_retries": 0}


class Chat:
    def __init__(self, host):
        self.id, self.history = uuid4().hex, []
        self.ask, self.ask_sync = partial(host.ask, self), partial(host.ask_sync, self)


class Host:
    def __init__(self, url, setup, **options):
        self.streamed = []
        """The research events that came through the framework's own stream."""
        self.build(url, setup, options)

    def chat(self):
        return Chat(self)


class OpenAIAgents(Host):
    """Chat Completions, and `to_input_list`."""

    model = agents.OpenAIChatCompletionsModel

    def build(self, url, setup, options):
        model = self.model("m", openai.AsyncOpenAI(**access(url)))
        agent = agents.Agent(name="A", instructions=INSTRUCTIONS, model=model, tools=[agents.function_tool(clock)])
        self.agent = for_agents.with_research(agent, setup, **options) if setup else agent

    def arguments(self, chat, question):
        return {"starting_agent": self.agent, "input": [*chat.history, {"role": "user", "content": question}]}

    def outcome(self, chat, result):
        chat.history = json.loads(json.dumps(result.to_input_list()))
        return result.final_output, for_agents.research_results(result)

    async def ask(self, chat, question):
        return self.outcome(chat, await agents.Runner.run(**self.arguments(chat, question)))

    def ask_sync(self, chat, question):
        return self.outcome(chat, agents.Runner.run_sync(**self.arguments(chat, question)))


class OpenAIAgentsStreamed(OpenAIAgents):
    """The Responses API, and a session."""

    model = agents.OpenAIResponsesModel

    def arguments(self, chat, question):
        chat.session = getattr(chat, "session", None) or agents.SQLiteSession(chat.id)
        return {"starting_agent": self.agent, "input": question, "session": chat.session}

    async def ask(self, chat, question):
        result = agents.Runner.run_streamed(**self.arguments(chat, question))
        async for _ in result.stream_events():
            pass
        return self.outcome(chat, result)


class PydanticAI(Host):
    def build(self, url, setup, options):
        model = OpenAIChatModel("m", provider=OpenAIProvider(openai_client=openai.AsyncOpenAI(**access(url))))
        research = [for_pydantic.Research(setup, **options)] if setup else []
        self.agent = pydantic_ai.Agent(model, instructions=INSTRUCTIONS, tools=[clock], capabilities=research)

    def outcome(self, chat, result):
        chat.history += ModelMessagesTypeAdapter.validate_json(result.new_messages_json())
        return result.output, for_pydantic.research_results(result)

    async def ask(self, chat, question):
        return self.outcome(chat, await self.agent.run(question, message_history=chat.history))

    def ask_sync(self, chat, question):
        return self.outcome(chat, self.agent.run_sync(question, message_history=chat.history))


class PydanticAIStreamed(PydanticAI):
    async def listen(self, _, events):
        async for event in events:
            if isinstance(event, for_pydantic.ResearchUpdate):
                self.streamed.append(event.event)

    async def ask(self, chat, question):
        result = await self.agent.run(question, message_history=chat.history, event_stream_handler=self.listen)
        return self.outcome(chat, result)


class LangChain(Host):
    """With a checkpointer."""

    def build(self, url, setup, options):
        research = [for_langchain.ResearchMiddleware(setup, **options)] if setup else []
        model = ChatOpenAI(model="m", **access(url))
        self.graph = create_agent(
            model, [clock], system_prompt=INSTRUCTIONS, middleware=research, checkpointer=InMemorySaver()
        )

    def arguments(self, chat, question):
        config = {"configurable": {"thread_id": chat.id}}
        return {"input": {"messages": [("user", question)]}, "config": config, "stream_mode": ["custom", "values"]}

    def take(self, chat, mode, value):
        if mode == "custom":
            self.streamed.append(value)
        else:
            chat.history = value["messages"]

    def outcome(self, chat):
        return chat.history[-1].text, for_langchain.research_results({"messages": chat.history})

    async def ask(self, chat, question):
        async with aclosing(self.graph.astream(**self.arguments(chat, question))) as stream:
            async for piece in stream:
                self.take(chat, *piece)
        return self.outcome(chat)

    def ask_sync(self, chat, question):
        for piece in self.graph.stream(**self.arguments(chat, question)):
            self.take(chat, *piece)
        return self.outcome(chat)


class LangGraph(LangChain):
    """A graph of the user's own, with no checkpointer."""

    def build(self, url, setup, options):
        model = ChatOpenAI(model="m", **access(url))
        research = setup and for_langchain.ResearchMiddleware(setup, model=model, **options)
        tools = [clock, *(research.tools if research else ())]
        answering = model.bind_tools(tools)

        def answer(state):
            plain = [SystemMessage(INSTRUCTIONS), *state["messages"]]
            return {"messages": [answering.invoke(research.prompt(state, INSTRUCTIONS) if research else plain)]}

        graph = StateGraph(for_langchain.ResearchState).add_node(answer).add_node(ToolNode(tools))
        if research:
            graph.add_node("research", research.node).add_edge("research", "answer")
        graph.add_edge(START, "research" if research else "answer").add_edge("tools", "answer")
        self.graph = graph.add_conditional_edges("answer", tools_condition).compile()

    def arguments(self, chat, question):
        return {"input": {"messages": [*chat.history, ("user", question)]}, "stream_mode": ["custom", "values"]}


class Agno(Host):
    def build(self, url, setup, options):
        model = AgnoChat(id="m", **access(url))
        self.agent = AgnoAgent(
            model=for_agno.with_research(model, setup, **options) if setup else model,
            instructions=INSTRUCTIONS,
            tools=[clock],
            db=InMemoryDb(),
            add_history_to_context=True,
            num_history_runs=100,
            telemetry=False,
        )

    def outcome(self, output):
        if output.status == RunStatus.error:  # Agno's way of raising
            raise RuntimeError(output.content)
        return output.content, for_agno.research_results(output)

    async def ask(self, chat, question):
        return self.outcome(await self.agent.arun(question, session_id=chat.id))

    def ask_sync(self, chat, question):
        return self.outcome(self.agent.run(question, session_id=chat.id))


class AgnoStreamed(Agno):
    def take(self, event):
        if isinstance(event, RunErrorEvent):
            raise RuntimeError(event.content)
        if isinstance(event, for_agno.ResearchUpdate):
            assert json.loads(event.to_json())["research"]["event"] == event.research.event
            self.streamed.append(event.research)
        return isinstance(event, RunOutput)

    async def ask(self, chat, question):
        events = self.agent.arun(question, session_id=chat.id, stream=True, yield_run_output=True)
        return self.outcome(*[event async for event in events if self.take(event)])

    def ask_sync(self, chat, question):
        events = self.agent.run(question, session_id=chat.id, stream=True, yield_run_output=True)
        return self.outcome(*filter(self.take, events))


class PlainOpenAI(Host):
    """One list for each conversation. The tool loop is the user's."""

    def build(self, url, setup, options):
        self.client, self.sync_client = openai.AsyncOpenAI(**access(url)), openai.OpenAI(**access(url))
        self.research = setup and OpenAIResearch(self.sync_client, "m", setup, **options)
        offered = setup and getattr(setup, "config", setup).trigger == "tool"
        self.request = {"model": "m", "tools": [self.research.tool]} if offered else {"model": "m"}

    def begin(self, chat, question):
        chat.history += [] if chat.history else [{"role": "system", "content": INSTRUCTIONS}]
        chat.history.append({"role": "user", "content": question})
        return chat.history

    async def ask(self, chat, question):
        messages = self.begin(chat, question)
        while True:
            sent = await self.research.aadd(messages) if self.research else messages
            reply = (await self.client.chat.completions.create(**self.request, messages=sent)).choices[0].message
            messages.append(reply)
            if not reply.tool_calls:
                return reply.content, self.research and self.research.results(messages)
            messages += [await self.research.ahandle(call, messages) for call in reply.tool_calls]

    def ask_sync(self, chat, question):
        messages = self.begin(chat, question)
        while True:
            sent = self.research.add(messages)
            reply = self.sync_client.chat.completions.create(**self.request, messages=sent).choices[0].message
            messages.append(reply)
            if not reply.tool_calls:
                return reply.content, self.research.results(messages)
            messages += [self.research.handle(call, messages) for call in reply.tool_calls]


class PlainAnthropic(Host):
    """A new list for each call, as in a web server, under a conversation id."""

    def build(self, url, setup, options):
        self.client, self.sync_client = anthropic.AsyncAnthropic(**access(url)), anthropic.Anthropic(**access(url))
        self.research = setup and AnthropicResearch(self.client, "m", setup, **options)
        offered = setup and getattr(setup, "config", setup).trigger == "tool"
        self.request = {"model": "m", "max_tokens": 100} | ({"tools": [self.research.tool]} if offered else {})

    def calls(self, chat, reply):
        chat.history.append({"role": "assistant", "content": reply.content})
        return [block for block in reply.content if block.type == "tool_use"]

    async def ask(self, chat, content):
        while content:
            chat.history = [*chat.history, {"role": "user", "content": content}]
            sent = {"system": INSTRUCTIONS, "messages": chat.history}
            sent = await self.research.aadd(**sent, conversation=chat.id) if self.research else sent
            calls = self.calls(chat, reply := await self.client.messages.create(**self.request, **sent))
            content = [await self.research.ahandle(call, chat.history, conversation=chat.id) for call in calls]
        return reply.content[0].text, self.research and self.research.results(chat.id)

    def ask_sync(self, chat, content):
        while content:
            chat.history = [*chat.history, {"role": "user", "content": content}]
            sent = self.research.add(chat.history, system=INSTRUCTIONS, conversation=chat.id)
            calls = self.calls(chat, reply := self.sync_client.messages.create(**self.request, **sent))
            content = [self.research.handle(call, chat.history, conversation=chat.id) for call in calls]
        return reply.content[0].text, self.research.results(chat.id)


HOSTS = [
    *(OpenAIAgents, OpenAIAgentsStreamed, PydanticAI, PydanticAIStreamed, LangChain, LangGraph),
    *(Agno, AgnoStreamed, PlainOpenAI, PlainAnthropic),
]
