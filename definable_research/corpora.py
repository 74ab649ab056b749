"""Where an engine searches, as its settings say."""

from definable_research.core.config import DeepResearchConfig
from definable_research.core.protocols import SearchProvider
from definable_research.engine.run import Corpus
from definable_research.reading.web import WebReader
from definable_research.search import FunctionSearch, create_search_provider


def make_corpora(config: DeepResearchConfig, provider: SearchProvider | None) -> list[Corpus]:
    corpora = []
    if config.documents:
        from definable_research.documents import DocumentLibrary

        library = DocumentLibrary(config.documents)
        corpora.append(Corpus(library, library, private=True))
    if provider is None and config.search_fn:
        provider = FunctionSearch(config.search_fn)
    # Documents given alone keep the web out of it.
    if provider is None and (not config.documents or "search_provider" in config.model_fields_set):
        provider = create_search_provider(config.search_provider, **dict(config.search_provider_config or ()))
    if provider is not None:
        corpora.append(Corpus(provider, WebReader(config.allow_private_hosts)))
    return corpora
