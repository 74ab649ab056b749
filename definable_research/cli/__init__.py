"""The `definable-research` command.

A command is a function with typer parameters. A parameter whose type is a dataclass, such as `EngineFlags`,
stands for that class's flags. Commands import what is heavy inside their bodies, which keeps `--help` quick.
"""

import pkgutil
import re
import sys
from itertools import takewhile

from definable_research.cli.running import PROGRAM, is_path, run_command

COMMANDS: dict[str, tuple[str, str]] = {
    "mcp": ("definable_research.cli.mcp:mcp", "Serve a research tool to MCP clients."),
    "serve": ("definable_research.cli.service:serve", "Serve research as an API and a web page."),
    "worker": ("definable_research.cli.service:worker", "Run jobs from the service's queue."),
    "batch": ("definable_research.cli.service:batch", "Research a list of questions, and resume if stopped."),
}
"""Each subcommand's `module:function`, imported only when it is run, and its line in `--help`."""


def main() -> None:
    arguments = sys.argv[1:]
    if _names_a_command(arguments):
        name, *rest = arguments
        run_command(pkgutil.resolve_name(COMMANDS[name][0]), f"{PROGRAM} {name}", rest)
    else:
        from definable_research.cli.ask import ask

        listed = "".join(f"\n  {name:8}{summary}" for name, (_, summary) in COMMANDS.items())
        run_command(ask, PROGRAM, arguments, epilog=f"\b\nOther commands:{listed}" if listed else None)


def _names_a_command(arguments: list[str]) -> bool:
    """`batch questions.txt` is a command, and `batch size in training` a question."""
    words = takewhile(lambda word: not word.startswith("-"), arguments[1:])
    return bool(arguments) and arguments[0] in COMMANDS and all(map(_is_file_name, words))


def _is_file_name(word: str) -> bool:
    return bool(re.search(r"[/\\]|\.\w+$", word)) or is_path(word)
