"""Building on earlier turns, checkpoints and plans, and the spans that a run leaves."""

import json

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from definable_research import ConfigurationError, Message
from definable_research.testing import StaticSearch
from tests.engine.world import (
    CHAIN,
    FARM,
    LOOKUP,
    MANUALS,
    PAGES,
    SURVEY,
    Mind,
    TitleSearch,
    assert_promises,
    engine,
    keeping,
    page,
    planned,
    research,
    said,
)


async def second_turn(first, second, pages, **settings):
    """Both results, and the queries of the second."""
    search = StaticSearch(pages)
    researcher = engine(search, **settings)
    before = await researcher.arun(first)
    search.queries.clear()
    after = await researcher.arun(second, history=[Message(role="user", content=first)], earlier=[before])
    assert_promises(after, researcher.config, pages)
    return before, after, search.queries


async def test_what_is_already_answered_is_not_searched_again():
    _, after, queries = await second_turn(LOOKUP, LOOKUP, PAGES)
    assert (after.status, "62 turbines" in after.context, queries) == ("complete", True, [])


async def test_a_wider_question_searches_only_for_what_is_missing_and_keeps_citation_numbers():
    before, after, queries = await second_turn(
        "Compare Heronbase and Otterstore on replication and backups", SURVEY, MANUALS
    )
    assert all("encryption" in query for query in queries)
    assert (after.status, len(after.sources)) == ("complete", 6)
    assert {(s.number, s.url) for s in before.sources} <= {(s.number, s.url) for s in after.sources}


async def test_a_follow_up_reads_a_known_page_again_for_what_was_not_quoted():
    before = await research(LOOKUP, [page("atlas", FARM.title, "Skarvik Wind Farm has 62 turbines.")])
    history = [Message(role="user", content=LOOKUP)]
    after = await engine().arun("When did its construction begin?", history=history, earlier=[before])
    assert ("April 2019" in after.context, after.sources[0].number) == (True, 1)


async def test_another_question_word_is_another_question():
    pages = [
        page("a", "Norvane Energy", "Norvane Energy was founded by Ingrid Solheim, an engineer from Hammerfest."),
        page("b", "Utilities of Norway", "Norvane Energy has been in business since its founding in 1998."),
    ]
    before = await research("Who founded Norvane Energy?", pages[:1])
    after = await engine(pages).arun("When was Norvane Energy founded?", earlier=[before])
    assert "1998" in after.context


async def test_a_new_subject_cites_nothing_of_the_old():
    before, after, _ = await second_turn(LOOKUP, "How does Otterstore take backups?", PAGES + MANUALS)
    assert "Skarvik" not in after.context
    assert min(source.number for source in after.sources) > len(before.sources)


async def test_a_plan_can_be_seen_edited_and_run():
    search, model = StaticSearch(MANUALS), Mind(planned("Heronbase backups", "Otterstore backups"), keeping("backups"))
    assert len(await engine(search).aplan(SURVEY)) == 6
    plan = await engine(search, model).aplan(SURVEY)
    assert (plan, search.queries) == (["Heronbase backups", "Otterstore backups"], [])
    edited = [plan[0], "Otterstore encryption"]
    result = await engine(search, model).arun(SURVEY, sub_questions=edited)
    assert result.sub_questions == search.queries == edited
    assert [stage.stage for stage in result.metrics.stages] == ["compress"]


@pytest.mark.parametrize(
    "model",
    [
        None,
        Mind("no", "no"),
    ],
    ids=["no model", "useless model"],
)
async def test_a_proposed_sub_question_stands_alone(model):
    plan = await engine(model=model).aplan("Who operates Skarvik Wind Farm? When was it built?")
    assert ["Skarvik" in question for question in plan] == [True, True]


async def test_an_unedited_plan_finds_what_a_plain_run_finds():
    researcher = engine(TitleSearch(PAGES))
    approved = await researcher.arun(CHAIN, sub_questions=await researcher.aplan(CHAIN))
    assert said(approved) == said(await researcher.arun(CHAIN))


async def test_steps_of_ones_own_still_follow_a_chain():
    steps = ["Which company operates Skarvik Wind Farm?", "Who founded that company?"]
    question = "Who founded the company that operates Skarvik Wind Farm?"
    assert "Ingrid Solheim" in (await engine(TitleSearch(PAGES)).arun(question, sub_questions=steps)).context


async def checkpointed(question, search, model=None):
    saved = []

    async def save(checkpoint):
        saved.append((checkpoint, len(search.queries)))

    return await engine(search, model).arun(question, save=save), saved


@pytest.mark.parametrize("with_model", [False, True])
async def test_a_run_resumed_from_any_wave_ends_alike_and_repeats_no_search(with_model):
    model = Mind(planned("Skarvik Wind Farm operator"), keeping("operated", "founded", "born")) if with_model else None
    search = TitleSearch(PAGES)
    whole, saved = await checkpointed(CHAIN, search, model)
    assert len(saved) == whole.metrics.waves > 1
    for checkpoint, searched in saved:
        again = TitleSearch(PAGES)
        resumed = await engine(again, model).arun(CHAIN, resume=checkpoint)
        assert (said(resumed), resumed.stop_reason) == (said(whole), whole.stop_reason)
        assert again.queries == search.queries[searched:]
        assert (resumed.metrics.usage, resumed.metrics.searches) == (whole.metrics.usage, whole.metrics.searches)


@pytest.mark.parametrize(
    "spoil",
    [lambda text: text[:-9], lambda text: json.dumps(json.loads(text) | {"format_version": 2})],
    ids=["cut", "newer"],
)
async def test_an_unreadable_checkpoint_is_refused(spoil):
    _, [(checkpoint, _), *_] = await checkpointed(LOOKUP, StaticSearch([FARM]))
    with pytest.raises(ConfigurationError, match="checkpoint"):
        await engine().arun(LOOKUP, resume=spoil(checkpoint))


async def test_another_questions_checkpoint_is_refused():
    _, [(checkpoint, _), *_] = await checkpointed(LOOKUP, StaticSearch([FARM]))
    with pytest.raises(ConfigurationError, match="checkpoint"):
        await engine(MANUALS).arun(SURVEY, resume=checkpoint)


async def test_broken_text_in_a_hit_does_not_stop_a_checkpoint():
    result, saved = await checkpointed(LOOKUP, StaticSearch([page("a", "Skarvik Wind Farm \ud83d", FARM.content)]))
    assert (result.status, len(saved)) == ("complete", result.metrics.waves)


async def test_spans_nest_and_hold_no_text(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)

    def fail(material):
        raise RuntimeError(material)

    result = await research(CHAIN, TitleSearch(PAGES), Mind(planned("Skarvik Wind Farm operator"), fail))
    spans = {span.context.span_id: span for span in exporter.get_finished_spans()}
    names = [span.name.removeprefix("research.") for span in spans.values()]
    assert {(span.name, span.parent and spans[span.parent.span_id].name) for span in spans.values()} == {
        ("research.run", None),
        ("research.wave", "research.run"),
        *((f"research.{name}", "research.wave") for name in ("search", "read", "model")),
    }
    metrics = result.metrics
    assert list(map(names.count, ["wave", "search", "model"])) == [metrics.waves, metrics.searches, metrics.usage.calls]
    assert any(not span.status.is_ok for span in spans.values())
    assert "Skarvik" not in "".join(span.to_json() for span in spans.values())
