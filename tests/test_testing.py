"""The doubles, as a user's own tests would use them."""

import pytest

from definable_research.agent import Agent
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import ConfigurationError, ModelError
from definable_research.core.pages import SearchResult
from definable_research.testing import ScriptedModel, StaticSearch, research_call

PAGES = [
    SearchResult("https://a.example", "Kettles", content="The Zephyr kettle holds 1.7 litres of water."),
    SearchResult("https://b.example", "Bottles", content="The bottle keeps water cold for a day."),
    SearchResult("https://c.example", "东京", content="东京塔的高度是333米。"),
]
QUESTION = "How much water does the Zephyr kettle hold?"


def agent(model, **settings):
    return Agent(model, deep_research=DeepResearchConfig(search_fn=StaticSearch(PAGES).search, **settings))


@pytest.mark.parametrize("trigger", ["always", "auto", "tool"])
def test_only_the_agents_replies_need_scripting(trigger):
    calls = [research_call(QUESTION)] if trigger == "tool" else []
    with ScriptedModel(*calls, "It holds 1.7 litres [1].") as model:
        output = agent(model, trigger=trigger).run(QUESTION)
    assert output.content == "It holds 1.7 litres [1]."
    assert output.citations.sources[0].url == "https://a.example"
    assert any("1.7 litres" in message.content for message in model.requests[-1].messages)


def test_the_auto_decision_can_be_set():
    assert agent(ScriptedModel("4", needs_research=False), trigger="auto").run("What is 2+2?").research is None


def test_unused_replies_and_surplus_calls_fail():
    with pytest.raises(AssertionError, match="scripted: 2; calls made: 1"), ScriptedModel("One", "Two") as model:
        agent(model).run(QUESTION)
    with pytest.raises(AssertionError, match="scripted: 0; calls made: 1"):
        agent(model := ScriptedModel()).run(QUESTION)
    with pytest.raises(AssertionError):
        model.assert_done()


def test_an_error_can_be_scripted():
    with pytest.raises(ModelError, match="down"):
        agent(ScriptedModel(["Half an ", ModelError("down")])).run(QUESTION)


async def test_static_search_ranks_by_shared_words():
    search = StaticSearch(PAGES)
    assert await search.search("cold water bottles") == [PAGES[1], PAGES[0]]
    assert await search.search("water kettle", max_results=1) == [PAGES[0]]
    assert await search.search("东京塔有多高") == [PAGES[2]]
    assert await search.search("the moon of Mars") == []
    assert search.queries == ["cold water bottles", "water kettle", "东京塔有多高", "the moon of Mars"]


def test_static_search_refuses_a_page_that_would_be_fetched():
    with pytest.raises(ConfigurationError, match="no content"):
        StaticSearch([SearchResult("https://a.example", "Title", "Snippet")])
