"""The evidence that a report may draw on: the facts of one or more results, numbered."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape

from definable_research.core.language import language
from definable_research.core.results import Fact, ResearchResult, TopicGap
from definable_research.core.text import one_line
from definable_research.reports.check import Checker, Support
from definable_research.reports.document import CitedFact, Paragraph, Quote, Section, Sentence
from definable_research.reports.references import site_of
from definable_research.reports.statements import language_of, main_language

_SECTION_NUMBER = re.compile(r"^\d{1,2}(?:\.\d{1,2})*\. ")  # left in, it would vouch for a wrong figure


class Dossier:
    """Building one loads word lists, so do it off the event loop. Adding results never renumbers a fact."""

    def __init__(self, results: Sequence[ResearchResult], language_tag: str | None, question: str = "") -> None:
        self.results = list(results)
        self.query = question or results[0].query
        self.sources = {source.url: source for result in results for source in result.sources}
        self.facts: dict[int, CitedFact] = {}
        self.topics: dict[int, str] = {}
        self._numbers: dict[tuple[str, str], int] = {}
        gaps: dict[str, TopicGap] = {}
        disputes = {}
        for result in results:
            for fact in result.facts:
                self._number(fact)
            for conflict in result.contradictions:
                pair = self._number(conflict.fact_a), self._number(conflict.fact_b)
                disputes[frozenset(pair)] = pair
            gaps = {topic: gap for topic, gap in gaps.items() if topic not in result.sub_questions}
            gaps |= {gap.topic: gap for gap in result.gaps}
        self.gaps, self.disputes = list(gaps.values()), list(disputes.values())
        self.private = any(source.private for source in self.sources.values())

        commonest = main_language(" ".join(fact.content[:100] for fact in self.facts.values()) or self.query)
        self.language_tag = language_tag or language_of(question, language_of(results[0].query, commonest)).code
        self.language = language(self.language_tag.partition("-")[0])
        self.supports: dict[int, Support] = {}
        for numbers in self.by_source(self.facts).values():
            spoken = language_of(" ".join(self.facts[number].content for number in numbers), commonest)
            self.supports |= {n: Support(self.facts[n].content, self._context(n), spoken) for n in numbers}
        self.checker = Checker(self.supports, self.language, f"{results[0].query}\n{question}")

    def _number(self, fact: Fact) -> int:
        key = fact.evidence[0].url, fact.content
        if key not in self._numbers:
            number = self._numbers[key] = len(self.facts) + 1
            found = [(evidence, self.sources[evidence.url]) for evidence in fact.evidence]
            quotes = [Quote(**dict(evidence), source=source.number, title=source.title) for evidence, source in found]
            self.facts[number] = CitedFact(content=one_line(fact.content), quotes=quotes)
            self.topics[number] = fact.sub_question
        return self._numbers[key]

    def _about(self, url: str) -> dict[str, str]:
        source = self.sources[url]
        author = None if source.private else source.author  # or a critic could put the name in a web query
        about = {"title": source.title, "site": site_of(source), "author": author, "date": source.published}
        return {name: one_line(str(value)) for name, value in about.items() if value}

    def _context(self, number: int) -> str:
        quotes = self.facts[number].quotes
        return "\n".join(part for quote in quotes for part in (*self._about(quote.url).values(), _heading(quote)))

    def by_source(self, numbers: Iterable[int]) -> dict[str, list[int]]:
        groups = defaultdict(list)
        for number in numbers:
            groups[self.facts[number].quotes[0].url].append(number)
        return groups

    def material(self, numbers: Sequence[int]) -> str:
        """The question and these facts, for a prompt. Sources go unnumbered, lest a model cite them as facts."""
        lines = [f"<question>{as_data(self.query)}</question>"]
        for url, group in self.by_source(numbers).items():
            details = " ".join(f'{name}="{escape(value)}"' for name, value in self._about(url).items())
            lines.append(f"<source {details}>")
            section = ""
            for number in group:
                fact = self.facts[number]
                if section != (section := _heading(fact.quotes[0])):
                    lines.append(f"<under>{as_data(section)}</under>")
                lines.append(f"[{number}] {as_data(fact.content)}")
            lines.append("</source>")
        lines += [f"<conflict>[{a}] and [{b}]</conflict>" for a, b in self.disputes if a in numbers and b in numbers]
        return "\n".join(lines)

    def quoted(self, numbers: Iterable[int], heading: str, *, by_topic: bool) -> list[Section]:
        """The facts as they stand. Disputed ones are left to the report's list of contradictions."""
        disputed = {number for pair in self.disputes for number in pair}
        groups = defaultdict(list)
        for number in numbers:
            if number not in disputed:
                sentence = Sentence(text=self.facts[number].content, facts=[number])
                groups[self.topics[number] if by_topic else heading].append(
                    Paragraph(sentences=[sentence], bullet=True)
                )
        return [
            Section(heading=heading if topic in ("", self.query) else topic, paragraphs=paragraphs)
            for topic, paragraphs in groups.items()
        ]


def _heading(quote: Quote) -> str:
    return _SECTION_NUMBER.sub("", quote.section)


def as_data(text: str) -> str:
    """Outside text for a prompt: it can open neither a tag nor a line."""
    return escape(one_line(text), quote=False)
