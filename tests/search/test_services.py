"""Every HTTP provider against the replies that its service documents."""

import traceback
from dataclasses import dataclass, field
from datetime import date, timedelta

import pytest
from aiohttp import web

from definable_research.core.errors import ConfigurationError, SearchError
from definable_research.core.pages import SearchResult
from definable_research.search import SearchScope, create_search_provider

KEY = "secret-Key"
URL, TITLE, TEXT, DAY = "https://tides.example/moon", "Tides & <T>", "The moon pulls.", date(2026, 3, 4)
STAMP = "2026-03-04T05:06:07Z"
JUNK = [None, 7, "text", {}, {"url": 5, "link": [], "title": None}, {"url": "javascript:go()", "link": "http://["}]
SINCE = date.today() - timedelta(10)
SITES = "tides site:a.example OR site:b.example"
DOMAINS = ["a.example", "b.example"]
GOOGLE_FILTERS = {"q": SITES, "hl": "de", "gl": "at", "tbs": "qdr:m"}
FEED = '<feed xmlns="http://www.w3.org/2005/Atom">{}</feed>'
ENTRY = (
    "<entry><id>{}</id><title>Tides\n  &amp; &lt;T></title><summary> {}\n</summary><published>{}</published></entry>"
)
ARTICLE = """<PubmedArticle><MedlineCitation><PMID>{}</PMID><Article><ArticleTitle><i>Tides</i> &amp; &lt;T>
</ArticleTitle><Abstract><AbstractText>{}</AbstractText></Abstract></Article></MedlineCitation><PubmedData><History>
<PubMedPubDate PubStatus="pubmed"><Year>2026</Year><Month>3</Month><Day>4</Day><Hour>6</Hour></PubMedPubDate>
</History></PubmedData></PubmedArticle>"""


def pubmed(ids, *articles):
    def reply(request):
        if request.path.endswith("esearch.fcgi"):
            return {"esearchresult": {"idlist": ids}}
        return f"<PubmedArticleSet>{''.join(articles)}</PubmedArticleSet>"

    return reply


def openai_reply(results, **call):
    call = {"type": "web_search_call", "status": "completed", "action": {"type": "search"}, "results": results} | call
    return {"error": None, "output": [call, {"type": "message", "content": [{"text": "See https://made.example"}]}]}


@dataclass
class Case:
    path: str
    success: object
    empty: object
    expected: SearchResult
    scoped: dict
    key_in: str | None = None
    bad_key: tuple = (401, {"error": f"Invalid API key {KEY}"})
    options: dict = field(default_factory=dict)


CASES = {
    "searxng": Case(
        "/search",
        {"results": [*JUNK, {"url": URL, "title": TITLE, "content": "The\nmoon\x1b pulls.", "publishedDate": STAMP}]},
        {"results": [], "unresponsive_engines": []},
        SearchResult(URL, TITLE, TEXT, None, DAY),
        {"q": SITES, "format": "json", "language": "de-AT", "time_range": "month"},
    ),
    "google": Case(
        "/customsearch/v1",
        {"items": [*JUNK, {"link": URL, "title": TITLE, "snippet": TEXT}]},
        {"searchInformation": {"totalResults": "0"}},
        SearchResult(URL, TITLE, TEXT),
        {"q": SITES, "cx": "engine", "num": "10", "hl": "de", "gl": "at", "dateRestrict": "d10"},
        "key",
        (400, {"error": {"code": 400, "message": "API key not valid. Please pass a valid API key."}}),
        {"cse_id": "engine"},
    ),
    "serpapi": Case(
        "/search",
        {"organic_results": [*JUNK, {"link": URL, "title": TITLE, "snippet": TEXT, "date": "Mar 4, 2026"}]},
        {"search_metadata": {"status": "Success"}, "error": "Google hasn't returned any results for this query."},
        SearchResult(URL, TITLE, TEXT, None, "Mar 4, 2026"),
        GOOGLE_FILTERS | {"engine": "google"},
        "api_key",
    ),
    "serper": Case(
        "/search",
        {"organic": [*JUNK, {"link": URL, "title": TITLE, "snippet": TEXT}]},
        {"organic": []},
        SearchResult(URL, TITLE, TEXT),
        GOOGLE_FILTERS | {"num": 50},
        "X-API-KEY",
        (403, {"message": "Unauthorized.", "statusCode": 403}),
    ),
    "brave": Case(
        "/res/v1/web/search",
        {
            "web": {
                "results": [
                    *JUNK,
                    {
                        "url": URL,
                        "title": "Tides &amp; <T>",
                        "description": "The <strong>moon</strong> pulls.",
                        "page_age": STAMP,
                    },
                ]
            }
        },
        {"type": "search", "query": {"original": "tides"}},
        SearchResult(URL, TITLE, TEXT, None, DAY),
        {"q": SITES, "count": "20", "freshness": "pm", "country": "AT", "search_lang": "de"},
        "X-Subscription-Token",
        (
            422,
            {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID", "detail": "The provided subscription token is invalid."}},
        ),
    ),
    "openai": Case(
        "/responses",
        openai_reply([*JUNK, {"type": "text_result", "url": URL, "title": TITLE, "snippet": TEXT}]),
        openai_reply(None),
        SearchResult(URL, TITLE, TEXT),
        {
            "input": "tides",
            "tools": [
                {
                    "type": "web_search",
                    "filters": {"allowed_domains": DOMAINS},
                    "user_location": {"type": "approximate", "country": "AT"},
                }
            ],
        },
        "Authorization",
    ),
    "tavily": Case(
        "/search",
        {"results": [*JUNK, {"url": URL, "title": TITLE, "content": TEXT, "raw_content": "# Tides\n\nAll of it."}]},
        {"results": []},
        SearchResult(URL, TITLE, TEXT, "# Tides\n\nAll of it."),
        {"max_results": 20, "include_domains": DOMAINS, "exclude_domains": ["c.example"], "start_date": str(SINCE)},
        "Authorization",
        (401, {"detail": {"error": "Unauthorized: missing or invalid API key."}}),
    ),
    "exa": Case(
        "/search",
        {"results": [*JUNK, {"url": URL, "title": TITLE, "text": TEXT, "publishedDate": STAMP}]},
        {"results": []},
        SearchResult(URL, TITLE, "", TEXT, DAY),
        {"includeDomains": DOMAINS, "excludeDomains": None, "startPublishedDate": f"{SINCE}T00:00:00.000Z"},
        "x-api-key",
    ),
    "firecrawl": Case(
        "/v2/search",
        {
            "data": {
                "web": [
                    *JUNK,
                    {"markdown": "All.", "description": TEXT, "metadata": {"sourceURL": URL, "title": TITLE}},
                ]
            }
        },
        {"success": True, "data": {}},
        SearchResult(URL, TITLE, TEXT, "All."),
        {"includeDomains": DOMAINS, "excludeDomains": None, "tbs": "qdr:m", "country": "AT"},
        "Authorization",
    ),
    "wikipedia": Case(
        "/w/api.php",
        {"query": {"search": [*JUNK, {"title": "Why tides?", "snippet": 'The <span class="m">moon</span> pulls.'}]}},
        {"query": {"search": []}},
        SearchResult("BASE/wiki/Why_tides%3F", "Why tides?", TEXT),
        {"srsearch": "tides", "srlimit": "50"},
    ),
    "arxiv": Case(
        "/api/query",
        FEED.format("<entry/>" + ENTRY.format(URL, TEXT, STAMP)),
        FEED.format(""),
        SearchResult(URL, TITLE, TEXT, TEXT, DAY),
        {"search_query": f"(all:tides) AND submittedDate:[{SINCE:%Y%m%d}0000 TO {date.today():%Y%m%d}2359]"},
    ),
    "semantic_scholar": Case(
        "/graph/v1/paper/search",
        {"data": [*JUNK, {"url": URL, "title": TITLE, "abstract": TEXT, "publicationDate": "2026-03-04"}]},
        {"total": 0, "offset": 0},
        SearchResult(URL, TITLE, TEXT, TEXT, DAY),
        {"query": "tides", "publicationDateOrYear": f"{SINCE}:"},
        "x-api-key",
        (403, {"message": "Forbidden"}),
    ),
    "openalex": Case(
        "/works",
        {
            "results": [
                *JUNK,
                {"abstract_inverted_index": {"broken": 1}},
                {
                    "doi": None,
                    "primary_location": {"landing_page_url": URL},
                    "display_name": "<i>Tides</i> & <T>",
                    "abstract_inverted_index": {"pulls.": [2], "The": [0], "moon": [1]},
                    "publication_date": "2026-03-04",
                },
            ]
        },
        {"results": []},
        SearchResult(URL, TITLE, TEXT, TEXT, DAY),
        {"search": "tides", "filter": f"from_publication_date:{SINCE},language:de"},
        "Authorization",
    ),
    "pubmed": Case(
        "/entrez/eutils/esearch.fcgi",
        pubmed(["41", "42"], "<PubmedArticle/>", ARTICLE.format(42, TEXT)),
        pubmed([]),
        SearchResult("https://pubmed.ncbi.nlm.nih.gov/42/", TITLE, TEXT, TEXT, DAY),
        {"term": "tides", "datetype": "pdat", "reldate": "10"},
        "api_key",
        (400, {"error": "API key invalid", "api-key": KEY, "type": "invalid"}),
    ),
}
every_service = pytest.mark.parametrize("name", CASES)
every_keyed_service = pytest.mark.parametrize("name", [name for name in CASES if CASES[name].key_in])


def provider(name, server, **options):
    key = KEY if CASES[name].key_in else None
    options |= CASES[name].options
    return create_search_provider(name, base_url=server.url, api_key=key, requests_per_second=1000, **options)


@every_service
async def test_hits_are_mapped_and_malformed_ones_skipped(name, service):
    case = CASES[name]
    server = await service(case.success)
    expected = vars(case.expected) | {"url": case.expected.url.replace("BASE", server.url)}
    assert [vars(hit) for hit in await provider(name, server).search("tides")] == [expected]
    request = server.seen[0]
    assert request.path == case.path
    holders = [place for place, value in {**request.params, **request.headers}.items() if KEY in str(value)]
    assert [place.lower() for place in holders] == ([case.key_in.lower()] if case.key_in else [])


@every_service
async def test_nothing_found_is_an_empty_list(name, service):
    assert await provider(name, await service(CASES[name].empty)).search("tides") == []


@every_service
async def test_the_scope_and_count_are_passed_on(name, service):
    server = await service(CASES[name].empty)
    scope = SearchScope(DOMAINS, ["c.example"], 10, "de", "at")
    await provider(name, server, scope=scope).search("tides", 50)
    assert {key: server.seen[0].params.get(key) for key in CASES[name].scoped} == CASES[name].scoped


@every_service
async def test_throttled_is_not_nothing_found(name, service):
    server = await service(lambda _: web.Response(status=429, headers={"Retry-After": "30"}))
    with pytest.raises(SearchError, match=f"^{name}: throttled"):
        await provider(name, server).search("tides")
    assert len(server.seen) == 1


@every_service
@pytest.mark.parametrize("reply", ["<html>Sign in to the Wi-Fi</html>", [1], {"error": f"Broken for {KEY}"}])
async def test_a_reply_of_another_shape_is_a_failure(name, reply, service):
    with pytest.raises(SearchError, match=f"^{name}: ") as caught:
        await provider(name, await service(reply)).search("tides")
    assert not CASES[name].key_in or KEY not in str(caught.value)


@every_keyed_service
async def test_a_bad_key_raises_at_once_and_is_not_shown(name, service):
    status, body = CASES[name].bad_key
    server = await service(lambda _: web.json_response(body, status=status))
    searcher = provider(name, server)
    with pytest.raises(ConfigurationError, match=f"^{name}: .*api_key") as caught:
        await searcher.search("tides")
    assert KEY not in "".join(traceback.format_exception(caught.value)) + repr(searcher)
    assert len(server.seen) == 1


@every_keyed_service
async def test_a_key_does_not_follow_a_redirect(name, service):
    elsewhere = await service(CASES[name].success)
    server = await service(
        lambda request: web.Response(status=307, headers={"Location": elsewhere.url + request.path_qs})
    )
    with pytest.raises(SearchError, match="redirects are not followed"):
        await provider(name, server).search("tides")
    assert elsewhere.seen == []


@pytest.mark.parametrize("status", [403, 404, 410])
async def test_google_names_its_end_and_the_alternatives(status, service):
    server = await service(lambda _: web.Response(status=status))
    with pytest.raises(ConfigurationError, match=r"2027-01-01.*serpapi.*searxng"):
        await provider("google", server).search("tides")


async def test_searxng_says_how_to_switch_json_on(service):
    with pytest.raises(ConfigurationError, match=r"search\.formats"):
        await provider("searxng", await service(lambda _: web.Response(status=403))).search("tides")


async def test_searxng_with_its_engines_suspended_has_failed(service):
    server = await service({"results": [], "unresponsive_engines": [["google", "Suspended: CAPTCHA"]]})
    with pytest.raises(SearchError, match=r"empty or throttled.*CAPTCHA"):
        await provider("searxng", server).search("tides")


@pytest.mark.parametrize(
    ("name", "parameter", "sent"),
    [
        ("searxng", "q", "g 100%25 a&b=c (NOT ti:x?"),
        ("openalex", "search", "g 100%25 a b c not ti x"),
        ("arxiv", "search_query", "all:g OR all:100%25 OR all:a OR all:b OR all:c OR all:not OR all:ti OR all:x"),
    ],
)
async def test_a_query_stays_text(name, parameter, sent, service):
    server = await service(CASES[name].empty)
    await provider(name, server).search("!!g 100%25\r\na&b=c (NOT ti:x?")
    assert server.seen[0].params[parameter] == sent


async def test_brave_searches_without_a_country_that_it_refuses(service):
    def reply(request):
        refusal = web.json_response({"error": {"detail": "Unable to validate request parameter(s)"}}, status=422)
        return refusal if "country" in request.query else CASES["brave"].success

    assert await provider("brave", await service(reply), scope=SearchScope(region="sg")).search("tides")


async def test_a_used_up_plan_is_not_a_bad_key(service):
    server = await service(lambda _: web.json_response({"detail": {"error": "Over the plan's limit"}}, status=432))
    with pytest.raises(SearchError, match="plan's limit"):
        await provider("tavily", server).search("tides")


async def test_openai_falls_back_on_the_tool_s_sources_and_needs_a_search(service):
    server = await service(openai_reply(None, action={"sources": [{"type": "url", "url": URL}]}))
    assert await provider("openai", server).search("tides") == [SearchResult(URL)]
    with pytest.raises(SearchError, match="no search"):
        await provider("openai", await service(openai_reply(None, status="failed"))).search("tides")


async def test_an_arxiv_error_is_not_a_paper(service):
    server = await service(FEED.format(ENTRY.format("http://arxiv.org/api/errors#bad", "malformed query", STAMP)))
    with pytest.raises(SearchError, match="malformed query"):
        await provider("arxiv", server).search("tides")


async def test_pubmed_keeps_the_ranking_and_exponents(service):
    server = await service(pubmed(["2", "1"], ARTICLE.format(1, TEXT), ARTICLE.format(2, "10<sup>3</sup> cells")))
    assert [hit.content for hit in await provider("pubmed", server).search("tides")] == ["10^3 cells", TEXT]


async def test_wikipedia_gets_the_contact_and_its_edition_from_the_language(service):
    server = await service(CASES["wikipedia"].empty)
    await provider("wikipedia", server, contact="team@example.org").search("tides")
    assert server.seen[0].headers["User-Agent"] == "definable-research (team@example.org)"
    assert create_search_provider("wikipedia", scope=SearchScope(language="de")).base_url == "https://de.wikipedia.org"
