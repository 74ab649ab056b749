"""A good model helps, a bad one does no harm, and neither overspends."""

import asyncio
import json
import random
from datetime import date

import pytest

from definable_research import ConfigurationError, OpenAIChat, Price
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
    numbered,
    page,
    planned,
    research,
    said,
)
from tests.model_server import ModelServer, Say, refuse

QUERY = "Skarvik turbine count"
PLAN, SELECT = planned(QUERY), keeping("62 turbines")
PRICES = {"house-model": Price(input=2, output=10, cached=1)}


@pytest.fixture
def remote(serve):
    """The OpenAI SDK, talking to a server that plans and selects as told."""

    async def start(plan=PLAN, select=SELECT, name="house-model"):
        mind = Mind(plan, select)
        start.server = ModelServer(lambda body: mind.reply(body["messages"][-1]["content"]))
        return OpenAIChat(name, base_url=await serve(start.server.handle), api_key="sk-test-key", max_retries=0)

    return start


async def test_calls_are_dated_capped_and_costed(remote):
    result = await research(LOOKUP, model=await remote(), prices=PRICES)
    assert (result.status, result.sub_questions, result.failures) == ("complete", [QUERY], [])
    for body in remote.server.bodies:
        assert str(date.today()) in body["messages"][0]["content"]
        assert (body["reasoning_effort"], body["max_tokens"] < 10_000) == ("none", True)
    one_call = (70 * 2 + 30 * 1 + 20 * 10) / 1e6
    assert [tuple(dict(stage).values()) for stage in result.metrics.stages] == [
        (1, 100, 30, 20, stage, "house-model", pytest.approx(one_call)) for stage in ("plan", "compress")
    ]
    assert (result.metrics.usage.total_tokens, result.metrics.cost) == (240, pytest.approx(2 * one_call))


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{PLAN}\n```",
        f"Here is the plan:\n{PLAN}\nLet me know if you need more.",
        f"<think>Perhaps {planned('private musing')}? No.</think>{PLAN}",
        f"Perhaps {planned('private musing')}? No.</think>{PLAN}",
        Say(PLAN[:-2] + ', {"query": "private mus', stop="length"),
    ],
    ids=["fence", "prose", "think", "unopened think", "cut short"],
)
async def test_a_wrapped_plan_is_used_and_no_reasoning_is_searched(remote, reply):
    search = StaticSearch(PAGES)
    result = await research(LOOKUP, search, await remote(reply))
    assert (result.sub_questions, "private" in str(search.queries)) == ([QUERY], False)


USELESS = {
    "empty object": "{}",
    "bare list": "[1, 2]",
    "nulls": '{"queries": null, "keep": null}',
    "blank": " ",
    "out of range": '{"queries": [""], "keep": [330]}',
    "all reasoning": Say(thinking="Let me think.", stop="length"),
    "endless": Say("and so on ", then="repeat"),
    "dropped": Say('{"sub_q', then="drop"),
    "429": lambda _: refuse(429, "Rate limit reached"),
    "500": lambda _: refuse(500, "The server had an error"),
    "overflow": lambda _: refuse(400, "This model's maximum context length is 2048 tokens"),
}


@pytest.mark.parametrize("kind", USELESS)
async def test_a_useless_reply_loses_no_evidence_and_is_listed(remote, kind):
    result = await research(LOOKUP, model=await remote(USELESS[kind], USELESS[kind]))
    assert (result.status, "62 turbines" in result.context) == ("complete", True)
    assert {(f.stage, f.target) for f in result.failures} == {("model", "plan"), ("model", "compress")}


async def test_a_silent_model_cannot_use_up_the_run(remote):
    model = await remote(Say(then="hang"), Say(then="hang"))
    result = await asyncio.wait_for(research(LOOKUP, model=model, timeout=1.8), 15)
    assert "62 turbines" in result.context
    assert result.failures[0].reason == "no complete reply in time"


@pytest.mark.parametrize("stage", ["plan", "select"])
@pytest.mark.parametrize(("status", "cause"), [(401, "Incorrect API key: sk-test-key"), (404, "No such model")])
async def test_a_wrong_key_or_model_raises_at_once(remote, stage, status, cause):
    with pytest.raises(ConfigurationError, match=str(status)) as raised:
        await research(LOOKUP, model=await remote(**{stage: lambda _: refuse(status, cause)}))
    assert len(remote.server.bodies) <= 2
    assert "sk-test-key" not in str(raised.value)


async def test_what_the_model_finds_missing_is_searched_and_a_third_wave_fact_is_kept():
    def select(material):
        query = "Ingrid Solheim birthplace" if "Solheim" in material else "Norvane Energy founder"
        missing = [] if "Hammerfest" in material else [{"sub_question": 1, "query": query}]
        return keeping("an offshore", "operated by", "founded in", "Hammerfest", missing=missing)(material)

    model = Mind(planned("Skarvik Wind Farm operator"), select)
    result = await research(CHAIN, TitleSearch(PAGES), model, max_context_tokens=250)
    assert (result.metrics.waves, result.status) == (3, "complete")
    assert all(link in result.context for link in ("by Norvane Energy", "by Ingrid Solheim", "in Hammerfest"))


async def test_a_late_failure_keeps_earlier_facts(remote):
    replies = [keeping("operated by", missing=[{"sub_question": 1, "query": "Norvane Energy founder"}])]
    select = lambda material: replies.pop()(material) if replies else refuse(500, "Overloaded")  # noqa: E731
    result = await research(CHAIN, TitleSearch(PAGES), await remote(planned("Skarvik Wind Farm operator"), select))
    assert "operated by Norvane Energy" in result.context
    assert "by Ingrid Solheim" in result.context
    assert {failure.target for failure in result.failures} == {"compress"}


async def test_a_query_is_searched_while_the_plan_is_still_streaming(remote):
    search = StaticSearch(PAGES)
    model = await remote(Say(PLAN[:-2] + ",", then="hang"))
    async with asyncio.timeout(10):
        events = engine(search, model).arun_stream(LOOKUP)
        while QUERY not in search.queries:
            await anext(events)
        await events.aclose()
    assert len(remote.server.bodies) == 1


async def test_rewordings_are_dropped_and_the_run_stops():
    wordings = ["Skarvik Wind Farm insurer", "insurer of the Skarvik wind farm", "Skarvik wind farms insurers"]
    select = json.dumps({"keep": [], "missing": [{"sub_question": 1, "query": wordings[2]}]})
    search = StaticSearch(PAGES)
    result = await research(
        "Who insures Skarvik Wind Farm?", search, Mind(planned(*wordings[:2]), select), depth="deep"
    )
    assert len(set(wordings) & set(search.queries)) <= 1
    assert (result.status, result.stop_reason in ("no_new_queries", "low_novelty")) == ("partial", True)


async def test_a_good_choice_gets_into_a_tight_budget():
    question = "How powerful is Skarvik Wind Farm?"
    assert "496 megawatts" not in (await research(question, [FARM], max_context_tokens=100)).context
    model = Mind(planned(question), keeping("496 megawatts", "an offshore wind farm"))
    assert "496 megawatts" in (await research(question, [FARM], model, max_context_tokens=100)).context


@pytest.mark.parametrize("others", [(), ("62 turbines", "an offshore wind farm")], ids=["alone", "with the obvious"])
async def test_a_good_choice_that_shares_no_word_with_the_question_gets_in(others):
    question = "How big are the rotors of the turbines at Skarvik Wind Farm?"
    model = Mind(planned(question), keeping("81 metres", *others))
    assert "81 metres" in (await research(question, model=model, max_context_tokens=160)).context


async def test_valid_but_random_choices_do_no_harm():
    def guess(material):
        numbers = list(numbered(material))
        pairs = [luck.sample(numbers, 2) for _ in range(2)]
        return json.dumps({"keep": luck.sample(numbers, 3), "same": pairs[:1], "conflicts": pairs[1:]})

    luck, model = random.Random(1), Mind(planned(LOOKUP), guess)
    results = [await research(LOOKUP, model=model, max_context_tokens=130) for _ in range(40)]
    assert sum("62 turbines" in result.context for result in results) >= 36
    assert sum(bool(result.contradictions) for result in results) <= 2


@pytest.mark.parametrize(
    ("other", "ruling", "facts", "conflicts"),
    [
        ("Skarvik Wind Farm is run by Norvane Energy.", "same", 1, 0),
        ("Skarvik Wind Farm is operated by Aldermoor Power.", "conflicts", 2, 1),
        ("Skarvik Wind Farm is not operated by Norvane Energy.", "same", 2, 1),
    ],
)
async def test_the_model_rules_on_doubts_but_cannot_merge_a_denial(other, ruling, facts, conflicts):
    pages = [page("a", FARM.title, "Skarvik Wind Farm is operated by Norvane Energy."), page("b", FARM.title, other)]
    model = Mind(planned("Skarvik operator"), json.dumps({"keep": [1, 2], ruling: [[1, 2]]}))
    result = await research("Who operates Skarvik Wind Farm?", pages, model)
    assert (len(result.facts), len(result.contradictions)) == (facts, conflicts)


@pytest.mark.parametrize(("name", "shown"), [("Havorn", True), ("Titanic", False)])
async def test_the_model_may_name_a_subject_only_from_the_page(name, shown):
    def select(material):
        [number] = [number for number, text in numbered(material).items() if "120 cars" in text]
        return json.dumps({"keep": [number], "subjects": [{"sentence": number, "name": name}]})

    port = page("port", "Froya harbour", "The newest ferry is the Havorn. She carries 120 cars to Kvalsund.")
    result = await research(
        "Which ferry carries 120 cars to Kvalsund?", [port], Mind(planned("Kvalsund ferry"), select)
    )
    assert (f"({name}) She carries" in said(result)) == shown


async def test_a_list_price_is_used_and_an_unknown_one_is_none(remote):
    assert (await research(LOOKUP, model=await remote(name="gpt-4o-mini"))).metrics.cost > 0
    assert (await research(LOOKUP, model=await remote())).metrics.cost is None
    with pytest.raises(ConfigurationError, match="house-model"):
        await research(LOOKUP, model=await remote(), max_cost=1)


async def test_paid_searches_count_and_stop_at_max_cost():
    search = StaticSearch(MANUALS)
    search.price = 0.01
    result = await research(SURVEY, search, max_cost=0.035)
    assert (len(search.queries), result.metrics.cost) == (3, pytest.approx(0.03))
    assert (result.status, result.stop_reason) == ("partial", "spend_limit")
    search.price = None
    with pytest.raises(ConfigurationError, match="price of a search"):
        await research(SURVEY, search, max_cost=1)


@pytest.mark.parametrize("limit", [{"max_cost": 0.0001}, {"max_model_tokens": 100}], ids=str)
async def test_a_limit_is_checked_before_spending(remote, limit):
    result = await research(LOOKUP, model=await remote(), prices=PRICES, **limit)
    assert (remote.server.bodies, result.stop_reason, result.status) == ([], "spend_limit", "partial")
    assert "62 turbines" in result.context
    assert next(iter(limit)) in result.failures[0].reason


async def test_no_call_is_allowed_more_output_than_the_limit_has_left(remote):
    await research(LOOKUP, model=await remote(), max_model_tokens=3000)
    assert all(body["max_tokens"] <= 3000 for body in remote.server.bodies)


async def test_a_plan_in_the_questions_own_words_cannot_turn_a_chain_into_a_survey():
    model = Mind(planned("founder born", "company operates", kind="overview"), keeping("operated by", "founded in"))
    assert "Hammerfest" in (await research(CHAIN, model=model)).context


async def test_an_empty_plan_from_a_model_that_proves_unreliable_is_dropped():
    def worst_choice(material):
        return json.dumps({"keep": [number for number, text in numbered(material).items() if "visitor" in text]})

    model = Mind(planned("Skarvik wind", "many farm"), worst_choice)
    result = await research(LOOKUP, model=model)
    assert (result.sub_questions, result.status) == ([LOOKUP], "complete")
    assert "62 turbines" in result.context
