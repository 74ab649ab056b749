"""`DeepResearch`: settings turned into parts, and the ways to run them."""

import copy
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Self, TypedDict, Unpack

from definable_research.core.chat import Message
from definable_research.core.config import DeepResearchConfig, Depth
from definable_research.core.errors import ConfigurationError
from definable_research.core.events import DeepResearchCompletedEvent, ResearchEvent
from definable_research.core.loops import run_sync
from definable_research.core.protocols import Model, SearchProvider
from definable_research.core.results import ResearchResult
from definable_research.corpora import make_corpora
from definable_research.engine.loop import research
from definable_research.engine.run import Parts, Request

MAX_QUESTION_CHARS = 200_000


class RunOptions(TypedDict, total=False):
    history: Sequence[Message]
    """The conversation so far, from which a follow-up is understood."""
    earlier: Sequence[ResearchResult]
    """Results to build on. Their sources keep their citation numbers, and what they answer is not searched again."""
    sub_questions: Sequence[str]
    """A plan of your own, in place of the planner's."""
    depth: Depth | None


class DeepResearch:
    """Researches questions. One engine serves any number of runs at once."""

    def __init__(
        self,
        model: Model | None = None,
        search_provider: SearchProvider | None = None,
        config: DeepResearchConfig | None = None,
    ) -> None:
        _expect("model", model, Model, "a model such as OpenAIChat(id=...)")
        _expect("search_provider", search_provider, SearchProvider, "a provider from create_search_provider(...)")
        _expect("config", config, DeepResearchConfig, "a DeepResearchConfig")
        self.model = model
        self.config = config or DeepResearchConfig()
        self._corpora = make_corpora(self.config, search_provider)

    def with_model(self, model: Model) -> Self:
        """An engine that uses this model, and shares everything else with this one."""
        twin = copy.copy(self)
        twin.model = model
        return twin

    async def arun_stream(self, query: str, **options: Unpack[RunOptions]) -> AsyncGenerator[ResearchEvent, None]:
        """Yield Started, then Progress as the work goes on, then Completed with the result."""
        if not isinstance(query, str) or not any(map(str.isalnum, query)):
            raise ConfigurationError("The question is empty.")
        if len(query) > MAX_QUESTION_CHARS:
            raise ConfigurationError(
                f"The question has {len(query):,} characters; the limit is {MAX_QUESTION_CHARS:,}."
            )
        config = self.config
        if depth := options.pop("depth", None):
            config = config.model_copy(update={"depth": DeepResearchConfig(depth=depth).depth})
        request = replace(Request(query.strip()), **options)  # type: ignore[misc]
        parts = Parts(self._corpora, self.model or config.compression_model, config.compression_model or self.model)
        async with aclosing(research(request, config, parts)) as events:
            async for event in events:
                yield event

    async def arun(self, query: str, **options: Unpack[RunOptions]) -> ResearchResult:
        events = [event async for event in self.arun_stream(query, **options)]
        assert isinstance(events[-1], DeepResearchCompletedEvent)
        return events[-1].result

    def run(self, query: str, **options: Unpack[RunOptions]) -> ResearchResult:
        return run_sync(self.arun(query, **options))

    async def aclose(self) -> None:
        """Release connections now. Otherwise they go when the event loop ends."""
        for part in {id(part): part for corpus in self._corpora for part in (corpus.provider, corpus.reader)}.values():
            if close := getattr(part, "aclose", None):
                await close()


def _expect(name: str, value: object, kind: type, description: str) -> None:
    if value is not None and (not isinstance(value, kind) or isinstance(value, str)):
        raise ConfigurationError(f"{name} must be {description}, not {type(value).__name__}.")
