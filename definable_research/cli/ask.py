"""The default command: research one question."""

import sys
from contextlib import ExitStack, aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from definable_research.cli import COMMANDS
from definable_research.cli.flags import EngineFlags, flag
from definable_research.cli.output import OutputFlags, load_result, rescue
from definable_research.cli.running import PROGRAM, ExitCode, is_path
from definable_research.cli.steer import SteeringFlags
from definable_research.core.errors import ConfigurationError

if TYPE_CHECKING:
    from definable_research.core.results import ResearchResult
    from definable_research.research import DeepResearch

MAX_STDIN_BYTES = 1_000_000


def ask(
    flags: EngineFlags,
    output: OutputFlags,
    steering: SteeringFlags,
    question: Annotated[list[str] | None, Argument(metavar="QUESTION", hidden=True)] = None,
    saved: Annotated[Path | None, flag("--from", "FILE", "Use a result saved with --format json.")] = None,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
    version: Annotated[bool, Option("--version", help="Print the version, and stop.")] = False,
) -> ExitCode:
    """Research a question on the web or in your documents, and print a cited brief or write a report.

    Give - as the question to read it from standard input.
    """
    if version:
        from importlib import metadata

        print(PROGRAM, metadata.version(PROGRAM))
        return ExitCode.OK
    if saved and (question or steering != SteeringFlags()):
        raise ConfigurationError("--from takes the place of research, so it goes with no question or plan.")
    text = "" if saved else _question(question or [])

    import asyncio

    from definable_research.cli.display import note, print_summary
    from definable_research.reports.budget import Budget

    engine = flags.engine(**output.settings)
    output.check(engine, saved)
    output.spare(engine, saved, flags.config_file, steering.plan_file)
    with asyncio.Runner() as runner, ExitStack() as stack:
        stack.callback(lambda: runner.run(engine.aclose()))
        if saved:
            result = load_result(saved)
            runner.run(output.deliver(result, engine, may_research=_names_its_sources(engine), quiet=quiet))
            return exit_code(result)
        engine, text, plan = steering.steer(engine, text, runner)
        if steering.show_plan:
            output.write("\n".join(plan))
            return ExitCode.OK
        result = runner.run(research(engine, text, plan, quiet=quiet))
        left = Budget.of(engine.config).less(result.metrics.cost, result.metrics.usage.total_tokens)
        delivered = False
        try:
            print_summary(result, quiet=quiet)
            delivered = runner.run(output.deliver(result, left.limit(engine), may_research=True, quiet=quiet))
        finally:
            if not delivered and (output.report or output.file):
                rescue(result)
    code = exit_code(result)
    if code is ExitCode.SEARCH_FAILED:
        note("Search failed. With no network, research your own files: add --docs PATH.")
    elif code is ExitCode.NO_EVIDENCE and result.status != "no_evidence":
        note("Evidence was found, but none fits the budget. Raise --max-tokens.")
    return code


async def research(engine: "DeepResearch", question: str, plan: list[str], *, quiet: bool) -> "ResearchResult":
    """Run the engine with live progress on stderr."""
    from definable_research.cli.display import progress

    with progress(quiet=quiet) as show:
        async with aclosing(engine.arun_stream(question, sub_questions=plan)) as events:
            async for event in events:
                if event.event == "DeepResearchProgress":
                    show(f"Wave {event.wave}, {event.sources_read} read", event.message)
                elif event.event == "DeepResearchCompleted":
                    result = event.result
    return result


def _names_its_sources(engine: "DeepResearch") -> bool:
    """A saved result may come from documents alone, so its question goes to no search that was not asked for."""
    return bool(engine.config.model_fields_set & {"search_provider", "documents", "source_urls", "mcp_servers"})


def exit_code(result: "ResearchResult") -> ExitCode:
    if result.facts:
        return ExitCode.OK
    search_failed = result.status == "no_evidence" and result.stop_reason == "search_failed"
    return ExitCode.SEARCH_FAILED if search_failed else ExitCode.NO_EVIDENCE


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
