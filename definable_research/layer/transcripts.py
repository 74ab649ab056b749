"""A host's messages as the layer reads them, and the results that travel inside them."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from definable_research.core.chat import Message
from definable_research.core.errors import ConfigurationError
from definable_research.core.results import ResearchResult

NOTES = "deep_research"
"""The key for notes in a message's metadata, which no host sends to a model."""

_MAX_NOTE_BYTES = 32 << 20  # unpacked; a result at the default budget takes about 160 kB


class Said(NamedTuple):
    role: str
    """A question is the "user"'s and an answer the "assistant"'s. Any other role counts only for its notes."""
    text: str
    notes: Sequence[str] = ()
    """Packed results. Kept in the history, they outlive the process and cannot reach another conversation."""


def said(role: str, content: object, metadata: Mapping[str, Any] | None = None) -> Said:
    return Said(role, text_of(content) if role in ("user", "assistant") else "", (metadata or {}).get(NOTES, ()))


def field_of(item: object, name: str) -> Any:
    """SDKs take their own objects and plain dictionaries alike."""
    return item.get(name) if isinstance(item, dict) else getattr(item, name, None)


def text_of(content: object) -> str:
    """The text of a string or of a list of parts, less images and the like."""
    parts = content if isinstance(content, list | tuple) else [content]
    texts = (part if isinstance(part, str) else field_of(part, "text") for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def last_question(transcript: Sequence[Said]) -> int | None:
    return next((at for at in reversed(range(len(transcript))) if transcript[at].role == "user"), None)


def before(text: str, content: Any) -> Any:
    """Message content that opens with the text."""
    return [_part(text, content), *content] if isinstance(content, list | tuple) else join(text, content)


def after(content: Any, text: str) -> Any:
    """Message content that closes with the text. Parts stay as they are, with any cache marks."""
    if isinstance(content, list | tuple):
        return [*content, _part(text, content)] if text else content
    return join(content, text)


def join(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def notes_of(reply: Message) -> list[str]:
    return [write_note(reply.research)] if reply.research else []


def notes_in(transcript: Iterable[Said]) -> list[str]:
    return list(dict.fromkeys(note for message in transcript for note in message.notes))


def results_in(transcript: Iterable[Said]) -> list[ResearchResult]:
    return [read_note(note) for note in notes_in(transcript)]


def write_note(result: ResearchResult) -> str:
    """Packed to a quarter of its size, because some hosts store the whole history at every step."""
    return b64encode(zlib.compress(result.model_dump_json().encode(), level=1)).decode()


@lru_cache(maxsize=128)  # each turn reads the whole history again
def read_note(note: str) -> ResearchResult:
    try:
        return ResearchResult.model_validate_json(zlib.decompressobj().decompress(b64decode(note), _MAX_NOTE_BYTES))
    except (ValueError, zlib.error):
        raise ConfigurationError(f'A message\'s "{NOTES}" metadata is damaged, or from another version.') from None


def _part(text: str, beside: Sequence[object]) -> dict[str, str]:
    is_responses_api = any(str(field_of(part, "type")).startswith("input_") for part in beside)
    return {"type": "input_text" if is_responses_api else "text", "text": text}
