"""Plain `openai` code: `messages=research.add(messages)`."""

from itertools import takewhile
from typing import Any

from definable_research.core.chat import ToolCall
from definable_research.integrations.sdk import Json, Messages, SDKResearch, with_preface
from definable_research.layer import RESEARCH_TOOL, Turn
from definable_research.layer.host_model import Answer, Prompt
from definable_research.layer.transcripts import after, field_of


class OpenAIResearch(SDKResearch):
    @property
    def tool(self) -> Any:
        """The tool's definition for Chat Completions."""
        return {"type": "function", "function": dict(vars(RESEARCH_TOOL))}

    @property
    def responses_tool(self) -> Any:
        """The same for the Responses API."""
        return {"type": "function", **vars(RESEARCH_TOOL), "strict": True}

    def add(self, messages: Messages, *, conversation: str | None = None) -> list[Any]:
        """The messages to send, as `messages=` or `input=`. Your list is left as it is."""
        return _inject(messages, self._prepared(messages, conversation))

    async def aadd(self, messages: Messages, *, conversation: str | None = None) -> list[Any]:
        return _inject(messages, await self._aprepared(messages, conversation))

    async def _ask(self, prompt: Prompt) -> Answer:
        create = self._client.chat.completions.create
        reply = await self._send(create, messages=prompt.messages, max_completion_tokens=prompt.max_tokens)
        tokens = (field_of(reply.usage, name) for name in ("prompt_tokens", "completion_tokens"))
        return Answer(reply.choices[0].message.content, *tokens)

    def _read_call(self, call: Any) -> ToolCall:
        function = field_of(call, "function") or call
        return ToolCall(id="", name=field_of(function, "name"), arguments=field_of(function, "arguments"))

    def _reply(self, call: Any, text: str) -> Json:
        if field_of(call, "type") == "function_call":
            return {"type": "function_call_output", "call_id": field_of(call, "call_id"), "output": text}
        return {"role": "tool", "tool_call_id": field_of(call, "id"), "content": text}


def _inject(messages: Messages, turn: Turn) -> list[Any]:
    sent = with_preface(messages, turn)
    if opening := list(takewhile(lambda message: field_of(message, "role") in ("system", "developer"), sent)):
        sent[len(opening) - 1] = {**opening[-1], "content": after(opening[-1]["content"], turn.system_prompt())}
    elif prompt := turn.system_prompt():
        sent.insert(0, {"role": "system", "content": prompt})
    return sent
