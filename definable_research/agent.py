"""A small agent: one model, its instructions, and the research layer."""

from collections.abc import AsyncGenerator, Iterable, Mapping
from contextlib import aclosing
from typing import Any, Literal

from pydantic import Field

from definable_research.core.chat import Message, ModelRequest
from definable_research.core.errors import ConfigurationError, CutShortError, ModelError
from definable_research.core.events import ResearchEvent
from definable_research.core.loops import run_sync
from definable_research.core.protocols import Model
from definable_research.core.record import Record
from definable_research.core.results import ResearchResult
from definable_research.core.usage import Usage
from definable_research.layer import MAX_TOOL_CALLS, Citations, ResearchLayer, ResearchSetup, link_citations

History = Iterable[Message | Mapping[str, Any]] | None

_MAX_ROUNDS = MAX_TOOL_CALLS + 2  # one more to hear of the limit, and one to answer


class RunOutput(Record):
    content: str
    """The answer, as the model wrote it."""
    research: ResearchResult | None = Field(repr=False)
    """This turn's research, if any; after several tool calls, the last. `messages` carry them all."""
    citations: Citations = Field(repr=False)
    messages: list[Message] = Field(repr=False)
    """The conversation so far, to pass to the next turn."""
    usage: Usage
    """Of every model call in the turn, research included."""
    cut_short: bool = False
    """Whether the answer stopped at `max_output_tokens`."""


class RunContentEvent(Record):
    event: Literal["RunContent"] = "RunContent"
    content: str


class RunCompletedEvent(Record):
    event: Literal["RunCompleted"] = "RunCompleted"
    output: RunOutput


AgentEvent = ResearchEvent | RunContentEvent | RunCompletedEvent


class Agent:
    """It keeps no conversation, so one agent serves any number at once."""

    def __init__(
        self,
        model: Model,
        *,
        instructions: str = "",
        deep_research: ResearchSetup = True,
        after_history: bool = False,
        max_output_tokens: int = 8192,
    ) -> None:
        if not isinstance(model, Model):
            raise ConfigurationError("model must be a model such as OpenAIChat(id=...)")
        if not isinstance(instructions, str):
            raise ConfigurationError("instructions must be a string")
        if max_output_tokens < 1:
            raise ConfigurationError("max_output_tokens must be 1 or more")
        self.model, self.instructions, self.max_output_tokens = model, instructions, max_output_tokens
        self.layer = ResearchLayer(deep_research, model=model, after_history=after_history)

    def run(self, question: str, *, messages: History = None) -> RunOutput:
        return run_sync(self.arun(question, messages=messages))

    async def arun(self, question: str, *, messages: History = None) -> RunOutput:
        async with aclosing(self.arun_stream(question, messages=messages)) as events:
            [output] = [event.output async for event in events if isinstance(event, RunCompletedEvent)]
        return output

    async def arun_stream(self, question: str, *, messages: History = None) -> AsyncGenerator[AgentEvent, None]:
        """Yield research events as they happen, the answer in pieces, and last the whole output."""
        if not isinstance(question, str) or not question.strip():
            raise ConfigurationError("the question must be text, and not empty")
        history = [Message.model_validate(message) for message in messages or ()]
        turn = self.layer.turn(question, history)
        async with aclosing(turn.prepare()) as events:
            async for event in events:
                yield event
        said = [*history, Message(role="user", content=question, research=turn.results[0] if turn.results else None)]
        usage, cut_short = Usage(), False
        for _ in range(_MAX_ROUNDS):
            prompt = turn.inject([Message(role="system", content=self.instructions), *said])
            request = ModelRequest(prompt, self.max_output_tokens, tools=self.layer.tools)
            text, calls = [], []
            try:
                async with aclosing(self.model.stream(request)) as parts:
                    async for part in parts:
                        if isinstance(part, str):
                            text.append(part)
                            yield RunContentEvent(content=part)
                        elif isinstance(part, Usage):
                            usage += part
                        elif request.tools:
                            calls.append(part)
            except CutShortError:
                if not text:
                    raise
                calls, cut_short = [], True
            said.append(Message(role="assistant", content="".join(text), tool_calls=calls))
            if not calls:
                break
            for call in calls:
                async with aclosing(turn.call_tool(call)) as steps:
                    async for step in steps:
                        if isinstance(step, Message):
                            said.append(step)
                        else:
                            yield step
        else:
            raise ModelError(f"{self.model.id} was still calling tools after {_MAX_ROUNDS} rounds")
        if not (answer := said[-1].content).strip():
            raise ModelError(f"{self.model.id} gave an empty answer")
        output = RunOutput(
            content=answer,
            research=turn.results[-1] if turn.results else None,
            citations=link_citations(answer, turn.all_results),
            messages=said,
            usage=usage + turn.usage,
            cut_short=cut_short,
        )
        yield RunCompletedEvent(output=output)
