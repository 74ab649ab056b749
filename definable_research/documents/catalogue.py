"""Keeping the indexes in step with the user's files and texts. Everything here blocks."""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from definable_research.core.errors import ConfigurationError, ReadError, SearchError
from definable_research.core.pages import Hits, Page
from definable_research.core.text import one_line
from definable_research.documents.entries import Entry, text_entry
from definable_research.documents.folders import File, nothing_readable, scan
from definable_research.documents.index import FORMAT, Index
from definable_research.documents.ranking import best_documents
from definable_research.documents.texts import Parts
from definable_research.documents.workers import parse_all

_FILES_PER_COMMIT = 50
_BYTES_WORTH_A_COMMIT = 200_000


class Catalogue:
    def __init__(self, roots: list[Path], texts: dict[str, Parts], cache_dir: Path | None) -> None:
        self._roots, self._texts, self._cache_dir = roots, texts, cache_dir
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._indexes: list[Index] = []
        self._scanned_at = -1.0
        self._failures: list[str] = []
        self._text_failures: list[str] = []
        # Not cached on disk: the next process may have the extra or the permission that this one lacks.
        self._unreadable: dict[File, str] = {}

    def search(self, query: str, count: int) -> Hits:
        with self._reading(scanned_since=time.perf_counter()):  # callers that wait together share one scan
            return Hits(best_documents(self._indexes, query, count), self._failures)

    def page(self, url: str) -> Page:
        try:
            with self._reading(scanned_since=0):
                page = next(filter(None, (index.page(url) for index in self._indexes)), None)
        except SearchError as error:
            raise ReadError(str(error)) from error
        if page is None:
            raise ReadError("it is not among the documents")
        return page

    def close(self) -> None:
        """Stop the calls made so far and free the indexes. A later call starts afresh."""
        closed, self._closed = self._closed, threading.Event()
        closed.set()
        with self._lock:
            while self._indexes:
                self._indexes.pop().close()
            self._scanned_at = -1.0

    @contextmanager
    def _reading(self, scanned_since: float) -> Iterator[None]:
        closed = self._closed
        with self._lock, ExitStack() as stack:
            try:
                _stop_if(closed)
                self._open()
                if self._scanned_at < scanned_since:
                    self._refresh(closed)
                for index in self._indexes:
                    stack.enter_context(index.snapshot())
                yield
            except (sqlite3.Error, OSError) as error:
                raise SearchError(f"the document index in {self._cache_dir or 'memory'} failed: {error}") from error

    def _open(self) -> None:
        if self._indexes:
            return
        texts = Index(None)  # never written to disk
        entries = {url: text_entry(url, parts) for url, parts in self._texts.items()}
        texts.write((ascii(url).encode(), "", entry) for url, entry in entries.items() if isinstance(entry, Entry))
        self._text_failures = [f"{url}: {entry}" for url, entry in entries.items() if isinstance(entry, str)]
        self._indexes = [self._file_index(), texts]

    def _file_index(self) -> Index:
        if not self._cache_dir or not self._roots:
            return Index(None)
        name = hashlib.sha256(ascii(sorted(map(str, self._roots))).encode()).hexdigest()[:16]
        path = self._cache_dir / f"documents-v{FORMAT}-{name}.sqlite3"
        try:
            self._cache_dir.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)  # it holds the documents' text
            return Index(path)
        except (OSError, sqlite3.Error) as error:
            raise ConfigurationError(f"cache_dir: cannot keep an index in {path}: {error}") from error

    def _refresh(self, closed: threading.Event) -> None:
        started, index = time.perf_counter(), self._indexes[0]
        problems: list[str] = []
        by_root = {root: list(scan(root, problems)) for root in self._roots}
        files = {os.fsencode(file.path): file for found in by_root.values() for file in found}
        stamps = index.stamps()
        if gone := stamps.keys() - files.keys():
            index.write((key, "", None) for key in gone)
        self._unreadable = {file: self._unreadable[file] for file in files.values() if file in self._unreadable}
        changed = [file for key, file in files.items() if stamps.get(key) != file.stamp]
        self._add([file for file in changed if file not in self._unreadable], closed)

        unreadable = {file.path: f"{file.path}: {reason}" for file, reason in self._unreadable.items()}
        self._failures = sorted(map(one_line, [*problems, *unreadable.values(), *self._text_failures]))
        for root, found in by_root.items():
            if root.is_dir() and all(file.path in unreadable for file in found):
                raise nothing_readable(root, [failure for failure in self._failures if failure.startswith(str(root))])
        if len(unreadable) == len(files) and len(self._text_failures) == len(self._texts):
            raise nothing_readable("what was given", self._failures)
        self._scanned_at = started

    def _add(self, files: list[File], closed: threading.Event) -> None:
        """Commit in batches, so that work survives a kill and other processes get their turn."""
        batch: list[tuple[bytes, str, Entry | None]] = []
        with closing(parse_all(files)) as parsed:
            for done, (file, entry) in enumerate(parsed, 1):
                _stop_if(closed)
                if isinstance(entry, str):
                    self._unreadable[file] = entry
                batch.append((os.fsencode(file.path), file.stamp, None if isinstance(entry, str) else entry))
                if len(batch) == _FILES_PER_COMMIT or done == len(files) or file.size > _BYTES_WORTH_A_COMMIT:
                    self._indexes[0].write(batch)
                    batch.clear()


def _stop_if(closed: threading.Event) -> None:
    if closed.is_set():
        raise SearchError("the documents were closed")
