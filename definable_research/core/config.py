"""Settings, checked when they are made."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field, PositiveInt, SecretStr, SkipValidation, field_validator

from definable_research.core.protocols import Model, SearchFn
from definable_research.core.record import Record

Depth = Literal["quick", "standard", "deep"]
Trigger = Literal["always", "auto", "tool"]
Share = Annotated[float, Field(ge=0, le=1)]

MIN_CONTEXT_TOKENS = 50  # room to say that nothing fitted


class Limits(NamedTuple):
    max_waves: int
    max_sources: int
    parallel_searches: int
    timeout: float


DEPTHS: dict[Depth, Limits] = {
    "quick": Limits(1, 8, 3, 60),
    "standard": Limits(3, 15, 5, 120),
    "deep": Limits(5, 30, 8, 300),
}


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | Path) else value


class Settings(Record):
    # A rejected value may be a key, so errors name the setting and leave the value out.
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, hide_input_in_errors=True)


class SearchProviderConfig(Settings):
    api_key: SecretStr | None = None
    cse_id: str | None = None
    base_url: str | None = Field(default=None, repr=False)  # it may hold a password


class DeepResearchConfig(Settings):
    """How to research. docs/settings.md explains each setting."""

    depth: Depth = "standard"
    max_waves: PositiveInt | None = None
    max_sources: PositiveInt | None = None
    parallel_searches: PositiveInt | None = None
    parallel_reads: PositiveInt = 10
    timeout: Annotated[float, Field(gt=0)] | None = None

    search_provider: str = "duckduckgo"
    search_provider_config: SearchProviderConfig | None = None
    search_fn: SearchFn | None = None
    documents: Annotated[tuple[Path, ...], BeforeValidator(_one_or_many)] = ()
    allow_private_hosts: bool = False

    compression_model: SkipValidation[Model | None] = None
    min_relevance: Share = 0.3
    early_termination_threshold: Share = 0.2

    include_citations: bool = True
    include_contradictions: bool = True
    context_format: Literal["xml", "markdown"] = "xml"
    max_context_tokens: Annotated[int, Field(ge=MIN_CONTEXT_TOKENS)] = 4000
    token_counter: Callable[[str], int] | None = None

    trigger: Trigger = "always"
    description: str | None = None

    @field_validator("compression_model")
    @classmethod
    def _is_a_model(cls, value: Any) -> Any:
        if value is not None and not isinstance(value, Model):
            raise ValueError("expected a model such as OpenAIChat(id=...)")
        return value

    @property
    def limits(self) -> Limits:
        """The depth's limits, with any explicit value in its place."""
        explicit = {name: value for name in Limits._fields if (value := getattr(self, name)) is not None}
        return DEPTHS[self.depth]._replace(**explicit)
