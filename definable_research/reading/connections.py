"""Single requests through libcurl, which presents itself as a browser."""

from typing import Any

from curl_cffi import AsyncCurl, AsyncSession, Cookies, CurlECode, CurlError, CurlOpt, Response

from definable_research.core.errors import ReadError
from definable_research.core.text import one_line, shorten
from definable_research.reading.guard import Target

MAX_BYTES = 20_000_000


class Connections(AsyncCurl):
    async def _force_timeout(self) -> None:
        """Replaces a task that polls for ever. libcurl's own timers drive the transfers, each under a deadline."""

    async def get(self, target: Target, addresses: list[str], cookies: dict[str, Cookies]) -> Response:
        """Connect only to `addresses`, if there are any. Redirects are not followed."""
        # A session for each request, because only a session can pin addresses. The connections are shared.
        session: AsyncSession[Response] = AsyncSession(
            async_curl=self,
            max_clients=1,
            impersonate="chrome",
            cookies=cookies.get(target.host),
            curl_options=_options(target, addresses),
        )
        try:
            async with session:
                response = await session.get(target.url, allow_redirects=False, timeout=None)
        except CurlError as error:
            if error.code == CurlECode.FILESIZE_EXCEEDED:
                raise ReadError(f"larger than {MAX_BYTES // 1_000_000} MB") from None
            cause = str(error).removeprefix("Failed to perform, ").partition(" See https://curl.se")[0]
            raise ReadError(shorten(one_line(cause), 200)) from None
        except (ValueError, IndexError):  # curl-cffi parses headers and cookies in Python
            raise ReadError("the reply is malformed") from None
        cookies[target.host] = session.cookies
        return response


def _options(target: Target, addresses: list[str]) -> dict[CurlOpt, Any]:
    options: dict[CurlOpt, Any] = {CurlOpt.PROTOCOLS_STR: "http,https", CurlOpt.MAXFILESIZE_LARGE: MAX_BYTES}
    if addresses:
        options[CurlOpt.PROXY] = ""  # a proxy would look the name up again
    if addresses and target.host not in addresses:
        pinned = ",".join(f"[{address}]" if ":" in address else address for address in addresses)
        options[CurlOpt.RESOLVE] = [f"+{target.host}:{target.port}:{pinned}"]  # "+" lets the entry expire
    return options
