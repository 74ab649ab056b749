"""The operator's engine, narrowed for each request. All share its providers, and so its rate limits."""

import copy
import hashlib
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from definable_research.core.config import DEPTHS, DeepResearchConfig, Depth
from definable_research.core.errors import ConfigurationError, ResearchError
from definable_research.core.pages import Hits, Page, SearchResult
from definable_research.core.text import one_line
from definable_research.documents.folders import resolve
from definable_research.engine.run import Corpus, require_prices
from definable_research.research import DeepResearch
from definable_research.service.schemas import ResearchRequest

_SOURCE_SETTINGS = ("source_urls", "include_domains", "exclude_domains", "max_age_days", "language", "region")


class Engines:
    def __init__(self, engine: DeepResearch, max_depth: Depth | None = None) -> None:
        config, order = engine.config, list(DEPTHS)
        # An operator who names a depth and no limit means it as the limit too.
        deepest = max_depth or (config.depth if "depth" in config.model_fields_set else order[-1])
        self.depths = order[: order.index(deepest) + 1]
        self._roots = [resolve(item) for item in config.documents if isinstance(item, Path)]
        self._corpora = _without_paths(engine, self._roots, "document")
        self.engine = _variant(engine, self._corpora, depth=min(config.depth, deepest, key=order.index))

    @property
    def sources(self) -> list[str]:
        """Where research looks, in words that give away no path or address."""
        config = self.engine.config
        providers = [config.search_provider] if isinstance(config.search_provider, str) else config.search_provider
        searches = any(corpus.provider and not corpus.private for corpus in self._corpora)
        return [
            *(providers if searches else ()),
            *(["chosen pages"] if config.source_urls else ()),
            *(root.name for root in self._roots),
            *config.mcp_servers,
        ]

    @property
    def queue(self) -> str:
        """Named after the sources and models, so that a question for documents never reaches a worker for the web."""
        config = self.engine.config
        models = [model.id for model in (self.engine.model, config.compression_model) if model]
        identity = [self.sources, [str(root) for root in self._roots], models]
        identity += [getattr(config, name) for name in _SOURCE_SETTINGS]
        return f"research-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:8]}"

    def settle(self, request: ResearchRequest) -> ResearchRequest:
        """The request with the operator's defaults in place. One that asks for more than is allowed is refused."""
        config = self.engine.config
        depth, cost = request.depth or config.depth, config.max_cost if request.max_cost is None else request.max_cost
        if depth not in self.depths:
            raise ConfigurationError(f'This server researches no deeper than "{self.depths[-1]}".')
        if config.max_cost is not None and cost is not None and cost > config.max_cost:
            raise ConfigurationError(f"This server allows a max_cost of up to {config.max_cost:g}.")
        return request.model_copy(update={"depth": depth, "max_cost": cost})

    def check_prices(self, request: ResearchRequest) -> None:
        """Refuse a request whose max_cost could not be kept. It may load the price list."""
        parts, searches = self.engine._parts, request.also_search or not request.documents
        require_prices(self.engine.config, parts if searches else replace(parts, corpora=[]))

    def within(self, request: ResearchRequest) -> DeepResearch:
        """The engine, held to a settled request's limits and to this process's own, which may be lower."""
        costs = [cost for cost in (request.max_cost, self.engine.config.max_cost) if cost is not None]
        depth = request.depth if request.depth in self.depths else self.depths[-1]
        return _variant(self.engine, self._corpora, depth=depth, max_cost=min(costs, default=None))

    @asynccontextmanager
    async def open(self, request: ResearchRequest, uploads: Sequence[Path]) -> AsyncIterator[DeepResearch]:
        """The engine for a settled request, whose documents have been written out as `uploads`."""
        if not uploads:
            yield self.within(request)
            return
        async with aclosing(DeepResearch(config=DeepResearchConfig(documents=tuple(uploads)))) as own:
            shared = self._corpora if request.also_search else []
            yield _variant(self.within(request), [*_without_paths(own, uploads, "upload"), *shared])


def _variant(engine: DeepResearch, corpora: list[Corpus], **settings: Any) -> DeepResearch:
    twin = copy.copy(engine)
    twin.config, twin._corpora = engine.config.model_copy(update=settings), corpora
    return twin


def _without_paths(engine: DeepResearch, roots: Sequence[Path], scheme: str) -> list[Corpus]:
    def renamed(corpus: Corpus) -> Corpus:
        library = _Renamed(corpus, roots, scheme, engine.config.cache_dir)
        return replace(corpus, provider=library, reader=library)

    return [renamed(each) if roots and each.private and each.provider else each for each in engine._corpora]


class _Renamed:
    """Documents known as `document:folder/file.md`, so that no prompt, event, result or error holds a path."""

    def __init__(self, corpus: Corpus, roots: Sequence[Path], scheme: str, cache: Path | None) -> None:
        assert corpus.provider
        self._provider, self._reader = corpus.provider, corpus.reader
        self._addresses: dict[str, str] = {}
        self._names = {str(cache.expanduser().absolute()): "cache_dir"} if cache else {}
        for number, root in enumerate(roots, 1):
            name = root.as_uri().rpartition("/")[2]
            alias = f"{scheme}:{number}/{name}" if f"{scheme}:{name}" in self._addresses else f"{scheme}:{name}"
            self._addresses[alias] = root.as_uri()
            self._names |= {root.as_uri(): alias, str(root): root.name, one_line(str(root)): root.name}
        self._paths = re.compile("|".join(map(re.escape, sorted(self._names, key=len, reverse=True))))

    async def search(self, query: str, max_results: int = 10) -> Hits:
        with self._hiding():
            hits = await self._provider.search(query, max_results)
        failures = map(self._hide, getattr(hits, "failures", ()))
        return Hits((replace(hit, url=self._hide(hit.url)) for hit in hits), failures)

    async def read(self, hit: SearchResult) -> Page:
        alias = max((each for each in self._addresses if hit.url.startswith(each)), key=len, default="")
        address = self._addresses.get(alias, "") + hit.url.removeprefix(alias)
        with self._hiding():
            return replace(await self._reader.read(replace(hit, url=address)), url=hit.url)

    def _hide(self, text: str) -> str:
        return self._paths.sub(lambda path: self._names[path[0]], text)

    @contextmanager
    def _hiding(self) -> Iterator[None]:
        try:
            yield
        except ResearchError as error:
            raise type(error)(self._hide(str(error))) from None
