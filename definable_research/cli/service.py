"""`definable-research serve`, `worker` and `batch`."""

import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from definable_research.cli.flags import EngineFlags
from definable_research.cli.running import ExitCode
from definable_research.cli.wording import in_flags
from definable_research.core.errors import ConfigurationError
from definable_research.core.text import one_line, shorten

if TYPE_CHECKING:
    from collections.abc import Coroutine

    from definable_research.service.jobs import Jobs
    from definable_research.service.schemas import Job
    from definable_research.service.settings import ServerSettings


@dataclass(frozen=True)
class QueueFlags:
    """Each field is named after the server setting that it gives."""

    database_url: Annotated[str | None, Option(metavar="URL", help="Keep jobs in Postgres, not SQLite.")] = None
    data_dir: Annotated[Path | None, Option(metavar="PATH", help="For SQLite. Default: your data folder.")] = None
    concurrency: Annotated[int | None, Option(metavar="N", min=0, help="Jobs run here at once. Default: 8.")] = None

    def settings(self, **more: Any) -> "ServerSettings":
        from definable_research.service.settings import load_settings

        return load_settings(**vars(self), **more)


def serve(
    flags: EngineFlags,
    queue: QueueFlags,
    host: Annotated[str | None, Option(metavar="ADDRESS", help="Default: 127.0.0.1. Others need a token.")] = None,
    port: Annotated[int | None, Option(metavar="N", min=0, max=65535, help="Default: 8000.")] = None,
    max_depth: Annotated[
        Literal["quick", "standard", "deep"] | None, Option(help="The most that a request may ask for.")
    ] = None,
) -> None:
    """Serve research as an API and a web page."""
    settings = queue.settings(host=host, port=port, max_depth=max_depth)
    from definable_research.service import app

    _run(app.serve(flags.engine(), settings, lambda address, jobs: _note(f"Serving on {address} {_about(jobs)}")))


def worker(flags: EngineFlags, queue: QueueFlags) -> None:
    """Run jobs from the queue. Give it the same sources and model as `serve`."""
    settings, engine = queue.settings(), flags.engine()
    if not settings.concurrency:
        raise ConfigurationError("A worker needs a concurrency of 1 or more.")
    import asyncio

    from definable_research.service.jobs import open_jobs

    async def work() -> None:
        async with open_jobs(engine, settings) as jobs:
            _note(f"Working {_about(jobs)}")
            await asyncio.Event().wait()

    _run(work())


def batch(
    file: Annotated[Path, Argument(metavar="FILE", help="One question to a line.")],
    flags: EngineFlags,
    queue: QueueFlags,
    out: Annotated[Path | None, Option(metavar="PATH", help="Default: a folder named after the file.")] = None,
) -> ExitCode:
    """Research a list of questions. Run it again to go on where it stopped."""
    settings = queue.settings()
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from definable_research.service.batch import is_settled, read_questions, run_batch
    from definable_research.service.jobs import open_jobs

    requests, engine, folder = read_questions(file), flags.engine(), out or file.with_name(f"{file.stem}-results")
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True)
    task, failed = bar.add_task("Researching", total=len(requests)), []

    def finished(job: "Job") -> None:
        if not is_settled(job):
            failed.append(job.id)
        outcome = f"{job.result.status}: {job.result.stop_reason}" if job.result else in_flags(job.error or job.status)
        _note(f"{shorten(job.request.question, 70)} ({outcome})")
        bar.advance(task)

    async def work() -> None:
        async with open_jobs(engine, settings) as jobs:
            await run_batch(jobs, requests, folder, finished)

    with bar:
        _run(work())
    _note(f"{len(requests) - len(failed):,} of {len(requests):,} done, in {folder}")
    if failed:
        _note("Run the same command again to retry the rest.")
    return ExitCode.FAILED if failed else ExitCode.OK


def _run(work: "Coroutine[Any, Any, None]") -> None:
    import asyncio

    # Being told to stop is like Ctrl-C: the process hands its jobs back on the way out.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    asyncio.run(work)


def _about(jobs: "Jobs") -> str:
    return f"(queue {jobs.queue}; sources: {', '.join(jobs.engines.sources)})"


def _note(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)
