"""Which sources may be used, and how far each is trusted."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from definable_research.core.config import Trust
from definable_research.core.errors import ConfigurationError, RefusedError
from definable_research.core.pages import Page, SearchResult
from definable_research.core.scope import SearchScope
from definable_research.reading.guard import target_of
from definable_research.reading.metadata import parse_date

UNRATED = 0.5
_DAYS = {"second": 0, "minute": 0, "hour": 0, "day": 1, "week": 7, "month": 30, "year": 365}
_AGO = re.compile(rf"(\d{{1,3}}) ({'|'.join(_DAYS)})s? ago")
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d\b")


class Policy:
    """Each check raises `RefusedError` with the setting that forbids the source."""

    def __init__(self, scope: SearchScope | None = None, trust: Trust | None = None) -> None:
        self.scope, self.trust = scope or SearchScope(), trust
        self._included, self._excluded = frozenset(self.scope.include_domains), frozenset(self.scope.exclude_domains)
        self._folders = {_folder(path): rating for path, rating in trust.folders.items()} if trust else {}

    @property
    def search_scope(self) -> SearchScope:
        """What to ask of a provider, so that its few hits are not spent on domains that the minimum rules out."""
        if not self.trust:
            return self.scope
        passing = [domain for domain, rating in self.trust.domains.items() if rating >= self.trust.minimum]
        above_passing = {parent for domain in passing for parent in _and_parents(domain)}
        return replace(
            self.scope,
            include_domains=self.scope.include_domains or (passing if self.trust.minimum > UNRATED else ()),
            exclude_domains=[*self.scope.exclude_domains, *(d for d in self.trust.domains if d not in above_passing)],
        )

    def check_address(self, url: str) -> None:
        domains = _and_parents(_host(url))
        if not self._excluded.isdisjoint(domains):
            raise RefusedError(f"{domains[0]} is in exclude_domains")
        if self._included and self._included.isdisjoint(domains):
            raise RefusedError(f"{domains[0] or 'it'} is not in include_domains")

    def admit_hit(self, hit: SearchResult) -> SearchResult:
        day = _latest_day(hit.published)
        self._check_scope(hit.url, day)
        if not self.trust:
            return hit
        # An undated hit may lead to a dated page, so it is judged as if new. Its snippet gets no such benefit.
        self._require(self._rate(self.trust, hit.url, day or date.today()))
        rating = self._rate(self.trust, hit.url, day)
        return replace(hit, trust=rating, snippet=hit.snippet if self._suffices(rating) else "")

    def admit_page(self, page: Page, hit: SearchResult) -> Page:
        day = page.published or _latest_day(hit.published)
        self._check_scope(page.url, day)
        rating = self._rate(self.trust, page.url, day) if self.trust else hit.trust
        self._require(rating)
        return replace(page, trust=rating)

    def _check_scope(self, url: str, day: date | None) -> None:
        if self._included or self._excluded:
            self.check_address(url)
        if day and (since := self.scope.since) and day < since:
            raise RefusedError(f"dated {day}, which is older than max_age_days")

    def _rate(self, trust: Trust, url: str, day: date | None) -> float | None:
        by_place = [trust.domains.get(domain) for domain in _and_parents(_host(url))]
        by_place += map(self._folders.get, _folders_of(url) if self._folders else ())
        rating = next((each for each in by_place if each is not None), None)
        if day:
            caps = [cap for days, cap in trust.older_than_days.items() if (date.today() - day).days > days]
        else:
            caps = [] if trust.undated is None else [trust.undated]
        return min(UNRATED if rating is None else rating, *caps) if caps else rating

    def _suffices(self, rating: float | None) -> bool:
        return not self.trust or (UNRATED if rating is None else rating) >= self.trust.minimum

    def _require(self, rating: float | None) -> None:
        if not self._suffices(rating):
            raise RefusedError(f"{'unrated' if rating is None else f'rated {rating:g}'}, which is below trust.minimum")


def _host(url: str) -> str:
    """The host as it would be requested, so that no other spelling gets past a rule."""
    try:
        return target_of(url).host
    except RefusedError:
        match = re.match(r"\w+://(?:[^/]*@)?([^/:?#]*)", url)
        return match[1].lower().rstrip(".") if match else ""


def _and_parents(host: str) -> list[str]:
    labels = host[-253:].split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def _folder(path: Path) -> Path:
    if not path.expanduser().exists():  # a slip of the pen would otherwise rate nothing, in silence
        raise ConfigurationError(f"trust.folders: {str(path)!r} does not exist")
    return path.expanduser().resolve()


def _folders_of(url: str) -> Iterable[Path]:
    """The file and the folders around it, closest first. A LangChain document's address is a plain path."""
    from urllib.request import url2pathname

    is_uri = url.startswith("file:")
    if "\0" in url or (not is_uri and re.match(r"\w\w+:", url)):
        return ()
    path = Path(os.path.realpath(url2pathname(urlsplit(url).path) if is_uri else url))
    return path, *path.parents


def _latest_day(published: date | str | None) -> date | None:
    """The latest day that a provider's date can mean. Some give only `3 years ago` or `2019 Mar`."""
    if (day := parse_date(published)) or not isinstance(published, str):
        return day
    if ago := _AGO.search(published):
        return date.today() - timedelta(int(ago[1]) * _DAYS[ago[2]])
    return date(int(year[0]), 12, 31) if (year := _YEAR.search(published)) else None
