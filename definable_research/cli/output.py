"""What becomes of a result: printed or saved, as it is or as a report."""

import os
import tempfile
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from definable_research.cli.flags import Many, flag
from definable_research.core.errors import ConfigurationError

if TYPE_CHECKING:
    from definable_research.core.results import ResearchResult
    from definable_research.reports import Report
    from definable_research.research import DeepResearch

MAX_RESULT_BYTES = 100_000_000
_ENDINGS = {".md": "markdown", ".xml": "xml", ".json": "json", ".html": None, ".pdf": None, ".docx": None}
"""The `--format` that each known ending may hold."""


@dataclass(frozen=True)
class OutputFlags:
    format: Annotated[
        Literal["report", "xml", "markdown", "json"],
        Option(help="A brief for people, the context for a prompt (xml, markdown), or the whole result."),
    ] = "report"
    file: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write here, as .md, .html, .pdf, .docx or .json."),
    ] = None
    report: Annotated[
        Literal["brief", "full", "detailed", "outline", "sources"] | None,
        Option(help="Write a checked report. All but the brief need --model."),
    ] = None
    report_options: Annotated[
        Many, flag("--report-option", "NAME=VALUE", "words, tone, language, references, review, ... Repeatable.")
    ] = None

    @property
    def settings(self) -> dict[str, str]:
        """What the engine must know of the output."""
        return {"context_format": self.format} if self.format in ("xml", "markdown") else {}

    def check(self, engine: "DeepResearch", saved: Path | None) -> None:
        """Refuse now whatever would fail once research has been paid for."""
        if self.report and self.format != "report":
            raise ConfigurationError(f"--report does not go with --format {self.format}. --output picks its format.")
        if self.report_options and not self.report:
            raise ConfigurationError("--report-option needs --report TYPE.")
        if saved and self.settings:
            raise ConfigurationError("A saved result's context is fixed. It is the field `context` in the file.")
        if self._writes_report:
            from definable_research.reports.formats import renderer_for
            from definable_research.reports.options import read_options

            read_options(self._options(), engine.model, engine)
            if self.file:
                renderer_for(self.file)
        if self.format != "report" and _ENDINGS.get(self._ending, self.format) != self.format:
            raise ConfigurationError(f"--format {self.format} does not go with a file that ends in {self._ending}.")
        if self.file:
            _check_writable(self.file)

    def spare(self, engine: "DeepResearch", *inputs: Path | None) -> None:
        """Refuse to write over a file that this command reads, under any of its names."""
        if not (self.file and self.file.exists()):
            return
        from definable_research.documents.folders import scan

        roots = [item.expanduser() for item in (*inputs, *engine.config.documents) if isinstance(item, Path)]
        for read in (file.path for root in roots for file in scan(root, [])):
            if self.file.samefile(read):
                raise ConfigurationError(f"--output would overwrite {read}, which this command reads.")

    async def deliver(
        self, result: "ResearchResult", engine: "DeepResearch", *, may_research: bool, quiet: bool
    ) -> bool:
        """Whether it was all that was asked for."""
        from definable_research.cli.display import print_markdown

        if self._writes_report:
            report = await self._write_report(result, engine, may_research=may_research, quiet=quiet)
            self._export(report)
            return "writer_failed" not in report.verdict.limits
        if self._writes_result:
            self.write(result.model_dump_json(indent=2))
        elif self.format == "report":
            print_markdown(result.report)
        else:
            self.write(result.context)
        return True

    def write(self, text: str) -> None:
        if self.file:
            self.file.write_text(f"{text}\n", encoding="utf-8")
        else:
            print(text, flush=True)

    @property
    def _ending(self) -> str:
        return self.file.suffix.lower() if self.file else ""

    @property
    def _writes_result(self) -> bool:
        return self.format == "json" or (self._ending == ".json" and not self.report)

    @property
    def _writes_report(self) -> bool:
        return self.format == "report" and bool(self.report or self.file) and not self._writes_result

    def _options(self) -> dict[str, Any]:
        from definable_research.reports import OpenAIImages
        from definable_research.settings import merge, parse_assignment

        options = merge(*map(parse_assignment, self.report_options or ()), {"type": self.report or "brief"})
        if illustrator := options.get("illustrator"):
            provider, _, name = str(illustrator).partition(":")
            if provider != "openai" or not name:
                raise ConfigurationError("Name the illustrator as openai:ID.")
            options["illustrator"] = OpenAIImages(id=name)
        return options

    async def _write_report(
        self, result: "ResearchResult", engine: "DeepResearch", *, may_research: bool, quiet: bool
    ) -> "Report":
        from definable_research.cli.display import print_report_summary, progress
        from definable_research.reports.budget import Budget

        options = {**Budget.of(engine.config)._asdict(), **self._options()}
        stream = engine.write_report_stream(result, researcher=engine if may_research else None, **options)
        with progress(quiet=quiet) as show:
            async with aclosing(stream) as events:
                async for event in events:
                    if event.event == "ReportProgress":
                        show("Report", event.stage.capitalize())
                    elif event.event == "ReportSection":
                        show("Report", f"Checked {event.section.heading or 'the opening'}")
                    else:
                        report = event.report
        print_report_summary(report, quiet=quiet)
        return report

    def _export(self, report: "Report") -> None:
        """A report that cannot be saved is printed."""
        from definable_research.cli.display import print_markdown
        from definable_research.reports import save, to_markdown

        saved = False
        try:
            if self.file:
                save(report, self.file)
                saved = True
        finally:
            if not saved:
                print_markdown(to_markdown(report))


def _check_writable(path: Path) -> None:
    existed = os.path.lexists(path)
    try:
        path.open("a").close()
    except OSError as error:
        raise ConfigurationError(f"Cannot write {path}: {error.strerror}.") from None
    if not existed:
        path.unlink()


def load_result(path: Path) -> "ResearchResult":
    from pydantic import ValidationError

    from definable_research.core.results import ResearchResult

    try:
        with path.open("rb") as file:
            data = file.read(MAX_RESULT_BYTES + 1)
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_RESULT_BYTES:
        raise ConfigurationError(f"{path} holds over 100 MB, which is more than any result.")
    try:
        return ResearchResult.model_validate_json(data)
    except ValidationError as error:
        if b'"verdict":' in data:
            raise ConfigurationError(
                f"{path} is a written report. --from needs research saved without --report."
            ) from None
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()
        raise ConfigurationError(f"{path} is not a result saved with --format json ({cause}).") from None


def rescue(result: "ResearchResult") -> None:
    """Keep research whose report failed: in a file that only its owner can read, or else on standard output."""
    from definable_research.cli.display import note

    text = result.model_dump_json(indent=2)
    try:
        with tempfile.NamedTemporaryFile("wb", prefix="research-", suffix=".json", delete=False) as file:
            file.write(text.encode())
    except OSError:
        print(text, flush=True)
        note("The research could not be saved, so it was printed as JSON.")
    else:
        note(f"The research is kept. To write from it again, use: --from {file.name}")
