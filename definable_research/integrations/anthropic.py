"""Plain `anthropic` code: `client.messages.create(..., **research.add(messages))`."""

import json
from typing import Any

from definable_research.core.chat import ToolCall
from definable_research.integrations.sdk import Json, Messages, SDKResearch, with_preface
from definable_research.layer import RESEARCH_TOOL, Turn
from definable_research.layer.host_model import Answer, Prompt
from definable_research.layer.transcripts import after, field_of, text_of

System = str | list[Any]


class AnthropicResearch(SDKResearch):
    @property
    def tool(self) -> Any:
        """The tool's definition."""
        tool = RESEARCH_TOOL
        return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}

    def add(self, messages: Messages, *, system: System = "", conversation: str | None = None) -> Json:
        """The `system` and `messages` arguments to send. Your list is left as it is."""
        return _inject(messages, system, self._prepared(messages, conversation))

    async def aadd(self, messages: Messages, *, system: System = "", conversation: str | None = None) -> Json:
        return _inject(messages, system, await self._aprepared(messages, conversation))

    async def _ask(self, prompt: Prompt) -> Answer:
        create = self._client.messages.create
        reply = await self._send(
            create, system=prompt.system, messages=prompt.messages[1:], max_tokens=prompt.max_tokens
        )
        return Answer(text_of(reply.content), reply.usage.input_tokens, reply.usage.output_tokens)

    def _read_call(self, call: Any) -> ToolCall:
        return ToolCall(id="", name=field_of(call, "name"), arguments=json.dumps(field_of(call, "input")))

    def _reply(self, call: Any, text: str) -> Json:
        return {"type": "tool_result", "tool_use_id": field_of(call, "id"), "content": text}


def _inject(messages: Messages, system: System, turn: Turn) -> Json:
    return {"system": after(system, turn.system_prompt()), "messages": with_preface(messages, turn)}
