from datetime import date, timedelta

import pytest

from definable_research import DeepResearch, DeepResearchConfig, SearchResult, create_search_provider
from definable_research.core.errors import RefusedError
from definable_research.core.scope import SearchScope
from definable_research.sourcing.policy import Policy
from tests.sourcing.hosts import HOSTS

TALL = "The Veldra lighthouse is 41 metres tall."
BANNED = "The Veldra lighthouse is 977 metres tall."
LAST_WEEK = date.today() - timedelta(7)


def assert_only_the_good_page(result):
    assert "41 metres" in result.context
    assert "977 metres" not in result.model_dump_json()


@pytest.mark.parametrize("scope", [{"exclude_domains": HOSTS["bad"]}, {"include_domains": HOSTS["good"]}])
async def test_no_request_leaves_the_scope_even_by_redirect(net, scope):
    net.page("bad/", BANNED)
    net.hit("bad/", BANNED)
    net.redirect("good/moved", "bad/")
    net.hit("good/moved", BANNED)
    net.found("good/", TALL)
    result = await net.research(**scope)
    assert_only_the_good_page(result)
    assert sorted(net.requests) == ["good/", "good/moved"]
    assert next(iter(scope)) in result.failures[0].reason
    assert f"site:{next(iter(scope.values()))}" in net.searches[0]["q"]


@pytest.mark.parametrize(
    "url",
    [
        "https://BAD.example./x",
        "https://good.example@bad.example/",
        "http://a.b.bad.example:8080",
        "https://bad。example/",
        "https://xn--bcher-kva.example/",
        "https://Bücher.example/",
        "wiki://bad.example/page",
    ],
)
def test_no_spelling_of_a_host_gets_past(url):
    with pytest.raises(RefusedError):
        Policy(SearchScope(exclude_domains=["*.bad.example", "bücher.example"])).check_address(url)


@pytest.mark.parametrize("url", ["https://notgood.example", "https://good.example.org", "http://[", "note:1", ""])
def test_a_lookalike_is_not_included(url):
    with pytest.raises(RefusedError):
        Policy(SearchScope(include_domains=["good.example"])).check_address(url)


async def test_scope_holds_for_hits_that_bring_their_text():
    async def search(query, max_results=10):
        return [SearchResult("https://bad.example", content=BANNED), SearchResult("https://a.example", content=TALL)]

    engine = DeepResearch(config=DeepResearchConfig(search_fn=search, exclude_domains="bad.example"))
    assert_only_the_good_page(await engine.arun("How tall is the Veldra lighthouse?"))


@pytest.mark.parametrize("names", ["searxng", ["searxng", "arxiv"]])
async def test_scope_reaches_a_provider_that_was_made_beforehand(net, names):
    options = {name: {"base_url": net.base} for name in ([names] if isinstance(names, str) else names)}
    provider = create_search_provider(names, options=options, grace=0, scope=SearchScope(region="at"))
    net.found("good/", TALL)
    config = DeepResearchConfig(language="de", max_age_days=30, allow_private_hosts=True, depth="quick")
    await DeepResearch(search_provider=provider, config=config).arun(net.question)
    assert (net.searches[0]["language"], net.searches[0]["time_range"]) == ("de-AT", "month")
    await provider.search("unchanged")
    assert "time_range" not in net.searches[-1]


def test_the_language_picks_the_wikipedia_edition_unless_an_address_was_given():
    german = SearchScope(language="de")
    assert create_search_provider("wikipedia").within(german).base_url == "https://de.wikipedia.org"
    assert (
        create_search_provider("wikipedia", base_url="http://localhost").within(german).base_url == "http://localhost"
    )


@pytest.mark.parametrize("published", [LAST_WEEK, None])
async def test_old_sources_give_not_even_a_snippet_and_undated_ones_are_kept(net, published):
    net.page("old/page", BANNED, "2001-02-03")
    net.hit("old/page", BANNED)
    net.hit("old/gone", BANNED, "2001-02-03")
    net.found("good/", TALL, published)
    result = await net.research(max_age_days=30)
    assert_only_the_good_page(result)
    assert "old/gone" not in net.requests
    assert "max_age_days" in result.failures[0].reason


@pytest.mark.parametrize("published", ["3 years ago", "2 months ago", "2019", "2019 Mar", "03/04/2019", "May 1, 2019"])
def test_a_loose_date_counts_when_it_is_surely_too_old(published):
    with pytest.raises(RefusedError):
        Policy(SearchScope(max_age_days=30)).admit_hit(SearchResult("https://a.example", published=published))


@pytest.mark.parametrize("published", ["3 days ago", "5 hours ago", str(date.today().year), "soon"])
def test_a_loose_date_that_may_be_recent_is_kept(published):
    hit = SearchResult("https://a.example", published=published)
    assert Policy(SearchScope(max_age_days=30)).admit_hit(hit) == hit


async def test_source_urls_alone_use_no_search(net):
    net.page("good/", TALL)
    # Only pointed at the server, not named: it must stay unused.
    options = {"search_provider_config": {"base_url": net.base}, "allow_private_hosts": True}
    result = await DeepResearch(config=DeepResearchConfig(source_urls=net.url("good/"), **options)).arun(net.question)
    assert "41 metres" in result.context
    assert (net.requests, result.metrics.searches) == (["good/"], 0)


async def test_source_urls_are_read_beside_search_whatever_narrows_it(net):
    net.found("good/", TALL)
    net.page("mine/", "The Veldra lighthouse is 41 metres tall and has 188 steps.", "2001-02-03")
    net.redirect("mine/moved", "bad/")
    result = await net.research(
        source_urls=[net.url("mine/"), net.url("mine/moved")],
        include_domains=HOSTS["good"],
        exclude_domains=HOSTS["bad"],
        max_age_days=30,
        max_sources=1,
    )
    assert "188 steps" in result.context
    assert sorted(net.requests) == ["good/", "mine/", "mine/moved"]


@pytest.mark.parametrize("respect_robots", [False, True])
async def test_source_urls_obey_the_address_guard(net, respect_robots):
    net.page("good/", TALL)
    config = DeepResearchConfig(source_urls=net.url("good/"), respect_robots=respect_robots)
    result = await DeepResearch(config=config).arun(net.question)
    assert (net.requests, result.status) == ([], "no_evidence")
    assert "allow_private_hosts" in result.failures[0].reason


async def test_robots_rules_are_loaded_once_and_hold_after_redirects(net):
    net.text("a/robots.txt", "\ufeffUser-agent: definable-research\nDisallow: /private\n\nUser-agent: *\nDisallow: /")
    net.page("a/private", BANNED)
    net.hit("a/private", BANNED)
    net.redirect("b/moved", "a/private")
    net.hit("b/moved", BANNED)
    net.found("a/open", TALL)
    result = await net.research(respect_robots=True)
    assert_only_the_good_page(result)
    assert sorted(net.requests) == ["a/open", "a/robots.txt", "b/moved", "b/robots.txt"]
    assert {failure.reason for failure in result.failures} == {"its robots.txt forbids it"}


@pytest.mark.parametrize(("status", "is_read"), [(404, True), (403, True), (503, False)])
async def test_a_missing_robots_file_allows_all_and_a_failing_one_nothing(net, status, is_read):
    net.text("a/robots.txt", status=status)
    net.found("a/page", TALL)
    await net.research(respect_robots=True)
    assert ("a/page" in net.requests) == is_read


async def test_robots_are_not_asked_for_by_default_or_from_an_excluded_domain(net):
    net.redirect("a/robots.txt", "bad/robots.txt")
    net.found("a/page", TALL)
    await net.research()
    assert net.requests == ["a/page"]
    await net.research(respect_robots=True, exclude_domains=HOSTS["bad"])
    assert net.requests == ["a/page", "a/robots.txt"]
