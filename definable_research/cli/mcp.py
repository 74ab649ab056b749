"""`definable-research mcp`."""

from typing import Annotated

from typer import Option

from definable_research.cli.flags import EngineFlags
from definable_research.core.errors import ConfigurationError


def mcp(
    flags: EngineFlags,
    http: Annotated[bool, Option("--http", help="Serve streamable HTTP at /mcp, in place of stdio.")] = False,
    host: Annotated[str | None, Option(metavar="ADDRESS", help="Default: 127.0.0.1. There is no login.")] = None,
    port: Annotated[int | None, Option(metavar="N", min=0, max=65535, help="Default: 8000.")] = None,
) -> None:
    """Serve a research tool to MCP clients."""
    if not http and (host, port) != (None, None):
        raise ConfigurationError("--host and --port need --http.")
    from definable_research.mcp_server import create_server

    server = create_server(flags.engine())
    if http:
        import uvicorn  # run directly, it logs its address and leaves other libraries' loggers alone

        host, port = host or "127.0.0.1", 8000 if port is None else port
        uvicorn.run(server.streamable_http_app(host=host), host=host, port=port, timeout_graceful_shutdown=2)
    else:
        server.run()
