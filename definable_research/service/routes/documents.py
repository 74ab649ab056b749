"""Uploads. They are kept in the database, where every worker can reach them."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request

from definable_research.core.errors import ConfigurationError
from definable_research.core.text import one_line
from definable_research.documents.files import READABLE, require_parser
from definable_research.service.errors import Refusal
from definable_research.service.routes.shared import AS_A_CALL, PathId, TheService
from definable_research.service.schemas import Document

router = APIRouter(prefix="/documents", tags=["documents"])

MAX_NAME_BYTES = 240
_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


def document_types() -> list[str]:
    """The endings whose parsers are installed."""
    endings = []
    for ending in sorted(READABLE):
        with suppress(ConfigurationError):
            require_parser(Path(f"file{ending}"))
            endings.append(ending)
    return endings


@router.post("", status_code=201, dependencies=AS_A_CALL, openapi_extra={"requestBody": _FILE})
async def upload_document(
    name: Annotated[str, Query(pattern=r"^[^/\\]+$", examples=["notes.md"])], request: Request, service: TheService
) -> Document:
    """The body is the file itself. The ending of `name` gives its type."""
    name = re.sub(r'[<>:"|?*]', "_", one_line(name))  # a worker on any system must be able to write it
    if len(name.encode()) > MAX_NAME_BYTES:
        raise ConfigurationError(f"A file's name may have up to {MAX_NAME_BYTES} bytes.")
    if Path(name).suffix.lower() not in READABLE:
        raise Refusal(415, f"A file's name must end in one of {' '.join(document_types())}.")
    require_parser(Path(name))
    if not (content := await request.body()):
        raise ConfigurationError("The file is empty.")
    return await asyncio.to_thread(service.store.add_document, name, content, service.jobs.settings.max_documents_mb)


@router.get("")
async def list_documents(service: TheService) -> list[Document]:
    return await asyncio.to_thread(service.store.documents)


@router.delete("/{id}", status_code=204)
async def remove_document(id: PathId, service: TheService) -> None:
    """Finished research keeps what it quoted."""
    await asyncio.to_thread(service.store.remove_document, id)
