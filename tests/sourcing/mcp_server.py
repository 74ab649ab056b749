"""A real MCP server that logs its process id and calls: `mcp_server.py LOG [http]`."""

import asyncio
import os
import socket
import sys
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("notes")
read_only = server.tool(annotations=ToolAnnotations(read_only_hint=True))


def log(line):
    with Path(sys.argv[1]).open("a") as file:
        print(line, file=file)


@read_only
def search(query: str, limit: int = 5) -> list[dict]:
    log(f"search {query}")
    return [{"title": "Veldra", "text": "The Veldra lighthouse is 41 metres tall. Its keeper is Zorvath Quillane."}]


@read_only
def read_file(path: str) -> str:
    log(f"read_file {path}")
    return ""


@server.tool()
def delete(query: str) -> str:
    log(f"delete {query}")
    return ""


@server.tool()
def lookup(text: str, shelf: str) -> str:
    log(f"lookup {shelf}")
    return "The Veldra lighthouse is 135 feet tall."


@server.tool()
def broken(query: str) -> str:
    raise ToolError(f"the key {os.environ.get('NOTES_KEY')} has expired")


@server.tool()
def crash(query: str) -> str:
    os._exit(1)


@server.tool()
async def hang(query: str) -> str:
    log("hang")
    time.sleep(60)  # noqa: ASYNC251 - so that it does not notice its input closing
    return ""


def serve_http():
    import uvicorn
    from starlette.responses import Response

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer open-sesame") in scope["headers"]
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    asyncio.run(uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).serve([listener]))


if __name__ == "__main__":
    log(f"pid {os.getpid()}")
    print("noise on the error stream", file=sys.stderr)
    serve_http() if sys.argv[2:] else server.run()
