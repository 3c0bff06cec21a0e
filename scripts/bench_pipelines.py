"""Measure what running safely costs: syncing, a stalled sink, and a cluster's traffic and serial work.

    python scripts/bench_pipelines.py [--only durable|stalled|cluster] [--graphs 200000] [--scratch DIR]

The graphs are generated molecules of NCI1's size. Syncing is measured on the disk that holds the scratch folder.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow.json
import pyarrow.parquet as pq

from common import binary, entrotree, measure, print_table, verdict
from streams import faults_library, memory_mib


def write_hosts(path: Path, processes: int) -> None:
    """Loopback ports that are free now."""
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(processes)]
    path.write_text("".join(f"127.0.0.1:{listener.getsockname()[1]}\n" for listener in listeners))
    for listener in listeners:
        listener.close()


def durable_rows(scratch: Path, graphs: int) -> Iterator[list[str]]:
    """The same binary with the same library preloaded, which in one case makes each sync do nothing."""
    preload = f"LD_PRELOAD={faults_library(scratch)}"
    for source, count, repeats in [("small.jsonl", 4000, 15), ("graphs.jsonl", graphs, 3)]:
        convert: list[str | Path] = [binary(), "convert", scratch / source, "-o", scratch / "trees", "--overwrite"]
        pairs = [[measure(["env", preload, f"NO_SYNC={off}", *convert]).wall for off in (0, 1)] for _ in range(repeats)]
        synced, unsynced = (min(times) for times in zip(*pairs, strict=True))
        cost = synced / unsynced - 1
        yield [f"{count:,}", f"{synced:.3f}", f"{unsynced:.3f}", f"{cost:.1%}", f"10%, {verdict(cost <= 0.1)}"]


def stalled_rows(model: Path) -> Iterator[list[str]]:
    """An endless input, and nobody reads the output."""
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    generate = [str(binary()), "generate", "-o", "-", "--graphs", "1000000000"]
    with (
        subprocess.Popen(generate, stdout=pipe, stderr=quiet) as source,
        subprocess.Popen([binary(), "classify", model], stdin=source.stdout, stdout=pipe) as process,
    ):
        start = time.perf_counter()
        for mark in [1, 10, 20, 30]:
            time.sleep(start + mark - time.perf_counter())
            read = int(Path(f"/proc/{process.pid}/io").read_text().split()[1]) / 2**20
            yield [f"{mark} s", f"{read:.0f}", f"{memory_mib(process):.0f}"]
        process.kill()
        source.kill()


def bytes_read(process: subprocess.Popen[bytes]) -> int:
    """All that a process has read from files, once it has ended. What it receives from sockets is not counted."""
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    return int(Path(f"/proc/{process.pid}/io").read_text().split()[1])


def size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))


def start_four(command: Sequence[str | Path], hosts: Path, stdout: int) -> list[subprocess.Popen[bytes]]:
    members = [[*command, "--hosts", hosts, "--process", str(process)] for process in range(4)]
    return [subprocess.Popen(member, stdout=stdout, stderr=subprocess.DEVNULL) for member in members]


def most_read(source: Path, model: Path, hosts: Path) -> float:
    """The greatest share of `source` that one of four processes reads. They print, since stored output is read back."""
    running = start_four([binary(), "classify", model, source, "--workers", "1"], hosts, subprocess.DEVNULL)
    most = max(map(bytes_read, running))
    if any(process.wait() for process in running):
        raise SystemExit(f"The cluster failed on {source}.")
    return (most - size(model)) / size(source)


def cluster_rows(scratch: Path, model: Path, graphs: int) -> Iterator[list[str]]:
    """The serial share is the most time that one of four processes spends cutting the input, over one's whole time."""
    jobs: list[tuple[str, list[str | Path]]] = [
        ("convert, JSON Lines", ["convert", scratch / "graphs.jsonl"]),
        ("convert, Parquet", ["convert", scratch / "graphs.parquet"]),
        ("convert, TU folder", ["convert", scratch / "TU"]),
        ("classify, JSON Lines", ["classify", model, scratch / "graphs.jsonl"]),
        ("classify, converted", ["classify", model, scratch / "converted"]),
    ]
    entrotree("generate", "-o", scratch / "TU", "--graphs", graphs)
    entrotree("convert", scratch / "graphs.jsonl", "-o", scratch / "converted")
    pq.write_table(pyarrow.json.read_json(scratch / "graphs.jsonl"), scratch / "graphs.parquet", row_group_size=5000)
    hosts = scratch / "hosts"
    write_hosts(hosts, 4)
    for name, job in jobs:
        command = [binary(), *job, "-o", scratch / "out", "--overwrite", "--json", "--workers", "1"]
        seconds = measure(command).json()["seconds"]
        shutil.rmtree(scratch / "out")
        reports = [json.loads(process.communicate()[0]) for process in start_four(command, hosts, subprocess.PIPE)]
        share = max(report["serial_seconds"] for report in reports) / seconds
        sent, most = sum(report["bytes_sent"] for report in reports), most_read(Path(job[-1]), model, hosts)
        yield [name, f"{1e6 * seconds / graphs:.1f}", f"{share:.2%}", f"{most:.2f}", f"{sent / graphs:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=["durable", "stalled", "cluster"])
    parser.add_argument("--graphs", type=int, default=200_000)
    parser.add_argument("--scratch", type=Path)
    arguments = parser.parse_args()
    parts, graphs = arguments.only or ["durable", "stalled", "cluster"], arguments.graphs
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        scratch, model = Path(folder), Path(folder) / "model"
        entrotree("generate", "-o", scratch / "graphs.jsonl", "--graphs", graphs)
        entrotree("generate", "-o", scratch / "small.jsonl", "--graphs", 4000, "--seed", 1)
        entrotree(
            "train", scratch / "small.jsonl", "-o", model, "--model", "wl-et", "--height", 3, "--kernel", "minmax"
        )
        if "durable" in parts:
            header = ["Graphs", "Synced, s", "Not synced, s", "Cost", "Target"]
            print_table("Durable conversion", header, durable_rows(scratch, graphs))
        if "stalled" in parts:
            print_table("A stalled sink", ["After", "Input read, MiB", "Memory, MiB"], stalled_rows(model))
        if "cluster" in parts:
            header = ["Job", "µs a graph", "Serial share", "The most that one of four reads", "Bytes exchanged a graph"]
            print_table("Clusters", header, cluster_rows(scratch, model, graphs))


if __name__ == "__main__":
    main()
