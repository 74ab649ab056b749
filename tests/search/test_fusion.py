import asyncio

import pytest
from aiohttp import web

from definable_research.core.errors import ConfigurationError, SearchError
from definable_research.core.pages import SearchResult
from definable_research.search import FunctionSearch, FusedSearch, create_search_provider
from definable_research.search.fusion import fuse


def results(*hosts):
    return {"results": [{"url": f"https://{host}.example/"} for host in hosts]}


@pytest.fixture
def fused(service):
    async def make(searxng_reply, tavily_reply, **settings):
        options = {
            "searxng": {"base_url": (await service(searxng_reply)).url},
            "tavily": {"base_url": (await service(tavily_reply)).url, "api_key": "key"},
        }
        return create_search_provider(["searxng", "tavily"], options=options, **settings)

    return make


async def test_agreement_ranks_first_and_the_rest_interleave(fused):
    provider = await fused(results("a", "b", "both"), results("c", "d", "both"))
    found = await provider.search("tides", 4)
    await provider.aclose()
    assert [hit.url for hit in found] == [f"https://{host}.example/" for host in ("both", "a", "c", "b")]
    assert found.failures == []


def test_a_page_found_twice_keeps_its_text_and_votes_once_a_ranking():
    first = [SearchResult("https://b.example/"), SearchResult("https://a.example/x", "A", "Snippet")]
    second = [SearchResult("http://www.a.example/x/#top", "Other", content="Text")]
    assert fuse([first, second])[0] == SearchResult("https://a.example/x", "A", "Snippet", "Text")
    assert fuse([[*first, SearchResult("https://a.example/x#more")]]) == first


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (lambda _: web.Response(status=429, headers={"Retry-After": "60"}), "tavily: throttled"),
        (lambda _: web.Response(status=432), "tavily: HTTP 432"),
        (lambda _: asyncio.sleep(60), "tavily: no answer within 1 s"),
    ],
)
async def test_a_failing_provider_costs_only_its_results_and_is_listed(reply, failure, fused):
    found = await (await fused(results("a"), reply, grace=1)).search("tides")
    assert found == [SearchResult("https://a.example/")]
    assert [listed[: len(failure)] for listed in found.failures] == [failure]


async def test_an_empty_answer_does_not_hurry_the_others(fused):
    provider = await fused(results(), lambda _: asyncio.sleep(0.3, results("a")), grace=0)
    assert await provider.search("tides") == [SearchResult("https://a.example/")]


async def test_when_all_fail_each_is_named(fused):
    with pytest.raises(SearchError, match=r"^searxng: the reply is not JSON; tavily: HTTP 432$"):
        await (await fused("<html>", lambda _: web.Response(status=432))).search("tides")


async def test_a_bad_key_still_raises(fused):
    with pytest.raises(ConfigurationError, match="TAVILY_API_KEY"):
        await (await fused(results("a"), lambda _: web.Response(status=401))).search("tides")


async def test_cancelling_leaves_no_task():
    async def hang(query, max_results):
        await asyncio.sleep(60)

    before = asyncio.all_tasks()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(FusedSearch({"a": FunctionSearch(hang), "b": FunctionSearch(hang)}).search("q"), 0.05)
    assert asyncio.all_tasks() == before
