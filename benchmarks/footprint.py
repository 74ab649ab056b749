"""Start-up time and install size: python -m benchmarks.footprint [--python VERSION]

It builds the wheel and installs it, without extras, in a temporary environment. It needs uv, and no data. Sizes are
those of the files, in millions of bytes, without bytecode. Times are medians, with bytecode in place.
"""

import argparse
import shutil
import subprocess
import sys
import time
from importlib.metadata import distributions
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.child import ROOT
from benchmarks.table import print_table

IMPORT = "from definable_research import DeepResearch, Agent, OpenAIChat"
TOKEN_COUNTERS = {"rs-bpe", "bpe-openai"}
ROUNDS = 9
LARGEST = 10


def run(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(folder, *command):
    start = time.perf_counter()
    run(folder, *command)
    return time.perf_counter() - start


def megabytes(distribution):
    return sum(file.locate().stat().st_size for file in distribution.files if file.suffix != ".pyc") / 1e6


def main(folder, version):
    run(ROOT, "uv", "build", "--quiet", "--wheel", "--out-dir", folder)
    run(folder, "uv", "venv", "--quiet", "--python", version, "env")
    python = folder / "env/bin/python"
    run(folder, "uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", python, *folder.glob("*.whl"))

    installed = distributions(path=[str(path) for path in folder.glob("env/lib/*/site-packages")])
    sizes = {each.name.lower().replace("_", "-"): megabytes(each) for each in installed}
    counter = sum(sizes.pop(name) for name in TOKEN_COUNTERS & sizes.keys())
    parts = {"the token counter": counter, f"the other {len(sizes)} packages": sum(sizes.values())}
    parts |= {f"  {name}": sizes[name] for name in sorted(sizes, key=sizes.get, reverse=True)[:LARGEST]}
    print_table([{"install": name, "MB": f"{size:.1f}"} for name, size in parts.items()])

    commands = {
        "Python alone": [python, "-c", "pass"],
        "Python and the import": [python, "-c", IMPORT],
        "--help": [python.with_name("definable-research"), "--help"],
    }
    times = {name: median(seconds(folder, *command) for _ in range(ROUNDS)) for name, command in commands.items()}
    print_table([{"start-up": name, "s": f"{taken:.3f}"} for name, taken in times.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", default=sys.executable)
    version = parser.parse_args().python
    if not shutil.which("uv"):
        parser.error("uv is not on the PATH: pip install uv")
    with TemporaryDirectory() as temporary:
        main(Path(temporary), version)
