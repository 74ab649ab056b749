"""Web search APIs that return each page's text too, so that it need not be fetched."""

from typing import Any

from definable_research.core.pages import SearchResult
from definable_research.core.scope import SearchScope
from definable_research.search.http import HttpProvider
from definable_research.search.replies import hits, rows


class Tavily(HttpProvider):
    name = "tavily"
    default_url = "https://api.tavily.com"
    key_variables = ("TAVILY_API_KEY",)
    bad_key_statuses = (401,)
    most_results = 20
    timeout = 15

    async def find(self, query: str, count: int) -> list[SearchResult]:
        body = {
            "query": query,
            "max_results": count,
            "include_raw_content": "markdown",
            "include_domains": self.scope.include_domains,
            "exclude_domains": self.scope.exclude_domains,
            "start_date": self.scope.since and self.scope.since.isoformat(),
        }
        found = rows(await self.post("/search", body), "results")
        return hits(
            found, url="url", title="title", snippet="content", published="published_date", content="raw_content"
        )


def _one_domain_list(scope: SearchScope) -> dict[str, Any]:
    """Exa and Firecrawl take either list, but not both."""
    if scope.include_domains:
        return {"includeDomains": scope.include_domains}
    return {"excludeDomains": scope.exclude_domains}


class Exa(HttpProvider):
    name = "exa"
    default_url = "https://api.exa.ai"
    key_variables = ("EXA_API_KEY",)
    bad_key_statuses = (401,)
    timeout = 15

    def headers(self) -> dict[str, str]:
        return {"x-api-key": self.key}

    async def find(self, query: str, count: int) -> list[SearchResult]:
        body = {
            "query": query,
            "numResults": count,
            "contents": {"text": True},
            "startPublishedDate": self.scope.since and f"{self.scope.since}T00:00:00.000Z",
            "userLocation": self.scope.region and self.scope.region.upper(),
            **_one_domain_list(self.scope),
        }
        found = rows(await self.post("/search", body), "results")
        return hits(found, url="url", title="title", published="publishedDate", content="text")


class Firecrawl(HttpProvider):
    name = "firecrawl"
    default_url = "https://api.firecrawl.dev"
    key_variables = ("FIRECRAWL_API_KEY",)
    bad_key_statuses = (401,)
    timeout = 40

    async def find(self, query: str, count: int) -> list[SearchResult]:
        body = {
            "query": query,
            "limit": count,
            "scrapeOptions": {"formats": ["markdown"]},
            "tbs": self.scope.period and f"qdr:{self.scope.period[0]}",
            "country": self.scope.region and self.scope.region.upper(),
            **_one_domain_list(self.scope),
        }
        found = rows(await self.post("/v2/search", body), "data.web", omitted_when_empty=True)
        return hits(
            found,
            url="url|metadata.sourceURL",
            title="title|metadata.title",
            snippet="description|metadata.description",
            content="markdown",
        )
