"""The default command: research one question."""

import sys
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from definable_research.cli import COMMANDS
from definable_research.cli.flags import EngineFlags
from definable_research.cli.running import PROGRAM, ExitCode, is_path
from definable_research.core.errors import ConfigurationError

if TYPE_CHECKING:
    from definable_research.core.results import ResearchResult
    from definable_research.research import DeepResearch

MAX_STDIN_BYTES = 1_000_000


def ask(
    flags: EngineFlags,
    question: Annotated[list[str] | None, Argument(metavar="QUESTION", hidden=True)] = None,
    format: Annotated[
        Literal["report", "xml", "markdown", "json"],
        Option(help="A brief for people, the context for a prompt (xml, markdown), or the whole result."),
    ] = "report",
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> ExitCode:
    """Research a question on the web or in your documents, and print a cited brief.

    Give - as the question to read it from standard input.
    """
    text = _question(question or [])

    import asyncio

    from definable_research.cli.display import print_markdown, print_summary

    engine = flags.engine(context_format=format) if format in ("xml", "markdown") else flags.engine()
    result = asyncio.run(research(engine, text, quiet=quiet))
    if format == "report":
        print_markdown(result.report)
    else:
        print(result.model_dump_json(indent=2) if format == "json" else result.context, flush=True)
    code = exit_code(result)
    print_summary(result, quiet=quiet)
    if code is ExitCode.SEARCH_FAILED:
        print("Search failed. With no network, research your own files: add --docs PATH.", file=sys.stderr)
    return code


async def research(engine: "DeepResearch", question: str, *, quiet: bool) -> "ResearchResult":
    """Run the engine with live progress on stderr, and close it."""
    from definable_research.cli.display import progress

    with progress(quiet=quiet) as show:
        async with aclosing(engine), aclosing(engine.arun_stream(question)) as events:
            async for event in events:
                if event.event == "DeepResearchProgress":
                    show(event)
                elif event.event == "DeepResearchCompleted":
                    result = event.result
    return result


def exit_code(result: "ResearchResult") -> ExitCode:
    if result.status != "no_evidence":
        return ExitCode.OK
    return ExitCode.SEARCH_FAILED if result.stop_reason == "search_failed" else ExitCode.NO_EVIDENCE


def _question(words: list[str]) -> str:
    if words == ["-"]:
        if len(data := sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)) > MAX_STDIN_BYTES:
            raise ConfigurationError("Standard input holds over 1 MB. To research a file, use --docs PATH.")
        return data.decode("utf-8-sig", errors="replace")
    if not words:
        raise ConfigurationError(f'Ask a question: {PROGRAM} "How do tides work?" See --help for more.')
    if len(words) == 1 and words[0] in COMMANDS:
        raise ConfigurationError(f"Put the command first: {PROGRAM} {words[0]} [OPTIONS]")
    # Files beside a quoted question come from `--docs *.pdf`, or from forgetting the flag.
    files = [word for word in words if is_path(word)]
    if files and any(" " in word for word in words if word not in files):
        raise ConfigurationError(f"{files[0]} is a file or folder. Give each its own --docs, or name their folder.")
    return " ".join(words).encode(errors="replace").decode()
