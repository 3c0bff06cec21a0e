"""Kill convert, classify and track at random moments, restart them, and compare with an undisturbed run.

    python scripts/check_recovery.py [--kills 200] [--seed 0]

A job is killed again and again until it gets to its end, with another number of workers or processes each time. PyArrow
reads the output. Only kills that met a running process count. The files of a watched folder, and that of its sink, are
meanwhile rotated, moved and removed (see housekeeping.py).
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench_pipelines import write_hosts
from common import binary, entrotree, print_table
from housekeeping import check_watched

Contents = dict[str, tuple[pa.Table, list[str]]]


def write_inputs(scratch: Path, chance: random.Random) -> None:
    """Generated graphs and changes to some of them, both with bad lines."""
    lines = entrotree("generate", "-o", "-", "--graphs", 6000).stdout.splitlines(keepends=True)
    (scratch / "train.jsonl").write_text("".join(lines[:300]))
    (scratch / "graphs.jsonl").write_text("".join(line + "bad\n" * (chance.random() < 0.002) for line in lines))
    events = lines[:300]
    for _ in range(5000):
        source, target = chance.sample(range(10), 2)
        change = {"op": chance.choice(["add_edge", "add_edge", "remove_edge"]), "source": source, "target": target}
        events.append(json.dumps({"id": f"g{chance.randint(1, 300)}", **change}) + "\n")
    (scratch / "events.jsonl").write_text("".join(events))


def contents(output: Path) -> Contents:
    """Each table's rows in order, and the records that are kept beside it."""
    found = {}
    for folder in (manifest.parent for manifest in output.rglob("_manifest.json")):
        rejected = [line for path in sorted(folder.glob("_rejected-*")) for line in path.read_text().splitlines()]
        found[str(folder.relative_to(output))] = (pq.read_table(folder), rejected)
    return found


def attempt(command: list[str], scratch: Path, chance: random.Random, patience: float) -> bool:
    """Run the job, and kill one of its processes after `patience`. Return whether that happened."""
    processes, hosts = chance.choice([1, 1, 1, 2, 3]), scratch / "hosts"
    write_hosts(hosts, processes)
    command = [*command, "--workers", str(chance.randint(1, 3))]
    members = [[*command, "--hosts", str(hosts), "--process", str(k), "--peer-timeout", "1"] for k in range(processes)]
    with tempfile.TemporaryFile() as log:
        running = [subprocess.Popen(member, stderr=log) for member in (members if processes > 1 else [command])]
        time.sleep(patience)
        chance.choice(running).kill()
        statuses = [process.wait(timeout=60) for process in running]
        log.seek(0)
        said = log.read().decode()
    was_killed = -9 in statuses
    if "panicked" in said or not (was_killed or statuses[0] == 3 or "already holds finished output" in said):
        sys.exit(f"{' '.join(command)} ended with {statuses}:\n{said[-2000:]}")
    return was_killed


def check(name: str, job: list[str | Path], scratch: Path, chance: random.Random, wanted: int) -> list[object]:
    output, start = scratch / "out", time.perf_counter()
    command = [*map(str, [binary(), *job]), "-o", str(output)]
    subprocess.run(command, stderr=subprocess.DEVNULL, check=False)
    seconds, expected, kills, rounds = time.perf_counter() - start, contents(output), 0, 0
    assert expected and any(rejected for _, rejected in expected.values())
    while kills < wanted:
        shutil.rmtree(output)
        while attempt(command, scratch, chance, chance.uniform(0, 0.7 * seconds)):
            kills += 1
        if contents(output) != expected:
            kept = shutil.copytree(scratch, Path(tempfile.mkdtemp()) / "kept")
            sys.exit(f"{name}: the output differs from that of an undisturbed run; see {kept}")
        rounds += 1
    shutil.rmtree(output)
    return [name, kills, rounds, f"{sum(table.num_rows for table, _ in expected.values()):,}", "all equal"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        scratch, model = Path(folder), Path(folder) / "model"
        write_inputs(scratch, chance)
        entrotree("train", scratch / "train.jsonl", "-o", model)
        graphs, events = scratch / "graphs.jsonl", scratch / "events.jsonl"
        jobs: dict[str, list[str | Path]] = {
            "convert": ["convert", graphs, "--skip-bad", "--commit-bytes", "100000"],
            "classify": ["classify", model, graphs, "--commit-bytes", "100000"],
            "track": ["track", events, "--model", model, "--epoch-events", "150", "--commit-bytes", "30000"],
        }
        each = -(-arguments.kills // (len(jobs) + 1))
        rows = [check(name, job, scratch, chance, each) for name, job in jobs.items()]
        rows.append(check_watched(graphs, model, scratch / "watched", chance, each))
        print_table("Kills at random moments", ["Job", "Kills", "Outputs", "Rows in each", "Result"], rows)


if __name__ == "__main__":
    main()
