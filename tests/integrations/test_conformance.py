"""What every host promises, with the real framework, the real engine and a model served on loopback."""

import asyncio
import itertools
import json
import threading
from functools import partial

import pytest

from definable_research import ConfigurationError, DeepResearch, SearchError, SearchResult, link_citations
from definable_research.layer.prompts import GUIDE
from definable_research.layer.transcripts import text_of
from tests.integrations import hosts
from tests.model_server import Say, refuse

KETTLE, BICYCLE = "How much water does the Zephyr kettle hold?", "What does the Orbit bicycle weigh?"
LAMP = "How much power does the Nimbus lamp draw?"
LIVE_STREAMS = (hosts.LangChain, hosts.AgnoStreamed)

both_triggers = pytest.mark.parametrize("trigger", ["always", "tool"])


@pytest.fixture(params=hosts.HOSTS, ids=lambda host: host.__name__)
def build(request, stage):
    def build(after_history=False, setup=None, on_event=stage.events.append, **settings):
        options = {"after_history": after_history, "on_event": on_event}
        return request.param(stage.url, setup or stage.config(**settings), **options)

    return build


@pytest.fixture(params=["async", "sync"])
def talk(request, in_thread):
    """Begin a conversation, and return the function that asks in it."""
    return lambda host: host.chat().ask if request.param == "async" else partial(in_thread, host.chat().ask_sync)


def researching(*queries):
    return Say(calls=[("deep_research", {"query": query}) for query in queries])


def numbers(results):
    return sorted({(source.number, source.title) for result in results for source in result.sources})


def questions(body):
    return [text_of(message["content"]) for message in body["messages"] if message["role"] == "user"]


async def test_research_runs_once_a_turn_and_follows_the_instructions(stage, build, talk):
    stage.answers = [Say(calls=[("clock", {})]), "It holds 1.7 litres [1], not [7]."]
    answer, [result] = await talk(build())(KETTLE)
    assert "1.7 litres" in result.context
    assert [stage.system(body) for body in stage.prompts] == [f"Be brief.\n\n{GUIDE}\n\n{result.context}"] * 2
    assert questions(stage.prompts[0]) == stage.started == [KETTLE]
    assert '"deep_research"' not in json.dumps(stage.prompts), "neither the tool nor the notes are sent"
    citations = link_citations(answer, [result])
    assert ([source.url for source in citations.sources], citations.unknown) == (["https://a.example/kettle"], [7])


async def test_a_follow_up_is_understood_and_sources_keep_their_numbers(stage, build, talk):
    ask = talk(build())
    for question in (BICYCLE, KETTLE, "And its price?"):
        _, results = await ask(question)
    assert "Zephyr" in results[2].query
    assert [[source.number for source in result.sources] for result in results] == [[1], [2], [2]]
    assert "49 euros" in stage.system(stage.prompts[2])
    assert json.dumps([stage.prompts[2].get("system"), stage.prompts[2]["messages"]]).count("</research_context>") == 1


async def test_auto_asks_the_hosts_model(stage, build, talk):
    stage.structured["ResearchDecision"] = lambda body: json.dumps({"needs_research": "Zephyr" in questions(body)[0]})
    stage.answers = [Say(calls=[("clock", {})]), "4", "So it is [1]."]
    ask = talk(build(trigger="auto"))
    assert await ask("What is 2+2?") == ("4", [])
    assert (stage.asked, stage.search.queries) == (["ResearchDecision"], [])
    _, [result] = await ask(KETTLE)
    assert "1.7 litres" in result.context in stage.system(stage.prompts[-1])


async def test_the_tool_researches_on_demand_with_unique_numbers(stage, build, talk):
    stage.answers = ["4", researching(KETTLE, BICYCLE), researching("?"), "Both.", researching(LAMP, KETTLE), "Done."]
    ask = talk(build(trigger="tool"))
    assert (await ask("What is 2+2?"), stage.search.queries) == (("4", []), [])
    _, first = await ask("Compare them")
    _, results = await ask("And the lamp?")
    assert (len(first), len(results)) == (2, 4)
    assert [number for number, _ in numbers(results)] == [1, 2, 3]
    assert numbers(results) == [*numbers(first), (3, "Nimbus lamp")]
    sent = json.dumps(stage.prompts[-1]["messages"])
    assert all(json.dumps(result.context) in sent for result in results)
    assert "Nothing was researched" in sent
    assert stage.system(stage.prompts[-1]) == f"Be brief.\n\n{GUIDE}"


async def test_the_block_can_follow_the_history(stage, build, talk):
    stage.answers = [Say(calls=[("clock", {})]), "So it is [1]."]
    ask = talk(build(after_history=True))
    await ask(KETTLE)
    _, [first, second] = await ask(BICYCLE)
    assert {stage.system(body) for body in stage.prompts} == {f"Be brief.\n\n{GUIDE}"}
    assert questions(stage.prompts[0])[0] == questions(stage.prompts[1])[0] == f"{first.context}\n\n{KETTLE}"
    assert list(filter(None, questions(stage.prompts[2]))) == [KETTLE, f"{second.context}\n\n{BICYCLE}"]


async def test_the_hosts_model_serves_research_unless_an_engine_is_given(stage, build, talk):
    _, [result] = await talk(build())(f"{KETTLE} And {BICYCLE}")
    usage = result.metrics.usage
    assert stage.asked
    assert (usage.input_tokens, usage.output_tokens) == (100 * len(stage.asked), 20 * len(stage.asked))
    stage.asked.clear()
    await talk(build(setup=DeepResearch(config=stage.config())))(KETTLE)
    assert not stage.asked


@both_triggers
async def test_events_arrive_while_research_runs(stage, build, talk, trigger):
    async def search(query, max_results=10):
        async with asyncio.timeout(10):
            while not all(listeners):  # noqa: ASYNC110 (they may be in another thread)
                await asyncio.sleep(0.005)
        return await stage.search.search(query)

    stage.answers = [researching(KETTLE), "Done."] if trigger == "tool" else ["Done."]
    host = build(search_fn=search, trigger=trigger)
    listeners = [stage.events, host.streamed] if isinstance(host, LIVE_STREAMS) else [stage.events]
    _, [result] = await talk(host)(KETTLE)
    kinds = [kind for kind, _ in itertools.groupby(event.event for event in stage.events)]
    assert kinds == ["DeepResearchStarted", "DeepResearchProgress", "DeepResearchCompleted"]
    assert stage.events[-1].result == result
    assert "1.7 litres" in result.context
    assert listeners[-1] == stage.events


@both_triggers
async def test_a_wrong_setting_fails_the_run(stage, build, talk, trigger):
    async def search(query, max_results=10):
        raise ConfigurationError("the search key was refused")

    stage.answers = [researching(KETTLE), "Done."] if trigger == "tool" else ["Done."]
    with pytest.raises(Exception, match="the search key was refused"):
        await talk(build(search_fn=search, trigger=trigger))(KETTLE)


async def test_failures_are_listed_and_the_model_is_told(stage, build):
    async def search(query, max_results=10):
        raise SearchError("the backend is down")

    stage.structured["any"] = lambda body: refuse(500, "trouble with secret-key")
    _, [result] = await build(search_fn=search).chat().ask(f"{KETTLE} And {BICYCLE}")
    assert (result.status, {failure.stage for failure in result.failures}) == ("no_evidence", {"search", "model"})
    assert stage.system(stage.prompts[0]).endswith(result.context)
    assert "secret-key" not in result.model_dump_json()


async def test_a_wrong_model_key_fails_at_once(stage, build):
    stage.structured["any"] = lambda body: refuse(401, "wrong key: secret-key")
    with pytest.raises(Exception, match="HTTP 401") as caught:
        await build(trigger="auto").chat().ask(KETTLE)
    assert ("secret-key" in str(caught.value), stage.search.queries, stage.prompts) == (False, [], [])


@both_triggers
async def test_conversations_with_identical_texts_never_share_evidence(stage, build, trigger):
    serials, searching, all_in_mid_turn = itertools.count(), asyncio.Lock(), asyncio.Barrier(2)

    async def overlap(event):
        """The turns overlap but the searches do not, so each finds a page of its own."""
        if event.event == "DeepResearchStarted":
            await searching.acquire()
        elif event.event == "DeepResearchCompleted":
            searching.release()
            await asyncio.wait_for(all_in_mid_turn.wait(), 10)

    async def search(query, max_results=10):
        page = "The Zephyr kettle holds 1.7 litres of water. The Orbit bicycle weighs 9 kilograms in total."
        return [SearchResult(f"https://site{next(serials)}.example/", "Zephyr and Orbit", content=page)]

    def answer(body):
        asked = body.get("tools") and "deep_research" in json.dumps(body["tools"]) and body["messages"][-1]
        return researching(text_of(asked["content"])) if asked and text_of(asked["content"])[-1:] == "?" else "Done."

    async def converse(chat):
        await chat.ask(KETTLE)
        return (await chat.ask(BICYCLE))[1]

    stage.answers = [answer]
    host = build(search_fn=search, trigger=trigger, on_event=overlap)
    conversations = await asyncio.gather(converse(host.chat()), converse(host.chat()))
    urls = [{source.url for result in results for source in result.sources} for results in conversations]
    assert [len(results) for results in conversations] == [2, 2]
    assert all(urls)
    assert len(set().union(*urls)) == sum(map(len, urls))
    for body in map(json.dumps, stage.prompts):
        assert sum(any(url in body for url in own) for own in urls) <= 1


async def test_cancelling_the_run_cancels_its_search(stage, build):
    searching, stopped = asyncio.Event(), threading.Event()

    async def search(query, max_results=10):
        searching.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    run = asyncio.create_task(build(search_fn=search).chat().ask(KETTLE))
    await asyncio.wait_for(searching.wait(), 10)
    run.cancel()
    await asyncio.gather(run, return_exceptions=True)
    assert await asyncio.to_thread(stopped.wait, 10)
