import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from definable_research import DeepResearchConfig, SearchResult
from definable_research.layer.transcripts import text_of
from definable_research.testing import StaticSearch
from tests.integrations.host_server import HostServer

PAGES = [
    SearchResult(
        "https://a.example/kettle",
        "Zephyr kettle",
        content="The Zephyr kettle holds 1.7 litres of water. The price of the Zephyr kettle is 49 euros.",
    ),
    SearchResult("https://b.example/bike", "Orbit bicycle", content="The Orbit bicycle weighs 9 kilograms in total."),
    SearchResult("https://c.example/lamp", "Nimbus lamp", content="The Nimbus lamp draws 12 watts of power."),
]


class Stage:
    """A model on loopback that gives `answers` in turn, and research's own calls the reply for their schema."""

    def __init__(self):
        self.answers, self.structured = ["So it is [1]."], {}
        self.prompts, self.asked, self.events = [], [], []
        self.server, self.search = HostServer(self.reply), StaticSearch(PAGES)

    def reply(self, body):
        _, marker, schema = self.system(body).partition("fits this schema:\n")
        if marker:
            self.asked.append(title := json.loads(schema)["title"])
            reply = self.structured.get(title, self.structured.get("any", "{}"))
        else:
            self.prompts.append(body)
            reply = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        return reply(body) if callable(reply) else reply

    def system(self, body):
        opening = [each["content"] for each in body["messages"] if each["role"] in ("system", "developer")]
        return "\n\n".join(filter(None, map(text_of, [body.get("system"), *opening])))

    def config(self, **settings):
        return DeepResearchConfig(**{"search_fn": self.search.search, "depth": "quick"} | settings)

    @property
    def started(self):
        return [event.query for event in self.events if event.event == "DeepResearchStarted"]


@pytest.fixture
async def stage(serve):
    stage = Stage()
    stage.url = await serve(stage.server.handle)
    return stage


@pytest.fixture
def in_thread():
    """Run sync code in one thread, as a script would, while this loop serves the model."""
    with ThreadPoolExecutor(1) as thread:
        yield lambda *call: asyncio.wrap_future(thread.submit(*call))
