"""LangChain and LangGraph: `create_agent(model, middleware=[ResearchMiddleware()])`."""

# ruff: noqa: E402
from definable_research.core.extras import require

require("langchain", "langchain")

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NotRequired
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import StructuredTool
from langgraph.config import get_stream_writer
from langgraph.constants import TAG_NOSTREAM

from definable_research.core.chat import Message
from definable_research.core.errors import ConfigurationError
from definable_research.core.results import ResearchResult
from definable_research.layer import RESEARCH_TOOL, ResearchLayer, ResearchSetup, Turn
from definable_research.layer.host_model import Answer, HostModel, Prompt, in_thread
from definable_research.layer.recent import Recent
from definable_research.layer.relay import Listener, finish, finish_sync
from definable_research.layer.transcripts import NOTES, Said, after, before, last_question, notes_of, results_in, said

State = Mapping[str, Any]

_OPEN_TURNS = 256  # one that is dropped is rebuilt from its messages
_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}
_UNSTREAMED: RunnableConfig = {"tags": [TAG_NOSTREAM]}  # a plan is no part of the answer


class ResearchState(AgentState[Any]):
    research_turn: NotRequired[str]
    """A random id for the turn under way."""


class ResearchMiddleware(AgentMiddleware[ResearchState, Any, Any]):
    state_schema = ResearchState

    def __init__(
        self,
        deep_research: ResearchSetup = True,
        *,
        model: BaseChatModel | None = None,
        after_history: bool = False,
        on_event: Listener | None = None,
    ) -> None:
        """`model` plans and compresses. In `create_agent` it defaults to the agent's."""
        self._layer, self._model = ResearchLayer(deep_research, after_history=after_history), model
        self._listener = on_event
        self._turns: Recent[Turn] = Recent(_OPEN_TURNS)
        self.tools = [
            StructuredTool(
                name=tool.name,
                description=tool.description,
                args_schema=tool.parameters,
                func=self._call,
                coroutine=self._acall,
            )
            for tool in self._layer.tools
        ]
        self.node = RunnableLambda(self._node, self._anode, name="research")
        """For a graph of your own: put it before the node that calls the model with `prompt(state)`."""

    def prompt(self, state: State, instructions: str = "") -> list[AnyMessage]:
        """The messages to send, after `node` has run."""
        turn = self._turn(state)
        return [SystemMessage(turn.system_prompt(instructions)), *_with_preface(state["messages"], turn)]

    def before_agent(self, state: State, runtime: object = None) -> dict[str, Any]:
        return {"research_turn": uuid4().hex}

    async def abefore_agent(self, state: State, runtime: object = None) -> dict[str, Any]:
        return self.before_agent(state)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., ModelResponse[Any]]) -> Any:
        turn = self._turn(request.state, request, sync=True)
        finish_sync(turn.prepare(), self._listener, get_stream_writer())
        return _noted(handler(_inject(request, turn)), request, turn)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[..., Awaitable[ModelResponse[Any]]]
    ) -> Any:
        turn = self._turn(request.state, request, sync=False)
        await finish(turn.prepare(), self._listener, get_stream_writer())
        return _noted(await handler(_inject(request, turn)), request, turn)

    def _node(self, state: State) -> dict[str, Any]:
        state = {**state, **self.before_agent(state)}
        turn = self._turn(state, sync=True)
        finish_sync(turn.prepare(), self._listener, get_stream_writer())
        return _update(state, turn)

    async def _anode(self, state: State) -> dict[str, Any]:
        state = {**state, **self.before_agent(state)}
        turn = self._turn(state, sync=False)
        await finish(turn.prepare(), self._listener, get_stream_writer())
        return _update(state, turn)

    def _call(self, runtime: ToolRuntime[Any, Any], **arguments: object) -> ToolMessage:
        turn = self._turn(runtime.state, sync=True)
        reply = finish_sync(turn.answer(arguments), self._listener, runtime.stream_writer)
        return _tool_message(reply, runtime)

    async def _acall(self, runtime: ToolRuntime[Any, Any], **arguments: object) -> ToolMessage:
        turn = self._turn(runtime.state, sync=False)
        reply = await finish(turn.answer(arguments), self._listener, runtime.stream_writer)
        return _tool_message(reply, runtime)

    def _turn(self, state: State, request: ModelRequest[Any] | None = None, *, sync: bool = False) -> Turn:
        def follow() -> Turn:
            # Other middleware may have trimmed or redacted what the model sees, but the numbers stay taken.
            whole = _transcript(state["messages"])
            shown = _transcript(request.messages) if request else whole
            return self._layer.follow([*(Said("tool", "", each.notes) for each in whole if each.notes), *shown])

        if "research_turn" not in state:
            raise ConfigurationError("The graph's state must extend ResearchState, and its research node run first.")
        turn = self._turns.use(state["research_turn"], follow)
        if model := self._model or (request.model if request else None):
            turn.use_model(_lend(model, sync))
        return turn


def research_results(state: State) -> list[ResearchResult]:
    """The conversation's results, oldest first."""
    return results_in(_transcript(state["messages"]))


def _transcript(messages: Sequence[BaseMessage]) -> list[Said]:
    return [said(_role(message), message.content, message.response_metadata) for message in messages]


def _role(message: BaseMessage) -> str:
    kind: str = getattr(message, "role", message.type)
    return _ROLES.get(kind, kind)


def _inject(request: ModelRequest[Any], turn: Turn) -> ModelRequest[Any]:
    system = request.system_message or SystemMessage("")
    system = system.model_copy(update={"content": after(system.content, turn.system_prompt())})
    messages = _with_preface(request.messages, turn)
    return request.override(system_message=system if system.content else None, messages=messages)


def _with_preface(messages: Sequence[AnyMessage], turn: Turn) -> list[AnyMessage]:
    sent = list(messages)
    if turn.preface and (at := last_question(_transcript(sent))) is not None:
        sent[at] = sent[at].model_copy(update={"content": before(turn.preface, sent[at].content)})
    return sent


def _with_notes(message: BaseMessage, state: State, turn: Turn) -> BaseMessage:
    if not (notes := turn.notes(_transcript(state["messages"]))):
        return message
    notes = [*message.response_metadata.get(NOTES, ()), *notes]
    return message.model_copy(update={"response_metadata": message.response_metadata | {NOTES: notes}})


def _noted(response: ModelResponse[Any], request: ModelRequest[Any], turn: Turn) -> ModelResponse[Any]:
    response.result[:1] = [_with_notes(reply, request.state, turn) for reply in response.result[:1]]
    return response


def _update(state: State, turn: Turn) -> dict[str, Any]:
    """A message with a known id replaces the stored one."""
    noted = [_with_notes(message, state, turn) for message in state["messages"][-1:] if turn.results]
    return {"research_turn": state["research_turn"], "messages": noted}


def _tool_message(reply: Message, runtime: ToolRuntime[Any, Any]) -> ToolMessage:
    notes = {NOTES: notes_of(reply)}
    return ToolMessage(
        reply.content, tool_call_id=runtime.tool_call_id, name=RESEARCH_TOOL.name, response_metadata=notes
    )


def _lend(model: BaseChatModel, sync: bool) -> HostModel:
    invoke: Callable[..., Awaitable[Any]] = in_thread(model.invoke) if sync else model.ainvoke

    async def ask(prompt: Prompt) -> Answer:
        reply = await invoke(prompt.messages, _UNSTREAMED)
        usage = reply.usage_metadata or {}
        return Answer(reply.text, usage.get("input_tokens"), usage.get("output_tokens"))

    return HostModel(getattr(model, "model_name", None) or getattr(model, "model", None) or type(model).__name__, ask)
