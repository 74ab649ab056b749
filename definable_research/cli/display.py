"""What the command shows. Text from pages is never markup here, and carries no control codes."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from definable_research.core.events import DeepResearchProgressEvent
from definable_research.core.results import ResearchResult
from definable_research.core.text import one_line, shorten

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
def progress(*, quiet: bool) -> Iterator[Callable[[DeepResearchProgressEvent], None]]:
    """One line that updates itself on a terminal, and a line for each step in a log."""
    if quiet:
        yield lambda event: None
    elif not sys.stderr.isatty():
        yield lambda event: _note(event.message)
    else:
        from rich.console import Console
        from rich.text import Text

        console = Console(stderr=True)
        with console.status("Researching", spinner="line") as status:

            def show(event: DeepResearchProgressEvent) -> None:
                line = Text(one_line(f"Wave {event.wave}, {event.sources_read} read: {event.message}"))
                line.truncate(console.width - 3)
                status.update(line)

            yield show


def print_summary(result: ResearchResult, *, quiet: bool) -> None:
    """Failures, grouped by cause, and then the run in one line."""
    causes = Counter((failure.stage, failure.reason) for failure in result.failures)
    targets = {(failure.stage, failure.reason): failure.target for failure in reversed(result.failures)}
    for (stage, reason), count in causes.most_common(MAX_FAILURES_SHOWN):
        others = f" and {count - 1} more" if count > 1 else ""
        _note(f"Failed ({stage}): {reason} [{shorten(targets[stage, reason], 100)}{others}]")
    if len(causes) > MAX_FAILURES_SHOWN:
        _note(f"--format json lists all {len(result.failures)} failures.")
    if not quiet:
        metrics = result.metrics
        parts = [_counted(len(result.facts), "fact"), _counted(len(result.sources), "source")]
        if metrics.usage.calls:
            parts.append(_counted(metrics.usage.total_tokens, "model token"))
        if metrics.cost:
            parts.append(f"${metrics.cost:.4f}")
        _note(f"{', '.join(parts)}, {metrics.duration_ms / 1000:.1f} s ({result.status}: {result.stop_reason})")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _note(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)
