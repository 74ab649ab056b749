"""Wikipedia and the indexes of papers. A paper's abstract serves as its page, since the rest is often paywalled."""

import re
from datetime import date
from typing import Any, Self
from urllib.parse import quote
from xml.etree.ElementTree import Element

from definable_research.core.errors import ResearchError, SearchError
from definable_research.core.pages import SearchResult
from definable_research.core.scope import SearchScope
from definable_research.core.text import one_line, shorten
from definable_research.search.http import USER_AGENT, HttpProvider
from definable_research.search.replies import dig, hit, rows, without_markup

_SNIPPET_CHARS = 300
_QUERY_SYNTAX = re.compile(r"""[-!"&()*+,/:;<=>?\[\\\]^{|}~]""")


def _keywords(query: str) -> str:
    """These indexes read brackets, colons, wildcards and a capital NOT as syntax, and refuse it when it is broken."""
    return " ".join(_QUERY_SYNTAX.sub(" ", query).lower().split())


def _paper(url: Any, title: Any, abstract: Any, published: Any) -> SearchResult:
    abstract = abstract.strip() if isinstance(abstract, str) else ""
    return hit(url, title, shorten(one_line(abstract), _SNIPPET_CHARS), published, abstract)


def _text(element: Element | None) -> str:
    if element is None:
        return ""
    for exponent in element.iter("sup"):
        exponent.text = f"^{exponent.text or ''}"  # or a thousand, 10^3, would read 103
    return one_line("".join(element.itertext()))


class FreeIndex(HttpProvider):
    key_required = False
    price = 0.0


def _edition(scope: SearchScope | None) -> str:
    return f"https://{(scope and scope.language) or 'en'}.wikipedia.org"


class Wikipedia(FreeIndex):
    name = "wikipedia"
    connections = 3
    requests_per_second = 3

    def __init__(
        self,
        *,
        contact: str | None = None,
        base_url: str | None = None,
        scope: SearchScope | None = None,
        **options: Any,
    ) -> None:
        super().__init__(base_url=base_url or _edition(scope), scope=scope, **options)
        self._contact = self.setting("contact", contact, "WIKIPEDIA_CONTACT", required=False)

    def within(self, scope: SearchScope) -> Self:
        twin = super().within(scope)
        if self.base_url == _edition(self.scope):
            twin.base_url = _edition(twin.scope)
        return twin

    def headers(self) -> dict[str, str]:
        return {"User-Agent": f"{USER_AGENT} ({self._contact})"} if self._contact else {}

    async def find(self, query: str, count: int) -> list[SearchResult]:
        # Articles are left to the reader: the API gives one whole text a request, and drops its tables.
        params = {"action": "query", "list": "search", "srsearch": _keywords(query), "srlimit": count, "format": "json"}
        site = re.sub("//[^/]*@", "//", self.base_url)  # a password must not be cited
        return [
            hit(
                f"{site}/wiki/{quote(one_line(title).replace(' ', '_'), safe='/:(),')}",
                title,
                without_markup(dig(row, "snippet")),
                dig(row, "timestamp"),
            )
            for row in rows(await self.get("/w/api.php", params), "query.search")
            if isinstance(title := dig(row, "title"), str)
        ]


class Arxiv(FreeIndex):
    name = "arxiv"
    default_url = "https://export.arxiv.org"
    connections = 1
    requests_per_second = 1 / 3
    timeout = 15

    async def find(self, query: str, count: int) -> list[SearchResult]:
        # Any word may match and relevance sorts them: requiring every word of a question finds nothing.
        terms = " OR ".join(f"all:{word}" for word in _keywords(query).split())
        if since := self.scope.since:
            terms = f"({terms}) AND submittedDate:[{since:%Y%m%d}0000 TO {date.today():%Y%m%d}2359]"
        params = {"search_query": terms, "max_results": count, "sortBy": "relevance"}
        feed = await self.get_xml("/api/query", params, root="feed")
        papers = [
            _paper(*(_text(entry.find(f"{{*}}{tag}")) for tag in ("id", "title", "summary", "published")))
            for entry in feed.iterfind("{*}entry")
        ]
        if papers and "/api/errors" in papers[0].url:
            raise SearchError(papers[0].snippet)
        return papers


class SemanticScholar(FreeIndex):
    name = "semantic_scholar"
    default_url = "https://api.semanticscholar.org"
    key_variables = ("SEMANTIC_SCHOLAR_API_KEY", "S2_API_KEY")
    requests_per_second = 1

    def headers(self) -> dict[str, str]:
        return {"x-api-key": self.key} if self.key else {}

    async def find(self, query: str, count: int) -> list[SearchResult]:
        fields = ("url", "title", "abstract", "publicationDate")
        params = {
            "query": _keywords(query),
            "limit": count,
            "fields": ",".join(fields),
            "publicationDateOrYear": self.scope.since and f"{self.scope.since}:",
        }
        found = rows(await self.get("/graph/v1/paper/search", params), "data", omitted_when_empty=True)
        return [_paper(*(dig(row, field) for field in fields)) for row in found]


class OpenAlex(FreeIndex):
    name = "openalex"
    default_url = "https://api.openalex.org"
    key_variables = ("OPENALEX_API_KEY",)
    bad_key_statuses = (401,)
    requests_per_second = 10

    async def find(self, query: str, count: int) -> list[SearchResult]:
        filters = {"from_publication_date": self.scope.since, "language": self.scope.language}
        params = {
            "search": _keywords(query),
            "per_page": count,
            "select": "id,doi,display_name,publication_date,primary_location,abstract_inverted_index",
            "filter": ",".join(f"{name}:{value}" for name, value in filters.items() if value),
        }
        return [
            _paper(
                dig(row, "doi|primary_location.landing_page_url|id"),
                without_markup(dig(row, "display_name")),
                _uninvert(dig(row, "abstract_inverted_index")),
                dig(row, "publication_date"),
            )
            for row in rows(await self.get("/works", params), "results")
        ]


def _uninvert(positions_by_word: Any) -> str:
    try:
        placed = sorted((position, word) for word, positions in positions_by_word.items() for position in positions)
    except (AttributeError, TypeError):
        return ""
    return " ".join(word for _, word in placed)


class PubMed(FreeIndex):
    name = "pubmed"
    default_url = "https://eutils.ncbi.nlm.nih.gov"
    key_variables = ("NCBI_API_KEY",)
    requests_per_second = 3

    def headers(self) -> dict[str, str]:
        return {}

    async def find(self, query: str, count: int) -> list[SearchResult]:
        common = {"db": "pubmed", "api_key": self.key, "tool": USER_AGENT}
        params = {"term": _keywords(query), "retmax": count, "retmode": "json", "sort": "relevance"}
        if self.scope.max_age_days:
            params |= {"datetype": "pdat", "reldate": self.scope.max_age_days}
        ids = rows(await self.get("/entrez/eutils/esearch.fcgi", common | params), "esearchresult.idlist")
        if not ids:
            return []
        params = {"id": ",".join(map(str, ids)), "retmode": "xml"}
        articles = await self.get_xml("/entrez/eutils/efetch.fcgi", common | params, root="PubmedArticleSet")
        by_id = {article.findtext("*/PMID"): article for article in articles}
        return [_pubmed_paper(pmid, by_id[pmid]) for pmid in map(str, ids) if pmid in by_id]

    def refusal(self, status: int, cause: str) -> ResearchError:
        return super().refusal(401 if "API key" in cause else status, cause)


def _pubmed_paper(pmid: str, article: Element) -> SearchResult:
    listed = article.iterfind(".//PubMedPubDate[@PubStatus='pubmed']/*")
    return _paper(
        f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/",
        _text(article.find(".//ArticleTitle")),
        "\n\n".join(map(_text, article.iterfind(".//Abstract/AbstractText"))),
        "-".join(_text(part).zfill(2) for part in listed if part.tag in ("Year", "Month", "Day")),
    )
