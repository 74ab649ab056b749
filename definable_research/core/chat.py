"""What is said to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from definable_research.core.record import Record
from definable_research.core.results import ResearchResult


class ToolCall(Record):
    id: str
    name: str
    arguments: str
    """JSON text, as the model wrote it."""


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tool_call_id: str | None = None
    research: ResearchResult | None = Field(default=None, repr=False)
    """The research behind this message, for later turns to build on. It is not sent to a model."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ModelRequest:
    messages: Sequence[Message]
    max_output_tokens: int
    """Room for the visible reply. A model that must reason adds room for that."""
    schema: dict[str, Any] | None = None
    """A strict JSON schema for the reply, named by its `title`. Callers still validate what comes back."""
    tools: Sequence[Tool] = ()
    low_effort: bool = False
    """Ask for the least reasoning that the model accepts."""
    max_reasoning_tokens: int | None = None
    """The most room that may be added for reasoning, where spending is limited."""
