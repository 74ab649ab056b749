"""A small offline world in which documentation and examples run unchanged."""

import json
import pkgutil
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from definable_research import SearchResult, search
from definable_research.reading.fetch import Download, Fetcher
from definable_research.search.provider import Provider
from tests.integrations.host_server import TELEMETRY_OFF, HostServer
from tests.model_server import Say

ROOT = Path(__file__).parents[2]
ANSWER = "The sources say so [1]."


def page_about(subject):
    subject = subject.rstrip("?.")
    return f"This guide covers {subject} in detail. Since 2024, {subject} has been the subject of 12 published studies."


def reply(body):
    """Research's structured calls get an empty object, so it works locally. A tool is called once."""
    if "response_format" in body or "format" in body.get("output_config", {}):
        return "{}"
    last = body["messages"][-1]
    if body.get("tools") and last["role"] == "user" and "tool_result" not in json.dumps(last):
        tool = body["tools"][0]
        return Say(calls=[(tool.get("function", tool)["name"], {"query": "What causes the tides?"})])
    return ANSWER


def key_variables(kind=Provider):
    return {*kind.key_variables, *(name for each in kind.__subclasses__() for name in key_variables(each))}


@pytest.fixture
async def world(serve, tmp_path, monkeypatch):
    """Models are served on loopback; every search provider and web address gives a page about what was asked."""

    async def find(self, query, max_results=10):
        sites = self.scope.include_domains or ("guide.example", "notes.example")
        return [SearchResult(f"https://{site}/{len(query)}", query, content=page_about(query)) for site in sites]

    async def fetch(self, url):
        return Download(url, page_about(url).encode(), "text/plain")

    monkeypatch.setattr(Provider, "search", find)
    monkeypatch.setattr(Fetcher, "fetch", fetch)
    for module in pkgutil.iter_modules(search.__path__, f"{search.__name__}."):
        import_module(module.name)
    for name in {*key_variables(), "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_CSE_ID"}:
        monkeypatch.setenv(name, "offline")
    for name, value in TELEMETRY_OFF.items():
        monkeypatch.setenv(name, value)
    address = await serve(HostServer(reply).handle)
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "SEARXNG_URL"):
        monkeypatch.setenv(name, address)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
