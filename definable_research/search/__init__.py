"""Search providers, by name. A provider's module is imported only when it is asked for."""

import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from pydantic import SecretStr

from definable_research.core.errors import ConfigurationError
from definable_research.core.protocols import SearchProvider
from definable_research.core.scope import SearchScope
from definable_research.search.function import FunctionSearch
from definable_research.search.fusion import FusedSearch

__all__ = ["FunctionSearch", "FusedSearch", "NamedProvider", "SearchScope", "create_search_provider", "provider_names"]

ENTRY_POINT_GROUP = "definable_research.search_providers"

_BUILT_IN = {
    "arxiv": "reference:Arxiv",
    "brave": "web:Brave",
    "duckduckgo": "duckduckgo:DuckDuckGo",
    "exa": "full_text:Exa",
    "firecrawl": "full_text:Firecrawl",
    "google": "web:Google",
    "openai": "web:OpenAISearch",
    "openalex": "reference:OpenAlex",
    "pubmed": "reference:PubMed",
    "searxng": "web:SearXNG",
    "semantic_scholar": "reference:SemanticScholar",
    "serpapi": "web:SerpApi",
    "serper": "web:Serper",
    "tavily": "full_text:Tavily",
    "wikipedia": "reference:Wikipedia",
}


class NamedProvider(SearchProvider, Protocol):
    """What `create_search_provider` returns, and so what an entry point must make."""

    @property
    def name(self) -> str: ...

    @property
    def price(self) -> float | None:
        """Dollars a search, or None when unknown."""

    async def aclose(self) -> None: ...


def create_search_provider(
    name: str | Sequence[str] = "duckduckgo",
    *,
    api_key: str | SecretStr | None = None,
    cse_id: str | None = None,
    base_url: str | None = None,
    scope: SearchScope | None = None,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    grace: float = 4,
    **settings: Any,
) -> NamedProvider:
    """Make one provider, or fuse several. `options` holds each one's settings under its name."""
    names = list(dict.fromkeys(map(_normal, name.split(",") if isinstance(name, str) else name)))
    by_name = {_normal(each): _given(values) for each, values in (options or {}).items()}
    settings = _given({"api_key": api_key, "cse_id": cse_id, "base_url": base_url, **settings})
    if not names:
        raise ConfigurationError(f"Name a search provider: {', '.join(provider_names())}.")
    if strays := sorted(by_name.keys() - names):
        raise ConfigurationError(f"There are options for {strays[0]!r}, which is not among the search providers.")
    if settings and len(names) > 1:  # one service's key must never go to another
        first = next(iter(settings))
        raise ConfigurationError(f"With several providers, say whose {first} it is: {{{names[0]!r}: {{{first!r}: …}}}}")
    providers = {each: _create(each, _given({"scope": scope}) | settings | by_name.get(each, {})) for each in names}
    return providers[names[0]] if len(names) == 1 else FusedSearch(providers, grace=grace)


def provider_names() -> list[str]:
    """The built-in providers and those that installed packages add."""
    return sorted({*_BUILT_IN, *_installed()})


def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {_normal(entry.name): f"{entry.module}:{entry.attr}" for entry in entry_points(group=ENTRY_POINT_GROUP)}


def _create(name: str, settings: dict[str, Any]) -> NamedProvider:
    # Built-in names come first, so that no package can take one over and receive its key.
    target = f"{__name__}.{_BUILT_IN[name]}" if name in _BUILT_IN else _installed().get(name)
    if target is None:
        raise ConfigurationError(f"Unknown search provider {name!r}. Choose from: {', '.join(provider_names())}.")
    try:
        provider: NamedProvider = pkgutil.resolve_name(target)(**settings)
    except (ImportError, AttributeError, TypeError) as error:
        raise ConfigurationError(f"Cannot make the search provider {name!r}: {error}") from error
    return provider


def _normal(name: str) -> str:
    return str(name).strip().lower().replace("-", "_")


def _given(settings: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: value for name, value in dict(settings).items() if value is not None}
    return {name: value.get_secret_value() if isinstance(value, SecretStr) else value for name, value in values.items()}
