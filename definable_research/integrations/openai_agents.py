"""The OpenAI Agents SDK: `agent = with_research(agent)`."""

# ruff: noqa: E402
from definable_research.core.extras import require

require("agents", "openai-agents")

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakValueDictionary

from agents import Agent, AgentHooks, FunctionTool, ItemHelpers, ModelSettings, ModelTracing, RunConfig
from agents import RunContextWrapper as Context
from agents.items import ModelResponse
from agents.models import get_default_model
from agents.models.interface import Model
from agents.result import RunResultBase
from agents.tool_context import ToolContext

from definable_research.core.errors import ConfigurationError
from definable_research.core.results import ResearchResult
from definable_research.layer import ResearchLayer, ResearchSetup, Turn
from definable_research.layer.host_model import Answer, HostModel, Prompt
from definable_research.layer.relay import Listener, finish
from definable_research.layer.transcripts import (
    NOTES,
    Said,
    before,
    field_of,
    last_question,
    notes_of,
    results_in,
    said,
)

T = TypeVar("T")

_RUN = "deep_research_run"


def with_research(
    agent: Agent[T],
    deep_research: ResearchSetup = True,
    *,
    after_history: bool = False,
    on_event: Listener | None = None,
    run_config: RunConfig | None = None,
) -> Agent[T]:
    """A copy of the agent that researches. Pass the `run_config` that you run it with, if that chooses the model."""
    layer = ResearchLayer(deep_research, model=_lend(agent, run_config or RunConfig()), after_history=after_history)
    research = _Research(layer, agent, on_event)
    tools = [FunctionTool(tool.name, tool.description, dict(tool.parameters), research.call) for tool in layer.tools]
    own, hooks = agent.hooks or AgentHooks(), AgentHooks[T]()
    vars(hooks).update({name: getattr(research, name, getattr(own, name)) for name in dir(hooks) if name[:3] == "on_"})
    return agent.clone(instructions=research.instructions, tools=[*agent.tools, *tools], hooks=hooks)


def research_results(result: RunResultBase) -> list[ResearchResult]:
    """The conversation's results, oldest first."""
    run = getattr(result.context_wrapper, _RUN, None)
    return run.turn.all_results if run else results_in(_transcript(result.to_input_list()))


@dataclass
class _Run:
    owner: ResearchLayer
    input: list[Said]
    turn: Turn
    restored: bool
    """Whether it goes on from a stored pause, whose notes show only once the model's input is ready."""
    sent: list[Said] = field(default_factory=list)
    id: str = field(default_factory=lambda: uuid4().hex)


class _Research:
    def __init__(self, layer: ResearchLayer, agent: Agent[Any], listener: Listener | None) -> None:
        self._layer, self._agent, self._listener = layer, agent, listener
        # A tool gets a context of its own, and finds its run by the id on its call.
        self._runs: WeakValueDictionary[str, _Run] = WeakValueDictionary()

    async def instructions(self, context: Context[Any], _: Agent[Any]) -> str:
        run = self._run(context)
        if not run.restored:
            await finish(run.turn.prepare(), self._listener)
        return run.turn.system_prompt(await self._agent.get_system_prompt(context) or "")

    async def call(self, context: ToolContext[Any], arguments: str) -> str:
        run = self._runs.get(_metadata(context.tool_call).get(_RUN, "")) or self._run(context)
        reply = await finish(run.turn.answer(arguments), self._listener)
        _annotate(context.tool_call, NOTES, notes_of(reply))
        return reply.content

    async def on_llm_start(self, context: Context[Any], agent: Agent[Any], system: str | None, items: Any) -> None:
        if agent.instructions != self.instructions:
            raise ConfigurationError(f"The instructions of {agent.name} were replaced; call with_research last.")
        run = getattr(context, _RUN)
        run.sent, preface = _transcript(items), run.turn.preface
        if run.restored:
            run.turn, run.restored = self._layer.follow(run.sent), False
            await finish(run.turn.prepare(), self._listener)
            preface = run.turn.block  # too late for the instructions
        if preface and (at := last_question(run.sent)) is not None:
            items[at] = {**items[at], "content": before(preface, items[at]["content"])}
        if self._agent.hooks:
            await self._agent.hooks.on_llm_start(context, agent, system, items)

    async def on_llm_end(self, context: Context[Any], agent: Agent[Any], response: ModelResponse) -> None:
        run = getattr(context, _RUN)
        # The SDK drops any reasoning item that has provider data.
        replies = [item for item in response.output if item.type in ("message", "function_call")]
        for item in replies[:1]:
            _annotate(item, NOTES, run.turn.notes(run.sent))
        for item in replies:
            if any(tool.name == field_of(item, "name") for tool in self._layer.tools):
                _annotate(item, _RUN, run.id)
        if self._agent.hooks:
            await self._agent.hooks.on_llm_end(context, agent, response)

    def _run(self, context: Context[Any]) -> _Run:
        run: _Run | None = getattr(context, _RUN, None)
        given = _transcript(context.turn_input)
        if run is None or run.owner is not self._layer or run.input != given:
            handed_over = run.turn.all_results if run else ()
            restored = run is None and bool(getattr(context, "_approvals", None))  # the SDK gives no public sign
            run = _Run(self._layer, given, self._layer.follow(given, handed_over), restored)
            self._runs[run.id] = vars(context)[_RUN] = run
        return run


def _transcript(items: Sequence[object]) -> list[Said]:
    return [said(field_of(item, "role") or "tool", field_of(item, "content"), _metadata(item)) for item in items]


def _metadata(item: object) -> dict[str, Any]:
    return field_of(item, "provider_data") or {}


def _annotate(item: Any, key: str, value: object) -> None:
    if value:
        item.provider_data = _metadata(item) | {key: value}


def _lend(agent: Agent[Any], config: RunConfig) -> HostModel:
    choice = config.model or agent.model

    async def ask(prompt: Prompt) -> Answer:
        model = choice if isinstance(choice, Model) else config.model_provider.get_model(choice)
        response = await model.get_response(
            prompt.system,
            prompt.user,
            ModelSettings(
                max_tokens=prompt.max_tokens, store=agent.model_settings.resolve(config.model_settings).store
            ),
            tools=[],
            output_schema=None,
            handoffs=[],
            tracing=ModelTracing.DISABLED,
            previous_response_id=None,
            conversation_id=None,
            prompt=None,
        )
        text = "".join(ItemHelpers.extract_last_text(item) or "" for item in response.output)
        return Answer(text, response.usage.input_tokens, response.usage.output_tokens)

    return HostModel(str(getattr(choice, "model", choice) or get_default_model()), ask)
