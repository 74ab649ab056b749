"""Running a function as a command: its flags, its errors and its exit code."""

import inspect
import io
import os
import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import IntEnum
from typing import Any

import typer

from definable_research.cli.wording import in_flags
from definable_research.core.errors import ConfigurationError, ResearchError

PROGRAM = "definable-research"


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    MISTAKE = 2
    NO_EVIDENCE = 3
    SEARCH_FAILED = 4
    INTERRUPTED = 130
    PIPE_CLOSED = 141


def run_command(
    function: Callable[..., int | None], name: str, arguments: list[str], epilog: str | None = None
) -> None:
    """Run it and exit with the code that it returns."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console shows what it can; a file or pipe loses nothing.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    # Plain help and errors: rich's would take longer to import than all the rest.
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    context = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
    app.command(epilog=epilog, context_settings=context)(_as_command(function))
    try:
        sys.exit(app(arguments, prog_name=name, windows_expand_args=False, standalone_mode=False))
    except typer.TyperException as error:
        sys.exit(_fail(f"Error: {error.format_message()} See {name} --help.", ExitCode.MISTAKE))


def is_path(word: str) -> bool:
    return os.path.exists(word)  # noqa: PTH110 (Path.exists raises on a name as long as a question)


def _as_command(function: Callable[..., int | None]) -> Callable[..., None]:
    own = inspect.signature(function, eval_str=True).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    parameters = [each for name, each in own.items() if name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group, eval_str=True).parameters.values()

    def command(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        raise typer.Exit(_exit_code(lambda: function(**values)))

    command.__doc__ = function.__doc__
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(command)["__signature__"] = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    return command


def _exit_code(work: Callable[[], int | None]) -> int:
    try:
        code = work()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("Interrupted.", ExitCode.INTERRUPTED)
    except BrokenPipeError:
        _discard_output()
        return ExitCode.PIPE_CLOSED
    except OSError as error:
        _fail(f"Error: {error}", ExitCode.FAILED)
        _discard_output()
        return ExitCode.FAILED
    except ResearchError as error:
        return _fail(f"Error: {error}", ExitCode.MISTAKE if isinstance(error, ConfigurationError) else ExitCode.FAILED)
    return code or ExitCode.OK


def _fail(message: str, code: ExitCode) -> ExitCode:
    print(in_flags(message), file=sys.stderr, flush=True)
    return code


def _discard_output() -> None:
    """Otherwise Python's last flush fails again, and complains."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())
