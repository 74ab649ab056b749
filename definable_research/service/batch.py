"""A list of questions run on the queue, with each result written to a folder as it comes."""

import asyncio
import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from pydantic import ValidationError

from definable_research.core.errors import ConfigurationError
from definable_research.core.results import ResearchResult
from definable_research.service.errors import Refusal
from definable_research.service.jobs import Jobs
from definable_research.service.schemas import Job, ResearchRequest
from definable_research.settings import plain_fault

WINDOW = 32
"""Questions in the queue at once, which leaves room there for other people's."""
EARLIER = "earlier"
_MARKER = ".batch-v1"


def read_questions(file: Path) -> list[ResearchRequest]:
    """One to a line. Blank lines, repeats and lines that start with # are skipped."""
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise ConfigurationError(f"Cannot read questions from {file}: {error}") from None
    requests = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        try:
            if line and not line.startswith("#"):
                requests[line] = ResearchRequest(question=line)
        except ValidationError as error:
            raise ConfigurationError(f"Line {number} of {file}: {plain_fault(error.errors()[0]['msg'])}") from None
    if not requests:
        raise ConfigurationError(f"{file} holds no questions.")
    return list(requests.values())


async def run_batch(
    jobs: Jobs, requests: Sequence[ResearchRequest], folder: Path, finished: Callable[[Job], object]
) -> None:
    """A job's id follows from the folder's marker and the request, so running again finds the work already done."""
    batch, waiting = await asyncio.to_thread(_identity, folder), iter(enumerate(requests, 1))
    await asyncio.to_thread(_set_aside, folder, requests)

    async def work() -> None:
        for number, request in waiting:
            order = jobs.engines.settle(request).model_dump_json()
            job = await _finish(jobs, request, hashlib.sha256(f"{batch}{jobs.queue}{order}".encode()).hexdigest()[:32])
            await asyncio.to_thread(_write, job, folder, number)
            finished(job)

    await asyncio.gather(*(work() for _ in range(max(WINDOW, jobs.settings.concurrency))))


def is_settled(job: Job) -> bool:
    """Whether another try would be a waste. A search service that was down may be back."""
    return job.result is not None and job.result.stop_reason != "search_failed"


async def _finish(jobs: Jobs, request: ResearchRequest, id: str) -> Job:
    with suppress(Refusal):
        if is_settled(job := await jobs.get(id)):
            return job
        if job.is_over:
            await jobs.delete(id)
    while True:
        try:
            await jobs.submit(request, id)
        except Refusal:  # the queue is full
            await asyncio.sleep(1)
        else:
            async for _ in jobs.events(id):
                pass
            return await jobs.get(id)


def _identity(folder: Path) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    if not (marker := folder / _MARKER).exists():
        marker.write_text(uuid4().hex)
    return marker.read_text()


def _set_aside(folder: Path, requests: Sequence[ResearchRequest]) -> None:
    """Move away the results that an edit of the list has dropped or renumbered. Other files stay."""
    wanted = {_name(number, request.question) for number, request in enumerate(requests, 1)}
    for file in list(folder.glob("*.json")):
        if file.stem not in wanted and _is_ours(file):
            (folder / EARLIER).mkdir(exist_ok=True)
            for each in filter(Path.exists, (file.with_suffix(".md"), file)):
                each.replace(folder / EARLIER / each.name)


def _is_ours(file: Path) -> bool:
    try:
        number = int(file.stem.partition("-")[0])
        return file.stem == _name(number, ResearchResult.model_validate_json(file.read_bytes()).query)
    except (ValueError, OSError):
        return False


def _name(number: int, question: str) -> str:
    return "-".join([f"{number:03}", *re.findall(r"\w+", question.lower())])[:60]


def _write(job: Job, folder: Path, number: int) -> None:
    if job.result:
        name = _name(number, job.request.question)
        (folder / f"{name}.md").write_text(job.result.report, encoding="utf-8")
        (folder / f"{name}.json").write_text(job.result.model_dump_json(indent=2), encoding="utf-8")
