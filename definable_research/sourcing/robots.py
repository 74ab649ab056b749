"""robots.txt, as RFC 9309 describes it."""

import asyncio
import re
import time
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from definable_research.core.errors import ReadError, RefusedError
from definable_research.reading.fetch import Fetcher
from definable_research.sourcing.flights import Flights
from definable_research.sourcing.wrapper import Wrapper

if TYPE_CHECKING:
    from protego import Protego

AGENT = "definable-research"
MAX_BYTES = 512_000
_KEPT_SITES = 256
_KEPT_SECONDS = 3600
_NO_RULES = re.compile(r"HTTP (?!429)[24]\d\d")


class Robots(Wrapper[Fetcher]):
    def __init__(self, fetcher: Fetcher) -> None:
        super().__init__(fetcher)
        self._flights: Flights[Protego] = Flights()
        self._known: dict[str, tuple[float, Protego]] = {}

    async def check(self, url: str) -> None:
        """Raise `RefusedError` where the site forbids the address, and `ReadError` where its rules cannot be had."""
        address = urljoin(url, "/robots.txt")
        expires, rules = self._known.get(address, (0, None))
        if rules is None or expires < time.monotonic():
            rules = await self._flights.join(address, partial(self._load, address))
        if not await asyncio.to_thread(rules.can_fetch, url, AGENT):
            raise RefusedError("its robots.txt forbids it")

    async def _load(self, address: str) -> "Protego":
        try:
            body = (await self.inner.fetch(address)).body
        except RefusedError:
            raise
        except ReadError as error:
            if not _NO_RULES.fullmatch(str(error)):
                raise ReadError(f"its robots.txt could not be read: {error}") from None
            body = b""
        rules = await asyncio.to_thread(_parse, body)
        self._known[address] = time.monotonic() + _KEPT_SECONDS, rules
        for oldest in list(self._known)[:-_KEPT_SITES]:
            self._known.pop(oldest, None)
        return rules


def _parse(body: bytes) -> "Protego":
    from protego import Protego

    return Protego.parse(body[:MAX_BYTES].decode("utf-8-sig", "replace"))
