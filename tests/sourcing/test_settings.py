import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from definable_research import DeepResearch, DeepResearchConfig, SearchResult
from definable_research.core.config import MCPServer, Price, SearchProviderConfig, Trust

KEY = "hunter2-secret"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"api_key": KEY}, "api_key"),
        ({"search_provider": []}, "search_provider"),
        ({"search_provider": "altavista"}, "search provider"),
        ({"search_provider_config": {"apikey": KEY}}, "apikey"),
        ({"search_provider_config": {"brave": {"apikey": KEY}}}, "brave.apikey"),
        ({"search_provider": "arxiv", "search_provider_config": {"brave": {"api_key": KEY}}}, "brave"),
        ({"search_provider": ["arxiv", "brave"], "search_provider_config": {"api_key": KEY}}, "whose api_key"),
        ({"include_domains": [f"https://me:{KEY}@a.example/"]}, "include_domains"),
        ({"exclude_domains": "a.example/blog"}, "exclude_domains"),
        ({"max_age_days": 0}, "max_age_days"),
        ({"language": "german"}, "language"),
        ({"region": "1"}, "region"),
        ({"source_urls": [f"ftp://me:{KEY}@a.example"]}, "source_urls"),
        ({"source_urls": [f"http://me:{KEY}"]}, "source_urls"),
        ({"source_urls": f"http://me:{KEY}@a.example/?key={KEY}", "exclude_domains": "example"}, "source_urls"),
        ({"trust": {"domains": {"a.example": 2}}}, "trust.domains"),
        ({"trust": {"folders": {"no/such/folder": 1}}}, "trust.folders"),
        ({"mcp_servers": {"kb": {"env": {"TOKEN": KEY}}}}, "mcp_servers.kb"),
        ({"mcp_servers": {"kb": {"command": "x", "url": f"http://a.example/{KEY}"}}}, "mcp_servers.kb"),
        ({"mcp_servers": {"kb": {"command": f"no-such-command --key {KEY}"}}}, "mcp_servers.kb"),
        ({"mcp_servers": {"my kb": {"command": "x"}}}, "mcp_servers"),
        ({"documents": [3]}, "documents"),
        ({"documents": ""}, "documents"),
        ({"cache_dir": __file__}, "cache_dir"),
        ({"cache_ttl": 0}, "cache_ttl"),
        ({"max_cost": float("nan")}, "max_cost"),
        ({"prices": {"m": {"input": 1}}}, "prices.m.output"),
        ({"follow_up": "width"}, "follow_up"),
    ],
)
def test_a_bad_setting_is_named_and_no_key_is_shown(settings, named):
    with pytest.raises(ValueError, match=re.escape(named)) as caught:
        DeepResearch(config=DeepResearchConfig(**settings))
    assert KEY not in str(caught.value)


def test_no_key_is_in_the_repr():
    config = DeepResearchConfig(
        search_provider_config={"brave": {"api_key": KEY, "base_url": f"http://me:{KEY}@a.example"}},
        source_urls=f"http://a.example/?key={KEY}",
        mcp_servers={
            "a": {"command": "x", "args": [KEY], "env": {"K": KEY}, "arguments": {"find": {"key": KEY}}},
            "b": {"url": f"http://a.example/{KEY}", "headers": {"Authorization": KEY}},
        },
    )
    assert KEY not in repr(config)


async def test_each_of_several_providers_gets_its_own_settings(net):
    net.found("a/", "The Veldra lighthouse is 41 metres tall.")
    options = {"searxng": {"base_url": net.base}, "brave": {"base_url": f"{net.base}/brave", "api_key": KEY}}
    keyed = []
    net.before_reply = lambda request: KEY in request.headers.values() and keyed.append(request.path)
    result = await net.research(search_provider=["searxng", "brave"], search_provider_config=options)
    assert "41 metres" in result.context
    assert keyed and all(path.startswith("/brave") for path in keyed)


async def test_documents_may_be_texts_and_their_index_goes_to_the_cache_folder(tmp_path):
    (tmp_path / "a.md").write_text("The Veldra lighthouse was built in 1871.")
    documents = [
        tmp_path / "a.md",
        SearchResult("note:1", content="The Veldra lighthouse is 41 metres tall."),
        SimpleNamespace(page_content="The Veldra lighthouse is painted red.", metadata={"source": "b.pdf"}),
    ]
    engine = DeepResearch(config=DeepResearchConfig(documents=documents, cache_dir=tmp_path / "cache"))
    result = await engine.arun("Veldra lighthouse", sub_questions=["Veldra built", "Veldra tall", "Veldra painted"])
    await engine.aclose()
    assert all(fact in result.context for fact in ("1871", "41 metres", "red"))
    assert [path.name.partition("-")[0] for path in (tmp_path / "cache").iterdir()] == ["documents"]


@pytest.mark.parametrize("settings", [DeepResearchConfig, SearchProviderConfig, Trust, MCPServer, Price])
def test_every_setting_is_documented(settings):
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in settings.model_fields if f"| `{name}` |" not in page] == []
