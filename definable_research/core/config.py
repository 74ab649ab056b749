"""Settings, checked when they are made."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PositiveInt,
    SecretStr,
    SkipValidation,
    Tag,
    field_validator,
    model_validator,
)

from definable_research.core.pages import SearchResult
from definable_research.core.protocols import Model, SearchFn
from definable_research.core.record import Record
from definable_research.core.scope import SearchScope, bare_domain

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
    return (value,) if isinstance(value, str | os.PathLike | SearchResult) or hasattr(value, "page_content") else value


def _document(value: Any) -> Any:
    if isinstance(value, str | os.PathLike) and os.fspath(value):
        return Path(value)
    if isinstance(value, SearchResult) or hasattr(value, "page_content"):
        return value
    raise ValueError("expected a path, a SearchResult with content, or a LangChain document")


def _web_address(url: str) -> str:
    with suppress(ValueError):  # its message would quote the address, which may hold a password
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip()
    raise ValueError("expected an address that starts with http:// or https://")


def _shape(options: object) -> str:
    by_name = isinstance(options, Mapping) and any(isinstance(each, Mapping | Settings) for each in options.values())
    return "by name" if by_name else "flat"


T = TypeVar("T")
OneOrMany = Annotated[tuple[T, ...], BeforeValidator(_one_or_many)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Domain = Annotated[str, AfterValidator(lambda domain: bare_domain(domain))]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class Settings(Record):
    # A rejected value may be a key, so errors name the setting and leave the value out.
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, hide_input_in_errors=True)


class SearchProviderConfig(Settings):
    api_key: SecretStr | None = None
    cse_id: str | None = None
    base_url: str | None = Field(default=None, repr=False)  # it may hold a password
    model: str | None = None
    contact: str | None = None
    price: Dollars | None = None
    timeout: Positive | None = None
    requests_per_second: Positive | None = None


ProviderOptions = Annotated[
    Annotated[SearchProviderConfig, Tag("flat")] | Annotated[dict[str, SearchProviderConfig], Tag("by name")],
    Discriminator(_shape),
]


class Price(Settings):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None


class Trust(Settings):
    """Ratings from 0 to 1. A source gets that of its closest domain or folder, and its age may lower it."""

    domains: dict[Domain, Share] = Field(default_factory=dict)
    folders: dict[Path, Share] = Field(default_factory=dict)
    older_than_days: dict[PositiveInt, Share] = Field(default_factory=dict)
    """The most that a source of each age can be rated."""
    undated: Share | None = None
    """The most that a source without a date can be rated."""
    minimum: Share = 0
    """Nothing is used from a source rated lower. An unrated one counts as 0.5."""


class MCPServer(Settings):
    """A server to start (`command`) or to connect to (`url`). Anything that may hold a key stays out of the repr."""

    command: str | None = None
    args: tuple[str, ...] = Field(default=(), repr=False)
    env: dict[str, SecretStr] = Field(default_factory=dict)
    url: WebAddress | None = Field(default=None, repr=False)
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    tools: OneOrMany[str] = ()
    """The tools to call. With none listed, those that the server marks read-only."""
    arguments: dict[str, dict[str, Any]] = Field(default_factory=dict, repr=False)
    """Fixed arguments, by tool. The query fills the text argument that is left."""
    strategy: Literal["fast", "deep"] = "fast"
    """Ask once a run with the whole question, or once for each query."""
    timeout: Positive = 20

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        local, remote = bool(self.command or self.args or self.env), bool(self.url or self.headers)
        if local == remote or not (self.command or self.url):
            raise ValueError("give either command (with args and env) or url (with headers)")
        return self


class DeepResearchConfig(Settings):
    """How to research. docs/settings.md explains each setting."""

    depth: Depth = "standard"
    max_waves: PositiveInt | None = None
    max_sources: PositiveInt | None = None
    parallel_searches: PositiveInt | None = None
    parallel_reads: PositiveInt = 10
    timeout: Annotated[float, Field(gt=0)] | None = None
    follow_up: Literal["breadth", "depth"] = "breadth"

    max_cost: Dollars | None = None
    max_model_tokens: PositiveInt | None = None
    prices: dict[str, Price] = Field(default_factory=dict)

    search_provider: str | Annotated[tuple[str, ...], Field(min_length=1)] = "duckduckgo"
    search_provider_config: ProviderOptions | None = None
    search_fn: SearchFn | None = None
    source_urls: OneOrMany[WebAddress] = Field(default=(), repr=False)
    documents: OneOrMany[Annotated[Any, AfterValidator(_document)]] = ()
    mcp_servers: dict[Name, MCPServer] = Field(default_factory=dict)
    share_documents_with_search: bool = False

    include_domains: OneOrMany[Domain] = ()
    exclude_domains: OneOrMany[Domain] = ()
    max_age_days: int | None = None
    language: str | None = None
    region: str | None = None
    respect_robots: bool = False
    allow_private_hosts: bool = False
    trust: Trust | None = None

    cache_dir: Path | None = None
    cache_ttl: Positive = 24 * 3600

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

    @model_validator(mode="after")
    def _has_a_scope(self) -> Self:
        _ = self.scope  # it checks its own values
        return self

    @property
    def scope(self) -> SearchScope:
        return SearchScope(self.include_domains, self.exclude_domains, self.max_age_days, self.language, self.region)

    @property
    def limits(self) -> Limits:
        """The depth's limits, with any explicit value in its place."""
        explicit = {name: value for name in Limits._fields if (value := getattr(self, name)) is not None}
        return DEPTHS[self.depth]._replace(**explicit)
