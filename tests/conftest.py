import pytest
from aiohttp import web
from hypothesis import settings

from tests.offline.plugin import network_log, stays_on_loopback  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
async def serve():
    """Start a real HTTP server on loopback that sends every request to `handler`, and return its base URL."""
    runners = []

    async def start(handler, host="127.0.0.1"):
        app = web.Application(client_max_size=1 << 26)
        app.router.add_route("*", "/{path:.*}", handler)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        runners.append(runner)
        await runner.setup()
        await web.TCPSite(runner, host, 0).start()
        return f"http://{host}:{runner.addresses[0][1]}"

    yield start
    for runner in runners:
        await runner.cleanup()
