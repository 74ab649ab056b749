"""The user's documents as a search provider and a reader."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from definable_research.core.errors import ConfigurationError
from definable_research.core.pages import Hits, Page, SearchResult
from definable_research.core.threads import in_daemon_thread
from definable_research.documents.catalogue import Catalogue
from definable_research.documents.folders import resolve
from definable_research.documents.texts import LangChainDocument, gather

Item = str | os.PathLike[str] | SearchResult | LangChainDocument


class DocumentLibrary:
    """Files, folders and texts, indexed at the first search and brought up to date at each later one.

    The index is in memory, unless `cache_dir` names a folder to keep it in.
    """

    def __init__(self, items: Item | Iterable[Item], *, cache_dir: str | Path | None = None) -> None:
        given = [items] if isinstance(items, str | os.PathLike | SearchResult | LangChainDocument) else list(items)
        if not given:
            raise ConfigurationError("documents: none were given")
        roots = [resolve(item) for item in given if isinstance(item, str | os.PathLike)]
        texts = gather(item for item in given if not isinstance(item, str | os.PathLike))
        self._catalogue = Catalogue(roots, texts, Path(cache_dir).expanduser().absolute() if cache_dir else None)

    async def search(self, query: str, max_results: int = 10) -> Hits:
        """One hit for each matching document, best first, with the files that could not be read as `failures`."""
        return await in_daemon_thread(lambda: self._catalogue.search(query, max_results))

    async def read(self, hit: SearchResult) -> Page:
        """The text as it was indexed. No address can make this open a file."""
        return await in_daemon_thread(lambda: self._catalogue.page(hit.url))

    async def aclose(self) -> None:
        """Stop indexing and free the index. A large file that is still being parsed is not waited for."""
        with suppress(TimeoutError):
            await asyncio.wait_for(in_daemon_thread(self._catalogue.close), 0.5)
