"""What plain OpenAI and Anthropic code share. Their messages have no room for results, so those are kept here."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from definable_research.core.chat import ToolCall
from definable_research.core.errors import ConfigurationError
from definable_research.core.results import ResearchResult
from definable_research.layer import ResearchLayer, ResearchSetup, Turn
from definable_research.layer.host_model import Answer, HostModel, Prompt, in_thread
from definable_research.layer.recent import Recent
from definable_research.layer.relay import Listener, finish, finish_sync
from definable_research.layer.transcripts import Said, before, field_of, last_question, said

Messages = Sequence[Any]
Json = dict[str, Any]


@dataclass
class _Conversation:
    messages: Messages
    """Held so that no other list can be given this one's id."""
    turn: Turn | None = None
    question: object = None
    asked: list[Said] = field(default_factory=list)


class SDKResearch(ABC):
    """A conversation is one list object, or else whatever is sent under one `conversation` id."""

    def __init__(
        self,
        client: Any,
        model: str,
        deep_research: ResearchSetup = True,
        *,
        after_history: bool = False,
        on_event: Listener | None = None,
        max_conversations: int = 1000,
    ) -> None:
        """The client, sync or async, plans and compresses with `model`."""
        if not hasattr(client, "post") or not isinstance(model, str):
            raise ConfigurationError("The first two arguments must be the SDK's client and a model's name.")
        self._client, self._model, self._listener = client, model, on_event
        self._layer = ResearchLayer(deep_research, model=HostModel(model, self._ask), after_history=after_history)
        self._conversations: Recent[_Conversation] = Recent(max_conversations)

    def handle(self, call: Any, messages: Messages, *, conversation: str | None = None) -> Any:
        """Run the model's call of the research tool, and return the result in the SDK's form."""
        steps = self._turn(messages, conversation).call_tool(self._read_call(call))
        return self._reply(call, finish_sync(steps, self._listener).content)

    async def ahandle(self, call: Any, messages: Messages, *, conversation: str | None = None) -> Any:
        steps = self._turn(messages, conversation).call_tool(self._read_call(call))
        return self._reply(call, (await finish(steps, self._listener)).content)

    def results(self, conversation: Messages | str) -> list[ResearchResult]:
        """The results for a list of messages or a conversation id, oldest first."""
        kept = self._conversations.get(conversation if isinstance(conversation, str) else id(conversation))
        return kept.turn.all_results if kept and kept.turn else []

    def _prepared(self, messages: Messages, conversation: str | None) -> Turn:
        turn = self._turn(messages, conversation)
        finish_sync(turn.prepare(), self._listener)
        return turn

    async def _aprepared(self, messages: Messages, conversation: str | None) -> Turn:
        turn = self._turn(messages, conversation)
        await finish(turn.prepare(), self._listener)
        return turn

    def _turn(self, messages: Messages, conversation: str | None) -> Turn:
        if not isinstance(messages, list | tuple):
            raise ConfigurationError("messages must be a list.")
        if conversation is not None and not (isinstance(conversation, str) and conversation):
            raise ConfigurationError("conversation must be a string, and not empty.")
        kept = self._conversations.use(conversation or id(messages), lambda: _Conversation(messages))
        transcript = _transcript(messages)
        if (at := last_question(transcript)) is None:  # only tool results, when the server holds the history
            kept.turn = kept.turn or self._layer.follow(transcript)
            return kept.turn
        if conversation is None and not any(message is kept.question for message in messages):
            kept.turn = None  # the list was emptied, and now holds another conversation
        asked = [message for message in transcript[: at + 1] if message.text]
        if kept.turn is None or kept.asked != asked:
            kept.turn = self._layer.follow(transcript, kept.turn.all_results if kept.turn else ())
        kept.question, kept.asked = messages[at], asked
        return kept.turn

    async def _send(self, create: Callable[..., Any], **request: object) -> Any:
        if inspect.iscoroutinefunction(self._client.post):
            return await create(model=self._model, **request)
        return await in_thread(create)(model=self._model, **request)

    @abstractmethod
    async def _ask(self, prompt: Prompt) -> Answer: ...

    @abstractmethod
    def _read_call(self, call: Any) -> ToolCall: ...

    @abstractmethod
    def _reply(self, call: Any, text: str) -> Json: ...


def with_preface(messages: Messages, turn: Turn) -> list[Any]:
    sent = list(messages)
    if turn.preface and (at := last_question(_transcript(sent))) is not None:
        sent[at] = {**sent[at], "content": before(turn.preface, sent[at]["content"])}
    return sent


def _transcript(messages: Messages) -> list[Said]:
    return [said(_role(message), field_of(message, "content")) for message in messages]


def _role(message: object) -> str:
    """Anthropic sends tool results as the user's."""
    parts = content if isinstance(content := field_of(message, "content"), list | tuple) else ()
    return "tool" if any(field_of(part, "type") == "tool_result" for part in parts) else field_of(message, "role")
