"""OpenAI's Chat Completions, answered by an `Agent` that researches."""

import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Literal
from uuid import uuid4

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, PositiveInt

from definable_research.agent import Agent, AgentEvent, RunOutput
from definable_research.core.chat import Message
from definable_research.core.errors import ConfigurationError, ResearchError
from definable_research.core.markdown import markdown_text, markdown_url
from definable_research.layer.transcripts import join, text_of
from definable_research.service.routes.shared import AS_A_CALL, TheService

router = APIRouter(tags=["OpenAI-compatible"])

MODEL = "definable-research"
MAX_OUTPUT_TOKENS = 8192
Json = dict[str, Any]
_EXAMPLE = [{"role": "user", "content": "What causes the tides?"}]


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Json] | None = None

    @property
    def text(self) -> str:
        return text_of(self.content).encode(errors="replace").decode()  # a lone surrogate cannot be sent on


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ResponseFormat(BaseModel):
    type: Literal["text"]


class CompletionRequest(BaseModel):
    """Fields that are not named here, such as `model`, `temperature` and `tools`, are ignored."""

    messages: list[ChatMessage] = Field(min_length=1, max_length=2000, examples=[_EXAMPLE])
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    n: Literal[1] | None = None
    tool_choice: Literal["auto", "none"] | None = None
    response_format: ResponseFormat | None = None


@router.get("/models")
async def list_models() -> Json:
    return {"object": "list", "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}]}


@router.post(
    "/chat/completions",
    dependencies=AS_A_CALL,
    response_model=Json,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def complete_chat(request: CompletionRequest, service: TheService) -> Json | StreamingResponse:
    """The answer cites by number, and ends with the sources that it cited."""
    said = [each for each in request.messages if each.role in ("user", "assistant")]
    if not said or said[-1].role != "user" or not said[-1].text.strip():
        raise ConfigurationError("The last message must be the user's, and have text.")
    agent = Agent(
        service.writer(),
        instructions=join(*(each.text for each in request.messages if each.role in ("system", "developer"))),
        deep_research=service.engine,
        max_output_tokens=min(request.max_completion_tokens or request.max_tokens or 10**9, MAX_OUTPUT_TOKENS),
    )
    history = [Message.model_validate({"role": each.role, "content": each.text}) for each in said[:-1] if each.text]
    head = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": MODEL}
    if request.stream:
        with_usage = bool(request.stream_options and request.stream_options.include_usage)
        chunks = _chunks(agent.arun_stream(said[-1].text, messages=history), head, with_usage)
        return StreamingResponse(chunks, media_type="text/event-stream")
    output = await agent.arun(said[-1].text, messages=history)
    message = {"role": "assistant", "content": output.content + _sources(output)}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(output)}
    return head | {"object": "chat.completion", "choices": [choice], "usage": _usage(output)}


async def _chunks(events: AsyncGenerator[AgentEvent, None], head: Json, with_usage: bool) -> AsyncGenerator[str, None]:
    head = head | {"object": "chat.completion.chunk"}

    def delta(finish_reason: str | None = None, **parts: str) -> str:
        return _data(head | {"choices": [{"index": 0, "delta": parts, "finish_reason": finish_reason}]})

    yield delta(role="assistant", content="")
    try:
        async with aclosing(events):
            async for event in events:
                if event.event == "RunContent":
                    yield delta(content=event.content)
                elif event.event == "RunCompleted":
                    yield delta(content=_sources(event.output)) + delta(_finish_reason(event.output))
                    if with_usage:
                        yield _data(head | {"choices": [], "usage": _usage(event.output)})
                else:
                    yield ": researching\n\n"  # a comment, which keeps the connection from looking idle
    except ResearchError as error:
        yield _data({"error": {"message": str(error), "type": "server_error"}})
    yield "data: [DONE]\n\n"


def _data(value: Json) -> str:
    return f"data: {json.dumps(value)}\n\n"


def _sources(output: RunOutput) -> str:
    cited = sorted(output.citations.sources, key=lambda source: source.number)
    lines = [f"- [{each.number}] {markdown_text(each.title)} <{markdown_url(each.url)}>" for each in cited]
    return "\n".join(["", "", *lines]) if lines else ""


def _finish_reason(output: RunOutput) -> str:
    return "length" if output.cut_short else "stop"


def _usage(output: RunOutput) -> Json:
    usage = output.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
    }
