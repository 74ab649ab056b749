"""What research returns. All of it round-trips through JSON."""

from datetime import date
from typing import Literal

from pydantic import Field

from definable_research.core.record import Record
from definable_research.core.usage import Usage

Status = Literal["complete", "partial", "no_evidence"]
StopReason = Literal[
    "covered", "low_novelty", "no_new_queries", "max_waves", "max_sources", "timeout", "search_failed", "spend_limit"
]


class SourceInfo(Record):
    number: int
    """What the context and the report cite it by."""
    url: str
    title: str
    published: date | None = None
    author: str | None = None
    collection: str = ""
    """For a local document, the manual or folder that it is part of."""
    private: bool = False
    """Whether it is one of the user's own documents."""
    trust: float | None = None
    """The user's rating of it, where a rule gives one."""
    relevance_score: float
    fact_count: int


class Evidence(Record):
    url: str
    quote: str
    """Verbatim from the text that was read."""
    snippet_only: bool = False
    section: str = ""
    location: str = ""


class Fact(Record):
    content: str
    """The leading quote, made readable: a row has its column names, and a dangling "it" its subject."""
    entities: list[str]
    evidence: list[Evidence]
    independent_sources: int = 1
    """How many different texts state it. Copies of one text count once."""
    sub_question: str = ""
    """The sub-question that it serves best."""


class CKU(Record):
    """A Compressed Knowledge Unit: what one source contributes."""

    source_url: str
    source_title: str
    facts: list[Fact]
    relevance_score: float
    compression_ratio: float
    """The length of its facts over the length of the page."""


class Contradiction(Record):
    fact_a: Fact
    fact_b: Fact
    reason: str


class TopicGap(Record):
    topic: str
    status: Literal["missing", "partial"]
    suggested_queries: list[str]


class Failure(Record):
    stage: Literal["search", "read", "model"]
    target: str
    """The query, the URL, or the model's task."""
    reason: str


class StageUsage(Usage):
    stage: str
    model: str
    cost: float | None = None
    """In dollars, or None where the price is unknown."""


class ResearchMetrics(Record):
    duration_ms: int = 0
    waves: int = 0
    novelty: list[float] = Field(default_factory=list)
    """For each wave, the share of its facts that were new and good enough for the context."""
    searches: int = 0
    sources_read: int = 0
    sources_used: int = 0
    facts_extracted: int = 0
    facts_used: int = 0
    compression_ratio: float = 0.0
    """The length of the facts used over the length of all pages read."""
    context_tokens: int = 0
    usage: Usage = Field(default_factory=Usage)
    stages: list[StageUsage] = Field(default_factory=list)
    cost: float | None = 0.0
    """In dollars, or None where any price is unknown."""


class ResearchResult(Record):
    format_version: Literal[1] = 1
    query: str
    """The question as researched: a follow-up is given as the standalone question that it means."""
    status: Status
    stop_reason: StopReason
    context: str
    report: str
    sub_questions: list[str]
    sources: list[SourceInfo]
    ckus: list[CKU]
    facts: list[Fact]
    contradictions: list[Contradiction]
    gaps: list[TopicGap]
    failures: list[Failure]
    metrics: ResearchMetrics
