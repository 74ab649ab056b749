"""What a run reports while it works."""

from typing import Literal

from pydantic import Field

from definable_research.core.record import Record
from definable_research.core.results import ResearchResult


class DeepResearchStartedEvent(Record):
    event: Literal["DeepResearchStarted"] = "DeepResearchStarted"
    query: str
    depth: str


class DeepResearchProgressEvent(Record):
    event: Literal["DeepResearchProgress"] = "DeepResearchProgress"
    wave: int
    sources_read: int
    facts_extracted: int
    gaps_remaining: int
    message: str
    sub_questions: list[str] = Field(default_factory=list)
    source_urls: list[str] = Field(default_factory=list)
    """Every page read so far."""
    novelty: list[float] = Field(default_factory=list)
    """One ratio for each finished wave."""


class DeepResearchCompletedEvent(Record):
    event: Literal["DeepResearchCompleted"] = "DeepResearchCompleted"
    sources_used: int
    facts_extracted: int
    waves_executed: int
    duration_ms: int
    contradictions_found: int
    result: ResearchResult


ResearchEvent = DeepResearchStartedEvent | DeepResearchProgressEvent | DeepResearchCompletedEvent
