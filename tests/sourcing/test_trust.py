import asyncio
from datetime import date, timedelta

import pytest

from definable_research import ConfigurationError, DeepResearch, DeepResearchConfig, SearchResult
from definable_research.core.config import Trust
from definable_research.sourcing.policy import Policy
from tests.sourcing.hosts import HOSTS

TALL = "The Veldra lighthouse is 41 metres tall."
OTHER = "The Veldra lighthouse is 977 metres tall."


def days_ago(days):
    return date.today() - timedelta(days)


@pytest.mark.parametrize(("trusted", "leads"), [("a", "41 metres"), ("b", "977 metres")])
async def test_the_better_rated_side_of_a_conflict_leads(net, trusted, leads):
    net.found("a/", TALL)
    net.found("b/", OTHER)
    result = await net.research(trust={"domains": {HOSTS["a"]: 0.3, HOSTS["b"]: 0.3} | {HOSTS[trusted]: 0.9}})
    assert leads in result.contradictions[0].fact_a.content
    assert {source.url: source.trust for source in result.sources} == {
        net.url(f"{site}/"): 0.9 if site == trusted else 0.3 for site in "ab"
    }


async def test_a_required_domain_is_asked_for_and_nothing_else_is_used(net):
    net.hit("unrated/gone", OTHER)
    net.page("unrated/", OTHER)
    net.redirect("good/moved", "unrated/")
    net.hit("good/moved", OTHER)
    net.found("good/", TALL)
    result = await net.research(trust={"domains": {HOSTS["good"]: 0.9}, "minimum": 0.8})
    assert "41 metres" in result.context
    assert "977 metres" not in result.model_dump_json()
    assert f"site:{HOSTS['good']}" in net.searches[0]["q"]
    assert "trust.minimum" in result.failures[0].reason


async def test_requiring_a_recent_date_shuts_out_the_snippets_of_slow_and_broken_pages(net):
    net.before_reply = lambda request: request.path == "/slow" and asyncio.Event().wait()
    net.found("good/", TALL, days_ago(5))
    net.hit("a/slow", OTHER)
    net.hit("a/gone", OTHER)
    net.found("a/undated", OTHER)
    net.found("a/old", OTHER, days_ago(400))
    result = await net.research(trust={"older_than_days": {365: 0}, "undated": 0, "minimum": 0.1})
    assert "41 metres" in result.context
    assert "977 metres" not in result.model_dump_json()
    assert {"a/slow", "a/gone"} <= set(net.requests)


async def test_a_snippet_carries_its_rating(net):
    net.hit("a/gone", TALL)
    result = await net.research(trust={"domains": {HOSTS["a"]: 0.7}})
    assert [source.trust for source in result.sources] == [0.7]


async def test_folders_are_rated_and_drafts_do_not_crowd_out_the_rest(tmp_path, monkeypatch):
    drafts, final = tmp_path / "my docs" / "drafts", tmp_path / "my docs" / "drafts-final"
    for folder in (drafts, final):
        folder.mkdir(parents=True)
    for number in range(25):
        (drafts / f"{number}.md").write_text(f"# How tall is the Veldra lighthouse\n\n{OTHER} Draft {number}.")
    (final / "a.md").write_text(f"{TALL} Visitors arrive by ferry in summer, and buy their tickets at the pier.")
    monkeypatch.chdir(tmp_path)
    trust = {"folders": {"my docs": 0.8, "my docs/drafts": 0.1}, "minimum": 0.5}
    engine = DeepResearch(config=DeepResearchConfig(documents="my docs", trust=trust))
    result = await engine.arun("How tall is the Veldra lighthouse?")
    assert "41 metres" in result.context
    assert "977 metres" not in result.model_dump_json()
    assert [source.trust for source in result.sources] == [0.8]


@pytest.mark.parametrize(
    ("host", "age", "rating"),
    [
        ("www.a.gov", 10, 0.9),
        ("b.gov", 400, 0.1),
        ("a.gov", 400, 0.6),
        ("a.gov", 4000, 0.2),
        ("a.org", 10, None),
        ("a.org", 400, 0.5),
    ],
)
def test_the_closest_domain_rates_and_age_only_lowers(host, age, rating):
    policy = Policy(trust=Trust(domains={".gov": 0.1, "a.gov": 0.9}, older_than_days={365: 0.6, 3650: 0.2}))
    assert policy.admit_hit(SearchResult(f"https://{host}", published=days_ago(age))).trust == rating


def test_a_provider_is_not_told_to_drop_a_domain_with_a_passing_subdomain():
    trust = Trust(domains={"blogs.example": 0.1, "ann.blogs.example": 0.9, "spam.example": 0}, minimum=0.3)
    assert Policy(trust=trust).search_scope.exclude_domains == ("spam.example",)


async def test_a_search_function_may_rate_its_own_hits():
    async def rated(trust):
        def search(query, max_results=10):
            return [SearchResult("https://a.example", content=TALL, trust=trust)]

        return await DeepResearch(config=DeepResearchConfig(search_fn=search)).arun("How tall is Veldra lighthouse?")

    assert (await rated(0.8)).sources[0].trust == 0.8
    with pytest.raises(ConfigurationError, match="trust"):
        await rated(80)
