"""Reports on a result, and chat with it."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Response

from definable_research import reports
from definable_research.core.chat import Message
from definable_research.service.jobs import result_of
from definable_research.service.routes.shared import AS_A_CALL, PathId, TheService
from definable_research.service.schemas import ChatReply, ChatRequest, ReportRequest, ReportSummary, Said, WrittenReport

router = APIRouter(prefix="/research/{id}", tags=["reports"])

_BRIEF = "brief"
Format = Literal["json", "md", "html", "pdf", "docx"]
_MEDIA_TYPES = {
    "json": "application/json",
    "md": "text/markdown",
    "html": "text/html",
    "pdf": "application/pdf",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}
_GRAPHML = "application/graphml+xml"


@router.post("/reports", status_code=201, dependencies=AS_A_CALL)
async def write_report(id: PathId, request: ReportRequest, service: TheService) -> WrittenReport:
    """Write a report and keep it. The reply comes when it is finished."""
    job, engine = await service.jobs.get(id), service.engine
    writer = engine.with_model(service.writer()) if engine.model else engine
    options = request.model_dump(exclude_none=True)
    report = await writer.write_report(result_of(job), researcher=service.jobs.researcher_for(job), **options)
    await service.jobs.get(id, with_result=False)  # nothing is kept of research that was deleted meanwhile
    report_id = await asyncio.to_thread(service.store.add_report, id, report)
    return WrittenReport(id=report_id, type=report.type, report=report)


@router.get("/reports")
async def list_reports(id: PathId, service: TheService) -> list[ReportSummary]:
    """Oldest first. Every result has the report `brief`, which needs no model."""
    result_of(await service.jobs.get(id))
    return [ReportSummary(id=_BRIEF, type="brief"), *await asyncio.to_thread(service.store.reports, id)]


@router.get(
    "/reports/{report_id}",
    dependencies=AS_A_CALL,
    response_model=reports.Report,
    responses={200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
)
async def download_report(
    id: PathId,
    report_id: Annotated[str, Path(pattern=f"^([0-9a-f]{{32}}|{_BRIEF})$")],
    service: TheService,
    format: Format = "json",
) -> Response:
    if report_id == _BRIEF:
        report = await reports.write_report(result_of(await service.jobs.get(id)))
    else:
        report = await asyncio.to_thread(service.store.report, id, report_id)
    content = await asyncio.to_thread(reports.FORMATS[f".{format}"], report)
    return _attachment(content, _MEDIA_TYPES[format], f"{report.type}-{id[:8]}.{format}")


@router.get("/graph", response_class=Response, responses={200: {"content": {_GRAPHML: {}}}})
async def download_graph(id: PathId, service: TheService) -> Response:
    """Sources, facts and entities as GraphML."""
    content = await asyncio.to_thread(reports.to_graphml, result_of(await service.jobs.get(id)))
    return _attachment(content, _GRAPHML, f"graph-{id[:8]}.graphml")


@router.post("/chat", dependencies=AS_A_CALL)
async def chat(id: PathId, request: ChatRequest, service: TheService) -> ChatReply:
    """Answer from the result's facts. The server keeps no conversation."""
    job, writer = await service.jobs.get(id), service.engine.with_model(service.writer())
    history, researcher = [Message(**dict(said)) for said in request.messages], service.jobs.researcher_for(job)
    answer = await writer.chat(result_of(job), request.question, researcher=researcher, messages=history)
    messages = [Said(**message.model_dump(include={"role", "content"})) for message in answer.messages]
    return ChatReply(content=answer.content, answered=answer.answered, report=answer.report, messages=messages)


def _attachment(content: str | bytes, media_type: str, name: str) -> Response:
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})
