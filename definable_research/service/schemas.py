"""What the API takes and gives. A request has only the fields named here, so it can set no path, address or command."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from definable_research.core.config import Depth, Dollars
from definable_research.core.record import Record
from definable_research.core.results import ResearchResult
from definable_research.engine.queries import redact
from definable_research.reports import Report, ReportType
from definable_research.reports.chatting import MAX_QUESTION_CHARS
from definable_research.reports.options import ReferenceStyle, Wording


def _question(text: str) -> str:
    """Questions are stored and listed, so a pasted key is taken out first."""
    if not any(map(str.isalnum, text := redact(text).strip())):
        raise ValueError("the question is empty")
    return text


ID_PATTERN = "^[0-9a-f]{32}$"
Id = Annotated[str, Field(pattern=ID_PATTERN)]
Question = Annotated[str, Field(min_length=1, max_length=MAX_QUESTION_CHARS), AfterValidator(_question)]
JobStatus = Literal["queued", "running", "done", "failed", "cancelled"]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ResearchRequest(Body):
    question: Question
    depth: Depth | None = Field(default=None, description="Up to the server's limit.")
    max_cost: Dollars | None = Field(default=None, description="In dollars, up to the server's limit.")
    sub_questions: list[Question] = Field(default=[], max_length=12, description="A plan of your own.")
    documents: list[Id] = Field(default=[], max_length=100, description="Uploads. Alone, they keep the web out.")
    also_search: bool = Field(default=False, description="With `documents`, use the server's own sources too.")


class Job(Record):
    format_version: Literal[1] = 1
    id: str
    status: JobStatus
    queue: str | None
    request: ResearchRequest
    created_at: datetime
    finished_at: datetime | None = None
    error: str | None = None
    result: ResearchResult | None = None

    @property
    def is_over(self) -> bool:
        return self.status not in ("queued", "running")


class JobStoppedEvent(Record):
    """Takes the place of DeepResearchCompleted when there is no result."""

    event: Literal["JobStopped"] = "JobStopped"
    status: Literal["failed", "cancelled"]
    error: str | None = None


class ReportRequest(Body):
    """The options in docs/reports.md, less those that are the operator's."""

    type: ReportType | None = None
    words: Annotated[int, Field(ge=20, le=20_000)] | None = None
    language: Annotated[str, Field(max_length=30)] | None = None
    tone: Wording | None = None
    role: Wording | None = None
    instructions: Wording | None = None
    references: ReferenceStyle | None = None
    unsupported: Literal["remove", "mark"] | None = None
    review: Annotated[int, Field(ge=0, le=3)] | None = None
    figures: bool | None = None


class ReportSummary(Record):
    id: str
    type: str


class WrittenReport(ReportSummary):
    report: Report


class Said(Body):
    role: Literal["user", "assistant"]
    content: Annotated[str, Field(max_length=MAX_QUESTION_CHARS)]


class ChatRequest(Body):
    question: Question
    messages: list[Said] = Field(default=[], max_length=200, description="Those of the last reply.")


class ChatReply(Record):
    content: str = Field(description="Markdown, with its references.")
    answered: bool
    report: Report
    messages: list[Said]


class Document(Record):
    id: str
    name: str
    size: int


class About(Record):
    """What a client may ask of this server."""

    model: str | None
    sources: list[str]
    depth: Depth
    depths: list[Depth]
    max_cost: float | None
    max_upload_mb: int
    document_types: list[str]
    queue: str
    workers: int


class Fault(Record):
    message: str
    type: str


class ErrorReply(Record):
    """In OpenAI's shape, which chat clients know how to show."""

    error: Fault
