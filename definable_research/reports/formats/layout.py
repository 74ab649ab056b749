"""What a report shows and in which order, as blocks of text that each format only has to draw."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

from definable_research.core.markdown import markdown_url
from definable_research.core.text import one_line
from definable_research.reports.document import CitedFact, Figure, Quote, Report, Section, Sentence
from definable_research.reports.labels import Labels

ACCENT = "1f5fa8"
VERDICT_COLOURS = {"supported": "1a7f4b", "partial": "9a6700", "needs_review": "b3261e"}
_RIGHT_TO_LEFT = {"ar", "fa", "he", "ur"}
_GLUE = "\xa0"  # a mark that wrapped alone would seem to label the next sentence
_LINKABLE = re.compile("(?:https?|file)://", re.I)
_EDGE_WORDS = 5

Facts = Mapping[int, CitedFact]


@dataclass
class Span:
    text: str
    kind: Literal["text", "code", "italic", "bold", "link", "citation", "warning"] = "text"
    url: str = ""
    """Empty unless it is safe to link to."""
    quotes: list[Quote] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.text != _GLUE:
            self.text = one_line(f"|{self.text}|")[1:-1]  # the bars keep the spaces at its ends


@dataclass
class Block:
    kind: Literal["title", "heading", "paragraph", "bullet", "verdict", "reference", "table", "picture"]
    spans: list[Span]
    """For a table or a picture, its caption. For a reference, the first is its number."""
    rows: list[list[list[Span]]] = field(default_factory=list)
    """A table's header and then its rows."""
    bars: list[float] = field(default_factory=list)
    """One for each row after the header, drawn in the last column but one."""


def lay_out(report: Report) -> Iterator[Block]:
    labels = report.labels
    yield Block("title", [Span(report.title)])
    assurance = [labels.quoted if report.type == "brief" else labels.checked] if report.sections else []
    remarks = assurance + [getattr(labels, limit) for limit in report.verdict.limits]
    yield Block("verdict", [Span(getattr(labels, report.verdict.status), "bold"), Span(_joined(remarks))])
    if report.illustration:
        yield Block("picture", [Span(f"{labels.generated} ({report.illustration.model})")])
    yield from body(report)


def body(report: Report) -> Iterator[Block]:
    labels, facts = report.labels, report.facts
    for section in report.sections:
        yield from section_blocks(section, facts, labels)
    yield from _under(labels.figures, [_table(figure, facts, labels) for figure in report.figures])
    disputes = []
    for pair in report.contradictions:
        disputes.append(Block("paragraph", [Span(labels.disagree)]))
        disputes += [
            Block("bullet", _sentence(Sentence(text=facts[n].content, facts=[n]), facts, labels)) for n in pair
        ]
    yield from _under(labels.contradictions, disputes)
    gaps = [[Span(f"{getattr(labels, f'gap_{gap.status}')}:", "bold"), Span(f" {gap.topic}")] for gap in report.gaps]
    yield from _under(labels.gaps, [Block("bullet", spans) for spans in gaps])
    references = [
        [
            Span(f"[{r.number}]"),
            Span(r.before),
            Span(r.italic, "italic"),
            Span(r.after),
            Span(r.url, "link", _link(r.url)),
        ]
        for r in report.references
    ]
    yield from _under(labels.references, [Block("reference", [s for s in spans if s.text]) for spans in references])


def section_blocks(section: Section, facts: Facts, labels: Labels) -> Iterator[Block]:
    if section.heading:
        yield Block("heading", [Span(section.heading)])
    for paragraph in section.paragraphs:
        spans: list[Span] = []
        for before, sentence in zip([None, *paragraph.sentences], paragraph.sentences, strict=False):
            spans += [Span(_space_after(before.text))] if before else []
            spans += _sentence(sentence, facts, labels)
        yield Block("bullet" if paragraph.bullet else "paragraph", [span for span in spans if span.text])


def is_right_to_left(report: Report) -> bool:
    return report.language.partition("-")[0] in _RIGHT_TO_LEFT


def _under(heading: str, blocks: list[Block]) -> list[Block]:
    return [Block("heading", [Span(heading)]), *blocks] if blocks else []


def _space_after(text: str) -> str:
    return "" if text.endswith(("。", "！", "？")) else " "


def _joined(sentences: list[str]) -> str:
    return "".join(sentence + _space_after(sentence) for sentence in sentences).strip()


def _sentence(sentence: Sentence, facts: Facts, labels: Labels) -> list[Span]:
    pieces = re.split("`([^`]+)`", sentence.text)
    spans = [Span(piece, "code" if at % 2 else "text") for at, piece in enumerate(pieces) if piece]
    if sentence.problems:
        return [*spans, Span(_GLUE), Span(f"[{labels.unverified}]", "warning")]
    return spans + _citations(sentence.facts, facts, labels)


def _citations(numbers: Iterable[int], facts: Facts, labels: Labels) -> list[Span]:
    by_source: dict[int, list[Quote]] = {}
    for found in (found for number in numbers for found in facts[number].quotes):
        by_source.setdefault(found.source, []).append(found)
    spans = [Span(f"[{n}]", "citation", quote_url(quotes[0]), quotes) for n, quotes in sorted(by_source.items())]
    if spans and all(found.snippet_only for span in spans for found in span.quotes):
        spans += [Span(" "), Span(f"({labels.snippet})", "italic")]
    return spans


def _table(figure: Figure, facts: Facts, labels: Labels) -> Block:
    charted = [figure.charted if len(figure.columns) > 2 else ""] if figure.charted else []
    header = [[Span(name)] for name in [*figure.columns, *charted, labels.source]]
    rows = [
        [*([Span(cell)] for cell in row.cells), *([] for _ in charted), _citations([row.fact], facts, labels)]
        for row in figure.rows
    ]
    return Block("table", [Span(figure.title)], [header, *rows], [row.bar or 0 for row in figure.rows if charted])


def _link(url: str) -> str:
    return markdown_url(one_line(url)) if _LINKABLE.match(url) else ""


def quote_url(found: Quote) -> str:
    """An address that scrolls to the quote: a text fragment, or a PDF's page."""
    url = _link(found.url)
    if not url or "#" in url or found.snippet_only:
        return url
    if page := re.fullmatch(r"page (\d+)", found.location):
        return f"{url}#page={page[1]}"
    words = one_line(max(found.quote.split(" | "), key=len)).split()  # a fragment cannot span table cells
    edges = [words[:_EDGE_WORDS], words[-_EDGE_WORDS:]] if len(words) > 2 * _EDGE_WORDS else [words]
    return f"{url}#:~:text=" + ",".join(quote(" ".join(edge), safe="").replace("-", "%2D") for edge in edges)
