"""The run's knowledge, packed into the budget and turned into the result."""

import time
from collections.abc import Mapping, Sequence
from functools import cache

from definable_research.core.results import (
    CKU,
    Contradiction,
    Evidence,
    Fact,
    ResearchMetrics,
    ResearchResult,
    SourceInfo,
    Status,
    StopReason,
    TopicGap,
)
from definable_research.core.text import count_tokens
from definable_research.engine.brief import write_brief
from definable_research.engine.context import ContextWriter, conflicts, label
from definable_research.engine.coverage import find_gaps
from definable_research.engine.graph import Finding
from definable_research.engine.knowledge import Knowledge
from definable_research.engine.packing import choose, taste_for
from definable_research.engine.run import Run
from definable_research.engine.sources import Source

GAP_SHARE = 0.15  # of the budget, at most
COPY_OVERLAP = 0.5


class Packer:
    """Chooses findings by estimated cost, and then holds the written context to the budget exactly."""

    def __init__(self, run: Run, knowledge: Knowledge, earlier: Sequence[ResearchResult], cut_short: bool) -> None:
        self._run, self._knowledge, self._cut_short = run, knowledge, cut_short
        self._known = {source.url: source.number for result in earlier for source in result.sources}
        self.count = cache(run.config.token_counter or count_tokens)
        self.writer = ContextWriter(run.config, knowledge.advice.subjects)
        self.findings: list[Finding] = []
        self.gaps: list[TopicGap] = []
        self.numbers: dict[Source, int] = {}
        self.status: Status = "no_evidence"

    def pack(self) -> str:
        budget = room = self._run.config.max_context_tokens
        room -= self.count(self.writer.write("partial", [], {}, [])) - 8
        while True:
            self.findings = choose(
                self._knowledge.graph,
                room,
                self._cost,
                self._header_cost,
                taste_for(self._run.plan, self._run.language),
            )
            listed = self._settle()
            context = self._write(listed)
            if (excess := self.count(context) - budget) <= 0 or not self.findings:
                break
            room = min(room, self._estimate()) - excess
        # A fact's other sources are listed with whatever room is left.
        for source in [source for source in self.numbers if source not in listed]:
            if self.count(context) + self.count(self.writer.source(source, 99, [])) + 8 <= budget:
                listed.append(source)
                context = longer if self.count(longer := self._write(listed)) <= budget else context
        return context

    def _cost(self, finding: Finding) -> int:
        return self.count(f"{self.writer.line(finding)}\n") + self.count(label(finding.lead)) // 2

    def _header_cost(self, source: Source) -> int:
        return self.count(self.writer.source(source, 10, ["a"])) - 1

    def _estimate(self) -> int:
        return sum(map(self._cost, self.findings)) + sum(map(self._header_cost, {f.source for f in self.findings}))

    def _settle(self) -> list[Source]:
        """Work out gaps, status and citation numbers for the chosen findings, and return their leading sources."""
        self.gaps = list(find_gaps(self._run.plan, self._knowledge, self.findings).values())
        whole = not self.gaps and not self._cut_short
        found = self._knowledge.graph.findings
        self.status = "no_evidence" if not found else "complete" if whole and self.findings else "partial"
        topics = self._run.plan.topics
        by_merit = sorted(self.findings, key=lambda f: (topics.index(f.topic) * self._run.plan.broad, -f.value))
        leading = list(dict.fromkeys(finding.source for finding in by_merit))
        # Sources keep their numbers from earlier turns, and new ones count on from there.
        fresh = iter(range(max(self._known.values(), default=0) + 1, 1 << 30))
        cited = dict.fromkeys([*leading, *(source for finding in by_merit for source in finding.echoes)])
        self.numbers = {source: self._known.get(source.url) or next(fresh) for source in cited}
        return leading

    def _write(self, listed: Sequence[Source]) -> str:
        room, shown = self._run.config.max_context_tokens * GAP_SHARE, []
        for gap in sorted(self.gaps, key=lambda gap: gap.status):
            if (room := room - self.count(gap.topic) - 10) >= 0:
                shown.append(gap)
        return self.writer.write(self.status, self.findings, {source: self.numbers[source] for source in listed}, shown)


def conclude(
    run: Run, knowledge: Knowledge, read: Sequence[Source], stop_reason: StopReason, earlier: Sequence[ResearchResult]
) -> ResearchResult:
    packer = Packer(run, knowledge, earlier, cut_short=stop_reason in ("timeout", "spend_limit"))
    context = packer.pack()
    topics, order = run.plan.topics, list(packer.numbers)
    findings = sorted(packer.findings, key=lambda f: (topics.index(f.topic), order.index(f.source), f.lead.position))
    facts = {finding: _fact(finding, packer.writer.content(finding)) for finding in findings}
    ckus = {source: _cku(source, facts, knowledge.relevance[source]) for source in packer.numbers}
    result = ResearchResult(
        query=run.plan.question,
        status=packer.status,
        stop_reason=stop_reason,
        context=context,
        report="",
        sub_questions=[topic.question for topic in topics],
        sources=[_info(source, number, ckus[source]) for source, number in packer.numbers.items()],
        ckus=list(ckus.values()),
        facts=list(facts.values()),
        contradictions=[
            Contradiction(fact_a=facts[a], fact_b=facts[b], reason=a.rivals[b]) for a, b in conflicts(findings)
        ],
        gaps=packer.gaps,
        failures=run.failures,
        metrics=ResearchMetrics(
            duration_ms=round((time.monotonic() - run.started) * 1000),
            waves=run.wave,
            novelty=run.novelty,
            searches=run.meter.searches,
            sources_read=len(read),
            sources_used=len(ckus),
            facts_extracted=len(knowledge.graph.findings),
            facts_used=len(facts),
            compression_ratio=_ratio(list(facts.values()), sum(source.length for source in knowledge.relevance)),
            context_tokens=packer.count(context),
            usage=run.meter.usage,
            stages=run.meter.stages,
            cost=run.meter.cost,
        ),
    )
    result.report = write_brief(result)
    return result


def _fact(finding: Finding, content: str) -> Fact:
    return Fact(
        content=content,
        entities=list(finding.lead.names.values()),
        evidence=[
            Evidence(
                url=sentence.source.url,
                quote=sentence.quote,
                snippet_only=sentence.source.snippet_only,
                section=sentence.block.section,
                location=sentence.block.location,
            )
            for sentence in finding.sentences
        ],
        independent_sources=_independent_sources(finding),
        sub_question=finding.topic.question,
    )


def _independent_sources(finding: Finding) -> int:
    """A source is a copy of another if it has the same long sentence word for word, or much of the same text."""
    originals: list[tuple[tuple[str, ...], set[str]]] = []
    for sentence in {sentence.source: sentence for sentence in finding.sentences}.values() if finding.echoes else ():
        text = {other.quote for other in sentence.source.sentences}
        if not any(
            (stems == sentence.stems and len(stems) >= 12)
            or len(text & seen) >= COPY_OVERLAP * min(len(text), len(seen))
            for stems, seen in originals
        ):
            originals.append((sentence.stems, text))
    return max(len(originals), 1)


def _cku(source: Source, facts: Mapping[Finding, Fact], relevance: float) -> CKU:
    own = [fact for finding, fact in facts.items() if source is finding.source or source in finding.echoes]
    return CKU(
        source_url=source.url,
        source_title=source.title,
        facts=own,
        relevance_score=round(relevance, 3),
        compression_ratio=_ratio(own, source.length),
    )


def _ratio(facts: Sequence[Fact], length: int) -> float:
    return round(min(sum(len(fact.content) for fact in facts) / (length or 1), 1), 4)


def _info(source: Source, number: int, cku: CKU) -> SourceInfo:
    page = source.page
    return SourceInfo(
        number=number,
        url=source.url,
        title=source.title,
        published=page.published,
        author=page.author,
        collection=page.collection,
        private=source.private,
        trust=page.trust,
        relevance_score=cku.relevance_score,
        fact_count=len(cku.facts),
    )
