"""Opt-in: set DEFINABLE_RESEARCH_TEST_MODEL_URL to an OpenAI-compatible server, such as http://127.0.0.1:8080/v1."""

import os

import pytest

from definable_research.agent import Agent
from definable_research.core.chat import Message, ModelRequest
from definable_research.core.config import DeepResearchConfig
from definable_research.core.errors import CutShortError
from definable_research.core.pages import SearchResult
from definable_research.engine.asking import Reply, parse_reply
from definable_research.models import OpenAIChat
from definable_research.testing import StaticSearch

URL = os.environ.get("DEFINABLE_RESEARCH_TEST_MODEL_URL")
pytestmark = pytest.mark.skipif(not URL, reason="DEFINABLE_RESEARCH_TEST_MODEL_URL is not set")


class Verdict(Reply):
    is_true: bool


@pytest.fixture
def model():
    return OpenAIChat(os.environ.get("DEFINABLE_RESEARCH_TEST_MODEL_ID", "local"), base_url=URL)


def request(text, cap, **settings):
    return ModelRequest([Message(role="user", content=text)], cap, **settings)


async def test_a_structured_reply_fits_its_schema(model):
    asked = request("Is water wet? Reply in JSON.", 100, schema=Verdict.strict_schema(), low_effort=True)
    *text, usage = [part async for part in model.stream(asked)]
    assert isinstance(parse_reply("".join(text), Verdict).is_true, bool)
    assert usage.input_tokens > 0 < usage.output_tokens


async def test_a_long_reply_is_cut_at_the_cap(model):
    parts = []
    with pytest.raises(CutShortError):
        async for part in model.stream(request("Write a long story about a lighthouse.", 10)):
            parts.append(part)
    assert 10 <= parts[-1].output_tokens < 30


@pytest.mark.parametrize("trigger", ["always", "auto", "tool"])
async def test_an_agent_streams_a_whole_run(model, trigger):
    page = SearchResult("https://a.example", "Zephyr kettle", content="The Zephyr kettle holds 1.7 litres of water.")
    config = DeepResearchConfig(search_fn=StaticSearch([page]).search, depth="quick", trigger=trigger)
    agent = Agent(model, deep_research=config, max_output_tokens=80)
    events = [event async for event in agent.arun_stream("How much water does the Zephyr kettle hold?")]
    output = events[-1].output
    assert "".join(event.content for event in events if event.event == "RunContent").endswith(output.content)
    if trigger == "always":  # under the others, the model is free to do without
        assert "1.7 litres" in output.research.context
        assert output.usage.calls > 1
