"""A cited brief for people, put together by code from the quotes."""

from definable_research.core.markdown import markdown_text, markdown_url
from definable_research.core.results import Fact, ResearchResult, SourceInfo

_STATUS = {
    "complete": "Every sub-question has evidence.",
    "partial": "The evidence is incomplete.",
    "no_evidence": "Research found no usable evidence.",
}


def write_brief(result: ResearchResult) -> str:
    numbers = {source.url: source.number for source in result.sources}
    titles = {source.url: source.title for source in result.sources}

    def cited(fact: Fact) -> str:
        marks = "".join(dict.fromkeys(f"[{numbers[evidence.url]}]" for evidence in fact.evidence))
        note = " (search snippet only)" if all(evidence.snippet_only for evidence in fact.evidence) else ""
        lead = fact.evidence[0]
        section = "" if lead.section in titles[lead.url] else lead.section
        where = ", ".join(filter(None, [section, lead.location]))
        return f"{markdown_text(fact.content)} {marks}{f' ({markdown_text(where)})' if where else ''}{note}"

    disputed = [fact for conflict in result.contradictions for fact in (conflict.fact_a, conflict.fact_b)]
    sections: dict[str, list[str]] = {}
    for fact in result.facts:
        heading = markdown_text(fact.sub_question) if len(result.sub_questions) > 1 else "Findings"
        sections.setdefault(heading, []).append(f"- {'Disputed: ' if fact in disputed else ''}{cited(fact)}")
    ending = {
        "Contradictions": [
            f"- Sources disagree ({markdown_text(c.reason)}):\n  - {cited(c.fact_a)}\n  - {cited(c.fact_b)}"
            for c in result.contradictions
        ],
        "Gaps": [
            f"- {'Nothing found' if gap.status == 'missing' else 'Partly answered'}: {markdown_text(gap.topic)}"
            for gap in result.gaps
        ],
        "Sources": [_reference(source) for source in result.sources],
    }
    parts = [f"# {markdown_text(result.query)}", _STATUS[result.status]]
    parts += [f"## {name}\n\n" + "\n".join(lines) for name, lines in [*sections.items(), *ending.items()] if lines]
    return "\n\n".join(parts) + "\n"


def _reference(source: SourceInfo) -> str:
    details = [markdown_text(source.title), markdown_text(source.collection), str(source.published or "")]
    return f"- [{source.number}] {', '.join(filter(None, details))} <{markdown_url(source.url)}>"
