"""Where an engine searches, as its settings say."""

from typing import Any

from definable_research.core.config import DeepResearchConfig, SearchProviderConfig
from definable_research.core.errors import ConfigurationError, RefusedError
from definable_research.core.pages import SearchResult
from definable_research.core.protocols import Reader, SearchProvider
from definable_research.core.scope import SearchScope
from definable_research.core.urls import clean_url
from definable_research.engine.run import Corpus
from definable_research.reading.web import WebReader
from definable_research.search import FunctionSearch, create_search_provider
from definable_research.search.provider import within
from definable_research.sourcing.cache import Cache
from definable_research.sourcing.fetching import ScopedFetcher
from definable_research.sourcing.policy import Policy
from definable_research.sourcing.reuse import SharedReader, SharedSearch
from definable_research.sourcing.robots import Robots
from definable_research.sourcing.screening import ScreenedReader, ScreenedSearch

DOCUMENT_SURPLUS = 10  # so that documents below the trust minimum do not crowd out the rest


def make_corpora(config: DeepResearchConfig, provider: SearchProvider | None) -> list[Corpus]:
    corpora = _private_corpora(config)
    web = Policy(config.scope, config.trust)
    # The user chose these pages, so the settings that narrow a search do not apply to them.
    named = Policy(SearchScope(exclude_domains=config.exclude_domains), config.trust)
    provider = _provider(config, provider, web.search_scope)
    if provider is None and not config.source_urls:
        return corpora
    cache = Cache(config.cache_dir, config.cache_ttl) if config.cache_dir else None
    robots = Robots(ScopedFetcher(config.allow_private_hosts, named)) if config.respect_robots else None

    def reader(policy: Policy) -> Reader:
        pages = WebReader(fetcher=ScopedFetcher(config.allow_private_hosts, policy, robots))
        scope = policy.scope
        rules = config.allow_private_hosts, config.respect_robots, scope.include_domains, scope.exclude_domains
        return ScreenedReader(SharedReader(pages, rules, cache), policy)

    if config.source_urls:
        corpora.append(Corpus(None, reader(named), pinned=[_pin(url, named) for url in config.source_urls]))
    if provider is not None:
        shared = SharedSearch(provider, cache)
        corpora.append(Corpus(ScreenedSearch(shared, web, price=shared.price), reader(web)))
    return corpora


def _private_corpora(config: DeepResearchConfig) -> list[Corpus]:
    corpora, policy = [], Policy(trust=config.trust)
    if config.documents:
        from definable_research.documents import DocumentLibrary

        library = DocumentLibrary(config.documents, cache_dir=config.cache_dir)
        surplus = DOCUMENT_SURPLUS if config.trust and config.trust.minimum else 1
        search = ScreenedSearch(library, policy, surplus=surplus)
        corpora.append(Corpus(search, ScreenedReader(library, policy), private=True))
    for name, server in config.mcp_servers.items():
        from definable_research.sourcing.mcp_servers import MCPSource

        source, once = MCPSource(name, server, policy), server.strategy == "fast"
        corpora.append(Corpus(None, ScreenedReader(source, policy), private=True, session=source.session, once=once))
    return corpora


def _provider(config: DeepResearchConfig, given: SearchProvider | None, scope: SearchScope) -> SearchProvider | None:
    if given is not None:
        return within(given, scope)
    options = config.search_provider_config or SearchProviderConfig()
    settings: dict[str, Any] = {"options": options} if isinstance(options, dict) else dict(options)
    if config.search_fn:
        own = {name: settings[name] for name in ("price", "timeout") if settings.get(name) is not None}
        return FunctionSearch(config.search_fn, **own)
    has_own_sources = config.documents or config.source_urls or config.mcp_servers
    if has_own_sources and "search_provider" not in config.model_fields_set:
        return None
    return create_search_provider(config.search_provider, scope=None if scope == SearchScope() else scope, **settings)


def _pin(url: str, policy: Policy) -> SearchResult:
    try:
        return policy.admit_hit(SearchResult(url))
    except RefusedError as error:
        raise ConfigurationError(f"source_urls: {clean_url(url).partition('?')[0]} cannot be used: {error}") from None
