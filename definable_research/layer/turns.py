"""A layer is set up once and keeps nothing. Each user message gets a turn, which holds its evidence."""

import asyncio
import json
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Literal

from definable_research.core.chat import Message, Tool, ToolCall
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError
from definable_research.core.events import DeepResearchCompletedEvent, ResearchEvent
from definable_research.core.protocols import Model
from definable_research.core.results import ResearchResult
from definable_research.core.usage import Usage
from definable_research.layer.decision import needs_research
from definable_research.layer.prompts import GUIDE, RESEARCH_TOOL
from definable_research.layer.transcripts import Said, join, last_question, notes_in, read_note, write_note
from definable_research.research import DeepResearch

ResearchSetup = Literal[True] | DeepResearchConfig | DeepResearch

MAX_TOOL_CALLS = 5  # research runs in one turn


class ResearchLayer:
    def __init__(
        self, deep_research: ResearchSetup = True, *, model: Model | None = None, after_history: bool = False
    ) -> None:
        """`model` is the host's. It plans and compresses unless an engine is given, which is used as it is."""
        self.lends_model = not isinstance(deep_research, DeepResearch)
        if isinstance(deep_research, DeepResearch):
            self.engine = deep_research
        elif deep_research is True or isinstance(deep_research, DeepResearchConfig):
            self.engine = DeepResearch(model=model, config=None if deep_research is True else deep_research)
        else:
            raise ConfigurationError("deep_research must be True, a DeepResearchConfig or a DeepResearch")
        config = self.engine.config
        self.trigger = config.trigger
        self.guide = GUIDE if config.description is None else config.description
        self.tools: tuple[Tool, ...] = (RESEARCH_TOOL,) if self.trigger == "tool" else ()
        self.decider = config.compression_model or self.engine.model or model
        self.after_history = after_history

    def turn(
        self, question: str, history: Sequence[Message] = (), earlier: Sequence[ResearchResult] | None = None
    ) -> "Turn":
        """Begin a turn. Earlier results are those that the history carries, unless the host keeps them itself."""
        if earlier is None:
            earlier = [message.research for message in history if message.research]
        said = [message for message in history if message.role in ("user", "assistant") and message.content]
        return Turn(self, question, said, earlier)

    def follow(self, transcript: Sequence[Said], earlier: Sequence[ResearchResult] = ()) -> "Turn":
        """The turn at the end of a host's messages. One that was paused goes on with the results in its notes."""
        at = last_question(transcript)
        question, start = ("", len(transcript)) if at is None else (transcript[at].text, at)
        history = [
            Message(role="user" if role == "user" else "assistant", content=text)
            for role, text, _ in transcript[:start]
            if text
        ]
        own = notes_in(transcript[start:]) if transcript and transcript[-1].role != "assistant" else []
        carried = [read_note(note) for note in notes_in(transcript) if note not in own]
        return Turn(self, question, history, [*carried, *earlier], own)


class Turn:
    """Close each generator with `contextlib.aclosing`, which cancels the research in it."""

    def __init__(
        self,
        layer: ResearchLayer,
        question: str,
        history: Sequence[Message],
        earlier: Sequence[ResearchResult],
        notes: Sequence[str] = (),
    ) -> None:
        self._layer, self._question, self._history, self._earlier = layer, question, history, earlier
        self._engine, self._decider = layer.engine, layer.decider
        self._prepared, self._notes = bool(notes), list(notes)
        # Hosts run tool calls side by side, but each must know the numbers that the last one used.
        self._one_at_a_time = asyncio.Lock()
        self.results = [read_note(note) for note in notes]
        """This turn's research, in order."""
        self.usage = Usage()
        """Of the research, and of deciding on it."""
        self.block = self.results[0].context if notes and layer.trigger != "tool" else ""
        """The evidence for the prompt, once prepared. Evidence from a tool call goes in its result instead."""

    @property
    def all_results(self) -> list[ResearchResult]:
        """What an answer may cite, and the next turn's `earlier`."""
        return [*self._earlier, *self.results]

    @property
    def preface(self) -> str:
        """What opens the turn's user message: the block, if it goes after the history."""
        return self.block if self._layer.after_history else ""

    def use_model(self, model: Model) -> None:
        """For a host that chooses its model run by run: like the layer's `model`, for this turn alone."""
        if self._layer.lends_model:
            self._engine = self._layer.engine.with_model(model)
        self._decider = self._layer.decider or model

    def notes(self, transcript: Sequence[Said] = ()) -> list[str]:
        """This turn's results that the messages do not carry yet, to store with the next one."""
        self._notes += map(write_note, self.results[len(self._notes) :])
        carried = notes_in(transcript)
        return [note for note in self._notes if note not in carried]

    async def prepare(self) -> AsyncGenerator[ResearchEvent, None]:
        """Research if the trigger says so. A hook may call this before every model call: it works only once."""
        async with self._one_at_a_time:
            if not self._prepared and await self._wants_research():
                async with aclosing(self._research(self._question)) as events:
                    async for event in events:
                        yield event
                self.block = self.results[-1].context
            self._prepared = True

    async def call_tool(self, call: ToolCall) -> AsyncGenerator[ResearchEvent | Message, None]:
        """Yield the research events, and last the message that answers the call. A bad call is told its mistake."""
        async with self._one_at_a_time:
            result = None
            if call.name != RESEARCH_TOOL.name:
                reply = f"There is no such tool. The only one is {RESEARCH_TOOL.name}."
            elif not (query := _query(call.arguments)):
                reply = 'Nothing was researched. The arguments must be {"query": "the question"}.'
            elif len(self.results) >= MAX_TOOL_CALLS:
                reply = "Nothing was researched: this turn's limit is reached. Answer now, and say what is missing."
            else:
                async with aclosing(self._research(query, written_by_model=True)) as events:
                    async for event in events:
                        yield event
                result = self.results[-1]
                reply = result.context
        yield Message(role="tool", content=reply, tool_call_id=call.id, research=result)

    def answer(self, arguments: object) -> AsyncGenerator[ResearchEvent | Message, None]:
        """`call_tool` for a host that routes calls itself. The arguments are JSON text, or already parsed."""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return self.call_tool(ToolCall(id="", name=RESEARCH_TOOL.name, arguments=text))

    def system_prompt(self, instructions: str = "") -> str:
        """The user's instructions, then the guide, then the block unless it goes after the history."""
        return join(instructions, self._layer.guide, "" if self._layer.after_history else self.block)

    def user_prompt(self, question: str) -> str:
        """The turn's user message as it is sent. Store the plain question in the history, not this."""
        return join(self.preface, question)

    def inject(self, messages: Sequence[Message]) -> list[Message]:
        """The messages to send, with both prompts in place. Opening system messages are the instructions."""
        start = next((at for at, message in enumerate(messages) if message.role != "system"), len(messages))
        system = self.system_prompt(join(*(message.content for message in messages[:start])))
        rest = list(messages[start:])
        if asked := [at for at, message in enumerate(rest) if message.role == "user"]:
            rest[asked[-1]] = Message(role="user", content=self.user_prompt(rest[asked[-1]].content))
        return [Message(role="system", content=system), *rest] if system else rest

    async def _wants_research(self) -> bool:
        if self._layer.trigger == "tool" or not _has_words(self._question):
            return False
        if self._layer.trigger == "always" or self._decider is None:
            return True
        wanted, usage = await needs_research(self._decider, self._question, self._history)
        self.usage += usage
        return wanted

    async def _research(self, query: str, written_by_model: bool = False) -> AsyncGenerator[ResearchEvent, None]:
        said = [*self._history, Message(role="user", content=self._question)] if written_by_model else self._history
        run = self._engine.arun_stream(query, history=said, earlier=self.all_results, written_by_model=written_by_model)
        async with aclosing(run) as events:
            async for event in events:
                if isinstance(event, DeepResearchCompletedEvent):
                    self.results.append(event.result)
                    self.usage += event.result.metrics.usage
                yield event


def _query(arguments: str) -> str:
    try:
        query = json.loads(arguments)["query"]
    except (ValueError, LookupError, TypeError):
        return ""
    return query if isinstance(query, str) and _has_words(query) else ""


def _has_words(text: str) -> bool:
    """A thumbs-up is a fair thing to say to an agent, but an empty question to the engine."""
    return any(map(str.isalnum, text))
