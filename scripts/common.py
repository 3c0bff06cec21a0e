"""What the benchmarks share: finding the binary and the data, timing commands, printing tables."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parent.parent

Argument = str | int | Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A child's peak memory counts that of the process it was forked from, so a bare interpreter starts each command.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@functools.cache
def binary() -> Path:
    """The program that ENTROTREE_BIN names, or else a fresh release build."""
    if "ENTROTREE_BIN" in os.environ:
        return Path(os.environ["ENTROTREE_BIN"]).resolve()
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "entrotree"


def dataset(name: str) -> Path:
    """A real data set, such as `tu/MUTAG.zip`, under ENTROTREE_DATASETS."""
    if "ENTROTREE_DATASETS" not in os.environ:
        sys.exit("Set ENTROTREE_DATASETS to the folder of data sets.")
    path = Path(os.environ["ENTROTREE_DATASETS"]).resolve() / name
    if not path.exists():
        sys.exit(f"{path} is missing.")
    return path


@dataclass(frozen=True)
class Measurement:
    """One run of a command. Times are in seconds; `cpu` is user plus system time, over all threads."""

    wall: float
    cpu: float
    peak_mib: float
    stdout: str

    def json(self) -> Any:
        return json.loads(self.stdout)


def measure(
    command: Sequence[Argument], *, repeats: int = 1, stdin: IO[bytes] | None = None, keep_output: bool = True
) -> Measurement:
    """Run `command`, which must succeed, and return the fastest of `repeats` runs."""
    runs = []
    for _ in range(repeats):
        with tempfile.NamedTemporaryFile("r") as figures:
            done = subprocess.run(
                [sys.executable, "-I", "-S", "-c", LAUNCHER, figures.name, *map(str, command)],
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                check=False,
            )
            if done.returncode:
                sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
            wall, cpu, peak = map(float, figures.read().split())
        runs.append(Measurement(wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10), done.stdout or ""))
    return min(runs, key=lambda run: run.wall)


def entrotree(
    *arguments: Argument, repeats: int = 1, stdin: IO[bytes] | None = None, keep_output: bool = True
) -> Measurement:
    """`measure` for one of the product's commands."""
    return measure([binary(), *arguments], repeats=repeats, stdin=stdin, keep_output=keep_output)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table under a heading, each row as soon as it is known."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def verdict(met: bool) -> str:
    """The word for a target's cell."""
    return "met" if met else "MISSED"
