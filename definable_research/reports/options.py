"""How a report is to be written, and what writing needs of the outside world."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Protocol, runtime_checkable

from pydantic import Field, InstanceOf, NonNegativeInt, ValidationError

from definable_research.core.chat import Message
from definable_research.core.config import DeepResearchConfig, Depth, Dollars, Price, Settings
from definable_research.core.errors import ConfigurationError
from definable_research.core.prices import cost_of
from definable_research.core.protocols import Model
from definable_research.core.results import ResearchResult
from definable_research.core.usage import Usage
from definable_research.reports.document import ReportType

ReferenceStyle = Literal["apa", "mla", "chicago", "harvard", "ieee"]
Wording = Annotated[str, Field(max_length=20_000)]
_INHERITED = ("max_cost", "max_model_tokens", "prices")


class Researcher(Protocol):
    config: DeepResearchConfig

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
    max_cost: Dollars | None = None
    max_model_tokens: NonNegativeInt | None = None
    prices: dict[str, Price] = Field(default_factory=dict)


def read_options(options: dict[str, Any], model: Model | None, researcher: Researcher | None) -> ReportOptions:
    """The options, over the researcher's limits, if this model can carry them out. It may load the price list."""
    defaults = {name: getattr(researcher.config, name) for name in _INHERITED} if researcher else {}
    try:
        settings = ReportOptions(**{"type": "full" if model else "brief", **defaults, **options})
    except ValidationError as error:
        fault = error.errors()[0]
        name = fault["loc"][0]
        advice = 'expected a code such as "ja" or "pt-BR"' if name == "language" else fault["msg"]
        raise ConfigurationError(f"Report option {name}: {advice}.") from None
    if model is not None and not isinstance(model, Model):
        raise ConfigurationError(f"model must be a model such as OpenAIChat(id=...), not {type(model).__name__}.")
    if model is None and settings.type != "brief":
        raise ConfigurationError(f'A report of type "{settings.type}" needs a model. A "brief" does not.')
    if settings.max_cost is not None:
        if model and cost_of(model.id, Usage(), settings.prices) is None:
            raise ConfigurationError(f"max_cost needs a price for the model {model.id!r}. Give it in `prices`.")
        if settings.illustrator:
            raise ConfigurationError("max_cost cannot hold with an illustrator, since a picture has no known price.")
    return settings
