"""OpenAI's Chat Completions, and every server that speaks them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from definable_research.core.chat import Message, ModelRequest, ToolCall
from definable_research.core.usage import Usage
from definable_research.models.dialect import Forms, Option
from definable_research.models.remote import Json, Reading, ReasonedCall, RemoteModel, split_system

_CAP_NAMES = ("max_completion_tokens", "max_tokens")
_OFFICIAL_CAP = Option("cap", _CAP_NAMES, r"max_\w*tokens")
# Some servers ignore the newer name in silence, while one that dislikes the older name says so.
_COMPATIBLE_CAP = Option("cap", _CAP_NAMES[::-1], r"max_\w*tokens")
_USAGE = Option("stream_options", ({"include_usage": True}, None), "stream_options|include_usage")
_FORMAT = Option("format", ("json_schema", "json_object", None), "response.format|json.object|schema")
_LOW_EFFORT = Option("reasoning_effort", ("none", "minimal", "low", None), "reasoning|effort|think")
# On this API, OpenAI's recent models take tools only with reasoning off.
_TOOL_EFFORT = Option("reasoning_effort", (None, "none"), "reasoning_effort")


class OpenAIChat(RemoteModel):
    """A model at OpenAI, or at any compatible `base_url`."""

    _prefix = "OPENAI"
    _official_url = "https://api.openai.com/v1"

    def _connect(self) -> Any:
        from openai import AsyncOpenAI

        return AsyncOpenAI(**self._client_settings())

    async def _post(self, client: Any, body: Json) -> Any:
        from openai import AsyncStream

        return await client.post(
            "/chat/completions",
            body=body,
            options={"security": {"bearer_auth": True}},
            cast_to=object,
            stream=True,
            stream_cls=AsyncStream[object],
        )

    def _options(self, request: ModelRequest) -> list[Option]:
        options = [_OFFICIAL_CAP if self._endpoint.url == self._official_url else _COMPATIBLE_CAP, _USAGE]
        if request.low_effort or request.tools:
            options.append(_LOW_EFFORT if request.low_effort else _TOOL_EFFORT)
        return [*options, _FORMAT] if request.schema else options

    def _body(self, request: ModelRequest, forms: Forms, cap: int) -> Json:
        reply_format = forms.get("format")
        system, messages = split_system(request, spell_out_schema=reply_format != "json_schema")
        opening = [{"role": "system", "content": system}] if system else []
        body: Json = {"model": self.id, "messages": [*opening, *map(_message, messages)], "stream": True}
        body[forms["cap"]] = cap
        body |= {name: forms[name] for name in ("stream_options", "reasoning_effort") if forms.get(name)}
        if reply_format:
            body["response_format"] = {"type": reply_format}
        if request.schema and reply_format == "json_schema":
            name = re.sub(r"[^\w-]", "_", request.schema.get("title", "reply"), flags=re.ASCII)[:64]
            body["response_format"]["json_schema"] = {"name": name, "schema": request.schema, "strict": True}
        if request.tools:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
        return self._extra_body | body

    def _reading(self) -> Reading:
        return _Completion()


def _message(message: Message) -> Json:
    wire: Json = {"role": message.role, "content": message.content}
    if message.tool_call_id:
        wire["tool_call_id"] = message.tool_call_id
    for call in message.tool_calls:
        on_message, on_call = call.echo if isinstance(call, ReasonedCall) and type(call.echo) is tuple else ({}, {})
        function = {"name": call.name, "arguments": call.arguments}
        wire.setdefault("tool_calls", []).append({"id": call.id, "type": "function", "function": function, **on_call})
        wire |= on_message
    return wire


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)


@dataclass
class _Completion(Reading):
    calls: dict[object, _Call] = field(default_factory=lambda: defaultdict(_Call))
    reasoning: list[str] = field(default_factory=list)

    def take(self, event: Json) -> str:
        if usage := event.get("usage"):
            self.usage = Usage(
                calls=1,
                input_tokens=usage.get("prompt_tokens") or 0,
                cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
                output_tokens=usage.get("completion_tokens") or 0,
            )
        if not event.get("choices"):
            return ""
        choice = event["choices"][0]
        delta = choice.get("delta") or {}
        for part in delta.get("tool_calls") or ():
            self._take_call(part)
        if thought := delta.get("reasoning_content"):
            self.reasoning.append(thought)
        self.failure += delta.get("refusal") or ""
        if reason := choice.get("finish_reason"):
            self.finished = True
            self.cut_short |= reason == "length"
            if reason in ("content_filter", "error"):
                self.failure = reason
        return delta.get("content") or ""

    def _take_call(self, part: Json) -> None:
        call, function = self.calls[part.get("index", part.get("id"))], part.get("function") or {}
        call.id = part.get("id") or call.id
        call.name = function.get("name") or call.name
        call.arguments.append(function.get("arguments") or "")
        if "extra_content" in part:  # Gemini's signature for the reasoning
            call.extra = {"extra_content": part["extra_content"]}

    def tool_calls(self) -> list[ToolCall]:
        reasoning = {"reasoning_content": "".join(self.reasoning)} if self.reasoning else {}
        calls: list[ToolCall] = []
        for call in self.calls.values():
            plain = ToolCall(id=call.id or f"call_{uuid4().hex}", name=call.name, arguments="".join(call.arguments))
            calls.append(
                ReasonedCall(**vars(plain), echo=(reasoning, call.extra)) if reasoning or call.extra else plain
            )
        return calls
