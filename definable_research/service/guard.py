"""Who may ask, and how much they may send. This runs before any route, and before a body is read."""

from contextlib import suppress
from hmac import compare_digest
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from definable_research.core.errors import ConfigurationError
from definable_research.core.text import one_line
from definable_research.service.errors import Refusal
from definable_research.service.schemas import ErrorReply, Fault
from definable_research.service.settings import PREFIX, ServerSettings, is_loopback

API = "/v1/"
"""With a token set, all under this path needs it. The rest is the page's files, the API's description and health."""
_UPLOADS = f"{API}documents"
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def error_reply(status: int, message: str) -> JSONResponse:
    fault = Fault(message=one_line(message), type=HTTPStatus(status).phrase.lower().replace(" ", "_"))
    return JSONResponse(ErrorReply(error=fault).model_dump(), status, _ADVICE.get(status))


def require_token(settings: ServerSettings) -> None:
    if not settings.token and (settings.allowed_hosts or not is_loopback(settings.host)):
        raise ConfigurationError(f"Serving beyond this machine needs a token. Set {PREFIX}TOKEN to a long secret.")


class Guard:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        headers, received = Headers(scope=scope), 0
        megabytes = self._settings.max_upload_mb if scope["path"] == _UPLOADS else self._settings.max_body_mb

        async def receive_within_limit() -> Message:
            nonlocal received
            _check_size(int(headers.get("content-length", 0)), megabytes)
            message = await receive()
            _check_size(received := received + len(message.get("body", b"")), megabytes)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._admit(scope["path"], headers)
        except Refusal as refusal:
            await error_reply(refusal.status, str(refusal))(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive_within_limit, send_with_headers)

    def _admit(self, path: str, headers: Headers) -> None:
        host, origin, token = headers.get("host", "").lower(), headers.get("origin"), self._settings.token
        if not self._serves(host):
            raise Refusal(403, f"This server does not answer to that host name. See {PREFIX}ALLOWED_HOSTS.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal(403, "Pages from other sites may not use this server.")
        if token and path.startswith(API):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = compare_digest(given.encode("latin-1"), token.get_secret_value().encode())
            if scheme.lower() != "bearer" or not is_right:
                raise Refusal(401, "This server needs its token, as `Authorization: Bearer TOKEN`.")

    def _serves(self, host: str) -> bool:
        """A site that points its own name at this machine still has to send that name."""
        allowed = self._settings.allowed_hosts
        if not allowed and not is_loopback(self._settings.host):
            return True  # its names are unknown, and the token stands in their place
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return is_loopback(name) or name in allowed
        return False


def _check_size(size: int, megabytes: int) -> None:
    if size > megabytes * 1_000_000:
        # FastAPI would take any other kind of error for a malformed body.
        raise HTTPException(413, f"The request is larger than the limit of {megabytes:,} MB.")
