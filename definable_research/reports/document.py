"""A report as data. It holds text and numbers, never markup, and every format is rendered from it."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import ConfigDict, Field

from definable_research.core.record import Record
from definable_research.core.results import Evidence, Failure, ResearchResult, StageUsage, TopicGap
from definable_research.core.usage import Usage
from definable_research.reports.labels import Labels

ReportType = Literal["brief", "full", "detailed", "outline", "sources"]
Limit = Literal[
    "no_evidence", "too_broad", "mostly_removed", "marked", "writer_failed", "open_gaps", "disputed", "stopped_early",
    "snippets", "translated", "review_failed", "removed", "one_source",
]  # fmt: skip


class Quote(Evidence):
    source: int
    """The source's number in the list of references."""
    title: str


class CitedFact(Record):
    content: str
    quotes: list[Quote]


class Sentence(Record):
    text: str
    """Plain text, except that backticks enclose code."""
    facts: list[int] = Field(default_factory=list)
    """Keys of `Report.facts`."""
    problems: list[str] = Field(default_factory=list)
    """Why it failed the check. Empty if it passed."""


class Paragraph(Record):
    sentences: list[Sentence]
    bullet: bool = False


class Section(Record):
    heading: str = ""
    paragraphs: list[Paragraph] = Field(default_factory=list)


class Row(Record):
    cells: list[str]
    fact: int
    bar: float | None = None
    """Its value as a share of the largest, where the figure is a chart."""


class Figure(Record):
    title: str
    columns: list[str]
    rows: list[Row]
    charted: str = ""
    """The column that the bars show."""


class Illustration(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    data: bytes = Field(repr=False)
    media_type: Literal["image/png", "image/jpeg"]
    model: str


class Reference(Record):
    number: int
    url: str
    before: str
    italic: str
    after: str

    @property
    def text(self) -> str:
        return f"{self.before}{self.italic}{self.after}{self.url}"


class Verdict(Record):
    status: Literal["supported", "partial", "needs_review"]
    limits: list[Limit]
    """Each is also the name of the label that explains it."""


class Report(Record):
    format_version: Literal[1] = 1
    type: ReportType | Literal["answer"]
    query: str
    title: str
    language: str
    labels: Labels = Field(repr=False)
    verdict: Verdict
    sections: list[Section]
    figures: list[Figure] = Field(default_factory=list)
    illustration: Illustration | None = None
    contradictions: list[tuple[int, int]]
    """Pairs of facts."""
    gaps: list[TopicGap]
    facts: dict[int, CitedFact]
    """Those that are cited, by number."""
    references: list[Reference]
    removed: list[Sentence]
    """What failed the check and was left out. No format shows it."""
    review_notes: list[str] = Field(default_factory=list)
    further_research: list[ResearchResult] = Field(default_factory=list, repr=False)
    usage: Usage
    """Of writing alone. Further research has its own metrics."""
    stages: list[StageUsage]
    cost: float | None
    failures: list[Failure]


def sentences_of(sections: Iterable[Section]) -> Iterator[Sentence]:
    return (sentence for section in sections for paragraph in section.paragraphs for sentence in paragraph.sentences)


def facts_cited(sections: Iterable[Section]) -> list[int]:
    """In reading order."""
    return list(dict.fromkeys(number for sentence in sentences_of(sections) for number in sentence.facts))


class ReportProgressEvent(Record):
    event: Literal["ReportProgress"] = "ReportProgress"
    stage: Literal["writing", "reviewing", "researching"]


class ReportSectionEvent(Record):
    """A section that has been checked and will not change."""

    event: Literal["ReportSection"] = "ReportSection"
    section: Section
    markdown: str


class ReportCompletedEvent(Record):
    event: Literal["ReportCompleted"] = "ReportCompleted"
    report: Report


ReportEvent = ReportProgressEvent | ReportSectionEvent | ReportCompletedEvent
