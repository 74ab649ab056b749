import asyncio
import threading

import pytest

from definable_research.core.errors import ConfigurationError, SearchError
from definable_research.core.pages import Hits, SearchResult
from definable_research.search import FunctionSearch


async def notes(query, max_results=10):
    found = [
        SearchResult(None),
        SearchResult("note:1", f"{query}\n{max_results}", None, "a\n\nb"),
        SearchResult("note:2"),
    ]
    return Hits(found, ["one shard is down"])


@pytest.mark.parametrize(
    "search_fn", [notes, lambda *a, **k: notes(*a, **k), lambda *a, **k: asyncio.run(notes(*a, **k))]
)
async def test_async_and_plain_functions_give_clean_hits(search_fn):
    found = await FunctionSearch(search_fn).search("tides", 1)
    assert found == [SearchResult("note:1", "tides 1", "", "a\n\nb")]
    assert found.failures == ["one shard is down"]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (KeyError("items"), "KeyError: 'items'"),
        (TimeoutError("the store is slow"), "TimeoutError: the store is slow"),
        (StopIteration(), "RuntimeError: StopIteration"),
        (
            OSError("401 for https://u:pw@a.example/?api_key=abc&q=1"),
            "OSError: 401 for https://***@a.example/?api_key=***&q=1",
        ),
        (ValueError("bad sk-" + "a1" * 15), "ValueError: bad ***"),
    ],
)
async def test_an_exception_becomes_a_search_error_without_keys(error, message):
    def search_fn(query, max_results):
        raise error

    with pytest.raises(SearchError) as caught:
        await FunctionSearch(search_fn).search("tides")
    assert str(caught.value) == f"search_fn: {message}"


@pytest.mark.parametrize(("value", "named"), [(None, "NoneType"), ("text", "str"), ([{}], "a list holding dict")])
async def test_a_wrong_return_type_is_named(value, named):
    with pytest.raises(ConfigurationError, match=f"list of SearchResult.*not {named}$"):
        await FunctionSearch(lambda query, max_results: value).search("tides")


@pytest.mark.parametrize("search_fn", ["text", lambda query: []])
def test_a_wrong_signature_fails_at_construction(search_fn):
    with pytest.raises(ConfigurationError, match="max_results"):
        FunctionSearch(search_fn)


async def test_a_hanging_function_is_given_up():
    release = threading.Event()
    for search_fn in (lambda q, max_results: asyncio.sleep(60), lambda q, max_results: release.wait(60)):
        with pytest.raises(SearchError, match=r"no answer within 0\.1 s"):
            await FunctionSearch(search_fn, timeout=0.1).search("tides")
    release.set()
