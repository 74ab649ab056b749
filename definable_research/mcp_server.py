"""Research as an MCP tool. A caller chooses the question; the sources and the guards are the operator's."""

# ruff: noqa: E402
from definable_research.core.extras import require

require("mcp", "mcp")

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, field
from secrets import token_urlsafe
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

from definable_research.core.chat import Message
from definable_research.core.config import Depth
from definable_research.core.errors import ResearchError
from definable_research.core.events import DeepResearchCompletedEvent, DeepResearchStartedEvent
from definable_research.core.results import Failure, ResearchResult, SourceInfo, Status, StopReason, TopicGap
from definable_research.layer import RESEARCH_TOOL
from definable_research.layer.prompts import GUIDE
from definable_research.layer.recent import Recent
from definable_research.research import DeepResearch

MAX_RUNS = 8  # at once; further calls wait
MAX_CONVERSATIONS = 256
MAX_CALLS = 100  # in one conversation

_QUERY = Field(description=RESEARCH_TOOL.parameters["properties"]["query"]["description"])
_DEPTH = Field(description="quick for one fact, deep for a broad subject. Leave it out for the server's default.")
_CONVERSATION = Field(description="The id from this conversation's last result, so that sources keep their numbers.")


class CitedFact(BaseModel):
    content: str
    sources: list[int]


class Findings(BaseModel):
    """A result less its repetitions, since clients pass all of it to a model."""

    conversation: str
    query: str
    status: Status
    stop_reason: StopReason
    facts: list[CitedFact]
    contradictions: list[tuple[str, str]]
    sources: list[SourceInfo]
    gaps: list[TopicGap]
    failures: list[Failure]


@dataclass
class _Conversation:
    """Only the caller can say where one begins: a client sends all its chats down one connection."""

    id: str = field(default_factory=lambda: token_urlsafe(16))
    results: list[ResearchResult] = field(default_factory=list)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


def create_server(engine: DeepResearch) -> MCPServer[Any]:
    guide = GUIDE if engine.config.description is None else engine.config.description
    server: MCPServer[Any] = MCPServer("definable-research", instructions=guide, log_level=None)
    conversations: Recent[_Conversation] = Recent(MAX_CONVERSATIONS)
    runs = asyncio.Semaphore(MAX_RUNS)

    @server.tool(description=RESEARCH_TOOL.description, annotations=ToolAnnotations(read_only_hint=True))
    async def research(
        context: Context[Any, Any],
        query: Annotated[str, _QUERY],
        depth: Annotated[Depth | None, _DEPTH] = None,
        conversation: Annotated[str | None, _CONVERSATION] = None,
    ) -> Annotated[CallToolResult, Findings]:
        if (current := conversations.get(conversation) if conversation else _Conversation()) is None:
            raise ToolError("That conversation is unknown or has expired. Leave it out to begin a new one.")
        async with current.lock, runs:
            if len(current.results) >= MAX_CALLS:
                raise ToolError(f"A conversation takes {MAX_CALLS} calls. Leave it out to begin a new one.")
            current.results.append(result := await _research(engine, context, query, depth, current.results))
        conversations.use(current.id, lambda: current)
        return _reply(result, current.id)

    return server


async def _research(
    engine: DeepResearch, context: Context[Any, Any], query: str, depth: Depth | None, earlier: list[ResearchResult]
) -> ResearchResult:
    history = [Message(role="user", content=result.query) for result in earlier]
    step = 0  # progress must rise, and its total is unknown
    try:
        async with aclosing(engine.arun_stream(query, depth=depth, history=history, earlier=earlier)) as events:
            async for event in events:
                if isinstance(event, DeepResearchCompletedEvent):
                    result, message = (
                        event.result,
                        f"Done: {len(event.result.facts)} facts, {event.sources_used} sources",
                    )
                else:
                    message = "Researching" if isinstance(event, DeepResearchStartedEvent) else event.message
                await context.report_progress(step := step + 1, None, message)
    except ResearchError as error:
        raise ToolError(str(error)) from None
    return result


def _reply(result: ResearchResult, conversation: str) -> CallToolResult:
    numbers = {source.url: source.number for source in result.sources}
    facts = [
        CitedFact(content=fact.content, sources=sorted({numbers[e.url] for e in fact.evidence if e.url in numbers}))
        for fact in result.facts
    ]
    conflicts = [(conflict.fact_a.content, conflict.fact_b.content) for conflict in result.contradictions]
    fields = dict(result, conversation=conversation, facts=facts, contradictions=conflicts)
    failed = result.status == "no_evidence" and result.stop_reason == "search_failed"
    reasons = dict.fromkeys(failure.reason for failure in result.failures if failure.stage == "search")
    closing = f"The search failed: {'; '.join(reasons)}" if failed else f'To go on, pass conversation="{conversation}".'
    return CallToolResult(
        content=[TextContent(type="text", text=text) for text in (result.context, closing)],
        structured_content=Findings.model_validate(fields).model_dump(mode="json"),
        is_error=failed,
    )
