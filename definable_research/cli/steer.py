"""Steering from the command line. Questions go to standard error, so that the result can still be piped."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from definable_research.cli.flags import flag
from definable_research.core.errors import ConfigurationError
from definable_research.core.text import one_line

if TYPE_CHECKING:
    from asyncio import Runner

    from definable_research.research import DeepResearch

MAX_PLAN_LINES = 50
MAX_PLAN_CHARS = 50_000
_EDITS = 'Enter starts research. "+ text" adds a line, "2 text" replaces line 2, and "-2" drops it.'
_EDIT = re.compile(r"\+\s*(?P<added>.+)|-\s*(?P<dropped>\d{1,3})|(?P<replaced>\d{1,3})\.?\s+(?P<text>.+)")


@dataclass(frozen=True)
class SteeringFlags:
    clarify: Annotated[bool, Option("--clarify", help="Answer a few questions first. Needs --model.")] = False
    show_plan: Annotated[bool, Option("--show-plan", help="Print the sub-questions, and stop.")] = False
    edit_plan: Annotated[bool, Option("--edit-plan", help="Change the sub-questions before research.")] = False
    plan_file: Annotated[Path | None, flag("--plan", "FILE", "Your own sub-questions, one to a line.")] = None

    def steer(self, engine: "DeepResearch", question: str, runner: "Runner") -> tuple["DeepResearch", str, list[str]]:
        """The engine with what is left of its budget, the question as meant, and the plan if there is one yet.

        The terminal is read outside the event loop, where Ctrl-C interrupts at once.
        """
        plan = _read_plan(self.plan_file) if self.plan_file else []
        if not (self.clarify or self.show_plan or self.edit_plan):
            return engine, question, plan
        if (self.clarify or self.edit_plan) and not sys.stdin.isatty():
            raise ConfigurationError("--clarify and --edit-plan need a terminal. In a script, use --plan FILE.")
        from definable_research.cli.display import note, print_failures
        from definable_research.steering import Steering

        steering = Steering(engine)
        if self.clarify and (asked := runner.run(steering.questions(question))):
            note("Enter skips a question.")
            question = runner.run(steering.restate(question, {each: _prompt(each) for each in asked}))
            note(f"Researching: {question}")
        if not plan and (self.show_plan or self.edit_plan):
            plan = runner.run(steering.plan(question))
        print_failures(steering.failures)
        return steering.researcher, question, _edited(plan) if self.edit_plan else plan


def _prompt(text: str) -> str:
    print(f"{one_line(text)}\n> ", end="", file=sys.stderr, flush=True)
    return one_line(sys.stdin.buffer.readline().decode(sys.stdin.encoding, errors="replace"))


def _edited(plan: list[str]) -> list[str]:
    while True:
        print(*(f"{n:3}. {one_line(line)}" for n, line in enumerate(plan, 1)), sep="\n", file=sys.stderr)
        if not (typed := _prompt(_EDITS)):
            return plan
        edit = _EDIT.fullmatch(typed)
        number = int(edit["dropped"] or edit["replaced"] or 0) if edit else 0
        if edit and edit["added"]:
            plan.append(edit["added"])
        elif not edit or not 1 <= number <= len(plan):
            print(f"Start with + or with a number from 1 to {len(plan)}.", file=sys.stderr)
        elif edit["text"]:
            plan[number - 1] = edit["text"]
        elif len(plan) > 1:
            del plan[number - 1]
        else:
            print("A plan needs one line. Ctrl-C gives up.", file=sys.stderr)


def _read_plan(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_PLAN_CHARS + 1)
    except (OSError, UnicodeError) as error:
        raise ConfigurationError(f"Cannot read the plan in {path}: {error}") from None
    plan = [one_line(line) for line in text.splitlines() if any(map(str.isalnum, line))]
    if not 0 < len(plan) <= MAX_PLAN_LINES or len(text) > MAX_PLAN_CHARS:
        raise ConfigurationError(f"The plan in {path} must have from 1 to {MAX_PLAN_LINES} short lines.")
    return plan
