"""A model's Markdown, taken apart into headings and sentences with their fact numbers. Other markup is dropped."""

import re
from bisect import bisect_left
from collections.abc import AsyncGenerator, AsyncIterator
from html import unescape

from definable_research.core.language import Language
from definable_research.core.text import one_line
from definable_research.reports.document import Paragraph, Section, Sentence

_CODE = r"(?P<code>`[^`]+`)"
_NUMBERS = r"(?:\^|F|facts? ?)?\d{1,4}(?:[-–]\d{1,4})?"
_CITATION = re.compile(rf"{_CODE}| ?[\[【［]\[?(?P<cited>{_NUMBERS}(?:[,;、] ?{_NUMBERS})*)\]?[\]】］]", re.I)
_MARKUP = re.compile(
    rf"{_CODE}|!\[[^\[\]]*\]\([^()]*\)|\[(?P<link>\d*[^\d\[\]][^\[\]]*)\]\([^()]*\)|(?<=\])\(\w+:[^()]*\)"
    r"|(?<![\w*])(?P<stars>\*{1,3})(?P<stressed>[^*\s][^*]*)(?P=stars)|\*\*|\\(?P<escaped>[^\w\s])"
)
_HEADING = re.compile(r"(#{1,6}) +(.*)|()\*\*([^*.:。\[]+):?\*\*")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,2}[.)]) +|・")
_RUN_IN_HEADING = re.compile(r"^\*\*([^*\[.]{1,40})(?:\.\*\*|\*\*\.) ")  # part of the next sentence, not one of its own
_NOT_PROSE = re.compile(r"(?:```|~~~).*|[\W_]*")
_CLOSING_HEADING = re.compile(r"references|sources|bibliography|参考文献|出典", re.I)
_LONGEST_RANGE = 30


class Title(str):
    """A first-level heading that opens a draft."""


async def read_draft(pieces: AsyncIterator[str], language: Language) -> AsyncGenerator[Title | Section, None]:
    """Each section as soon as it ends. If the stream fails, the finished lines come first and then the error."""
    heading, lines, opening = "", list[str](), True
    failure = None
    try:
        async for line in _lines(pieces):
            if not (found := _HEADING.fullmatch(line)):
                lines.append(line)
                continue
            if any(lines):
                opening = False
                if not _CLOSING_HEADING.fullmatch(heading):
                    yield _section(heading, lines, language)
            heading, lines = plain(found[2] or found[4] or ""), []
            if opening and found[1] == "#":
                yield Title(heading)
                heading, opening = "", False
    except Exception as error:  # noqa: BLE001  (raised again below)
        failure = error
    if any(lines) and not _CLOSING_HEADING.fullmatch(heading):
        yield _section(heading, lines, language)
    if failure:
        raise failure


async def _lines(pieces: AsyncIterator[str]) -> AsyncGenerator[str, None]:
    rest = ""
    async for piece in pieces:
        rest += piece
        if "\n" not in piece or (rest.lstrip().startswith("<think") and "</think" not in rest):
            continue
        *whole, rest = _after_thinking(rest).split("\n")
        for line in whole:
            yield "" if _NOT_PROSE.fullmatch(line := one_line(line)) else line
    yield "" if _NOT_PROSE.fullmatch(line := one_line(_after_thinking(rest))) else line


def _after_thinking(text: str) -> str:
    return re.sub(r"(?s)\A\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", "", text)


def _section(heading: str, lines: list[str], language: Language) -> Section:
    blocks: list[tuple[bool, list[str]]] = []
    for before, line in zip(["", *lines], lines, strict=False):
        if line.startswith("|"):  # a table row stands or falls as one item
            blocks.append((True, [", ".join(filter(None, map(str.strip, line.split("|"))))]))
        elif bullet := _BULLET.match(line):
            blocks.append((True, [line[bullet.end() :]]))
        elif line and before:
            blocks[-1][1].append(line)
        elif line:
            blocks.append((False, [line.removeprefix("> ")]))
    paragraphs = [Paragraph(sentences=read_sentences(" ".join(text), language), bullet=item) for item, text in blocks]
    return Section(heading=heading, paragraphs=paragraphs)


def plain(text: str) -> str:
    """A heading without markup or citations."""
    return _CITATION.sub(lambda mark: mark["code"] or "", _without_markup(text)).replace("`", "").strip()


def _without_markup(text: str) -> str:
    kept = _MARKUP.sub(lambda m: m["code"] or m["link"] or m["stressed"] or m["escaped"] or "", text)
    return one_line(re.sub("&(?:amp|lt|gt|quot);", lambda entity: unescape(entity[0]), kept))


def read_sentences(paragraph: str, language: Language) -> list[Sentence]:
    """A citation belongs to the sentence that it stands in or directly after."""
    marked, text, position = _without_markup(_RUN_IN_HEADING.sub(r"\1: ", paragraph)), "", 0
    citations = []
    for mark in _CITATION.finditer(marked):
        if mark["cited"]:
            between = marked[position : mark.start()]
            text += "" if position and between in (",", ";") else between
            position = mark.end()
            citations.append((len(text), _numbers(mark["cited"])))
    text += marked[position:]
    sentences, starts, position = [], [], 0
    for piece in _split(text, language):
        starts.append(position := text.find(piece, position))
        position += len(piece)
        sentences.append(Sentence(text=piece))
    for place, numbers in citations if sentences else ():
        owner = sentences[max(bisect_left(starts, place) - 1, 0)]
        owner.facts = list(dict.fromkeys(owner.facts + numbers))
    return sentences


def _split(text: str, language: Language) -> list[str]:
    return [piece for piece in language.sentences(text) if any(map(str.isalnum, piece))]


def _numbers(cited: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:[-–](\d+))?", cited):
        span = range(int(first), int(last or first) + 1)
        numbers += span if 0 < len(span) <= _LONGEST_RANGE else (int(first), int(last))
    return numbers


def as_draft(sections: list[Section]) -> str:
    """Back into the form that a model writes."""
    lines = []
    for section in sections:
        lines += [f"## {section.heading}"] if section.heading else []
        lines += [
            "- " * paragraph.bullet + " ".join(map(cited, paragraph.sentences)) for paragraph in section.paragraphs
        ]
    return "\n".join(lines)


def cited(sentence: Sentence) -> str:
    return f"{sentence.text} {''.join(f'[{number}]' for number in sentence.facts)}".strip()
