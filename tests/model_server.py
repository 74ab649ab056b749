"""A model server for the `serve` fixture that speaks both OpenAI's and Anthropic's streaming APIs.

server = ModelServer("Hello.")              # or several replies in turn, or a function of the request body
model = OpenAIChat("test", base_url=await serve(server.handle))
"""

import asyncio
import inspect
import itertools
import json
from dataclasses import dataclass

from aiohttp import web


@dataclass
class Say:
    """A streamed reply. A plain string stands for `Say(text)`."""

    text: str = ""
    calls: tuple = ()
    """(tool name, arguments) pairs."""
    thinking: str = ""
    stop: str | None = None
    """The finish or stop reason, where it is not the usual one."""
    then: str = "finish"
    """Or "repeat" the text for ever, "hang", or "drop" the stream unfinished."""


def refuse(status, message, **headers):
    """An error reply in a shape that both SDKs read."""
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return web.json_response(body, status=status, headers={"retry-after-ms": "1", **headers})


class ModelServer:
    """Each reply is a string, a `Say`, a web response, or a function of the body giving one. The last repeats."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.bodies, self.headers = [], []
        self.open_requests = 0

    async def handle(self, request):
        body = await request.json()
        self.bodies.append(body)
        self.headers.append(request.headers)
        self.open_requests += 1
        try:
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
            reply = reply(body) if callable(reply) else reply
            reply = await reply if inspect.isawaitable(reply) else reply
            if isinstance(reply, web.StreamResponse):
                return reply
            say = Say(reply) if isinstance(reply, str) else reply
            events = _anthropic if request.path.endswith("/messages") else _openai
            return await _send(request, say, events(say, body, len(self.bodies)))
        finally:
            self.open_requests -= 1


async def _send(request, say, events):
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        await response.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if say.then == "repeat":
            await asyncio.sleep(0)
    if say.then == "hang":
        await asyncio.Event().wait()
    if say.then == "finish" and not request.path.endswith("/messages"):
        await response.write(b"data: [DONE]\n\n")
    return response


def _pieces(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def _text(say):
    return itertools.cycle(_pieces(say.text)) if say.then == "repeat" else _pieces(say.text)


def _json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _openai(say, body, serial):
    base = {"id": f"chatcmpl-{serial}", "object": "chat.completion.chunk", "created": 0, "model": body["model"]}

    def chunk(finish_reason=None, **delta):
        return base | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant", content="")
    yield from (chunk(reasoning_content=piece) for piece in _pieces(say.thinking))
    yield from (chunk(content=piece) for piece in _text(say))
    for index, (name, arguments) in enumerate(say.calls):
        function = {"name": name, "arguments": ""}
        yield chunk(tool_calls=[{"index": index, "id": f"c{serial}_{index}", "type": "function", "function": function}])
        for piece in _pieces(_json(arguments)):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    if say.then == "finish":
        yield chunk(say.stop or ("tool_calls" if say.calls else "stop"))
        if body.get("stream_options", {}).get("include_usage"):
            usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
            yield base | {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": 30}}}


def _anthropic(say, body, serial):
    indexes = itertools.count()

    def block(start, deltas):
        index = next(indexes)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": 60, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 10, "output_tokens": 1}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": body["model"], "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    if say.thinking:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(say.thinking)]
        signature = {"type": "signature_delta", "signature": "signed"}
        yield from block({"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signature])
    if say.text:
        yield from block({"type": "text", "text": ""}, ({"type": "text_delta", "text": p} for p in _text(say)))
    for number, (name, arguments) in enumerate(say.calls):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(_json(arguments))]
        yield from block({"type": "tool_use", "id": f"c{serial}_{number}", "name": name, "input": {}}, deltas)
    if say.then == "finish":
        delta = {"stop_reason": say.stop or ("tool_use" if say.calls else "end_turn")}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 20, "input_tokens": None}}
        yield {"type": "message_stop"}
