"""Documents in SQLite: their text, and FTS5 tables of their stems."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import NamedTuple

from definable_research.core.pages import Block, Page
from definable_research.documents.entries import Entry, unpack

FORMAT = 1
"""Part of a cache file's name. Raise it when the schema, the parsers or the stems change."""

SECTION_BITS = 24
"""A section's id is its document's id followed by its own number, so that matching needs no join."""

# The terms arrive stemmed and spaced, so the tokenizer has only to split them.
_SCHEMA = """
    PRAGMA synchronous = NORMAL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS documents (
        id INTEGER PRIMARY KEY, key BLOB UNIQUE, stamp, digest, language, prose, sections,
        url, title, published, author, collection
    );
    CREATE INDEX IF NOT EXISTS documents_by_url ON documents (url);
    CREATE TABLE IF NOT EXISTS sections (id INTEGER PRIMARY KEY, packed);
    CREATE VIRTUAL TABLE IF NOT EXISTS titles USING fts5(terms, tokenize = ascii);
    CREATE VIRTUAL TABLE IF NOT EXISTS folders USING fts5(terms, tokenize = ascii);
    CREATE VIRTUAL TABLE IF NOT EXISTS headings USING fts5(terms, tokenize = ascii);
    CREATE VIRTUAL TABLE IF NOT EXISTS bodies USING fts5(terms, tokenize = ascii);
    COMMIT;
"""
_PER_DOCUMENT = ("titles", "folders")
_BM25_CEILING = 2.2  # k1 + 1


class Document(NamedTuple):
    id: int
    digest: str
    language: str
    prose: float
    sections: int
    url: str
    title: str
    published: str | None
    author: str | None
    collection: str


_DOCUMENTS = f"SELECT {', '.join(Document._fields)} FROM documents"


class Index:
    """Not for two threads at once. Several processes may share its file."""

    def __init__(self, path: Path | None) -> None:
        self._db = sqlite3.connect(path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """What is read inside is not changed by another process meanwhile."""
        with self._db:
            self._db.execute("BEGIN")
            yield

    def stamps(self) -> dict[bytes, str]:
        return dict(self._db.execute("SELECT key, stamp FROM documents"))

    def write(self, changes: Iterable[tuple[bytes, str, Entry | None]]) -> None:
        """Store each key's stamp and entry, or drop the key if it has no entry. All happen, or none."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for key, stamp, entry in changes:
                self._delete(key)
                if entry:
                    self._insert(key, stamp, entry)

    def _delete(self, key: bytes) -> None:
        for (document,) in self._db.execute("SELECT id FROM documents WHERE key = ?", [key]).fetchall():
            for table in ("documents", *_PER_DOCUMENT):
                self._db.execute(f"DELETE FROM {table} WHERE rowid = ?", [document])
            for table in ("sections", "headings", "bodies"):
                self._db.execute(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", _section_range(document))

    def _insert(self, key: bytes, stamp: str, entry: Entry) -> None:
        page = entry.page
        facts = (entry.digest, entry.language, entry.prose, len(entry.sections))
        about = (page.url, page.title, page.published and page.published.isoformat(), page.author, page.collection)
        row = self._db.execute(f"INSERT INTO documents VALUES (NULL{', ?' * 11})", (key, stamp, *facts, *about))
        document = row.lastrowid or 0
        sections = list(enumerate(entry.sections, document << SECTION_BITS))
        self._db.executemany("INSERT INTO sections VALUES (?, ?)", [(n, section.packed) for n, section in sections])
        for table, rows in {
            "titles": [(document, entry.title_terms)],
            "folders": [(document, entry.folder_terms)],
            "headings": [(n, section.heading_terms) for n, section in sections],
            "bodies": [(n, section.body_terms) for n, section in sections],
        }.items():
            self._db.executemany(f"INSERT INTO {table} (rowid, terms) VALUES (?, ?)", rows)

    def documents(self) -> dict[int, Document]:
        return {row[0]: Document(*row) for row in self._db.execute(_DOCUMENTS)}

    def matches(self, table: str, stems: Iterable[str]) -> dict[int, float]:
        """How strongly each row of a table holds any of the stems, from 0 to 1."""
        (size,) = self._db.execute(
            f"SELECT count(*) FROM {'documents' if table in _PER_DOCUMENT else 'sections'}"
        ).fetchone()
        strengths: dict[int, float] = {}
        for stem in stems:
            phrase = '"{}"'.format(stem.replace('"', '""'))
            rows = self._db.execute(f"SELECT rowid, bm25({table}) FROM {table}(?)", [phrase]).fetchall()
            # FTS5 rates a word in half the rows as worthless, as most words of a small library are. Divide that out.
            idf = math.log((size - len(rows) + 0.5) / (len(rows) + 0.5))
            scale = -1 / (_BM25_CEILING * (idf if idf > 0 else 1e-6))
            found = {row: score * scale for row, score in rows}
            strengths |= found | {row: max(found[row], strengths[row]) for row in found.keys() & strengths.keys()}
        return strengths

    def section(self, section: int) -> list[Block]:
        return unpack(self._db.execute("SELECT packed FROM sections WHERE id = ?", [section]).fetchone()[0])

    def page(self, url: str) -> Page | None:
        if not (row := self._db.execute(f"{_DOCUMENTS} WHERE url = ?", [url]).fetchone()):
            return None
        found = Document(*row)
        rows = self._db.execute("SELECT packed FROM sections WHERE id BETWEEN ? AND ?", _section_range(found.id))
        blocks = tuple(block for (packed,) in rows for block in unpack(packed))
        published = date.fromisoformat(found.published) if found.published else None
        return Page(url, found.title, blocks, published, found.author, found.collection)


def _section_range(document: int) -> tuple[int, int]:
    return document << SECTION_BITS, ((document + 1) << SECTION_BITS) - 1
