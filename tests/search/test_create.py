import subprocess
import sys

import pytest
from pydantic import SecretStr

from definable_research.core.errors import ConfigurationError
from definable_research.search import SearchScope, create_search_provider, provider_names


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("bing", {}, "Unknown search provider 'bing'.*duckduckgo"),
        ([], {}, "Name a search provider"),
        ("searxng", {}, "base_url or set SEARXNG_URL"),
        ("searxng", {"base_url": "localhost:8080"}, "http://"),
        ("google", {"api_key": "key"}, "cse_id or set GOOGLE_CSE_ID"),
        *[
            (name, {}, f"api_key or set {name.upper()}_API_KEY")
            for name in ("google", "serpapi", "serper", "brave", "openai", "tavily", "exa", "firecrawl")
        ],
        ("brave", {"api_key": "one\r\nX-Other: two"}, "line break"),
        ("duckduckgo", {"api_key": "key"}, "takes no api_key"),
        ("arxiv", {"timout": 3}, "timout"),
        ("arxiv", {"timeout": 0}, "timeout must be"),
        ("arxiv", {"price": float("nan")}, "price must be"),
        (["tavily", "exa"], {"api_key": "key"}, "whose api_key"),
        ("arxiv", {"options": {"exa": {}}}, "options for 'exa'"),
    ],
)
def test_a_wrong_setting_fails_at_construction(name, settings, message):
    with pytest.raises(ConfigurationError, match=message):
        create_search_provider(name, **settings)


async def test_an_argument_wins_over_the_variable(service, monkeypatch):
    server = await service({"results": []})
    monkeypatch.setenv("EXA_API_KEY", "from-variable\n")
    for key in (None, SecretStr("given")):
        await create_search_provider("exa", base_url=server.url, api_key=key).search("tides")
    assert [request.headers["x-api-key"] for request in server.seen] == ["from-variable", "given"]


def test_names_and_prices():
    def priced(names, **tavily):
        provider = create_search_provider(names, options={"tavily": {"api_key": "key", **tavily}})
        return provider.name, provider.price

    assert create_search_provider().price == 0
    assert priced("Tavily") == ("tavily", None)
    assert priced("tavily, semantic-scholar") == ("tavily+semantic_scholar", None)
    assert priced(["tavily", "arxiv"], price=0.008) == ("tavily+arxiv", 0.008)


async def test_a_package_adds_a_provider_but_cannot_replace_one(tmp_path, monkeypatch, service):
    (tmp_path / "wiki_plugin.py").write_text("""
from definable_research.search.http import HttpProvider
from definable_research.search.replies import hits, rows

class Intranet(HttpProvider):
    name = "intranet"

    async def find(self, query, count):
        return hits(rows(await self.get("/find", {"q": query}), "pages"), url="href")
""")
    info = tmp_path / "wiki_plugin-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: wiki-plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[definable_research.search_providers]\n"
        "intranet = wiki_plugin:Intranet\narxiv = wiki_plugin:Intranet\nbroken = not_installed:Provider\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    server = await service({"pages": [{"href": "https://a.example/"}]})
    assert "intranet" in provider_names()
    assert (await create_search_provider("intranet", base_url=server.url).search("q"))[0].url == "https://a.example/"
    assert create_search_provider("arxiv").name == "arxiv"
    with pytest.raises(ConfigurationError, match="not_installed"):
        create_search_provider("broken")


def test_making_providers_imports_no_http_client():
    script = """
import sys
from definable_research.search import create_search_provider
create_search_provider(["duckduckgo", "arxiv"])
assert not {"curl_cffi", "ddgs", "primp"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "setting",
    [
        {"include_domains": ["https://a.example/x"]},
        {"exclude_domains": "a b"},
        {"max_age_days": 0},
        {"language": "a/b"},
    ],
)
def test_a_wrong_scope_names_the_setting(setting):
    with pytest.raises(ConfigurationError, match=next(iter(setting))):
        SearchScope(**setting)


def test_a_scope_never_asks_for_less_than_it_allows():
    periods = [SearchScope(max_age_days=days).period for days in (None, 1, 2, 8, 31, 366)]
    assert periods == [None, "day", "week", "month", "year", None]
    assert SearchScope([f"{n}.example" for n in range(20)]).with_sites("tides") == "tides"
