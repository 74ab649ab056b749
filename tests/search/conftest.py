import inspect
import os
import socket
from types import SimpleNamespace

import pytest
from aiohttp import web


@pytest.fixture(autouse=True)
def no_settings_from_the_environment(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_KEY", "_CSE_ID", "_PROXY", "_CONTACT")) or name.startswith("SEARXNG_"):
            monkeypatch.delenv(name)


@pytest.fixture
def closed_port():
    """A loopback address where nothing listens, which plays "no network"."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def service(serve):
    """Start a server that records its requests. A reply is JSON data, text, a response, or a function giving one."""

    async def start(reply):
        seen = []

        async def handler(request):
            params = await request.json() if request.can_read_body else dict(request.query)
            peer = request.transport.get_extra_info("peername")
            seen.append(SimpleNamespace(path=request.path, params=params, headers=request.headers, peer=peer))
            answer = reply(request) if callable(reply) else reply
            answer = await answer if inspect.isawaitable(answer) else answer
            if isinstance(answer, web.StreamResponse):
                return answer
            return web.Response(text=answer) if isinstance(answer, str) else web.json_response(answer)

        return SimpleNamespace(url=await serve(handler), seen=seen)

    return start
