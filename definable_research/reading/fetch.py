"""Downloading one address: guarded on every hop, limited in size and time, and polite to each host."""

import asyncio
import importlib
from dataclasses import dataclass, field
from email.message import Message
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from definable_research.core.errors import ReadError
from definable_research.core.loops import LoopLocal
from definable_research.reading.guard import Resolver, SystemResolver, Target, public_addresses, target_of

if TYPE_CHECKING:
    from curl_cffi import Cookies, Response

    from definable_research.reading.connections import Connections

MAX_REDIRECTS = 10
PER_HOST = 8
TIMEOUT = 8.0
_RETRY_PAUSES = (0.1, 0.4, 1.0, 2.0)
_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(frozen=True)
class Download:
    url: str
    """The final address, after redirects."""
    body: bytes = field(repr=False)
    media_type: str = ""
    charset: str | None = None


class _Host:
    """The requests that one host may have open at once. It is forgotten when nobody is reading from it."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(PER_HOST)
        self._limit = PER_HOST

    async def enter(self) -> None:
        await self._slots.acquire()

    def leave(self, *, throttled: bool) -> None:
        """A throttled request takes its slot with it, so the limit settles at what the host accepts."""
        if throttled and self._limit > 1:
            self._limit -= 1
        else:
            self._slots.release()


class _Pool:
    """What all downloads on one event loop share."""

    def __init__(self) -> None:
        self.hosts: WeakValueDictionary[str, _Host] = WeakValueDictionary()
        self._turnstile = asyncio.Lock()
        self._connections: Connections | None = None

    async def connections(self) -> "Connections":
        """Lets one caller through for each turn of the loop, so that a burst of requests does not stall it."""
        async with self._turnstile:
            if self._connections is None:
                module = await asyncio.to_thread(importlib.import_module, f"{__package__}.connections")
                self._connections = module.Connections()
            await asyncio.sleep(0)
            return self._connections

    async def close(self) -> None:
        connections, self._connections = self._connections, None
        if connections:
            await connections.close()  # type: ignore[no-untyped-call]


class Fetcher:
    def __init__(
        self, allow_private_hosts: bool = False, *, timeout: float = TIMEOUT, resolve: Resolver | None = None
    ) -> None:
        self._guarded, self._timeout = not allow_private_hosts, timeout
        self._resolve = resolve or SystemResolver()
        self._pool = LoopLocal(_Pool, _Pool.close)

    async def fetch(self, url: str) -> Download:
        try:
            async with asyncio.timeout(self._timeout):
                return await self._follow(url)
        except TimeoutError:
            raise ReadError(f"timed out after {self._timeout:g} s") from None

    async def admit(self, target: Target) -> None:
        """Called before each hop is looked up or requested. A subclass raises `ReadError` to stop there."""

    async def aclose(self) -> None:
        """Close this loop's connections. A later download opens new ones."""
        await (await self._pool.get()).close()

    async def _follow(self, url: str) -> Download:
        cookies: dict[str, Cookies] = {}  # by host; some set one on the way to their page
        for _ in range(MAX_REDIRECTS + 1):
            target = target_of(url)
            await self.admit(target)
            addresses = await public_addresses(target.host, self._resolve) if self._guarded else []
            response = await self._get_patiently(target, addresses, cookies)
            if response.status_code not in _REDIRECTS or not response.redirect_url:
                return _download(target, response)
            url = response.redirect_url
        raise ReadError(f"more than {MAX_REDIRECTS} redirects")

    async def _get_patiently(self, target: Target, addresses: list[str], cookies: dict[str, "Cookies"]) -> "Response":
        pool = await self._pool.get()
        host = pool.hosts.setdefault(target.host, _Host())
        for pause in (*_RETRY_PAUSES, None):
            throttled = False
            await host.enter()
            try:
                response = await (await pool.connections()).get(target, addresses, cookies)
                throttled = response.status_code == 429
            finally:
                host.leave(throttled=throttled)
            told = response.headers.get("Retry-After") or ""
            wait = float(told) if told.isdecimal() else 0
            if not throttled or pause is None or wait >= self._timeout:
                break
            await asyncio.sleep(max(wait, pause))
        return response


def _download(target: Target, response: "Response") -> Download:
    if response.status_code not in (200, 203):
        raise ReadError(f"HTTP {response.status_code}")
    header = Message()
    header["Content-Type"] = declared = response.headers.get("Content-Type") or ""
    media_type = header.get_content_type() if declared else ""
    return Download(target.url, response.content, media_type, header.get_content_charset())
