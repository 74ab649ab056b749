"""Searches and pages kept on disk. A cache that fails is a cache that misses."""

import asyncio
import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from definable_research.core.errors import ConfigurationError

T = TypeVar("T")

FORMAT = 1
MAX_BYTES = 500_000_000
MAX_ENTRY_BYTES = 10_000_000
_LOCK_PATIENCE = 0.5  # seconds; past that, fetching anew is quicker
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, stored REAL, expires REAL, value BLOB);
CREATE INDEX IF NOT EXISTS by_expiry ON entries (expires);
"""
_BYTES_USED = """
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""


class Cache:
    """Keys are stored only as digests. Past `max_bytes`, the oldest entries go."""

    def __init__(self, folder: Path, ttl: float, *, max_bytes: int = MAX_BYTES) -> None:
        self.path = folder.expanduser().absolute() / f"web-v{FORMAT}.sqlite3"
        self._ttl, self._max_bytes = ttl, max_bytes
        self._thread = ThreadPoolExecutor(1, "definable-research-cache")
        try:
            self._create()
        except OSError as error:
            raise ConfigurationError(f"cache_dir: cannot write to {self.path.parent}: {error.strerror}") from None

    async def get(self, key: object, shape: type[T]) -> T | None:
        def load() -> T | None:
            now = time.time()
            with self._database() as database:
                # Both limits hold: the writer's, and that of a reader who wants fresher entries.
                query = "SELECT value FROM entries WHERE key = ? AND expires > ? AND stored BETWEEN ? AND ?"
                row = database.execute(query, (_digest(key), now, now - self._ttl, now)).fetchone()
            value: T | None = _adapter(shape).validate_json(row[0]) if row else None
            return value

        return await self._attempt(load)

    async def put(self, key: object, shape: type[T], value: T) -> None:
        def store() -> None:
            now, data = time.time(), _adapter(shape).dump_json(value, warnings="error")
            if len(data) > MAX_ENTRY_BYTES:
                return
            with self._database() as database:
                database.execute("DELETE FROM entries WHERE expires <= ?", (now,))
                database.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (_digest(key), now, now + self._ttl, data))
                oldest = "DELETE FROM entries WHERE rowid = (SELECT min(rowid) FROM entries)"
                while database.execute(_BYTES_USED).fetchone()[0] > self._max_bytes:
                    if not database.execute(oldest).rowcount:
                        break

        await self._attempt(store)

    async def _attempt(self, work: Callable[[], T]) -> T | None:
        with suppress(sqlite3.Error, OSError, ValueError):
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        return None

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """One transaction on a connection of its own, so that there is nothing to close and the file may be deleted."""
        self._create()
        try:
            with closing(sqlite3.connect(self.path, timeout=_LOCK_PATIENCE)) as database, database:
                database.executescript(_SCHEMA)
                yield database
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self.path.unlink()
            raise

    def _create(self) -> None:
        if not self.path.exists():  # closing any handle to it would drop this process's locks
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(0o600)  # it tells what was researched


def _digest(key: object) -> bytes:
    return hashlib.sha256(ascii(key).encode()).digest()


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
