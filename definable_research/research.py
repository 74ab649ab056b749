"""`DeepResearch`: settings turned into parts, and the ways to run them."""

import copy
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, cast

from definable_research.core.chat import Message
from definable_research.core.config import DeepResearchConfig, Depth
from definable_research.core.errors import ConfigurationError
from definable_research.core.events import DeepResearchCompletedEvent, ResearchEvent
from definable_research.core.loops import run_sync
from definable_research.core.protocols import Model, SearchProvider
from definable_research.core.results import ResearchResult
from definable_research.corpora import make_corpora
from definable_research.engine.loop import research
from definable_research.engine.planning import propose
from definable_research.engine.run import Parts, Request

if TYPE_CHECKING:
    from definable_research.reports import Answer, ChatEvent, Report, ReportEvent

MAX_QUESTION_CHARS = 200_000


class RunOptions(TypedDict, total=False):
    history: Sequence[Message]
    """The conversation so far, from which a follow-up is understood."""
    earlier: Sequence[ResearchResult]
    """Results to build on. Their sources keep their citation numbers, and what they answer is not searched again."""
    sub_questions: Sequence[str]
    """A plan of your own, in place of the planner's."""
    depth: Depth | None
    written_by_model: bool
    """A model wrote the question, so it may repeat private text from `earlier`. The user's words are in `history`."""
    save: Callable[[str], Awaitable[object]] | None
    """Called after each wave with a checkpoint, as JSON. It holds the text of the pages read."""
    resume: str | None
    """A checkpoint to go on from."""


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
        if unknown := options.keys() - RunOptions.__annotations__:
            raise ConfigurationError(
                f"Unknown option {min(unknown)!r}. Choose from: {', '.join(RunOptions.__annotations__)}."
            )
        config = self.config
        if depth := options.pop("depth", None):
            config = config.model_copy(update={"depth": DeepResearchConfig(depth=depth).depth})
        request = Request(_checked(query), **cast(Any, options))
        async with aclosing(research(request, config, self._parts)) as events:
            async for event in events:
                yield event

    async def arun(self, query: str, **options: Unpack[RunOptions]) -> ResearchResult:
        events = [event async for event in self.arun_stream(query, **options)]
        assert isinstance(events[-1], DeepResearchCompletedEvent)
        return events[-1].result

    def run(self, query: str, **options: Unpack[RunOptions]) -> ResearchResult:
        return run_sync(self.arun(query, **options))

    async def aplan(self, query: str, *, history: Sequence[Message] = ()) -> list[str]:
        """The sub-questions that a run would start from, to show or edit and pass back as `sub_questions`."""
        return await propose(Request(_checked(query), history), self.config, self._parts)

    def write_report_stream(self, result: ResearchResult, **options: Any) -> AsyncGenerator["ReportEvent", None]:
        """Yield each section once it is checked, and then the report. docs/reports.md lists the options."""
        from definable_research import reports

        return reports.write_report_stream(result, self.model, **self._writing(options))

    async def write_report(self, result: ResearchResult, **options: Any) -> "Report":
        from definable_research import reports

        return await reports.write_report(result, self.model, **self._writing(options))

    def chat_stream(self, result: ResearchResult, question: str, **options: Any) -> AsyncGenerator["ChatEvent", None]:
        """Answer from a result, and research further only if it lacks the answer."""
        from definable_research import reports

        return reports.chat_stream(result, question, self.model, **self._writing(options))

    async def chat(self, result: ResearchResult, question: str, **options: Any) -> "Answer":
        from definable_research import reports

        return await reports.chat(result, question, self.model, **self._writing(options))

    def _writing(self, options: dict[str, Any]) -> dict[str, Any]:
        spending = {name: getattr(self.config, name) for name in ("prices", "max_cost", "max_model_tokens")}
        return {"researcher": self, **spending, **options}

    @property
    def _parts(self) -> Parts:
        cheap = self.config.compression_model
        return Parts(self._corpora, planner=self.model or cheap, compressor=cheap or self.model)

    async def aclose(self) -> None:
        """Release connections now. Otherwise they go when the event loop ends."""
        for part in {id(part): part for corpus in self._corpora for part in (corpus.provider, corpus.reader)}.values():
            if close := getattr(part, "aclose", None):
                await close()


def _checked(query: str) -> str:
    if not isinstance(query, str):
        raise ConfigurationError(f"The question must be text, not {type(query).__name__}.")
    if len(query) > MAX_QUESTION_CHARS:
        raise ConfigurationError(f"The question has {len(query):,} characters; the limit is {MAX_QUESTION_CHARS:,}.")
    if not any(map(str.isalnum, query)):
        raise ConfigurationError("The question is empty.")
    return query.strip().encode(errors="replace").decode()  # a lone surrogate cannot be stored or sent


def _expect(name: str, value: object, kind: type, description: str) -> None:
    if value is not None and (not isinstance(value, kind) or isinstance(value, str)):
        raise ConfigurationError(f"{name} must be {description}, not {type(value).__name__}.")
