"""A document made ready for the index: cut into sections, with the stems of each."""

import hashlib
import html
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from definable_research.core.errors import ReadError, ResearchError
from definable_research.core.language import Language, detect
from definable_research.core.pages import Block, Page
from definable_research.core.text import one_line, shorten
from definable_research.documents.files import read_file
from definable_research.documents.folders import File
from definable_research.documents.texts import Parts, read_text

_SECTION_CHARS = 2500


@dataclass(frozen=True, slots=True)
class Section:
    heading_terms: str
    body_terms: str
    """With the headings' terms."""
    packed: bytes


@dataclass(frozen=True, slots=True)
class Entry:
    page: Page
    """Without its blocks, which the sections hold."""
    digest: str
    language: str
    title_terms: str
    folder_terms: str
    prose: float
    """The share of its text that is sentences, slides, rows or code, as against lists of names."""
    sections: list[Section]


def file_entry(file: File) -> Entry | str:
    """The file's entry, or the reason why it has none."""
    try:
        path = Path(file.path)
        page = replace(read_file(path), collection=one_line(file.collection))
        with path.open("rb") as stream:
            chapter = _chapter(stream.read(4096))
            stream.seek(0)
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return _entry(page, digest, f"{path.stem} {chapter}", file.collection + file.folders)
    except Exception as error:  # noqa: BLE001 (a damaged file can make a parser raise anything)
        return _reason(error)


def text_entry(url: str, parts: Parts) -> Entry | str:
    try:
        page = read_text(url, parts)
        return _entry(page, hashlib.sha256(ascii((page.title, page.text)).encode()).hexdigest(), "", "")
    except ReadError as error:
        return _reason(error)


def _chapter(head: bytes) -> str:
    """A page called "Introduction" is about its chapter, which manuals name in their "Up" link."""
    found = re.search(rb'<(?:a|link)(?=[^<>]* (?:rel="up"|accesskey="u"))[^<>]* title="([^"]*)"', head)
    return html.unescape(found[1].decode(errors="replace")) if found else ""


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    known = isinstance(error, ResearchError)
    return shorten(one_line(str(error) if known else f"damaged ({type(error).__name__}: {error})"), 300)


def _entry(page: Page, digest: str, name: str, folders: str) -> Entry:
    if not page.blocks:
        raise ReadError("it has no text")
    language = detect(" ".join(block.text for block in page.blocks[len(page.blocks) // 3 :][:40]))  # past front matter
    sections = [_section(language, blocks) for blocks in _runs(page.blocks)]
    folders += " " + re.sub(r"\d+", " ", folders)  # "sqlite3" is about SQLite
    title_terms, folder_terms = _terms(language, [page.title, name]), _terms(language, [folders])
    return Entry(replace(page, blocks=()), digest, language.code, title_terms, folder_terms, _prose(page), sections)


def _terms(language: Language, texts: Iterable[str]) -> str:
    # Most lines of most manuals are ASCII, which `words` splits several times faster.
    return " ".join(" ".join(language.terms("\n".join(run))) for _, run in groupby(texts, str.isascii))


def _section(language: Language, blocks: list[Block]) -> Section:
    headings = dict.fromkeys(block.text if block.kind == "heading" else block.section for block in blocks)
    texts = (block.labelled or block.text for block in blocks if block.kind != "heading")
    heading_terms = _terms(language, headings)
    return Section(heading_terms, f"{heading_terms} {_terms(language, texts)}", _pack(blocks))


def _runs(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Blocks from one heading to the next, or fewer where that is long."""
    section: list[Block] = []
    size = 0
    for block in blocks:
        if section and (size > _SECTION_CHARS or (block.kind == "heading" and section[-1].kind != "heading")):
            yield section
            section, size = [], 0
        section.append(block)
        size += len(block.text)
    yield section


def _prose(page: Page) -> float:
    said = sum(len(b.text) for b in page.blocks if b.location or b.kind in ("row", "code") or b.text[-1:] in ".:!?。।؟")
    return said / (sum(len(block.text) for block in page.blocks) or 1)


def _pack(blocks: Iterable[Block]) -> bytes:
    return zlib.compress(json.dumps([(b.text, b.kind, b.section, b.labelled, b.location) for b in blocks]).encode(), 1)


def unpack(packed: bytes) -> list[Block]:
    return [Block(*fields) for fields in json.loads(zlib.decompress(packed))]
