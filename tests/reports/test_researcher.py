"""Writing and chat through `DeepResearch`, with its model, limits and privacy."""

import asyncio
import json

import pytest

from definable_research import ConfigurationError, DeepResearch, DeepResearchConfig, ModelError, SearchResult
from definable_research.core.language import words
from definable_research.reports import OpenAIImages
from definable_research.testing import StaticSearch
from tests.reports.evidence import DRAFT, Writer, result

RECYCLING = "Norvolt takes back old batteries and recycles 92% of their material."
QUESTION = "Does Norvolt recycle old batteries?"
PRICES = {"writer": {"input": 0, "output": 1000}}  # a cent for each reply of the Writer; a dollar for 1,000 tokens


def engine(model, price=0.0, **settings):
    search = StaticSearch([SearchResult("https://green.example/", "Recycling Norvolt batteries", content=RECYCLING)])
    search.price = price
    return DeepResearch(model, search, DeepResearchConfig(**settings)), search


async def test_a_report_uses_the_engines_model_and_prices():
    researcher, _ = engine(Writer(DRAFT), prices=PRICES)
    report = await researcher.write_report(result(), figures=False)
    assert (report.type, report.title, report.cost) == ("full", "Norvolt and Kestrel compared", pytest.approx(0.01))
    events = [event async for event in researcher.write_report_stream(result(), figures=False)]
    assert [event.event for event in events] == ["ReportProgress", "ReportSection", "ReportSection", "ReportCompleted"]
    assert events[-1].report == report


async def test_without_a_model_there_is_only_the_brief():
    researcher, _ = engine(None)
    assert (await researcher.write_report(result())).type == "brief"
    with pytest.raises(ConfigurationError, match="needs a model"):
        await researcher.write_report(result(), type="full")
    with pytest.raises(ConfigurationError, match="needs a model"):
        await researcher.chat(result(), QUESTION)


async def test_chat_researches_with_the_engine_and_remembers():
    researcher, search = engine(Writer("-", "Norvolt recycles 92% of the material [6]."))
    events = [event async for event in researcher.chat_stream(result(), QUESTION)]
    assert [event.stage for event in events[:3]] == ["writing", "researching", "writing"]
    searched = list(search.queries)
    answer = await researcher.chat(result(), "How much, again?", messages=events[-1].answer.messages)
    assert "92%" in answer.content
    assert search.queries == searched != []


async def test_chat_can_be_kept_from_researching():
    researcher, search = engine(Writer("-"))
    assert not (await researcher.chat(result(), QUESTION, researcher=None)).answered
    assert search.queries == []


@pytest.mark.parametrize("limit", [{"max_cost": 0.5}, {"max_model_tokens": 500}])
async def test_a_call_that_could_pass_the_limit_is_not_sent(limit):
    researcher, _ = engine(model := Writer(DRAFT), prices=PRICES, **limit)
    report, answer = await researcher.write_report(result()), await researcher.chat(result(), QUESTION)
    assert model.requests == []
    assert (report.type, report.verdict.limits, answer.answered) == ("brief", ["writer_failed"], False)
    assert next(iter(limit)) in report.failures[0].reason
    assert (await researcher.write_report(result(), **dict.fromkeys(limit))).type == "full"


async def test_sections_written_side_by_side_share_the_limit():
    class SlowWriter(Writer):
        async def stream(self, request):
            await asyncio.sleep(0.2)
            async for part in super().stream(request):
                yield part

    model = SlowWriter("The Norvolt battery lasts 6,000 cycles [1].")
    researcher, _ = engine(model, prices=PRICES, max_cost=1.5)
    report = await researcher.write_report(result(), type="sources")
    assert 0 < len(model.requests) < 3
    assert "max_cost" in report.failures[0].reason


async def test_a_reply_that_breaks_off_is_counted():
    researcher, _ = engine(Writer((DRAFT, ModelError("dropped"))), prices=PRICES)
    assert (await researcher.write_report(result(), figures=False)).cost > 0.03


async def test_further_research_spends_from_the_same_limit():
    questions = ["Norvolt recycling share", "Kestrel warranty length", "Battery fire safety"]
    model = Writer(DRAFT, Critique={"questions": questions})
    researcher, search = engine(model, price=4, prices=PRICES, max_cost=10)
    report = await researcher.write_report(result(), review=1)
    assert len(search.queries) == 1
    assert 4 < report.cost + report.further_research[0].metrics.cost <= 10
    assert researcher.config.max_cost == 10


async def test_a_limit_needs_every_price():
    with pytest.raises(ConfigurationError, match="needs a price"):
        await engine(Writer(DRAFT), max_cost=1)[0].write_report(result())
    illustrator = OpenAIImages("any", base_url="http://127.0.0.1:1")
    with pytest.raises(ConfigurationError, match="illustrator"):
        await engine(Writer(DRAFT), max_cost=1, prices=PRICES)[0].write_report(result(), illustrator=illustrator)


async def test_a_critic_who_repeats_all_that_it_read_leaks_no_private_word(tmp_path):
    (folder := tmp_path / "skunkworks").mkdir()
    text = "The Norvolt battery, codenamed Bluebird, lasts 7,315 cycles at the Zeebrugge plant."
    page = f'<title>Halcyon memo</title><meta name="author" content="Quillfeather"><h2>Tamarind</h2><p>{text}</p>'
    (folder / "memo.html").write_text(page)
    secrets = {"skunkworks", "halcyon", "tamarind", "quillfeather", "codenamed", "bluebird", "315", "zeebrugge"}
    found = await DeepResearch(config=DeepResearchConfig(documents=[folder])).arun("How long does Norvolt last?")
    assert secrets <= set(words(found.model_dump_json()))

    def parrot(material):
        seen = [word for word in material.replace('"', " ").split() if secrets.intersection(words(word))]
        return json.dumps({"questions": [f"{QUESTION} {' '.join(seen)}", " ".join(seen)]})

    researcher, search = engine(Writer("Norvolt lasts 7,315 cycles [1].", Critique=parrot))
    report = await researcher.write_report(found, review=1)
    assert "Bluebird" in report.further_research[0].sub_questions[0]
    assert any("recycle" in query for query in search.queries)
    assert secrets.isdisjoint(words(" ".join(search.queries)))
