"""Which part of the web to search."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from definable_research.core.errors import ConfigurationError

_DOMAIN = re.compile(r"\w[\w-]*(\.[\w-]+)*", re.ASCII)
_PERIODS = {"day": 1, "week": 7, "month": 30, "year": 365}
_MAX_AGE_DAYS = 36_500
_MAX_SITE_OPERATORS = 8  # engines cut long queries short


def bare_domain(domain: str, setting: str = "this setting") -> str:
    """The domain in lower-case ASCII. `.gov` and `*.gov` mean `gov`, since subdomains always count."""
    domain = str(domain).strip().lower().removeprefix("*.").strip(".")
    with suppress(UnicodeError):
        domain = domain.encode("idna").decode()
    if not _DOMAIN.fullmatch(domain):
        raise ConfigurationError(f"{setting} takes bare domains such as 'example.org', with no scheme or path")
    return domain


@dataclass(frozen=True)
class SearchScope:
    """A request to the search service. Each one honours a different part, so a hit may still fall outside it."""

    include_domains: Sequence[str] = ()
    exclude_domains: Sequence[str] = ()
    max_age_days: int | None = None
    language: str | None = None
    """An ISO 639-1 code such as `de`."""
    region: str | None = None
    """An ISO 3166-1 country code such as `at`."""

    def __post_init__(self) -> None:
        for name in ("include_domains", "exclude_domains"):
            given = getattr(self, name)
            domains = [given] if isinstance(given, str) else given or ()
            object.__setattr__(self, name, tuple(bare_domain(domain, name) for domain in domains))
        for name in ("language", "region"):
            if (code := getattr(self, name)) is not None:
                if not re.fullmatch("[A-Za-z]{2}", str(code)):
                    raise ConfigurationError(f"{name} must be a two-letter code such as 'de'")
                object.__setattr__(self, name, code.lower())
        days = self.max_age_days
        if days is not None and not (isinstance(days, int) and 1 <= days <= _MAX_AGE_DAYS):
            raise ConfigurationError(f"max_age_days must be a whole number from 1 to {_MAX_AGE_DAYS}")

    @property
    def since(self) -> date | None:
        return date.today() - timedelta(self.max_age_days) if self.max_age_days else None

    @property
    def period(self) -> str | None:
        """The shortest of "day", "week", "month" and "year" that covers the age limit."""
        return next((name for name, days in _PERIODS.items() if self.max_age_days and self.max_age_days <= days), None)

    def with_sites(self, query: str) -> str:
        """The query with the domains as `site:` operators, which web engines share."""
        # Sending part of an allow list would lose hits; sending part of a deny list loses none.
        if 0 < len(self.include_domains) <= _MAX_SITE_OPERATORS:
            return f"{query} {' OR '.join(f'site:{domain}' for domain in self.include_domains)}"
        return " ".join([query, *(f"-site:{domain}" for domain in self.exclude_domains[:_MAX_SITE_OPERATORS])])
