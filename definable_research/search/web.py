"""Web search APIs that return links and snippets."""

import re
from functools import partial
from typing import Any

from definable_research.core.errors import ConfigurationError, ResearchError, SearchError
from definable_research.core.pages import SearchResult
from definable_research.core.scope import SearchScope
from definable_research.search.http import HttpProvider
from definable_research.search.replies import dig, hit, hits, rows, without_markup


class SearXNG(HttpProvider):
    name = "searxng"
    price = 0.0

    def __init__(self, *, base_url: str | None = None, **options: Any) -> None:
        base_url = self.setting("base_url", base_url, "SEARXNG_URL", "SEARXNG_BASE_URL")
        super().__init__(base_url=base_url.rstrip("/").removesuffix("/search"), **options)

    async def find(self, query: str, count: int) -> list[SearchResult]:
        scope = self.scope
        # To SearXNG, a word that starts with one of these marks picks an engine, a language or a time limit.
        query = re.sub(r"(?<!\S)[!:<]+", "", query)
        locale = f"{scope.language}-{scope.region.upper()}" if scope.language and scope.region else scope.language
        reply = await self.get(
            "/search", {"q": scope.with_sites(query), "format": "json", "language": locale, "time_range": scope.period}
        )
        found = rows(reply, "results")
        if not found and (engines := dig(reply, "unresponsive_engines")):
            raise SearchError(f"empty or throttled: these engines did not answer: {engines}")
        return hits(found, url="url", title="title", snippet="content", published="publishedDate")

    def refusal(self, status: int, cause: str) -> ResearchError:
        if status == 401:
            return ConfigurationError(f"{cause}. Put the right user and password in base_url.")
        if status == 403:
            return ConfigurationError(f"{cause}. Add json to search.formats in the instance's settings.yml.")
        return super().refusal(status, cause)


class Google(HttpProvider):
    name = "google"
    default_url = "https://customsearch.googleapis.com"
    key_variables = ("GOOGLE_API_KEY",)
    most_results = 10

    def __init__(self, *, cse_id: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._cse_id = self.setting("cse_id", cse_id, "GOOGLE_CSE_ID")

    def headers(self) -> dict[str, str]:
        return {}

    async def find(self, query: str, count: int) -> list[SearchResult]:
        scope = self.scope
        params = {
            "key": self.key,
            "cx": self._cse_id,
            "q": scope.with_sites(query),
            "num": count,
            "hl": scope.language,
            "gl": scope.region,
            "dateRestrict": scope.max_age_days and f"d{scope.max_age_days}",
        }
        found = rows(await self.get("/customsearch/v1", params), "items", omitted_when_empty=True)
        return hits(found, url="link", title="title", snippet="snippet")

    def refusal(self, status: int, cause: str) -> ResearchError:
        if status < 400:
            return super().refusal(status, cause)
        return ConfigurationError(
            f"refused ({cause}). Google announced the end of its Custom Search JSON API for 2027-01-01. "
            "If api_key and cse_id are right, use serpapi or serper for Google's results, "
            "or brave, tavily, searxng or duckduckgo."
        )


def _google_filters(scope: SearchScope) -> dict[str, str | None]:
    return {"hl": scope.language, "gl": scope.region, "tbs": scope.period and f"qdr:{scope.period[0]}"}


class SerpApi(HttpProvider):
    name = "serpapi"
    default_url = "https://serpapi.com"
    key_variables = ("SERPAPI_API_KEY", "SERPAPI_KEY")
    timeout = 15

    def headers(self) -> dict[str, str]:
        return {}

    async def find(self, query: str, count: int) -> list[SearchResult]:
        params = {"engine": "google", "api_key": self.key, "q": self.scope.with_sites(query)}
        reply = await self.get("/search", params | _google_filters(self.scope))
        # An empty search succeeds, yet carries an error message.
        if dig(reply, "search_metadata.status") == "Success" and "organic_results" not in reply:
            return []
        return hits(rows(reply, "organic_results"), url="link", title="title", snippet="snippet", published="date")


class Serper(HttpProvider):
    name = "serper"
    default_url = "https://google.serper.dev"
    key_variables = ("SERPER_API_KEY",)

    def headers(self) -> dict[str, str]:
        return {"X-API-KEY": self.key}

    async def find(self, query: str, count: int) -> list[SearchResult]:
        body = {"q": self.scope.with_sites(query), "num": count, **_google_filters(self.scope)}
        found = rows(await self.post("/search", body), "organic")
        return hits(found, url="link", title="title", snippet="snippet", published="date")


class Brave(HttpProvider):
    name = "brave"
    default_url = "https://api.search.brave.com"
    key_variables = ("BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY")
    most_results = 20

    def headers(self) -> dict[str, str]:
        return {"X-Subscription-Token": self.key, "Accept": "application/json"}

    async def find(self, query: str, count: int) -> list[SearchResult]:
        scope = self.scope
        params = {"q": scope.with_sites(query), "count": count, "freshness": scope.period and f"p{scope.period[0]}"}
        locale = {
            "country": scope.region and scope.region.upper(),
            # Brave has its own codes for these three.
            "search_lang": {"ja": "jp", "pt": "pt-br", "zh": "zh-hans"}.get(scope.language or "", scope.language),
        }
        ask = partial(self.get, "/res/v1/web/search")
        try:
            reply = await ask(params | locale)
        except SearchError as error:
            if not (str(error).startswith("HTTP 422") and any(locale.values())):
                raise
            reply = await ask(params)  # it refuses a country or language that it does not cover
        found = rows(reply, "web.results", omitted_when_empty=True)
        return [
            hit(
                dig(row, "url"),
                without_markup(dig(row, "title")),
                without_markup(dig(row, "description")),
                dig(row, "page_age"),
            )
            for row in found
        ]

    def refusal(self, status: int, cause: str) -> ResearchError:
        # A bad key and a bad parameter both get 422.
        return super().refusal(401 if status == 422 and "token" in cause.lower() else status, cause)


class OpenAISearch(HttpProvider):
    """The hosted web search tool. Only what the tool found is used, never what the model wrote about it."""

    name = "openai"
    default_url = "https://api.openai.com/v1"
    key_variables = ("OPENAI_API_KEY",)
    timeout = 40

    def __init__(self, *, model: str = "gpt-6-luna", **options: Any) -> None:
        super().__init__(**options)
        self._model = model

    async def find(self, query: str, count: int) -> list[SearchResult]:
        tool: dict[str, Any] = {"type": "web_search"}
        if self.scope.include_domains:
            tool["filters"] = {"allowed_domains": self.scope.include_domains}
        if self.scope.region:
            tool["user_location"] = {"type": "approximate", "country": self.scope.region.upper()}
        body = {
            "model": self._model,
            "instructions": "The input is a search query. Search the web for it once, then reply only: done",
            "input": query,
            "tools": [tool],
            "tool_choice": "required",
            "max_tool_calls": 1,
            "max_output_tokens": 2000,
            "include": ["web_search_call.results", "web_search_call.action.sources"],
            "store": False,
        }
        output = rows(await self.post("/responses", body), "output")
        calls = [
            item for item in output if (dig(item, "type"), dig(item, "status")) == ("web_search_call", "completed")
        ]
        if not calls:
            raise SearchError("the model completed no search")
        found = [
            row
            for path in ("results", "action.sources")
            for call in calls
            for row in rows(call, path, omitted_when_empty=True)
        ]
        return hits(found, url="url", title="title", snippet="snippet")

    def refusal(self, status: int, cause: str) -> ResearchError:
        if status == 404:
            return ConfigurationError(f"{cause}. Check model and base_url.")
        return super().refusal(status, cause)
