"""What reaches the context: chains, breadth, readable facts, merged facts and conflicts."""

import pytest

from definable_research.testing import StaticSearch
from tests.engine.world import (
    CHAIN,
    DATABASES,
    FARM,
    FOREIGN,
    LANGUAGES,
    LOOKUP,
    MANUALS,
    NEWS,
    PAGES,
    SURVEY,
    UNRELATED,
    TitleSearch,
    engine,
    page,
    research,
    said,
)


async def test_a_single_lookup_stops_after_one_wave():
    assert (await research(LOOKUP)).metrics.waves == 1


async def test_a_second_wave_follows_a_name_that_the_first_found():
    question = "Who founded the company that operates Skarvik Wind Farm?"
    result = await research(question, TitleSearch(PAGES), max_context_tokens=200)
    assert "operated by Norvane Energy" in result.context
    assert "by Ingrid Solheim" in result.context


async def test_a_chain_is_followed_for_three_waves_and_stays_whole():
    result = await research(CHAIN, TitleSearch(PAGES), max_context_tokens=300)
    assert result.metrics.waves == 3
    for link in ("operated by Norvane Energy", "by Ingrid Solheim", "in Hammerfest"):
        assert link in result.context


@pytest.mark.parametrize(("follow_up", "most"), [("depth", 2), ("breadth", 3)])
async def test_follow_up_sets_how_many_leads_a_wave_takes(follow_up, most):
    partners = (
        "Skarvik Wind Farm is owned by Norvane Energy, Baltic Pension Trust, Aldermoor Capital and Kestrel Marine."
    )
    search = TitleSearch([page("atlas", FARM.title, partners)])
    researcher = engine(search, follow_up=follow_up, max_waves=2)
    await researcher.arun("Who founded the companies that own Skarvik Wind Farm?")
    hops = [query for query in search.queries if "Skarvik" not in query]
    assert min(len(hops), 3) == most


@pytest.mark.parametrize("budget", [500, 4000])
async def test_every_item_and_aspect_of_a_comparison_gets_its_share(budget):
    wordy = " ".join(f"Heronbase replication slot {n} keeps log segments for standby number {n}." for n in range(60))
    result = await research(SURVEY, [page("blog", "Heronbase replication", wordy), *MANUALS], max_context_tokens=budget)
    assert len(result.sub_questions) == 6
    assert {fact.sub_question for fact in result.facts} == set(result.sub_questions)
    assert {source.url for source in result.sources} >= {manual.url for manual in MANUALS[1:]}
    assert result.status == "complete"


async def test_an_aspect_with_no_page_is_a_named_gap():
    result = await research(SURVEY, MANUALS[:-1])
    assert (result.status, [gap.topic for gap in result.gaps]) == ("partial", ["Otterstore encryption"])
    assert ">Otterstore encryption</gap>" in result.context


@pytest.mark.parametrize("queries", [["US inflation", "UK inflation"], ["C++ memory model", "C# memory model"]])
async def test_items_with_short_names_are_each_searched(queries):
    search = TitleSearch([])
    await engine(search).arun("How do they differ?", sub_questions=queries)
    assert search.queries == queries


async def test_the_best_of_unrelated_pages_is_no_evidence():
    result = await research(LOOKUP, UNRELATED)
    assert (result.status, result.sources) == ("no_evidence", [])


@pytest.mark.parametrize(
    "question", ["Who insures Skarvik Wind Farm?", "How many seabirds does Skarvik Wind Farm kill each year?"]
)
async def test_pages_on_the_subject_that_lack_the_answer_are_not_complete(question):
    assert (await research(question)).status != "complete"


async def test_another_things_figure_does_not_complete_the_answer():
    assert (await research("How many turbines does Lindesund Wind Farm have?")).status != "complete"


async def test_irrelevant_text_does_not_fill_spare_budget():
    digest = (
        "The school choir sang at the harbour on Sunday.\n\nA new bakery has opened next to the library.\n\n"
        "Skarvik Wind Farm now has 62 turbines in operation.\n\nThe football club lost its third match in a row.\n\n"
        "Bin collections move to Thursdays from next month.\n\nThe swimming pool is closed for repairs."
    )
    result = await research(LOOKUP, [FARM, page("parish", "Island news in brief", digest), *UNRELATED])
    assert "62 turbines" in result.context
    assert [word for word in ("choir", "bakery", "football", "Bin ", "pool", "cows") if word in result.context] == []


async def test_a_tiny_budget_is_not_filled_with_whatever_is_short_enough():
    context = (await research(LOOKUP, max_context_tokens=50)).context
    assert "62 turbines" in context or "<source" not in context


async def test_a_fact_keeps_the_sentence_that_names_its_subject():
    text = (
        "The harbour has served the island since 1890. Three ferries call there daily.\n\n"
        "Its newest vessel is the Havorn. She carries 120 cars and 400 passengers on the crossing to Kvalsund."
    )
    question = "Which ferry carries 120 cars to Kvalsund?"
    result = await research(question, [page("port", "Froya harbour", text)], max_context_tokens=85)
    assert "120 cars" in result.context
    assert "Havorn" in result.context


async def test_the_newer_source_leads_a_time_bound_question():
    releases = [
        page(
            f"news{year}",
            f"Heronbase {version} released",
            f"The latest Heronbase release is {version}.",
            f"{year}-06-01",
        )
        for year, version in [(2021, "7.2"), (2026, "11.0"), (2023, "9.1")]
    ]
    result = await research("What is the latest Heronbase release?", releases)
    assert str(result.sources[0].published) == "2026-06-01"
    assert 'date="2021-06-01"' in result.context or "7.2" not in result.context


@pytest.mark.parametrize("code", LANGUAGES)
async def test_other_languages_are_split_ranked_and_budgeted(code):
    question, answer, *_ = LANGUAGES[code]
    result = await research(question, [*FOREIGN.values(), *UNRELATED], max_context_tokens=90)
    assert answer in [fact.content for fact in result.facts]
    assert [source.url for source in result.sources] == [FOREIGN[code].url]
    assert result.status == "complete"


async def two_pages(question, title, *sentences, **settings):
    pages = [page(f"site{n}", title, sentence) for n, sentence in enumerate(sentences)]
    return await research(question, pages, **settings)


LONG = (
    "After a review that lasted most of the winter, Norvane Energy said that it would cut {} jobs at its Bergen yard."
)


@pytest.mark.parametrize(
    ("question", "title", "sentence", "values"),
    [
        ("Is Veltrazin approved for children?", "Veltrazin", "Veltrazin {} approved for children.", ("is", "is not")),
        ("How many jobs will Norvane Energy cut?", "Norvane Energy", LONG, (410, 290)),
        ("What is the daily dose of Veltrazin?", "Veltrazin", "The daily dose of Veltrazin is {} mg.", (1.5, 15)),
        ("青川大桥的总投资是多少？", "青川大桥", "青川大桥的总投资为{}元。", ("42亿", "51亿")),
    ],
    ids=["denial", "number", "decimal", "chinese"],
)
async def test_a_conflict_is_flagged_with_both_sides(question, title, sentence, values):
    sides = [sentence.format(value) for value in values]
    result = await two_pages(question, title, *sides)
    [conflict] = result.contradictions
    assert {conflict.fact_a.content, conflict.fact_b.content} == set(sides)
    assert conflict.reason
    assert "<conflict>" in result.context
    assert "Sources disagree" in result.report


@pytest.mark.parametrize("budget", range(80, 320, 30))
async def test_no_budget_shows_a_disputed_figure_as_settled(budget):
    sides = LONG.format(410), LONG.format(290)
    result = await two_pages("How many jobs will Norvane cut?", "Norvane Energy", *sides, max_context_tokens=budget)
    assert ("410" in result.context) == ("290" in result.context)


async def test_a_many_sided_conflict_states_each_side_once():
    figures = (410, 290, 350, 520)
    result = await two_pages("How many jobs will Norvane cut?", "Norvane Energy", *map(LONG.format, figures))
    assert [result.context.count(f"cut {figure} jobs") for figure in figures] == [1] * 4


@pytest.mark.parametrize(
    ("question", "sentences"),
    [
        ("How many staff has Norvane had?", ["Norvane had 900 staff in 2022.", "Norvane had 1,200 staff in 2024."]),
        (
            "What revenue did Norvane and Aldermoor report?",
            ["Norvane reported revenue of $4 billion.", "Aldermoor reported revenue of $7 billion."],
        ),
    ],
)
async def test_other_years_and_other_companies_are_no_conflict(question, sentences):
    result = await two_pages(question, "Energy sector results", *sentences)
    assert (sorted(said(result).splitlines()), result.contradictions) == (sorted(sentences), [])


async def test_one_amount_written_two_ways_is_one_fact():
    sentences = [f"The Erlen tunnel cost {amount} euros." for amount in ("2 billion", "2,000 million")]
    [fact] = (await two_pages("What did the Erlen tunnel cost?", "Erlen tunnel", *sentences)).facts
    assert (sorted(evidence.quote for evidence in fact.evidence), fact.independent_sources) == (sentences, 2)


async def test_a_wire_story_on_five_sites_is_stated_once_and_counts_once():
    copies = [page(f"paper{n}", f"{NEWS.title} | Paper {n}", NEWS.content) for n in range(5)]
    result = await research("What did Skarvik Wind Farm cost?", copies)
    [fact] = [fact for fact in result.facts if "11 billion" in fact.content]
    assert (len(fact.evidence), fact.independent_sources, result.context.count("11 billion")) == (5, 1, 1)
    assert all(copy.url in result.context for copy in copies)


async def test_an_explanation_draws_on_the_page_about_its_subject():
    result = await research("How does replication work in Otterstore?", MANUALS)
    assert DATABASES["Otterstore"]["Replication"] in result.context
    assert "Otterstore" in result.sources[0].title


async def test_a_date_is_never_followed_as_if_it_were_a_name():
    ship = page("ship", "Havorn", "The Havorn was launched on February 21 by Kvalsund Yard. It sailed in March.")
    search = StaticSearch([ship])
    await research("Who founded the builder of the Havorn?", search)
    assert any(query.startswith("Kvalsund Yard") for query in search.queries)
    assert not any("February" in query or "March" in query for query in search.queries)
