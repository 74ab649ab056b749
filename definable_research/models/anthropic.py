"""Anthropic's Messages API."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from definable_research.core.chat import Message, ModelRequest, ToolCall
from definable_research.core.usage import Usage
from definable_research.models.dialect import Forms, Option
from definable_research.models.remote import Json, Reading, ReasonedCall, RemoteModel, split_system

_THINKING = Option("thinking", ("disabled", "between_tools", None), "thinking")
_EFFORT = Option("effort", ("low", None), "effort")
_FORMAT = Option("format", ("json_schema", None), "format|schema")


class AnthropicChat(RemoteModel):
    """A Claude model."""

    _prefix = "ANTHROPIC"
    _official_url = "https://api.anthropic.com"

    def _connect(self) -> Any:
        from anthropic import AsyncAnthropic

        return AsyncAnthropic(**self._client_settings())

    async def _post(self, client: Any, body: Json) -> Any:
        from anthropic import AsyncStream

        return await client.post("/v1/messages", body=body, cast_to=object, stream=True, stream_cls=AsyncStream[object])

    def _options(self, request: ModelRequest) -> list[Option]:
        options = [_THINKING, _EFFORT] if request.low_effort else []
        return [*options, _FORMAT] if request.schema else options

    def _body(self, request: ModelRequest, forms: Forms, cap: int) -> Json:
        from anthropic import transform_schema

        system, messages = split_system(request, spell_out_schema=not forms.get("format"))
        output = dict(self._extra_body.get("output_config", {}))
        if forms.get("effort"):
            output["effort"] = forms["effort"]
        if request.schema and forms["format"]:
            output["format"] = {"type": "json_schema", "schema": transform_schema(request.schema)}
        optional = {
            "system": system,
            "output_config": output,
            "thinking": forms.get("thinking") and {"type": forms["thinking"]},
            "tools": [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ],
        }
        body = {"model": self.id, "messages": _turns(messages), "max_tokens": cap, "stream": True}
        return self._extra_body | body | {name: value for name, value in optional.items() if value}

    def _reading(self) -> Reading:
        return _Message()


def _turns(messages: list[Message]) -> list[Json]:
    """Alternating turns: the results of parallel calls must share one."""
    turns: list[Json] = []
    asked_at = max((at for at, message in enumerate(messages) if message.role == "user"), default=0)
    for at, message in enumerate(messages):
        role = "assistant" if message.role == "assistant" else "user"
        blocks = _blocks(message, with_thinking=at > asked_at)
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return turns


def _blocks(message: Message, *, with_thinking: bool) -> list[Json]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.content}]
    for call in message.tool_calls:
        if with_thinking and isinstance(call, ReasonedCall) and type(call.echo) is list:
            return list(call.echo)
    text = [{"type": "text", "text": message.content}] if message.content.strip() else []
    return text + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": _input(call.arguments)}
        for call in message.tool_calls
    ]


def _input(arguments: str) -> Json:
    """The API takes only an object, whatever the model wrote."""
    try:
        value = json.loads(arguments)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


@dataclass
class _Message(Reading):
    blocks: dict[int, Json] = field(default_factory=dict)
    deltas: dict[tuple[int, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    counts: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    def take(self, event: Json) -> str:
        match event["type"]:
            case "content_block_delta":
                for name, piece in event["delta"].items():
                    if name != "type" and isinstance(piece, str):
                        self.deltas[event["index"], name].append(piece)
                return str(event["delta"].get("text", ""))
            case "content_block_start":
                self.blocks[event["index"]] = event["content_block"]
            case "message_start":
                self._count(event["message"])
            case "message_delta":
                self._stop(event["delta"].get("stop_reason"))
                self._count(event)
        return ""

    def _count(self, holder: Json) -> None:
        counts = self.counts
        counts.update({name: n for name, n in (holder.get("usage") or {}).items() if isinstance(n, int)})
        if self.finished and counts:  # until then the output is not counted
            cached = counts["cache_read_input_tokens"]
            sent = counts["input_tokens"] + counts["cache_creation_input_tokens"] + cached
            self.usage = Usage(calls=1, input_tokens=sent, cached_tokens=cached, output_tokens=counts["output_tokens"])

    def _stop(self, reason: str | None) -> None:
        self.finished |= reason is not None
        self.cut_short |= reason in ("max_tokens", "model_context_window_exceeded")
        if reason in ("refusal", "pause_turn", "schema_enforcement_failed"):
            self.failure = reason

    def tool_calls(self) -> list[ToolCall]:
        for (index, name), pieces in self.deltas.items():
            self.blocks[index][name] = "".join(pieces)
        content, calls = [block for block in self.blocks.values() if block.get("text") != ""], []
        for block in content:
            if block["type"] == "tool_use":
                arguments = block.pop("partial_json", "") or json.dumps(block["input"])
                block["input"] = _input(arguments)
                calls.append(ToolCall(id=block["id"], name=block["name"], arguments=arguments))
        if any(block["type"].endswith("thinking") for block in content):
            return [ReasonedCall(**vars(call), echo=content) for call in calls]
        return calls
