"""Doubles for testing an agent with no key and no network."""

import json
import re
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Sequence
from typing import Self
from uuid import uuid4

from definable_research.core.chat import ModelRequest, ToolCall
from definable_research.core.errors import ConfigurationError, ModelError
from definable_research.core.language import detect, words
from definable_research.core.pages import SearchResult
from definable_research.core.usage import Usage
from definable_research.layer import RESEARCH_TOOL
from definable_research.layer.decision import ResearchDecision

ScriptedReply = str | ToolCall | Exception | Sequence[str | ToolCall | Exception]


def research_call(query: str) -> ToolCall:
    """A reply that calls the research tool."""
    return ToolCall(id=f"call_{uuid4().hex}", name=RESEARCH_TOOL.name, arguments=json.dumps({"query": query}))


class ScriptedModel:
    """Gives the agent's replies in order: text, a tool call, an error to raise, or a list of those.

    The script is for the agent alone. Research's own calls are declined, so it plans and ranks locally.
    Leaving a `with` block checks that the script was followed.
    """

    id = "scripted"

    def __init__(self, *replies: ScriptedReply, needs_research: bool = True) -> None:
        self.needs_research = needs_research
        """What it tells the "auto" trigger."""
        self.requests: list[ModelRequest] = []
        """The agent's requests."""
        self.research_requests: list[ModelRequest] = []
        self._replies = deque(replies)
        self._scripted = len(replies)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[str | ToolCall | Usage, None]:
        reply = self._for_research(request) if request.schema else self._for_agent(request)
        for part in [reply] if isinstance(reply, str | ToolCall | Exception) else reply:
            if isinstance(part, Exception):
                raise part
            for piece in re.findall(r"\S+\s*|\s+", part) if isinstance(part, str) else [part]:
                yield piece
        yield Usage(calls=1)

    def assert_done(self) -> None:
        """Fail on an unused reply, or on a surplus call whose error was swallowed."""
        if len(self.requests) != self._scripted:
            raise AssertionError(f"replies scripted: {self._scripted}; calls made: {len(self.requests)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self.assert_done()

    def _for_agent(self, request: ModelRequest) -> ScriptedReply:
        self.requests.append(request)
        if not self._replies:
            self.assert_done()
        return self._replies.popleft()

    def _for_research(self, request: ModelRequest) -> ScriptedReply:
        self.research_requests.append(request)
        if request.schema == ResearchDecision.strict_schema():
            return ResearchDecision(needs_research=self.needs_research).model_dump_json()
        return ModelError("a ScriptedModel leaves planning and compression to the local engine")


class StaticSearch:
    """Searches the given pages by the words that they share with a query. Each carries its `content`."""

    price = 0.0

    def __init__(self, results: Iterable[SearchResult]) -> None:
        self.queries: list[str] = []
        self._pages = []
        for result in results:
            if not result.content:
                raise ConfigurationError(f"{result.url} has no content, so it would be fetched from the network")
            text = f"{result.title} {result.snippet} {result.content}"
            language = detect(text)
            terms = {language.stem(word) for word in words(text) if word not in language.stopwords}
            self._pages.append((result, language, terms))

    async def search(self, query: str, max_results: int = 10) -> list[SearchResult]:
        self.queries.append(query)
        scored = [(len(terms.intersection(language.terms(query))), result) for result, language, terms in self._pages]
        return [result for shared, result in sorted(scored, key=lambda pair: -pair[0]) if shared][:max_results]
