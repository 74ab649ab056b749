"""Agno: `Agent(model=with_research(model))`.

Research sits in the model because Agno's hooks swallow errors, cannot stream and cannot place text after the history.
"""

# ruff: noqa: E402
from definable_research.core.extras import require

require("agno", "agno")

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, TypeVar, cast

from agno.metrics import MessageMetrics
from agno.models.base import Model
from agno.models.message import Message as AgnoMessage
from agno.run.agent import CustomEvent, RunOutput
from agno.tools.function import Function

from definable_research.core.chat import Message
from definable_research.core.errors import ConfigurationError
from definable_research.core.events import ResearchEvent
from definable_research.core.results import ResearchResult
from definable_research.layer import ResearchLayer, ResearchSetup
from definable_research.layer.host_model import Answer, HostModel, Prompt, in_thread
from definable_research.layer.relay import Listener, Step, finish, finish_sync, relay, relay_sync
from definable_research.layer.transcripts import NOTES, Said, after, before, last_question, results_in, said

M = TypeVar("M", bound=Model)


@dataclass
class ResearchUpdate(CustomEvent):
    """A research event in the agent's stream."""

    research: ResearchEvent | None = None

    def __str__(self) -> str:
        return ""  # Agno adds this to the tool's result

    def to_dict(self) -> dict[str, Any]:
        envelope = CustomEvent.to_dict(replace(self, research=None))  # it would deep-copy the whole result
        return envelope | {"research": self.research and self.research.model_dump(mode="json")}


def with_research(
    model: M, deep_research: ResearchSetup = True, *, after_history: bool = False, on_event: Listener | None = None
) -> M:
    """A copy of the model that researches whenever an agent asks it to answer."""
    if not isinstance(model, Model) or isinstance(model, _Researching):
        raise ConfigurationError("with_research takes an Agno model, such as OpenAIChat(id=...), and only once.")
    layer = ResearchLayer(deep_research, after_history=after_history)
    # On the class, so that Agno's deep copies of the model share it.
    begin = staticmethod(partial(_Run, layer, model, on_event))
    researching: M = object.__new__(type(type(model).__name__, (_Researching, type(model)), {"_begin_research": begin}))
    vars(researching).update(vars(model))
    return researching


def research_results(output: RunOutput) -> list[ResearchResult]:
    """The conversation's results, oldest first."""
    return results_in(_transcript(output.messages or ()))


class _Run:
    def __init__(
        self, layer: ResearchLayer, model: Model, listener: Listener | None, call: dict[str, Any], *, sync: bool
    ) -> None:
        self._messages: list[AgnoMessage] = call["messages"]
        self._error: Exception | None = None
        self.turn, self.listener = layer.follow(_transcript(self._messages)), listener
        self.turn.use_model(_lend(model, sync))
        entrypoint = self._call if sync else self._acall
        tools = [Function(**vars(tool), entrypoint=entrypoint, skip_entrypoint_processing=True) for tool in layer.tools]
        self.call = call | {"tools": [*(call.get("tools") or ()), *tools]} if tools else call

    @contextmanager
    def injected(self) -> Iterator[None]:
        """Agno sends and stores one list, so the evidence is put in for the call and taken out after it."""
        messages, turn = self._messages, self.turn
        opening = messages[:1] if messages and messages[0].role in ("system", "developer") else []
        system = opening[0] if opening else AgnoMessage(role="system", content="")
        messages[: len(opening)] = [_changed(system, content=after(system.content, turn.system_prompt()))]
        if (at := last_question(_transcript(messages))) is not None:
            question = messages[at]
            if turn.preface:
                messages[at] = _changed(question, content=before(turn.preface, question.content))
        try:
            yield
        finally:
            if at is not None:
                metadata = question.provider_data or {}
                notes = [*metadata.get(NOTES, ()), *turn.notes(_transcript(messages))]
                messages[at] = _changed(question, provider_data=metadata | {NOTES: notes}) if notes else question
            messages[:1] = opening
        self.check()

    def check(self) -> None:
        """Agno hands a tool's error to the model and carries on."""
        if self._error:
            raise self._error

    def _call(self, **arguments: object) -> Iterator[ResearchUpdate | str]:
        with self._watched(), closing(relay_sync(self.turn.answer(arguments), self.listener)) as steps:
            yield from map(_streamed, steps)

    async def _acall(self, **arguments: object) -> AsyncIterator[ResearchUpdate | str]:
        with self._watched():
            async with aclosing(relay(self.turn.answer(arguments), self.listener)) as steps:
                async for step in steps:
                    yield _streamed(step)

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._error = error
            raise


class _Researching:
    """An agent's answer is streamed or comes with a `run_response`. Calls for memories and summaries pass through."""

    _begin_research: ClassVar[Callable[..., _Run]]

    def response(self, *arguments: Any, **call: Any) -> Any:
        respond = cast(Model, super()).response
        if not call.get("run_response"):
            return respond(*arguments, **call)
        run = type(self)._begin_research(call, sync=True)
        finish_sync(run.turn.prepare(), run.listener)
        with run.injected():
            return respond(**run.call)

    async def aresponse(self, *arguments: Any, **call: Any) -> Any:
        respond = cast(Model, super()).aresponse
        if not call.get("run_response"):
            return await respond(*arguments, **call)
        run = type(self)._begin_research(call, sync=False)
        await finish(run.turn.prepare(), run.listener)
        with run.injected():
            return await respond(**run.call)

    def response_stream(self, messages: list[AgnoMessage], **call: Any) -> Iterator[Any]:
        run = type(self)._begin_research(call | {"messages": messages}, sync=True)
        with closing(relay_sync(run.turn.prepare(), run.listener)) as steps:
            yield from map(_streamed, steps)
        with run.injected():
            for piece in cast(Model, super()).response_stream(**run.call):
                run.check()
                yield piece

    async def aresponse_stream(self, messages: list[AgnoMessage], **call: Any) -> AsyncIterator[Any]:
        run = type(self)._begin_research(call | {"messages": messages}, sync=False)
        async with aclosing(relay(run.turn.prepare(), run.listener)) as steps:
            async for step in steps:
                yield _streamed(step)
        with run.injected():
            async for piece in cast(Model, super()).aresponse_stream(**run.call):
                run.check()
                yield piece


def _streamed(step: Step) -> ResearchUpdate | str:
    return step.content if isinstance(step, Message) else ResearchUpdate(research=step)


def _transcript(messages: Sequence[AgnoMessage]) -> list[Said]:
    return [said(message.role, message.content, message.provider_data) for message in messages]


def _changed(message: AgnoMessage, **fields: object) -> AgnoMessage:
    """A copy, since the user may send one message object to several conversations."""
    return message.model_copy(update=fields)


def _lend(model: Model, sync: bool) -> HostModel:
    respond: Callable[..., Awaitable[Any]] = in_thread(model.response) if sync else model.aresponse

    async def ask(prompt: Prompt) -> Answer:
        reply = await respond([AgnoMessage.model_validate(message) for message in prompt.messages])
        usage = reply.response_usage or MessageMetrics()
        return Answer(reply.content, usage.input_tokens, usage.output_tokens)

    return HostModel(model.id, ask)
