"""DeepResearch as its caller sees it: results, events, settings and stop reasons."""

import asyncio
import json
import logging
from contextlib import aclosing
from datetime import date

import pytest
from pydantic import TypeAdapter, ValidationError

from definable_research import (
    ConfigurationError,
    DeepResearch,
    DeepResearchConfig,
    ResearchEvent,
    ResearchResult,
    SearchError,
)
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
    engine,
    keeping,
    page,
    planned,
    research,
    said,
)

RIVAL = page("wiki", "Skarvik Wind Farm", "The farm has 48 turbines with a combined capacity of 496 megawatts.")


class Slow(StaticSearch):
    def __init__(self, pages, seconds):
        super().__init__(pages)
        self.seconds, self.open, self.peak = seconds, 0, 0

    async def search(self, query, max_results=10):
        self.open += 1
        self.peak = max(self.peak, self.open)
        try:
            await asyncio.sleep(self.seconds(query))
            return await super().search(query, max_results)
        finally:
            self.open -= 1


async def test_a_lookup_fills_every_field():
    result = await research(LOOKUP)
    assert (result.query, result.sub_questions) == (LOOKUP, [LOOKUP])
    assert (result.status, result.stop_reason, result.gaps, result.failures) == ("complete", "covered", [], [])
    source, cku, metrics = result.sources[0], result.ckus[0], result.metrics
    assert (source.number, source.url, source.title, source.published) == (1, FARM.url, FARM.title, date(2024, 3, 5))
    assert (cku.source_url, cku.source_title, len(cku.facts)) == (FARM.url, FARM.title, source.fact_count)
    assert 0.3 <= cku.relevance_score == source.relevance_score <= 1
    assert 0 < cku.compression_ratio <= 1
    assert "62 turbines with a combined capacity of 496 megawatts. [1]" in result.report
    assert f"[1] Skarvik Wind Farm, 2024-03-05 <{FARM.url}>" in result.report
    assert 'date="2024-03-05"' in result.context
    assert any("Skarvik Wind Farm" in fact.entities for fact in result.facts)
    assert (len(metrics.novelty), metrics.usage.calls, metrics.cost) == (metrics.waves, 0, 0)
    assert metrics.sources_read >= metrics.sources_used == len(result.sources)
    assert metrics.facts_extracted >= metrics.facts_used == len(result.facts)
    assert min(metrics.duration_ms, metrics.searches, metrics.compression_ratio) > 0


async def test_events_tell_the_story_and_round_trip():
    events = [event async for event in engine(TitleSearch(PAGES)).arun_stream(CHAIN, depth="deep")]
    started, *progress, done = events
    result = done.result
    assert (started.event, started.query, started.depth) == ("DeepResearchStarted", CHAIN, "deep")
    assert {event.event for event in progress} == {"DeepResearchProgress"}
    assert [event.wave for event in progress] == sorted(event.wave for event in progress)
    assert (progress[0].gaps_remaining, progress[0].facts_extracted) == (1, 0)
    assert f"Read {FARM.url}" in [event.message for event in progress]
    last = progress[-1]
    assert (last.sources_read, last.novelty) == (result.metrics.sources_read, result.metrics.novelty)
    assert (last.facts_extracted, last.gaps_remaining) == (result.metrics.facts_extracted, len(result.gaps))
    assert (done.event, done.waves_executed) == ("DeepResearchCompleted", last.wave)
    assert (done.sources_used, done.duration_ms) == (len(result.sources), result.metrics.duration_ms)
    assert [TypeAdapter(ResearchEvent).validate_json(event.model_dump_json()) for event in events] == events


async def test_the_completed_event_counts_as_the_result_does():
    *_, done = [event async for event in engine([FARM, RIVAL]).arun_stream(LOOKUP)]
    assert done.contradictions_found == len(done.result.contradictions) == 1


async def test_facts_extracted_means_one_thing():
    *_, done = [event async for event in engine(max_context_tokens=100).arun_stream(LOOKUP)]
    assert done.facts_extracted == done.result.metrics.facts_extracted


async def test_a_saved_result_loads_again_and_an_unknown_version_does_not():
    result = await research(LOOKUP, [FARM, RIVAL])
    saved = json.loads(result.model_dump_json())
    assert ResearchResult.model_validate(saved) == result
    with pytest.raises(ValidationError, match="format_version"):
        ResearchResult.model_validate(saved | {"format_version": 2})


@pytest.mark.parametrize(
    ("settings", "limits"),
    [
        ({"depth": "quick"}, (1, 8, 3, 60)),
        ({}, (3, 15, 5, 120)),
        ({"depth": "deep"}, (5, 30, 8, 300)),
        ({"depth": "deep", "max_waves": 3, "max_sources": 15, "parallel_searches": 5, "timeout": 9}, (3, 15, 5, 9)),
    ],
)
def test_depth_sets_the_limits_and_an_explicit_value_wins(settings, limits):
    assert DeepResearchConfig(**settings).limits == limits


@pytest.mark.parametrize(
    "settings",
    [{"depht": "deep"}, {"depth": "huge"}, {"max_waves": 0}, {"min_relevance": 2}, {"max_context_tokens": 10}],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        DeepResearchConfig(**settings)


@pytest.mark.parametrize("name", ["model", "search_provider", "config"])
def test_a_wrong_part_is_named(name):
    with pytest.raises(ConfigurationError, match=name):
        DeepResearch(**{name: "deep"})


@pytest.mark.parametrize(
    ("question", "cause"), [("", "empty"), (" ?\n", "empty"), (None, "text"), ("why " * 60_000, "limit")], ids=range(4)
)
async def test_a_bad_question_is_named(question, cause):
    with pytest.raises(ConfigurationError, match=cause):
        await engine().arun(question)


@pytest.mark.parametrize(
    "options",
    [{"sub_questions": LOOKUP}, {"history": [{"role": "user", "content": "Hi"}]}, {"earlier": ["{}"]}, {"dept": 1}],
    ids=lambda options: next(iter(options)),
)
async def test_a_wrong_run_option_is_named(options):
    with pytest.raises(ConfigurationError, match=next(iter(options))):
        await engine().arun(LOOKUP, **options)


async def test_search_fn_overrides_the_provider():
    config = DeepResearchConfig(search_provider="serpapi", search_fn=StaticSearch(PAGES).search)
    assert "62 turbines" in (await DeepResearch(config=config).arun(LOOKUP)).context


async def test_documents_alone_are_researched_locally(tmp_path):
    (tmp_path / "farm.md").write_text(f"# {FARM.title}\n\n{FARM.content}")
    result = await DeepResearch(config=DeepResearchConfig(documents=tmp_path)).arun(LOOKUP)
    assert "62 turbines" in result.context
    assert [source.private for source in result.sources] == [True]


async def test_parallel_searches_limits_concurrency_and_drops_no_query():
    search = Slow(MANUALS, lambda query: 0.02)
    result = await research(SURVEY, search, parallel_searches=2, max_sources=3)
    assert search.peak == 2
    assert set(search.queries) >= set(result.sub_questions)
    assert (len(result.sub_questions), result.metrics.searches) == (6, len(search.queries))


async def test_min_relevance_is_a_floor():
    question = "Who operates Skarvik Wind Farm, and who founded that company?"
    scores = [source.relevance_score for source in (await research(question, min_relevance=0)).sources]
    floor = (min(scores) + max(scores)) / 2
    kept = [source.relevance_score for source in (await research(question, min_relevance=floor)).sources]
    assert min(scores) < floor <= min(kept)


@pytest.mark.parametrize(("form", "conflict"), [("xml", "<conflict>"), ("markdown", "### Sources disagree")])
async def test_citations_and_contradictions_can_be_left_out(form, conflict):
    full, uncited, calm = [
        (await research(LOOKUP, [FARM, RIVAL], context_format=form, **settings)).context
        for settings in ({}, {"include_citations": False}, {"include_contradictions": False})
    ]
    assert [(FARM.url in text, conflict in text) for text in (full, uncited, calm)] == [
        (True, True),
        (False, True),
        (True, False),
    ]
    assert all("62 turbines" in text and "48 turbines" in text for text in (full, uncited, calm))
    assert "[1]" not in uncited


async def test_the_compression_model_selects_and_the_main_model_plans():
    main, cheap = Mind(planned("Skarvik turbines"), None), Mind(None, keeping("62 turbines"))
    cheap.id = "cheap"
    result = await research(LOOKUP, model=main, compression_model=cheap)
    assert {(stage.stage, stage.model) for stage in result.metrics.stages} == {("plan", "mind"), ("compress", "cheap")}
    assert result.failures == []


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"depth": "quick"}, "max_waves"), ({"max_waves": 1}, "max_waves"), ({"max_sources": 1}, "max_sources")],
)
async def test_a_limit_ends_a_chain(settings, reason):
    result = await research(CHAIN, TitleSearch(PAGES), **settings)
    assert (result.stop_reason, result.metrics.waves, result.metrics.sources_read) == (reason, 1, 1)


async def test_a_chain_cut_off_by_a_limit_is_partial():
    result = await research(CHAIN, TitleSearch(PAGES), max_waves=1)
    assert result.status == "partial"
    assert [(gap.topic, bool(gap.suggested_queries)) for gap in result.gaps] == [(CHAIN, True)]


@pytest.mark.parametrize(("threshold", "reason", "waves"), [(0.2, "low_novelty", 2), (0, "max_waves", 3)])
async def test_a_wave_that_brings_nothing_new_ends_the_run(threshold, reason, waves):
    queries = iter(["Skarvik insurance underwriter", "offshore policy broker Lloyds", "marine liability cover"])
    missing = lambda _: json.dumps({"keep": [], "missing": [{"sub_question": 1, "query": next(queries)}]})  # noqa: E731
    copies = (page(f"copy{n}", FARM.title, FARM.content) for n in range(99))

    class Mirrors:
        async def search(self, query, max_results=10):
            return [next(copies)]

    question = "Who insures Skarvik Wind Farm?"
    result = await research(
        question, Mirrors(), Mind(planned(question), missing), early_termination_threshold=threshold
    )
    assert (result.stop_reason, result.metrics.waves) == (reason, waves)
    assert result.metrics.novelty[1] < 0.2 < result.metrics.novelty[0]


async def test_nothing_found_is_a_result_and_not_a_failure():
    result = await research(LOOKUP, [])
    assert (result.status, result.stop_reason, result.failures) == ("no_evidence", "no_new_queries", [])
    assert [(gap.topic, gap.status) for gap in result.gaps] == [(LOOKUP, "missing")]
    assert "skarvik" in result.gaps[0].suggested_queries[0].lower()
    assert "no usable evidence" in result.context
    assert "no usable evidence" in result.report


async def test_a_failed_search_is_not_nothing_found():
    class Broken:
        async def search(self, query, max_results=10):
            raise SearchError("intranet: the index is offline")

    result = await research(LOOKUP, Broken())
    assert (result.status, result.stop_reason) == ("no_evidence", "search_failed")
    assert {(failure.stage, failure.reason) for failure in result.failures} == {
        ("search", "intranet: the index is offline")
    }


async def test_the_deadline_returns_what_there_is():
    await research(SURVEY, MANUALS)  # the word lists load once
    search = Slow([page for page in MANUALS if "Heron" in page.title], lambda query: 60 * ("Otter" in query))
    result = await asyncio.wait_for(research(SURVEY, search, timeout=0.8), 10)
    assert (result.status, result.stop_reason, search.open) == ("partial", "timeout", 0)
    assert "write-ahead log" in said(result)
    assert {failure.reason for failure in result.failures} == {"no reply before the deadline"}


async def test_leaving_the_stream_cancels_everything():
    search, before = Slow(MANUALS, lambda query: 60 * ("Otter" in query)), asyncio.all_tasks()
    async with aclosing(engine(search).arun_stream(SURVEY)) as events:
        async for event in events:
            if event.event == "DeepResearchProgress":
                assert search.open
                break
    assert (search.open, asyncio.all_tasks() - before) == (0, set())


async def test_concurrent_runs_on_one_engine_equal_lone_runs():
    researcher, questions = engine(PAGES + MANUALS), [LOOKUP, SURVEY] * 2
    together = await asyncio.gather(*map(researcher.arun, questions))
    for question, result in zip(questions, together, strict=True):
        assert set(said(result).splitlines()) == set(said(researcher.run(question)).splitlines())


async def test_a_run_prints_logs_and_writes_nothing(capfd, caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    handlers = list(logging.root.handlers)
    assert (await research(CHAIN, model=Mind("no", "no"))).failures
    assert (capfd.readouterr(), caplog.records, logging.root.handlers) == (("", ""), [], handlers)
    assert list(tmp_path.iterdir()) == []
