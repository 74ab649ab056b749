"""The model server, taught what frameworks ask for besides: whole replies, and OpenAI's Responses API."""

import json
from uuid import uuid4

from aiohttp import web

from tests.model_server import ModelServer, Say

TELEMETRY_OFF = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "AGNO_TELEMETRY": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
}


class HostServer(ModelServer):
    """`reply` is a function of the request body, which always has `messages`."""

    def __init__(self, reply):
        super().__init__(self._respond)
        self._reply = reply

    def _respond(self, body):
        if "input" in body:
            body["messages"] = _as_messages(body)
        say = self._reply(body)
        say = Say(say) if isinstance(say, str) else say
        if isinstance(say, web.StreamResponse):
            return say
        if "input" in body:
            return _responses(say, body)
        if body.get("stream"):
            return say
        whole = _message if "anthropic-version" in self.headers[-1] else _completion
        return web.json_response({"id": "same-for-all", "model": body["model"], **whole(say)})


def _as_messages(body):
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    opening = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    return opening + [item if "role" in item else {"role": "tool", "content": item.get("output")} for item in items]


def _function(name, arguments):
    return {"name": name, "arguments": json.dumps(arguments)}


def _completion(say):
    calls = [{"id": uuid4().hex, "type": "function", "function": _function(*call)} for call in say.calls]
    message = {"role": "assistant", "content": say.text or None, "tool_calls": calls or None}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def _message(say):
    calls = [{"type": "tool_use", "id": uuid4().hex, "name": name, "input": given} for name, given in say.calls]
    return {
        "type": "message",
        "role": "assistant",
        "content": calls or [{"type": "text", "text": say.text}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 20},
    }


def _responses(say, body):
    text = {"type": "output_text", "text": say.text, "annotations": []}
    calls = [{"type": "function_call", "call_id": uuid4().hex, **_function(*call)} for call in say.calls]
    items = calls or [{"type": "message", "role": "assistant", "content": [text]}]
    response = {
        "id": f"resp_{uuid4().hex}",
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "status": "completed",
        "output": [{"id": uuid4().hex, "status": "completed", **item} for item in items],
        "usage": {
            "input_tokens": 100,
            "output_tokens": 20,
            "total_tokens": 120,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
    if not body.get("stream"):
        return web.json_response(response)
    done = {"type": "response.completed", "sequence_number": 0, "response": response}
    return web.Response(text=f"event: {done['type']}\ndata: {json.dumps(done)}\n\n", content_type="text/event-stream")
