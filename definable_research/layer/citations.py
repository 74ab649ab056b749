"""From the numbers in an answer to the sources that they name."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from definable_research.core.record import Record
from definable_research.core.results import ResearchResult, SourceInfo

_NUMBERS = r"\d{1,4}(?:[-–]\d{1,4})?"
_MARKS = re.compile(
    rf"""
      ^[ \t]*(?P<fence>`{{3,}}(?=[^`\n]*$)|~{{3,}})(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)  # a code block
    | (?<!`)(?P<ticks>`+)(?!`)(?:.|\n(?!\n))+?(?<!`)(?P=ticks)(?!`)                  # a code span
    | \[(?:[^\[\]\n]|\[\d+\])*\]\([^\s()\[\]]*\)                                     # a link
    | (?P<bang>!?)\[(?P<cited>{_NUMBERS}(?:[,;][ ]?{_NUMBERS})*)\]
    """,
    re.VERBOSE | re.MULTILINE,
)
_LINKABLE = re.compile("(?:https?|file)://", re.I)
_LONGEST_RANGE = 30


class Citations(Record):
    text: str
    """The answer in Markdown, with each known number a link."""
    sources: list[SourceInfo]
    """Those cited, in order of first mention."""
    unknown: list[int]
    """Numbers that name no source. They stay in the text, unlinked."""


def link_citations(answer: str, results: ResearchResult | Iterable[ResearchResult]) -> Citations:
    """Turn `[1]`, `[1, 2]` and `[1-3]` into links. Code and existing links are left alone."""
    results = [results] if isinstance(results, ResearchResult) else results
    known = {source.number: source for result in results for source in result.sources}
    cited: dict[int, None] = {}

    def link(mark: re.Match[str]) -> str:
        numbers = _numbers(mark["cited"] or "")
        cited.update(dict.fromkeys(numbers))
        if known.keys().isdisjoint(numbers):
            return mark[0]
        # After a bare "!", a link would be an image, which is fetched without a click.
        return ("\\!" if mark["bang"] else "") + "".join(_link(number, known.get(number)) for number in numbers)

    text = _MARKS.sub(link, answer)
    return Citations(
        text=text, sources=[known[n] for n in cited if n in known], unknown=[n for n in cited if n not in known]
    )


def _numbers(cited: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:[-–](\d+))?", cited):
        span = range(int(first), int(last or first) + 1)
        numbers += span if 0 < len(span) <= _LONGEST_RANGE else (int(first), int(last))
    return numbers


def _link(number: int, source: SourceInfo | None) -> str:
    if source is None or not _LINKABLE.match(source.url):
        return f"[{number}]"
    return f"[[{number}]]({quote(source.url, safe='%/:?#@&=+,;!$*', errors='replace')})"
