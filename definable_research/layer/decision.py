"""The "auto" trigger: one small model call on whether a message needs research."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import aclosing, suppress

from definable_research.core.chat import Message, ModelRequest
from definable_research.core.errors import CutShortError, ModelError
from definable_research.core.protocols import Model
from definable_research.core.usage import Usage
from definable_research.engine.asking import Reply, parse_reply

_SECONDS = 20
_RECENT_MESSAGES = 4
_EDGE_CHARS = 500

_PROMPT = (
    "You are shown the end of a conversation. Decide whether a good reply to its last message needs research in "
    "outside sources. It does for facts that are recent, specialised or worth citing. It does not for small talk, "
    "arithmetic, creative writing, or reworking text that is already there. Do not answer the message. "
    'Reply with JSON: {"needs_research": true} or {"needs_research": false}.'
)


class ResearchDecision(Reply):
    needs_research: bool


async def needs_research(model: Model, question: str, history: Sequence[Message]) -> tuple[bool, Usage]:
    """A model that fails, stalls or rambles means yes: needless research costs less than an unfounded answer."""
    conversation = [*history[-_RECENT_MESSAGES:], Message(role="user", content=question)]
    shown = json.dumps([{message.role: _edges(message.content)} for message in conversation], ensure_ascii=False)
    messages = [Message(role="system", content=_PROMPT), Message(role="user", content=shown)]
    request = ModelRequest(messages, max_output_tokens=100, schema=ResearchDecision.strict_schema(), low_effort=True)
    text, usage = "", Usage()
    try:
        with suppress(CutShortError):
            async with asyncio.timeout(_SECONDS), aclosing(model.stream(request)) as parts:
                async for part in parts:
                    if isinstance(part, str):
                        text += part
                    elif isinstance(part, Usage):
                        usage += part
        return parse_reply(text, ResearchDecision).needs_research, usage
    except (ModelError, TimeoutError):
        return True, usage


def _edges(text: str) -> str:
    """A long message asks its question at the start or the end."""
    return text if len(text) <= 2 * _EDGE_CHARS else f"{text[:_EDGE_CHARS]} … {text[-_EDGE_CHARS:]}"
