"""Pydantic AI: `Agent(model, capabilities=[Research()])`."""

# ruff: noqa: E402
from definable_research.core.extras import require

require("pydantic_ai", "pydantic-ai")

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    CapabilityEvent,
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestContext
from pydantic_ai.result import StreamedRunResult

from definable_research.core.chat import Message
from definable_research.core.events import ResearchEvent
from definable_research.core.results import ResearchResult
from definable_research.layer import ResearchLayer, ResearchSetup, Turn
from definable_research.layer.host_model import Answer, HostModel, Prompt
from definable_research.layer.relay import Listener, Steps, finish
from definable_research.layer.transcripts import NOTES, Said, before, last_question, notes_of, results_in, said


@dataclass(kw_only=True)
class ResearchUpdate(CapabilityEvent, namespace="deep_research"):
    """A research event in the agent's stream."""

    event: ResearchEvent


class Research(AbstractCapability[Any]):
    def __init__(
        self, deep_research: ResearchSetup = True, *, after_history: bool = False, on_event: Listener | None = None
    ) -> None:
        self._layer, self._listener = ResearchLayer(deep_research, after_history=after_history), on_event
        self._turn: Turn | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy.copy(self)

    def get_toolset(self) -> FunctionToolset[Any] | None:
        async def call(ctx: RunContext[Any], /, **arguments: object) -> ToolReturn[str]:
            reply = await self._finish(ctx, self._current(ctx).answer(arguments))
            return ToolReturn(reply.content, metadata={NOTES: notes_of(reply)})

        tools = [
            Tool.from_schema(call, tool.name, tool.description, tool.parameters, takes_ctx=True)
            for tool in self._layer.tools
        ]
        return FunctionToolset(tools) if tools else None

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        turn = self._current(ctx)
        turn.use_model(_lend(request_context.model))
        await self._finish(ctx, turn.prepare())
        if notes := turn.notes(_transcript(ctx.messages)):
            ctx.messages[-1] = replace(ctx.messages[-1], metadata=(ctx.messages[-1].metadata or {}) | {NOTES: notes})
        messages, parameters = list(request_context.messages), request_context.model_request_parameters
        if turn.preface and (at := last_question(_transcript(messages))) is not None:
            messages[at] = _with_preface(messages[at], turn.preface)
        if prompt := turn.system_prompt():
            parts = [*(parameters.instruction_parts or ()), InstructionPart(prompt, dynamic=True)]
            parameters = replace(parameters, instruction_parts=parts)
        return replace(request_context, messages=messages, model_request_parameters=parameters)

    def _current(self, ctx: RunContext[Any]) -> Turn:
        self._turn = self._turn or self._layer.follow(_transcript(ctx.messages))
        return self._turn

    async def _finish(self, ctx: RunContext[Any], steps: Steps) -> Message:
        return await finish(steps, self._listener, lambda event: ctx.emit(ResearchUpdate(event=event)))


def research_results(result: AgentRunResult[Any] | StreamedRunResult[Any, Any]) -> list[ResearchResult]:
    """The conversation's results, oldest first."""
    return results_in(_transcript(result.all_messages()))


def _transcript(messages: Sequence[ModelMessage]) -> list[Said]:
    return [_said(message) for message in messages]


def _said(message: ModelMessage) -> Said:
    if isinstance(message, ModelResponse):
        return said("assistant", message.text)
    asked = [part for part in message.parts if isinstance(part, UserPromptPart)]
    carriers = [message.metadata, *(part.metadata for part in message.parts if isinstance(part, ToolReturnPart))]
    notes = {NOTES: [note for each in carriers if isinstance(each, dict) for note in each.get(NOTES, ())]}
    return said("user", asked[-1].content, notes) if asked else said("tool", "", notes)


def _with_preface(message: Any, preface: str) -> Any:
    parts = list(message.parts)
    at = max(at for at, part in enumerate(parts) if isinstance(part, UserPromptPart))
    content = parts[at].content
    parts[at] = replace(
        parts[at], content=before(preface, content) if isinstance(content, str) else [preface, *content]
    )
    return replace(message, parts=parts)


def _lend(model: Model) -> HostModel:
    async def ask(prompt: Prompt) -> Answer:
        request = ModelRequest.user_text_prompt(prompt.user, instructions=prompt.system)
        response = await model_request(
            model, [request], model_settings={"max_tokens": prompt.max_tokens, "thinking": False}
        )
        return Answer(response.text, response.usage.input_tokens, response.usage.output_tokens)

    return HostModel(model.model_name, ask)
