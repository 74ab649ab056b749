"""Real service processes, and the search service, pages and model that they reach on loopback."""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx
from aiohttp import web

from tests.model_server import ModelServer

ROOT = Path(__file__).parents[2]
FERRY = ROOT / "examples" / "fenwick-ferry"
PATIENCE = 40
MARKUP = '<img src=x onerror="window.broken=1">'
QUESTION = "How many cycles does the Norvolt battery last?"
UNANSWERABLE = "Who chairs the Quillon foundation?"
TWO_WAVES = f"{QUESTION} {UNANSWERABLE}"
"""The model plans a query for its second part that finds nothing, so wave 2 searches for UNANSWERABLE itself."""
SENTENCE = "The Norvolt battery lasts 6,000 cycles"
PAGES = {
    "maker": (f"Norvolt battery {MARKUP}", f"{SENTENCE}. The Norvolt battery label reads {MARKUP} after many cycles."),
    "review": (
        "Norvolt battery review",
        "The Norvolt battery lasts 4,000 cycles.",
    ),
}


def eventually(check):
    deadline = time.monotonic() + PATIENCE
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def plans_two_waves(body):
    return "sub_questions" in json.dumps(body.get("response_format")) and TWO_WAVES in json.dumps(body["messages"])


def reply(body):
    if plans_two_waves(body):
        plan = {"queries": [QUESTION, "charity trustees"], "sub_questions": [QUESTION, UNANSWERABLE], "kind": "parts"}
        return json.dumps(plan)
    if "response_format" in body:
        return "{}"
    shown = re.search(rf"\[(\d+)\] {SENTENCE}", json.dumps(body["messages"]))  # two equal sources may come in any order
    return f"{SENTENCE} [{shown[1] if shown else 1}]."


class Outside:
    """A SearXNG instance with its pages, and a model. They have their own thread, so tests can be plain functions."""

    def __init__(self):
        self.model = ModelServer(reply)
        self.queries, self.reads, self.held = [], [], []
        self.holds = lambda query: False
        """Searches wait for as long as this is true of them."""
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.url = self._call(self._start())
        self.search_flags = ["--search", "searxng", "--search-url", self.url, "--allow-private-hosts"]
        self.search_flags += ["--set", "search_provider_config.searxng.requests_per_second=1000"]
        self.search_flags += ["--set", f"search_provider_config.searxng.timeout={3 * PATIENCE}"]
        self.model_flags = ["--model", "openai:test"]
        self.model_variables = {"OPENAI_BASE_URL": f"{self.url}/model", "OPENAI_API_KEY": "operator-key-7781"}

    def close(self):
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self):
        app = web.Application()
        app.router.add_get("/search", self._search)
        app.router.add_get("/pages/{name}", self._page)
        app.router.add_post("/model/chat/completions", self.model.handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _search(self, request):
        self.queries.append(query := request.query["q"])
        while self.holds(query):
            self.held.append(query)
            try:
                await asyncio.sleep(0.05)
            finally:
                self.held.remove(query)
        found = PAGES.items() if "norvolt" in query.lower() else ()
        hits = [{"url": f"{self.url}/pages/{name}", "title": title, "content": text} for name, (title, text) in found]
        return web.json_response({"results": hits})

    async def _page(self, request):
        self.reads.append(name := request.match_info["name"])
        title, text = (part.replace("<", "&lt;") for part in PAGES[name])
        return web.Response(text=f"<title>{title}</title><article><p>{text}</p></article>", content_type="text/html")


class Process:
    """One run of the command. Keyword arguments are the service's settings."""

    def __init__(self, folder, *arguments, variables=None, **settings):
        settings = {"data_dir": folder / "data", "worker_timeout": 3} | settings
        own = {f"DEFINABLE_RESEARCH_SERVER_{name.upper()}": str(value) for name, value in settings.items()}
        self._log = folder / f"{time.monotonic_ns()}.log"
        with self._log.open("w") as log:
            self.child = subprocess.Popen(
                [sys.executable, "-m", "definable_research", *map(str, arguments)],
                env=os.environ | {"TMPDIR": str(folder)} | own | (variables or {}),
                cwd=ROOT,
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def said(self, pattern):
        eventually(lambda: re.search(pattern, self.log) or self.child.poll() is not None)
        found = re.search(pattern, self.log)
        assert found, self.log
        return found[0]

    def client(self, **options):
        return Client(base_url=self.said(r"http://[\d.]+:\d+"), timeout=PATIENCE, **options)

    def wait(self):
        return self.child.wait(PATIENCE)

    def kill(self):
        self.child.kill()
        self.wait()


class Client(httpx.Client):
    def start(self, question=QUESTION, **options):
        reply = self.post("/v1/research", json={"question": question, **options})
        assert reply.status_code == 202, reply.text
        return f"/v1/research/{reply.json()['id']}"

    def events(self, job, **options):
        """(id, event) pairs, to the end of the stream."""
        text = self.get(f"{job}/events", **options).raise_for_status().text
        return [(id, json.loads(data)) for data, id in re.findall(r"^data: (.*)\nid: (.*)$", text, re.MULTILINE)]

    def finish(self, job):
        self.events(job)
        return self.get(job).json()

    def research(self, question=QUESTION, **options):
        done = self.finish(job := self.start(question, **options))
        assert done["status"] == "done", done
        return job, done["result"]

    def upload(self, name, content):
        return self.post("/v1/documents", params={"name": name}, content=content)
