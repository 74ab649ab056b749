"""The block for the system prompt. Markup counts against the budget, so there is little of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol
from xml.sax.saxutils import escape

from definable_research.core.config import DeepResearchConfig
from definable_research.core.markdown import markdown_text, markdown_url
from definable_research.core.results import Status, TopicGap
from definable_research.core.text import shorten
from definable_research.engine.graph import Finding
from definable_research.engine.sources import Sentence, Source

NOTHING_FOUND = "Research found no usable evidence."
NOTHING_FITS = "No evidence fits the budget."


class _Markup(Protocol):
    def text(self, text: str) -> str: ...
    def source(self, number: int | None, details: Mapping[str, str], lines: Sequence[str]) -> str: ...
    def heading(self, text: str) -> str: ...
    def also(self, numbers: Sequence[int]) -> str: ...
    def conflict(self, sides: Sequence[tuple[Sequence[int], str]]) -> str: ...
    def gap(self, gap: TopicGap) -> str: ...
    def whole(self, status: Status, parts: Sequence[str]) -> str: ...


class _Xml:
    def text(self, text: str) -> str:
        return escape(text)

    def _open(self, tag: str, **attributes: str) -> str:
        quoted = (f' {name}="{escape(value, {chr(34): "&quot;"})}"' for name, value in attributes.items() if value)
        return f"<{tag}{''.join(quoted)}"

    def source(self, number: int | None, details: Mapping[str, str], lines: Sequence[str]) -> str:
        start = self._open("source", id=str(number or ""), **details)
        return "\n".join([f"{start}>", *lines, "</source>"]) if lines else f"{start}/>"

    def heading(self, text: str) -> str:
        return f"<h>{escape(text)}</h>"

    def also(self, numbers: Sequence[int]) -> str:
        return self._open("also", sources=" ".join(map(str, numbers))) + "/>"

    def conflict(self, sides: Sequence[tuple[Sequence[int], str]]) -> str:
        claims = [f"{self._open('claim', source=' '.join(map(str, cited)))}>{text}</claim>" for cited, text in sides]
        return "\n".join(["<conflict>", *claims, "</conflict>"])

    def gap(self, gap: TopicGap) -> str:
        return f'<gap status="{gap.status}">{escape(gap.topic)}</gap>'

    def whole(self, status: Status, parts: Sequence[str]) -> str:
        return "\n".join([f'<research_context status="{status}">', *parts, "</research_context>"])


class _Markdown:
    def text(self, text: str) -> str:
        return markdown_text(text)

    def source(self, number: int | None, details: Mapping[str, str], lines: Sequence[str]) -> str:
        shown = [
            markdown_url(value) if name == "url" else markdown_text(value if name != "seen" else f"{value} only")
            for name, value in details.items()
            if value
        ]
        quoted = [line if line.startswith("#### ") else f"> {line}" for line in lines]
        return "\n".join([f"### {f'[{number}] ' if number else ''}{' · '.join(shown)}", *quoted])

    def heading(self, text: str) -> str:
        return f"#### {markdown_text(text)}"

    def also(self, numbers: Sequence[int]) -> str:
        return f" (also {_marks(numbers)})"

    def conflict(self, sides: Sequence[tuple[Sequence[int], str]]) -> str:
        return "\n".join(["### Sources disagree", *(f"- {text} {_marks(cited)}".rstrip() for cited, text in sides)])

    def gap(self, gap: TopicGap) -> str:
        return f"### Gap ({gap.status}): {markdown_text(gap.topic)}"

    def whole(self, status: Status, parts: Sequence[str]) -> str:
        return "\n".join([f"## Research context ({status})", *parts])


def _marks(numbers: Sequence[int]) -> str:
    return "".join(f"[{number}]" for number in numbers)


@dataclass
class ContextWriter:
    config: DeepResearchConfig
    subjects: Mapping[Sentence, str]

    def __post_init__(self) -> None:
        self._markup: _Markup = _Xml() if self.config.context_format == "xml" else _Markdown()

    def content(self, finding: Finding) -> str:
        subject = self.subjects.get(finding.lead)
        return f"({subject}) {finding.lead.text}" if subject else finding.lead.text

    def line(self, finding: Finding) -> str:
        return self._markup.text(self.content(finding))

    def source(self, source: Source, number: int, lines: Sequence[str]) -> str:
        cited = self.config.include_citations
        details = {
            "title": shorten(source.title, 110) if lines else "",
            "in": source.page.collection if lines else "",
            "date": str(source.page.published or ""),
            "seen": "snippet" if source.snippet_only else "",
            "url": source.url if cited else "",
        }
        return self._markup.source(number if cited else None, details, lines)

    def write(
        self, status: Status, findings: Sequence[Finding], numbers: Mapping[Source, int], gaps: Sequence[TopicGap]
    ) -> str:
        """`numbers` holds the sources to list, in order. A fact's other sources are cited where they are listed."""
        disputes = _disputes(findings) if self.config.include_contradictions else []
        disputed = {finding for sides in disputes for finding in sides}

        def cited(sources: Sequence[Source]) -> list[int]:
            return [numbers[source] for source in sources if source in numbers and self.config.include_citations]

        by_source: dict[Source, list[Finding]] = {source: [] for source in numbers}
        for finding in sorted(findings, key=lambda finding: finding.lead.position):
            by_source[finding.source].append(finding)
        parts = []
        for source, own in by_source.items():
            lines: list[str] = []
            previous = None
            for finding in own:
                if finding not in disputed:
                    also = cited(finding.echoes)
                    self._extend(lines, previous, finding.lead, self.line(finding))
                    lines[-1] += self._markup.also(also) if also else ""
                    previous = finding.lead
            if lines or self.config.include_citations:
                parts.append(self.source(source, numbers[source], lines))
        for sides in disputes:
            parts.append(self._markup.conflict([(cited([f.source, *f.echoes]), self.line(f)) for f in sides]))
        parts += [] if findings else [NOTHING_FOUND if status == "no_evidence" else NOTHING_FITS]
        return self._markup.whole(status, [*parts, *map(self._markup.gap, gaps)])

    def _extend(self, lines: list[str], previous: Sentence | None, sentence: Sentence, text: str) -> None:
        """Sentences that follow each other in a paragraph stay one paragraph."""
        heading = label(sentence)
        if heading != (label(previous) if previous else ""):
            lines.append(self._markup.heading(heading or sentence.source.title))
        joins = previous and previous.block is sentence.block and previous.position + 1 == sentence.position
        if joins and not re.search(r"(?:/>|\]\))$", lines[-1]):
            lines[-1] += f" {text}"
        else:
            lines.append(text)


def label(sentence: Sentence) -> str:
    """Where on its page a sentence stands, if the title does not already say."""
    block = sentence.block
    section = "" if block.section in sentence.source.title else shorten(block.section, 80)
    return ", ".join(filter(None, [section, block.location]))


def conflicts(findings: Sequence[Finding]) -> list[tuple[Finding, Finding]]:
    """Each pair of rivals among the findings, the stronger first."""
    order = {finding: place for place, finding in enumerate(sorted(findings, key=lambda finding: -finding.value))}
    return [(a, b) for a in order for b in a.rivals if order.get(b, -1) > order[a]]


def _disputes(findings: Sequence[Finding]) -> list[list[Finding]]:
    """The groups of findings that contradict one another, each with the strongest first."""
    if not (pairs := conflicts(findings)):
        return []
    import networkx

    groups = networkx.connected_components(networkx.Graph(pairs))
    return [sorted(group, key=lambda finding: (-finding.value, finding.source.url)) for group in groups]
