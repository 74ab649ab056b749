"""The layer as a host other than our Agent uses it, and citation links."""

import asyncio
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from definable_research.core.chat import Message, ToolCall
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError
from definable_research.core.pages import SearchResult
from definable_research.core.results import SourceInfo
from definable_research.layer import ResearchLayer, link_citations
from definable_research.layer.recent import Recent
from definable_research.layer.relay import finish, finish_sync
from definable_research.layer.transcripts import Said
from definable_research.research import DeepResearch
from definable_research.testing import ScriptedModel, StaticSearch, research_call

PAGES = [
    SearchResult("https://a.example/kettle", "Zephyr kettle", content="The Zephyr kettle holds 1.7 litres of water."),
    SearchResult("https://b.example/bike", "Orbit bicycle", content="The Orbit bicycle weighs 9 kilograms in total."),
]
KETTLE, BICYCLE = "How much water does the Zephyr kettle hold?", "What does the Orbit bicycle weigh?"


def layer(after_history=False, **settings):
    config = DeepResearchConfig(search_fn=StaticSearch(PAGES).search, **settings)
    return ResearchLayer(config, after_history=after_history)


async def drain(steps):
    return [step async for step in steps]


async def test_a_hook_that_fires_before_every_model_call_researches_once():
    turn = layer().turn(KETTLE)
    first, second = await asyncio.gather(drain(turn.prepare()), drain(turn.prepare()))
    prompt = turn.system_prompt("  Mine.\n")
    assert (first[0].event, second, await drain(turn.prepare())) == ("DeepResearchStarted", [], [])
    assert prompt == turn.system_prompt("  Mine.\n") == f"  Mine.\n\n\n{layer().guide}\n\n{turn.results[0].context}"


async def test_the_block_can_follow_the_history_and_the_guide_can_be_replaced():
    said = [("system", "Mine."), ("user", "Hi"), ("assistant", "Hello"), ("user", KETTLE)]
    messages = [Message(role=role, content=content) for role, content in said]
    turn = layer(after_history=True, description="Use the notes.").turn(KETTLE)
    await drain(turn.prepare())
    sent = [message.content for message in turn.inject(messages)]
    assert "1.7 litres" in turn.block
    assert sent == ["Mine.\n\nUse the notes.", "Hi", "Hello", f"{turn.block}\n\n{KETTLE}"]
    assert messages[-1].content == KETTLE


async def test_parallel_tool_calls_never_share_a_number():
    turn = layer(trigger="tool").turn("Compare them")
    await asyncio.gather(*(drain(turn.call_tool(research_call(query))) for query in (KETTLE, BICYCLE, KETTLE)))
    assert [[source.number for source in result.sources] for result in turn.results] == [[1], [2], [1]]


@pytest.mark.parametrize("arguments", ["", "{", "[]", "null", '"x"', "{}", '{"query": 3}', '{"query": "?"}'])
async def test_a_malformed_call_is_told_what_to_send(arguments):
    call = ToolCall(id="1", name="deep_research", arguments=arguments)
    [reply] = await drain(layer(trigger="tool").turn("Hi").call_tool(call))
    assert (reply.role, reply.tool_call_id, reply.research) == ("tool", "1", None)
    assert '"query"' in reply.content


async def test_a_message_without_words_is_not_researched():
    assert await drain(layer().turn("👍").prepare()) == []


async def test_auto_without_a_model_researches():
    turn = layer(trigger="auto").turn(KETTLE)
    await drain(turn.prepare())
    assert "1.7 litres" in turn.block


def test_the_hosts_model_serves_a_config_but_a_given_engine_is_left_as_it_is():
    model, cheap = ScriptedModel(), ScriptedModel()
    assert ResearchLayer(True, model=model).engine.model is model
    assert ResearchLayer(DeepResearch(), model=model).engine.model is None
    assert ResearchLayer(DeepResearch(), model=model).decider is model
    assert ResearchLayer(DeepResearchConfig(compression_model=cheap), model=model).decider is cheap
    with pytest.raises(ConfigurationError, match="deep_research"):
        ResearchLayer("yes")


async def test_notes_resume_a_paused_turn_but_not_a_finished_one():
    first = layer().follow([Said("user", KETTLE)])
    await finish(first.prepare())
    transcript = [Said("user", KETTLE), Said("assistant", "", first.notes())]
    paused, finished = layer().follow([*transcript, Said("tool", "")]), layer().follow(transcript)
    assert (await drain(paused.prepare()), paused.block, paused.notes(transcript)) == ([], first.block, [])
    assert (finished.results, finished.all_results) == ([], first.results)


@pytest.mark.parametrize("note", ["", "é", "not base64", "eJyrrgUAAXUA+Q=="])
def test_a_damaged_note_is_refused(note):
    with pytest.raises(ConfigurationError, match="damaged"):
        layer().follow([Said("assistant", "Hi", [note]), Said("user", KETTLE)])


async def test_a_lent_model_serves_one_turn_only():
    shared, model = layer(trigger="auto"), ScriptedModel(needs_research=False)
    lent, other = shared.turn(KETTLE), shared.turn(KETTLE)
    lent.use_model(model)
    await asyncio.gather(finish(lent.prepare()), finish(other.prepare()))
    assert (len(lent.results), len(other.results), len(model.research_requests)) == (0, 1, 1)


def test_sync_listeners_run_in_the_callers_thread_and_their_errors_close_the_run():
    threads, steps = set(), layer().turn(KETTLE).prepare()

    async def fail(event):
        raise OSError("the socket closed")

    with pytest.raises(OSError, match="socket"):
        finish_sync(steps, lambda event: threads.add(threading.current_thread()), fail)
    assert (threads, steps.ag_frame) == ({threading.current_thread()}, None)


def test_the_store_drops_the_least_recently_used():
    store = Recent(2)
    for key in "abac":
        store.use(key, key.upper)
    assert [*map(store.get, "abc")] == ["A", None, "C"]


def results(*urls):
    sources = [SourceInfo(number=n, url=u, title="", relevance_score=1, fact_count=1) for n, u in enumerate(urls, 1)]
    return [SimpleNamespace(sources=[source]) for source in sources]


TWO = results("https://a.example", "https://b.example")
A, B = "[[1]](https://a.example)", "[[2]](https://b.example)"


@pytest.mark.parametrize(
    ("answer", "text", "cited", "unknown"),
    [
        ("So [2], and so[1][2].", f"So {B}, and so{A}{B}.", [2, 1], []),
        ("So [1, 7] and [1–3].", f"So {A}[7] and {A}{B}[3].", [1, 2], [7, 3]),
        ("So [8, 9] and [2-9999].", f"So [8, 9] and {B}[9999].", [2], [8, 9, 9999]),
        ("Wow![1]", f"Wow\\!{A}", [1], []),
        ("`x[1]` and ``a ` [9]`` [2]", f"`x[1]` and ``a ` [9]`` {B}", [2], []),
        ("```py\nx[1]\n\ny[9]\n```\n[2]\n~~~\nz[1]", f"```py\nx[1]\n\ny[9]\n```\n{B}\n~~~\nz[1]", [2], []),
        ("A stray ` [1]\n\nand ` [2]", f"A stray ` {A}\n\nand ` {B}", [1, 2], []),
        ("[1](https://own.example) [2](as noted)", f"[1](https://own.example) {B}(as noted)", [2], []),
    ],
)
def test_citations_become_links(answer, text, cited, unknown):
    linked = link_citations(answer, TWO)
    assert (linked.text, [source.number for source in linked.sources], linked.unknown) == (text, cited, unknown)
    assert link_citations(text, TWO).text == text


def test_a_url_stays_text():
    linked = link_citations("[1] [2]", results("https://a.example/x) ![y](z\n<b>?q=%20", "javascript:alert(1)"))
    assert linked.text == "[[1]](https://a.example/x%29%20!%5By%5D%28z%0A%3Cb%3E?q=%20) [2]"


@given(st.text("[]()`~1,-\n a"))
def test_linking_changes_nothing_without_sources(answer):
    assert link_citations(answer, []).text == answer
