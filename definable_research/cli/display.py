"""What the command shows. Text from pages is never markup here, and carries no control codes."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from definable_research.cli.wording import in_flags
from definable_research.core.results import Failure, ResearchResult
from definable_research.core.text import one_line, shorten
from definable_research.core.usage import Usage

if TYPE_CHECKING:
    from definable_research.reports import Report

MAX_WIDTH = 110
MAX_FAILURES_SHOWN = 5


def print_markdown(text: str) -> None:
    """Rendered on a terminal, and as it is anywhere else."""
    print(_render(text) if sys.stdout.isatty() else text, end="", flush=True)


def _render(text: str) -> str:
    from markdown_it import MarkdownIt
    from rich.console import Console
    from rich.markdown import Markdown

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return url.startswith(("http:", "https:", "file:"))

    markdown = Markdown("")
    markdown.parsed = Parser().enable("table").parse(text)
    # Cleaned after parsing, which turns the %1B of an address into a real escape.
    for block in markdown.parsed:
        for token in block.children or [block]:
            token.content = re.sub(r"[^\n\t ]+", lambda word: one_line(word[0]), token.content)
    console = Console()
    with console.capture() as capture:
        console.print(markdown, width=min(console.width, MAX_WIDTH))
    return capture.get().replace("•", "*") if console.options.ascii_only else capture.get()


@contextmanager
def progress(*, quiet: bool) -> Iterator[Callable[[str, str], None]]:
    """Shows (where the work stands, what happened): one line that updates on a terminal, and a line each in a log."""
    if quiet:
        yield lambda stage, message: None
    elif not sys.stderr.isatty():
        yield lambda stage, message: note(message)
    else:
        from rich.console import Console
        from rich.text import Text

        console = Console(stderr=True)
        with console.status("Working", spinner="line") as status:

            def show(stage: str, message: str) -> None:
                line = Text(one_line(f"{stage}: {message}"))
                line.truncate(console.width - 3)
                status.update(line)

            yield show


def print_summary(result: ResearchResult, *, quiet: bool) -> None:
    """Failures, grouped by cause, and then the run in one line."""
    print_failures(result.failures)
    if not quiet:
        metrics = result.metrics
        parts = [_counted(len(result.facts), "fact"), _counted(len(result.sources), "source")]
        parts += _spending(metrics.usage, metrics.cost)
        note(f"{', '.join(parts)}, {metrics.duration_ms / 1000:.1f} s ({result.status}: {result.stop_reason})")


def print_report_summary(report: "Report", *, quiet: bool) -> None:
    print_failures(report.failures)
    for further in report.further_research:
        print_summary(further, quiet=quiet)
    if not quiet:
        parts = [f"Report: {report.type}", _counted(len(report.references), "reference")]
        parts += [f"{_counted(len(report.removed), 'sentence')} removed"] if report.removed else []
        note(f"{', '.join([*parts, *_spending(report.usage, report.cost)])} ({report.verdict.status})")


def print_failures(failures: Sequence[Failure]) -> None:
    causes = Counter((failure.stage, failure.reason) for failure in failures)
    targets = {(failure.stage, failure.reason): failure.target for failure in reversed(failures)}
    for (stage, reason), count in causes.most_common(MAX_FAILURES_SHOWN):
        others = f" and {count - 1} more" if count > 1 else ""
        note(f"Failed ({stage}): {in_flags(reason)} [{shorten(targets[stage, reason], 100)}{others}]")
    if len(causes) > MAX_FAILURES_SHOWN:
        note(f"JSON output lists all {len(failures)} failures.")


def _spending(usage: Usage, cost: float | None) -> list[str]:
    return [_counted(usage.total_tokens, "model token")] * bool(usage.calls) + ([f"${cost:.4f}"] if cost else [])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def note(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)
