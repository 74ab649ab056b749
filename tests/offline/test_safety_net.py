"""The net is tried on a loopback server that it is told to treat as foreign, so a hole would reach nothing real."""

import asyncio
import sys

import pytest
from aiohttp import web

from tests.offline.sitecustomize import is_local

CLIENTS = {
    "socket": "import urllib.request; urllib.request.urlopen(url)",
    "curl": "import curl_cffi; curl_cffi.get(url)",
    "async curl": "import asyncio, curl_cffi as c\nasync def f(): await c.AsyncSession().get(url)\nasyncio.run(f())",
    "ddgs": "from ddgs.http_client import HttpClient; HttpClient().get(url)",
}


@pytest.mark.parametrize("client", CLIENTS)
async def test_a_child_process_is_stopped_and_logged(client, serve, network_log):
    requests = []

    async def handler(request):
        requests.append(request)
        return web.Response()

    setup = f"import sitecustomize; sitecustomize.is_local = lambda host: False; url = {await serve(handler)!r}\n"
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", setup + CLIENTS[client], stderr=-1)
    _, errors = await child.communicate()
    logged = network_log.read_text().split()
    network_log.write_text("")
    assert b"tests may not reach 127.0.0.1" in errors
    assert logged == ["127.0.0.1"]
    assert not requests


def test_only_this_machine_is_local():
    assert all(map(is_local, ["127.0.0.1", "127.0.0.2", "[::1]", "::ffff:127.0.0.1", "localhost", "a.localhost"]))
    assert not any(map(is_local, ["example.com", "192.0.2.1", "10.0.0.1", "localhost.example.com"]))
