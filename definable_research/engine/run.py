"""What one run is given, and what it has learnt so far. Nothing here is shared between runs."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Literal

from definable_research.core.chat import Message
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError
from definable_research.core.language import Language, detect
from definable_research.core.pages import SearchResult
from definable_research.core.prices import cost_of
from definable_research.core.protocols import Model, Reader, SearchProvider
from definable_research.core.results import Failure, ResearchResult
from definable_research.core.text import one_line, shorten
from definable_research.core.tracing import Span
from definable_research.core.usage import Usage
from definable_research.engine.follow_ups import standalone
from definable_research.engine.plans import Plan, Topic, plan_locally
from definable_research.engine.queries import redact, to_query
from definable_research.engine.spending import Meter

EMPTY_CONTEXT = '<research_context status="no_evidence">\nResearch found no usable evidence.\n</research_context>'


@dataclass(frozen=True, eq=False)
class Corpus:
    """Somewhere to search, and the way to read what is found there."""

    provider: SearchProvider | None
    reader: Reader
    private: bool = False
    """Its text must not shape a query to any corpus that is not."""
    pinned: Sequence[SearchResult] = ()
    """Read in every run, on top of `max_sources`."""
    session: Callable[[], AbstractAsyncContextManager[SearchProvider]] | None = None
    """Makes a provider that lasts for one run."""
    once: bool = False
    """Searched once a run, with the whole question."""

    @property
    def price(self) -> float | None:
        """Of one search, in dollars."""
        return getattr(self.provider, "price", 0.0 if self.private or not self.provider else None)


@dataclass(frozen=True)
class Parts:
    corpora: Sequence[Corpus]
    planner: Model | None
    compressor: Model | None


@dataclass(frozen=True)
class Request:
    question: str
    history: Sequence[Message] = ()
    earlier: Sequence[ResearchResult] = ()
    sub_questions: Sequence[str] = ()
    """The caller's own plan."""
    written_by_model: bool = False
    save: Callable[[str], Awaitable[object]] | None = None
    resume: str | None = None

    def __post_init__(self) -> None:
        for name, kind in (("history", Message), ("earlier", ResearchResult), ("sub_questions", str)):
            items = getattr(self, name)
            if isinstance(items, str) or not isinstance(items, Sequence) or not all(isinstance(i, kind) for i in items):
                raise ConfigurationError(f"{name} must be a list of {kind.__name__}.")


@dataclass
class Run:
    config: DeepResearchConfig
    language: Language
    plan: Plan
    meter: Meter
    asked_as: str
    """The question before any model reworded it."""
    started: float = field(default_factory=time.monotonic)
    wave: int = 1
    span: Span | None = None
    """The current wave's."""
    open_topics: int | None = None
    novelty: list[float] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    @property
    def seconds_left(self) -> float:
        """For searching and reading. A little is kept back for packing."""
        timeout = self.config.limits.timeout
        return self.started + timeout - min(timeout / 20, 2) - time.monotonic()

    def fail(self, stage: Literal["search", "read", "model"], target: str, reason: str | Exception) -> None:
        said = shorten(redact(one_line(str(reason) or type(reason).__name__)), 500)
        self.failures.append(Failure(stage=stage, target=one_line(target), reason=said))


def begin(request: Request, config: DeepResearchConfig, parts: Parts) -> Run:
    """A run with a plan made by code, which a model may then replace."""
    asked_before = [message.content for message in request.history if message.role == "user"][-10:]
    language = detect(" ".join([request.question, *asked_before[-1:]]))
    # A model that calls the research tool has seen the conversation, and writes a question that stands alone.
    meant = request.question if request.written_by_model else standalone(request.question, asked_before, language)
    plan = plan_locally(meant, language)
    if own := [query for text in request.sub_questions if (query := to_query(text, language))]:
        plan.topics = [Topic(query, query) for query in dict.fromkeys(own)]
        # Added to earlier results they are further questions. Otherwise they may be the steps of a chain.
        plan.broad = bool(request.earlier) or (len(own) > 1 and not plan.is_chain)
    if config.token_counter and config.token_counter(EMPTY_CONTEXT) > config.max_context_tokens:
        raise ConfigurationError("max_context_tokens is too small, by token_counter, even for an empty context.")
    if config.max_cost is not None:
        require_prices(config, parts)
    return Run(config, language, plan, Meter(config), plan.question)


def require_prices(config: DeepResearchConfig, parts: Parts) -> None:
    for model in filter(None, (parts.planner, parts.compressor)):
        if cost_of(model.id, Usage(), config.prices) is None:
            raise ConfigurationError(f"max_cost needs a price for the model {model.id!r}. Give it in `prices`.")
    if any(corpus.price is None for corpus in parts.corpora):
        raise ConfigurationError("max_cost needs the price of a search. Give `price` in `search_provider_config`.")
