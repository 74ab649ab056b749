"""Another process, spoken to in JSON lines."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import PIPE

ROOT = Path(__file__).parents[1]
PATIENCE = 300


@asynccontextmanager
async def child(command, cwd=None, **variables):
    """Yield a function that sends its keywords as one line, and returns the line that comes back."""
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, cwd=cwd, env=os.environ | variables, limit=2**26
    )

    async def ask(**message):
        process.stdin.write(f"{json.dumps(message)}\n".encode())
        if line := await asyncio.wait_for(process.stdout.readline(), PATIENCE):
            return json.loads(line)
        raise RuntimeError(f"{' '.join(map(str, command))} ended without answering")

    try:
        yield ask
        process.stdin.close()
        await asyncio.wait_for(process.wait(), PATIENCE)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def module(name, *arguments):
    return [sys.executable, "-m", f"benchmarks.{name}", *arguments]


def replayed_web(data, name, plans=None, random_choices=False, stand_in=None):
    """The web of one question set. Ask it with `do=` the name of a method of `web.Examiner`, and its arguments."""
    stand_in = Path(stand_in or ROOT / "benchmarks" / "stand_in.py")
    variables = {"PLANS": str(Path(plans or os.devnull).resolve()), "CHOICES": "random" if random_choices else ""}
    return child(module("web", Path(data).resolve(), name, stand_in.resolve()), ROOT, **variables)
