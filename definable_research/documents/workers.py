"""Parsing many files on several cores.

The workers are plain child interpreters: multiprocessing would either fork a threaded process or run the user's
script again. Each gets its whole list at the start and streams entries back, so a full pipe bounds the memory in
use, and a worker whose parent has gone ends at its next write.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from definable_research.documents.entries import Entry, file_entry
from definable_research.documents.folders import File

_BYTES_WORTH_A_WORKER = 1_000_000
_MAX_WORKERS = 6
_PROGRAM = f"import pickle, sys; sys.path, job = pickle.load(sys.stdin.buffer); import {__name__} as w; w.serve(job)"


def parse_all(files: list[File]) -> Generator[tuple[File, Entry | str], None, None]:
    files = sorted(files, key=lambda file: (-file.size, file.path))  # so that the workers keep in step
    count = min(sum(file.size for file in files) // _BYTES_WORTH_A_WORKER, len(files), _spare_cores())
    if not count:
        yield from zip(files, map(file_entry, files), strict=True)
        return
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(_Worker(files[start::count]))) for start in range(count)]
        for number, file in enumerate(files):
            yield file, workers[number % count].next_entry()


def _spare_cores() -> int:
    if not Path(sys.executable or "").name.lower().startswith("python"):  # frozen or embedded in another program
        return 0
    return min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, _MAX_WORKERS)


class _Worker:
    def __init__(self, files: list[File]) -> None:
        self._left = deque(files)
        self._start()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the parent to act on
            pipesize=1 << 20,  # room to work ahead while the parent writes to the index
        )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as job:
            pickle.dump((sys.path, pickle.dumps(self._left)), job)  # files unpickle only once the path is set

    def next_entry(self) -> Entry | str:
        assert self._process.stdout
        self._left.popleft()
        try:
            entry: Entry | str = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            self.close()
            self._start()
            return "it crashed the parser"
        return entry

    def close(self) -> None:
        with self._process:
            self._process.kill()


def serve(job: bytes) -> None:
    gc.set_threshold(100_000)  # parsing makes many objects and few cycles
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    for file in pickle.loads(job):
        pickle.dump(file_entry(file), replies)
        replies.flush()
