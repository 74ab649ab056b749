"""The one HTTP path to every search API."""

import asyncio
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache, cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Self
from urllib.parse import urlsplit
from xml.etree import ElementTree

from definable_research.core.errors import ConfigurationError, ResearchError, SearchError
from definable_research.core.loops import LoopLocal
from definable_research.core.scope import SearchScope
from definable_research.search.pacing import TransientError
from definable_research.search.provider import Provider
from definable_research.search.replies import complaint, quotable

if TYPE_CHECKING:
    from curl_cffi import AsyncSession, Response

MAX_REPLY_BYTES = 20_000_000
USER_AGENT = "definable-research"
_DEFAULT_PAUSE = 1.0
_THROTTLED_ATTEMPTS = 5


class HttpProvider(Provider):
    """A provider whose `find` maps a query to `get` or `post`, and the reply to hits."""

    connections: ClassVar[int] = 512
    bad_key_statuses: ClassVar[tuple[int, ...]] = (401, 403)

    def headers(self) -> dict[str, str]:
        """Sent with every request."""
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    async def get(self, path: str, params: Mapping[str, Any]) -> Any:
        """Return the JSON reply. Here and in `post`, empty values are not sent."""
        return _json(await self._request(path, params=_filled(params)))

    async def post(self, path: str, body: Mapping[str, Any]) -> Any:
        return _json(await self._request(path, json=_filled(body)))

    async def get_xml(self, path: str, params: Mapping[str, Any], *, root: str) -> ElementTree.Element:
        body = await self._request(path, params=_filled(params))
        with suppress(ElementTree.ParseError, LookupError, ValueError):
            tree = ElementTree.fromstring(body)
            if tree.tag.rpartition("}")[2] == root:
                return tree
        raise SearchError(f"the reply is not an XML {root}")

    def refusal(self, status: int, cause: str) -> ResearchError:
        """The error for a status that a retry will not change."""
        if self.key and status in self.bad_key_statuses:
            return ConfigurationError(f"the key was rejected ({cause}). Check api_key or {self.key_variables[0]}.")
        if 300 <= status < 400:
            return SearchError(f"{cause}: redirects are not followed, so give the final address as base_url")
        return SearchError(cause)

    def within(self, scope: SearchScope) -> Self:
        twin = super().within(scope)
        vars(twin).pop("_sessions", None)  # closing one must not close the other
        return twin

    async def aclose(self) -> None:
        if (sessions := self.__dict__.pop("_sessions", None)) is not None:
            await (await sessions.get()).close()

    @cached_property
    def _sessions(self) -> "LoopLocal[AsyncSession[Response]]":
        return LoopLocal(partial(_open_session, self.connections), lambda session: session.close())

    async def _request(self, path: str, **payload: Any) -> bytes:
        return await self.limiter.run(partial(self._send, self.base_url + path, payload))

    async def _send(self, url: str, payload: dict[str, Any]) -> bytes:
        if not _curl.cache_info().currsize:
            await asyncio.to_thread(_curl)
        session = await self._sessions.get()
        send = session.post if "json" in payload else session.get
        try:
            async with asyncio.timeout(self.timeout):
                response = await send(url, headers={"User-Agent": USER_AGENT} | self.headers(), **payload)
        except TimeoutError:
            raise SearchError(f"no answer within {self.timeout:g} s") from None
        except _curl().CurlError as error:
            # Only the code is used: curl's own text may hold the address, and so the key.
            code = _curl().CurlECode(error.code)
            if code.name == "FILESIZE_EXCEEDED":
                raise SearchError(f"the reply is larger than {MAX_REPLY_BYTES // 10**6} MB") from None
            cause = f"cannot reach {urlsplit(url).hostname} ({code.name.lower().replace('_', ' ')})"
            raise TransientError(f"{cause}; is the network up?" if "COULDNT" in code.name else cause) from None
        if response.status_code != 200:
            raise self._failure(response)
        return response.content

    def _failure(self, response: "Response") -> ResearchError:
        status, cause = response.status_code, f"HTTP {response.status_code}"
        with suppress(SearchError):
            if said := complaint(_json(response.content)):
                cause += f": {quotable(said, self.key, urlsplit(self.base_url).password)}"
        retry_after = response.headers.get("Retry-After")
        if status in (202, 429) or (status == 503 and retry_after):
            return TransientError(f"throttled ({cause})", attempts=_THROTTLED_ATTEMPTS, pause=_seconds(retry_after))
        if status >= 500 or status == 408:
            return TransientError(cause)
        return self.refusal(status, cause)


@cache
def _curl() -> Any:
    return import_module("curl_cffi")


def _open_session(connections: int) -> "AsyncSession[Response]":
    from curl_cffi import AsyncSession, CurlOpt

    return AsyncSession(
        max_clients=connections,
        allow_redirects=False,  # a key must reach no address but the configured one
        discard_cookies=True,
        timeout=0,  # none: the limit in `_send` covers the wait for a connection too
        curl_options={CurlOpt.MAXFILESIZE_LARGE: MAX_REPLY_BYTES},
    )


def _filled(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "", (), [])}


def _json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise SearchError("the reply is not JSON") from None


def _seconds(retry_after: str | None) -> float:
    """Retry-After holds a number of seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after or ""))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after or "").timestamp() - time.time())
    return _DEFAULT_PAUSE
