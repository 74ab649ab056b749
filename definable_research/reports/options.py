"""How a report is to be written, and what writing needs of the outside world."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Protocol, runtime_checkable

from pydantic import Field, InstanceOf, ValidationError

from definable_research.core.chat import Message
from definable_research.core.config import Depth, Price, Settings
from definable_research.core.errors import ConfigurationError
from definable_research.core.results import ResearchResult
from definable_research.reports.document import ReportType

ReferenceStyle = Literal["apa", "mla", "chicago", "harvard", "ieee"]
Wording = Annotated[str, Field(max_length=20_000)]


class Researcher(Protocol):
    async def arun(
        self,
        query: str,
        *,
        history: Sequence[Message] = (),
        earlier: Sequence[ResearchResult] = (),
        sub_questions: Sequence[str] = (),
        depth: Depth | None = None,
    ) -> ResearchResult: ...


@runtime_checkable
class ImageModel(Protocol):
    @property
    def id(self) -> str: ...

    async def draw(self, prompt: str) -> bytes:
        """A PNG or JPEG file."""


class ReportOptions(Settings):
    """docs/reports.md explains each option."""

    type: ReportType = "full"
    tone: Wording = "plain and neutral"
    words: Annotated[int, Field(ge=20, le=20_000)] | None = None
    language: Annotated[str, Field(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}$")] | None = None
    role: Wording = "a careful analyst"
    instructions: Wording = ""
    references: ReferenceStyle = "ieee"
    unsupported: Literal["remove", "mark"] = "remove"
    review: Annotated[int, Field(ge=0, le=3)] = 0
    figures: bool = True
    illustrator: InstanceOf[ImageModel] | None = None
    timeout: Annotated[float, Field(gt=0)] = 600
    prices: dict[str, Price] = Field(default_factory=dict)


def read_options(options: dict[str, Any]) -> ReportOptions:
    try:
        return ReportOptions(**options)
    except ValidationError as error:
        fault = error.errors()[0]
        name = fault["loc"][0]
        advice = 'expected a code such as "ja" or "pt-BR"' if name == "language" else fault["msg"]
        raise ConfigurationError(f"Report option {name}: {advice}.") from None
