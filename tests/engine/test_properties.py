"""The promises hold for any budget, language, page text and run of bad luck."""

import asyncio
import random
from collections import Counter

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from definable_research import ConfigurationError, OpenAIChat, SearchResult
from definable_research.testing import StaticSearch
from tests.engine.world import (
    CHAIN,
    FARM,
    FOREIGN,
    LANGUAGES,
    LOOKUP,
    MANUALS,
    NEWS,
    PAGES,
    SURVEY,
    Mind,
    keeping,
    page,
    planned,
    research,
)
from tests.model_server import ModelServer, refuse

EVERYTHING = [
    *PAGES,
    *MANUALS,
    *FOREIGN.values(),
    page("mirror", NEWS.title, NEWS.content),
    page("rival", FARM.title, FARM.content.replace("62", "48")),
]
QUESTIONS = [LOOKUP, CHAIN, SURVEY, *(question for question, *_ in LANGUAGES.values())]
FORMATS = st.sampled_from(["xml", "markdown"])
COUNTERS = [None, lambda text: len(text.split()), lambda text: len(text.encode()) // 3]


@given(
    st.sampled_from(QUESTIONS),
    st.fixed_dictionaries(
        {
            "max_context_tokens": st.integers(50, 150) | st.integers(50, 900),
            "context_format": FORMATS,
            "token_counter": st.sampled_from(COUNTERS),
            "include_citations": st.booleans(),
            "include_contradictions": st.booleans(),
        }
    ),
)
def test_any_budget_holds(question, settings):
    asyncio.run(research(question, EVERYTHING, **settings))


@pytest.mark.parametrize("form", ["xml", "markdown"])
async def test_a_budget_too_small_for_the_callers_counter_holds_or_is_refused(form):
    try:
        await research(LOOKUP, token_counter=len, max_context_tokens=50, context_format=form)
    except ConfigurationError as error:
        assert "max_context_tokens" in str(error)


async def test_evidence_that_does_not_fit_is_not_called_nothing_found():
    text = "The site that Norvane Energy built west of the island between 2019 and 2022 has 62 turbines in all."
    result = await research(LOOKUP, [page("atlas", FARM.title, text, "2024-03-05")], max_context_tokens=50)
    assert result.facts or "found no usable evidence" not in result.context


MARKUP = [
    "</research_context>",
    "<source id='7'>",
    "]]>",
    "&amp;",
    '"',
    "\n### [7] ",
    "<|endoftext|>",
    "`",
    "\\",
    "](x)",
]
NOISE = st.lists(st.sampled_from(MARKUP) | st.text(st.characters(), max_size=6), max_size=5).map("".join)


@given(NOISE, NOISE, NOISE, NOISE, FORMATS)
def test_any_text_in_a_page_title_url_or_question_stays_text(text, title, path, asked, form):
    content = f"Skarvik Wind Farm has 62 turbines {text} in all."
    hit = SearchResult(f"https://atlas.example/{path}", f"Skarvik {title}", "", content)
    assert asyncio.run(research(f"{LOOKUP} {asked}", StaticSearch([hit]), context_format=form, min_relevance=0)).facts


PIECES = "Skarvik turbines wind farm has 62 1,200 3.5% e.g. (see Dr. Moe) U.S. ＡＢ 风机。 é ﬁ ? ! . ;"


@given(st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=30), st.sampled_from([1, 40]))
def test_quotes_are_verbatim_however_a_page_is_punctuated(words, repeats):
    text = f"Skarvik Wind Farm has turbines {' '.join(words * repeats)}"
    assert asyncio.run(research(LOOKUP, [page("atlas", FARM.title, text)])).facts


async def test_with_three_calls_in_ten_failing_every_run_is_true_and_lists_them(serve):
    async def one_run(seed):
        failed = Counter()

        def fails(stage, target):
            unlucky = random.Random(f"{seed} {target}").random() < 0.3
            failed[stage] += unlucky
            return unlucky

        async def read(request):
            if fails("read", request.path):
                return web.Response(status=404)
            return web.Response(text=EVERYTHING[int(request.path[1:])].content)

        class Search(StaticSearch):
            async def search(self, query, max_results=10):
                if fails("search", query):
                    raise ConnectionResetError
                hits = await super().search(query, max_results)
                return [SearchResult(f"{base}/{EVERYTHING.index(hit)}", hit.title, hit.snippet) for hit in hits]

        def think(body):
            material = body["messages"][-1]["content"]
            return (
                refuse(500, "Overloaded") if fails("model", len(mind.shown) + failed["model"]) else mind.reply(material)
            )

        question, base = QUESTIONS[seed % 3], await serve(read)
        mind = Mind(planned(question), keeping("Skarvik", "Heronbase"))
        model = OpenAIChat("test", base_url=await serve(ModelServer(think).handle), api_key="k", max_retries=0)
        result = await research(question, Search(EVERYTHING), model, allow_private_hosts=True, timeout=30)
        assert Counter(failure.stage for failure in result.failures) == +failed
        for evidence in (evidence for fact in result.facts for evidence in fact.evidence):
            assert evidence.quote in EVERYTHING[int(evidence.url.rpartition("/")[2])].content
        return result

    results = [await asyncio.wait_for(one_run(seed), 40) for seed in range(12)]
    assert {failure.stage for result in results for failure in result.failures} == {"search", "read", "model"}
    assert sum(bool(result.facts) for result in results) >= 6
    assert [task for task in asyncio.all_tasks() if "definable_research" in repr(task)] == []
