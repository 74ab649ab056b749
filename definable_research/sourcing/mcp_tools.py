"""Which of an MCP server's tools to call, with what, and how to read the reply."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from definable_research.core.config import MCPServer
from definable_research.core.errors import ConfigurationError
from definable_research.core.pages import SearchResult
from definable_research.core.text import one_line, shorten

if TYPE_CHECKING:
    from mcp.types import CallToolResult, Tool

_QUERY_NAMES = ("query", "q", "question", "searchquery", "search", "searchterm", "keywords", "keyword", "topic")


@dataclass(frozen=True)
class Call:
    tool: str
    fixed: dict[str, Any]
    query_argument: str | None

    def arguments(self, query: str) -> dict[str, Any]:
        return self.fixed | ({self.query_argument: query} if self.query_argument else {})


def choose_calls(server: MCPServer, offered: Sequence["Tool"]) -> list[Call]:
    """The listed tools; or with none listed, the read-only ones that plainly take a query."""
    by_name = {tool.name: tool for tool in offered}
    on_offer = f"It offers: {shorten(one_line(', '.join(by_name)), 300) or 'nothing'}."
    if unknown := [name for name in (*server.tools, *server.arguments) if name not in by_name]:
        raise ConfigurationError(f"it has no tool {unknown[0]!r}. {on_offer}")
    read_only = [tool.name for tool in offered if tool.annotations and tool.annotations.read_only_hint]
    calls = []
    for name in dict.fromkeys(server.tools or read_only):
        schema, fixed = by_name[name].input_schema, server.arguments.get(name, {})
        needed = [each for each in schema.get("required") or () if each not in fixed]
        texts = [each for each, shape in (schema.get("properties") or {}).items() if _is_text(shape)]
        candidates = [each for each in needed or texts if each in texts and each not in fixed]
        # A tool that nobody chose must not be handed a query as its `path` or `url`.
        argument = next((each for each in candidates if _is_query(each) or (server.tools and needed)), None)
        if left := [each for each in needed if each != argument]:
            if server.tools:
                raise ConfigurationError(f"its tool {name!r} needs {left[0]!r}: give that under arguments")
        elif argument or server.tools:
            calls.append(Call(name, fixed, argument))
    if not calls:
        raise ConfigurationError(
            f"no tool is marked read-only and takes a query, so list the tools to call. {on_offer}"
        )
    return calls


def _is_query(argument: str) -> bool:
    return argument.lower().replace("_", "") in _QUERY_NAMES


def _is_text(shape: Any) -> bool:
    if not isinstance(shape, dict):
        return False
    return "string" in str(shape.get("type")) or any(map(_is_text, shape.get("anyOf") or ()))


def reply_text(reply: "CallToolResult") -> str:
    """The text and embedded text resources of a reply. JSON becomes one paragraph for each record."""
    parts: list[Any] = [getattr(getattr(block, "resource", block), "text", "") for block in reply.content]
    paragraphs: list[str] = []
    for part in filter(None, parts if any(parts) else [reply.structured_content]):
        if isinstance(part, str) and part.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                part = json.loads(part)
        paragraphs += _paragraphs(part)
    return "\n\n".join(filter(str.strip, paragraphs))


def _paragraphs(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield " | ".join(f"{name}: {each}" for name, each in value.items() if isinstance(each, str | int | float))
        value = [_listed(name, each) for name, each in value.items() if isinstance(each, dict | list) and each]
    if isinstance(value, list):
        for each in value:
            yield from _paragraphs(each)
    elif value is not None:
        yield str(value)


def _listed(name: str, value: Any) -> Any:
    """A list of plain values means nothing without its name."""
    plain = isinstance(value, list) and not any(isinstance(each, dict | list) for each in value)
    return f"{name}: {', '.join(map(str, value))}" if plain else value


def as_hit(server: str, tool: str, text: str) -> SearchResult:
    """The address comes from the text, so a repeated reply is one source and a server cannot pose as a web page."""
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return SearchResult(f"mcp://{server}/{quote(tool, safe='')}/{digest}", one_line(f"{server}: {tool}"), content=text)
