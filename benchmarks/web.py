"""A question set served on loopback: a search engine with SearXNG's JSON, its pages, and a metered model.

`child.replayed_web` starts it in a process of its own, so that its work is never counted as the subject's.

The pace is assumed, not measured on the live web. It is drawn from the query or the page's id, so every subject meets
the same web. A search takes 0.8 s and a page 0.5 s (log-normal medians); 2% of pages hang and 5% answer 403. A model
call takes 0.5 s, plus a second for 20,000 tokens in and for 100 tokens out.
"""

import asyncio
import json
import runpy
import sys
from collections import Counter
from html import escape
from random import Random

from aiohttp import web
from rs_bpe.bpe import openai

from benchmarks.datasets import QuestionSet

O200K = openai.o200k_base()
ADDRESSES = [f"127.0.0.{last}" for last in range(1, 33)]
METERS = ("searches", "pages", "model_calls", "tokens_in", "tokens_out")
HANG = 60
CHUNK_CHARS = 40

# About 100 kB of what surrounds an article on a real site.
LINKS = "<ul>" + "".join(f'<li><a href="/topics/{n}">Topic {n}</a></li>' for n in range(60)) + "</ul>"
ADVERTS = json.dumps([{"unit": n, "box": [728, 90], "deferred": True} for n in range(2000)])


def page_html(title, published, text):
    dated = f'<meta property="article:published_time" content="{escape(published)}">' if published else ""
    paragraphs = "\n".join(f"<p>{escape(line)}</p>" for line in text.splitlines() if line.strip())
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>{dated}'
        f"<script>const adverts = {ADVERTS}</script></head><body><header><nav>{LINKS}</nav></header>"
        f"<main><article><h1>{escape(title)}</h1>{paragraphs}</article></main>"
        f"<footer><p>This site sets cookies. Copyright the publisher.</p>{LINKS}</footer></body></html>"
    )


def first_tokens(text, count):
    tokens = O200K.encode(text)[:count]
    prefixes = (O200K.decode(tokens[:end]) for end in range(len(tokens), -1, -1))
    return next(prefix for prefix in prefixes if prefix is not None)  # None: it ends inside a character


class Web:
    def __init__(self, questions, stand_in):
        self.questions, self.stand_in = questions, stand_in
        self.paced, self.fault_rate, self.removed = False, 0.0, frozenset()
        self.meter = Counter()
        self.port = 0

    async def start(self):
        app = web.Application(client_max_size=2**26)
        app.add_routes([web.get("/search", self.search), web.get("/page/{ids}", self.page)])
        app.add_routes([web.post("/v1/chat/completions", self.chat)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await runner.setup()
        for address in ADDRESSES:
            await web.TCPSite(runner, address, self.port, backlog=1024).start()
            self.port = runner.addresses[0][1]
        return runner

    def url(self, place, path=""):
        return f"http://{ADDRESSES[place % len(ADDRESSES)]}:{self.port}{path}"

    def fault(self, subject):
        """How a request fails, if it does. A retry fails the same way, so retries cannot thin out the rate."""
        luck = Random(f"fault {subject}")
        return luck.choice(["error", "drop", "hang", "garble"]) if luck.random() < self.fault_rate else None

    async def _pause(self, seconds):
        if self.paced:
            await asyncio.sleep(seconds)

    async def _maybe_fail(self, request, subject):
        if not (fault := self.fault(subject)):
            return
        self.meter["faults"] += 1
        if fault == "garble":
            raise web.HTTPOk(body=Random(subject).randbytes(2000), content_type="text/html")
        if fault == "drop":
            request.transport.abort()
        if fault == "hang":
            await asyncio.sleep(HANG)
        raise web.HTTPInternalServerError

    async def search(self, request):
        query = request.query["q"]
        self.meter["searches"] += 1
        await self._pause(0.8 * Random(query).lognormvariate(0, 0.3))
        await self._maybe_fail(request, query)
        hits = [
            {"url": self.url(place, f"/page/{document['id']}"), "title": document["title"], "content": snippet}
            for place, document, snippet in self.questions.search(query, self.removed)
        ]
        return web.json_response({"query": query, "results": hits})

    async def page(self, request):
        """Several ids, joined by commas, make one long page."""
        ids = request.match_info["ids"]
        self.meter["pages"] += 1
        luck = Random(ids)
        lot = luck.random()
        await self._pause(HANG if lot < 0.02 else 0.5 * luck.lognormvariate(0, 0.8))
        if self.paced and lot > 0.95:
            raise web.HTTPForbidden
        await self._maybe_fail(request, ids)
        documents = [self.questions.by_id[each] for each in ids.split(",")]
        text = "\n".join(document["text"] for document in documents)
        html = page_html(documents[0]["title"], documents[0].get("published"), text)
        return web.Response(text=html, content_type="text/html")

    async def chat(self, request):
        body = await request.json()
        parts = [
            *(message.get("content") for message in body["messages"]),
            *map(body.get, ["response_format", "tools"]),
        ]
        read = sum(O200K.count(part if isinstance(part, str) else json.dumps(part)) for part in parts if part)
        answer = self.stand_in(body)
        written = O200K.count(answer)
        self.meter.update(model_calls=1, tokens_in=read, tokens_out=written)
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        await self._pause(0.5 + read / 20_000)
        await self._maybe_fail(request, body["messages"][-1].get("content"))

        def envelope(kind, *choices, **fields):
            numbered = [{"index": 0, **choice} for choice in choices]
            return {"id": "replay", "object": kind, "created": 0, "model": body["model"], "choices": numbered, **fields}

        if not body.get("stream"):
            await self._pause(written / 100)
            choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
            return web.json_response(envelope("chat.completion", choice, usage=usage))

        def event(*choices, **fields):
            return f"data: {json.dumps(envelope('chat.completion.chunk', *choices, **fields))}\n\n".encode()

        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for chunk in (answer[at : at + CHUNK_CHARS] for at in range(0, len(answer), CHUNK_CHARS)):
            await self._pause(written / 100 * len(chunk) / len(answer))
            await response.write(event({"delta": {"role": "assistant", "content": chunk}}))
        await response.write(event({"delta": {}, "finish_reason": "stop"}) + event(usage=usage) + b"data: [DONE]\n\n")
        return response


class Examiner:
    """What the harness may ask. It comes by standard input, so the subject has no way to the labels."""

    def __init__(self, site):
        self._site, self._set = site, site.questions

    def address(self):
        return self._site.url(0)

    def questions(self):
        return self._set.questions

    def prepare(self, paced=False, fault_rate=0.0, without_needs_of=None):
        self._site.paced, self._site.fault_rate = paced, fault_rate
        self._site.removed = self._set.needed_documents(without_needs_of) if without_needs_of else frozenset()
        self._site.meter.clear()

    def meter(self):
        return {name: self._site.meter[name] for name in (*METERS, "faults")}

    def score(self, context, question, budget):
        return {
            "context_tokens": O200K.count(context),
            "answerable": self._set.answerable(first_tokens(context, budget), question),
            "answerable_uncut": self._set.answerable(context, question),
        }

    def document(self, id):
        return self._set.by_id[id] | {"fault": self._site.fault(id)}

    def long_pages(self, query, pages, documents_each):
        """The addresses of pages that share out the best documents for a query."""
        ids = []
        while len(ids) < pages * documents_each and (hits := self._set.search(query, frozenset(ids))):
            ids += [document["id"] for _, document, _ in hits]
        shares = [ids[place::pages][:documents_each] for place in range(pages)]
        return [self._site.url(place, f"/page/{','.join(share)}") for place, share in enumerate(shares) if share]


async def main(data, name, stand_in):
    site = Web(QuestionSet(data, name), runpy.run_path(stand_in)["reply"])
    runner, examiner = await site.start(), Examiner(site)
    while line := await asyncio.to_thread(sys.stdin.readline):
        message = json.loads(line)
        print(json.dumps(getattr(examiner, message.pop("do"))(**message)), flush=True)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
