"""What every built-in provider shares: its settings, its limiter, and errors that name it."""

import copy
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar, Self

from pydantic import SecretStr

from definable_research.core.errors import ConfigurationError, SearchError
from definable_research.core.pages import SearchResult
from definable_research.core.protocols import SearchProvider
from definable_research.core.scope import SearchScope
from definable_research.core.text import one_line
from definable_research.search.pacing import shared_limiter
from definable_research.search.replies import is_web_address, quotable


class Provider(ABC):
    """A search service. A subclass states its facts as class attributes and implements `find`."""

    name: ClassVar[str]
    default_url: ClassVar[str] = ""
    key_variables: ClassVar[tuple[str, ...]] = ()
    key_required: ClassVar[bool] = True
    most_results: ClassVar[int] = 100
    requests_per_second: float = math.inf
    timeout: float = 8
    """Seconds that one request may take."""
    price: float | None = None
    """Dollars a search, or None where that depends on the user's plan."""

    def __init__(
        self,
        *,
        api_key: str | SecretStr | None = None,
        base_url: str | None = None,
        scope: SearchScope | None = None,
        price: float | None = None,
        timeout: float | None = None,
        requests_per_second: float | None = None,
    ) -> None:
        if api_key and not self.key_variables:
            raise ConfigurationError(f"{self.name} takes no api_key. Name the provider that the key is for.")
        self.key = self.setting(
            "api_key", api_key, *self.key_variables, required=self.key_required and bool(self.key_variables)
        )
        self.base_url = self.setting("base_url", base_url or self.default_url).rstrip("/")
        if not is_web_address(self.base_url):
            raise ConfigurationError(f"{self.name}: base_url must be an address that starts with http:// or https://")
        self.scope = scope or SearchScope()
        if price is not None:
            self.price = checked_number("price", price, allow_zero=True)
        if timeout is not None:
            self.timeout = checked_number("timeout", timeout)
        if requests_per_second is not None:
            self.requests_per_second = checked_number("requests_per_second", requests_per_second)
        self.limiter = shared_limiter((self.name, self.base_url, hash(self.key)), self.requests_per_second)

    @abstractmethod
    async def find(self, query: str, count: int) -> Iterable[SearchResult]:
        """Ask the service. Errors need only give the cause."""

    async def search(self, query: str, max_results: int = 10) -> list[SearchResult]:
        query = one_line(query)
        if not query or max_results < 1:
            return []
        try:
            found = await self.find(query, min(max_results, self.most_results))
        except SearchError as error:
            raise SearchError(f"{self.name}: {quotable(str(error), self.key)}") from None
        except ConfigurationError as error:
            raise ConfigurationError(f"{self.name}: {error}") from None
        by_url: dict[str, SearchResult] = {}
        for result in found:
            if is_web_address(result.url):
                by_url.setdefault(result.url, result)
        return list(by_url.values())[:max_results]

    @property
    def identity(self) -> object:
        """Equal, in any process, for providers that give the same hits. It holds the key, so store only its digest."""
        settings = {name: value for name, value in vars(self).items() if isinstance(value, str | SearchScope)}
        return self.name, sorted(settings.items())

    def within(self, scope: SearchScope) -> Self:
        """A copy that asks for this scope, and keeps its own wherever this one sets nothing."""
        twin = copy.copy(self)
        twin.scope = replace(self.scope, **{name: value for name, value in vars(scope).items() if value})
        return twin

    async def aclose(self) -> None:  # noqa: B027 - not every provider holds connections
        """Release connections. A later search opens new ones."""

    def setting(self, option: str, given: str | SecretStr | None, *variables: str, required: bool = True) -> str:
        """The given value, or else that of the first variable that is set."""
        value = given.get_secret_value() if isinstance(given, SecretStr) else given
        value = str(value or next(filter(None, map(os.environ.get, variables)), "")).strip()
        if required and not value:
            how = " or set ".join([f"pass {option}", *variables[:1]])
            raise ConfigurationError(f"{self.name} needs a setting: {how}.")
        if not value.isprintable() or (option == "api_key" and not value.isascii()):
            raise ConfigurationError(f"{self.name}: {option} holds a line break or another stray character")
        return value


def within(provider: SearchProvider, scope: SearchScope) -> SearchProvider:
    """The provider with a scope, if there is one and the provider can take it."""
    narrow = getattr(provider, "within", None)
    return narrow(scope) if narrow and scope != SearchScope() else provider


def checked_number(option: str, value: float, *, allow_zero: bool = False) -> float:
    if isinstance(value, int | float) and math.isfinite(value) and (value > 0 or (allow_zero and value == 0)):
        return value
    raise ConfigurationError(f"{option} must be a number {'of 0 or more' if allow_zero else 'above 0'}")
