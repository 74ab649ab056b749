"""Questions about a finished result, answered from its facts and checked like a report."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any, Literal

from pydantic import Field

from definable_research.core.chat import Message
from definable_research.core.errors import ConfigurationError
from definable_research.core.protocols import Model
from definable_research.core.record import Record
from definable_research.core.results import ResearchResult
from definable_research.core.text import shorten
from definable_research.reports.calls import Calls
from definable_research.reports.document import (
    Report,
    ReportProgressEvent,
    ReportSectionEvent,
    facts_cited,
    sentences_of,
)
from definable_research.reports.dossier import Dossier, as_data
from definable_research.reports.formats.markdown import answer_markdown
from definable_research.reports.options import Researcher, read_options
from definable_research.reports.translating import labels_for
from definable_research.reports.verdict import assemble
from definable_research.reports.writer import Assignment, Draft
from definable_research.reports.writing import expect_result, section_event

MAX_QUESTION_CHARS = 20_000
REMEMBERED_MESSAGES = 10
ANSWER_WORDS = 120
_REPORTS_ONLY = {"type", "review", "figures", "illustrator"}
_TASK = (
    "Answer directly, in full sentences, with no heading. <earlier> holds the conversation so far, not evidence. "
    "If the facts do not hold the answer, reply with a single dash and cite nothing."
)


class Answer(Record):
    content: str
    """Markdown, with its references."""
    answered: bool
    report: Report
    """The same as data, with usage and failures."""
    messages: list[Message] = Field(repr=False)
    """Pass these to the next turn. They carry any further research."""


class AnswerCompletedEvent(Record):
    event: Literal["AnswerCompleted"] = "AnswerCompleted"
    answer: Answer


ChatEvent = ReportProgressEvent | ReportSectionEvent | AnswerCompletedEvent


async def chat_stream(
    result: ResearchResult,
    question: str,
    model: Model | None,
    *,
    researcher: Researcher | None = None,
    messages: Sequence[Message] = (),
    **options: Any,
) -> AsyncGenerator[ChatEvent, None]:
    """Yield the checked answer, and then all that goes with it. A `researcher` is used only if the facts fall short."""
    _validate(result, question, model, options)
    settings = await asyncio.to_thread(read_options, options, model, researcher)
    calls = Calls(model, settings)
    results = [result, *(message.research for message in messages if message.research)]
    turns = [Message(role="user", content=result.query), *messages][-REMEMBERED_MESSAGES:]
    said = [f'<earlier from="{turn.role}">{as_data(shorten(turn.content, 2000))}</earlier>' for turn in turns]
    dossier = await asyncio.to_thread(Dossier, results, settings.language, question)
    labels = await labels_for(dossier, calls, use_model=True)
    # Earlier answers may quote the user's own documents, which must not shape a web query.
    history = [turn for turn in turns if turn.role == "user" or not dossier.private]

    further = None
    while True:
        yield ReportProgressEvent(stage="writing")
        draft = Draft(dossier, calls, settings, labels, "\n".join(said))
        await _answer(draft)
        if draft.written or draft.failed or further or not researcher:
            break
        yield ReportProgressEvent(stage="researching")
        further = await calls.research(researcher, lambda own: own.arun(question, history=history, earlier=results))
        if not further:
            break
        known, dossier = dossier, await asyncio.to_thread(Dossier, [*results, further], dossier.language_tag, question)
        if len(dossier.facts) == len(known.facts):
            break
    draft.source_numbers = {url: source.number for url, source in dossier.sources.items()}  # the same in every turn
    for section in draft.sections:
        yield section_event(section, draft)

    cited = set(facts_cited(draft.sections))
    report = assemble(draft, [pair for pair in dossier.disputes if cited.intersection(pair)], [], set())
    report.type, report.further_research = "answer", [further] if further else []
    text = " ".join(sentence.text for sentence in sentences_of(draft.sections) if not sentence.problems)
    reply = Message(role="assistant", content=text or labels.no_answer, research=further)
    conversation = [*messages, Message(role="user", content=question), reply]
    answer = Answer(content=answer_markdown(report), answered=bool(cited), report=report, messages=conversation)
    yield AnswerCompletedEvent(answer=answer)


async def chat(
    result: ResearchResult,
    question: str,
    model: Model | None,
    *,
    researcher: Researcher | None = None,
    messages: Sequence[Message] = (),
    **options: Any,
) -> Answer:
    stream = chat_stream(result, question, model, researcher=researcher, messages=messages, **options)
    events = [event async for event in stream]
    assert isinstance(events[-1], AnswerCompletedEvent)
    return events[-1].answer


async def _answer(draft: Draft) -> None:
    if not (facts := list(draft.dossier.facts)):
        return
    with draft.calls.tolerating("write"):
        async with aclosing(draft.compose(Assignment(facts), _TASK, draft.options.words or ANSWER_WORDS)) as sections:
            async for section in sections:
                draft.keep(section)
        return
    draft.failed = True


def _validate(result: object, question: object, model: Model | None, options: dict[str, Any]) -> None:
    expect_result(result)
    if model is None:
        raise ConfigurationError("Chat needs a model.")
    if not isinstance(question, str) or not any(map(str.isalnum, question)):
        raise ConfigurationError("The question is empty.")
    if len(question) > MAX_QUESTION_CHARS:
        raise ConfigurationError(f"The question has {len(question):,} characters; the limit is {MAX_QUESTION_CHARS:,}.")
    if misplaced := _REPORTS_ONLY & options.keys():
        raise ConfigurationError(f"The option {min(misplaced)} is for reports, not for chat.")
