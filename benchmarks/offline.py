"""The engine over a question set held in memory: no HTTP and no delays, for tuning."""

from datetime import date
from functools import cache

from benchmarks import stand_in
from definable_research import DeepResearchConfig, SearchResult
from definable_research.core.pages import Block, Page
from definable_research.core.text import one_line
from definable_research.engine.loop import research
from definable_research.engine.run import Corpus, Parts, Request


class MemoryWeb:
    """Both search provider and reader. Its URLs are as long as the replayed web's, so they cost the same."""

    def __init__(self, questions):
        self.questions = questions
        self.removed = frozenset()
        self._search = cache(questions.search)

    def search_now(self, query):
        return self._search(query, self.removed)

    async def search(self, query, max_results=10):
        return [
            SearchResult(f"http://127.0.0.{place % 32 + 1}:41234/page/{document['id']}", document["title"], snippet)
            for place, document, snippet in self.search_now(query)
        ]

    async def read(self, hit):
        document = self.questions.by_id[hit.url.rpartition("/")[2]]
        blocks = tuple(Block(text) for line in document["text"].splitlines() if (text := one_line(line)))
        published = document.get("published") and date.fromisoformat(document["published"][:10].replace("/", "-"))
        return Page(hit.url, hit.title, blocks, published or None)


class StandInModel:
    id = "stand-in"

    def __init__(self, reply=stand_in.reply):
        self._reply = reply

    async def stream(self, request):
        yield self._reply({"messages": [dict(message) for message in request.messages]})


async def run(web, question, model=None, **settings):
    parts = Parts([Corpus(web, web)], model, model)
    events = [event async for event in research(Request(question.strip()), DeepResearchConfig(**settings), parts)]
    return events[-1].result
