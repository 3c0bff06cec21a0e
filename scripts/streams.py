"""What the benchmarks of streams share: NCI1 as JSON Lines, a model of it, and a running process's memory."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from common import ROOT, dataset, entrotree

Graph = dict[str, Any]


def nci1(scratch: Path) -> tuple[list[Graph], list[Graph]]:
    """Nine tenths of NCI1 to train on, and the rest."""
    entrotree("convert", dataset("tu/NCI1.zip"), "-o", scratch / "NCI1", "--overwrite")
    graphs = pq.read_table(scratch / "NCI1").to_pylist()
    random.Random(0).shuffle(graphs)
    return graphs[len(graphs) // 10 :], graphs[: len(graphs) // 10]


def line(graph: Graph) -> bytes:
    edges, labels = list(zip(*graph["edge_index"], strict=True)), [label[0] for label in graph["node_labels"]]
    fields = {"id": graph["id"], "class": graph["class"], "edges": edges, "node_labels": labels}
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def train(graphs: list[Graph], scratch: Path, kind: str) -> Path:
    """A model of that kind, with its default settings."""
    (scratch / "train.jsonl").write_bytes(b"".join(map(line, graphs)))
    entrotree("train", scratch / "train.jsonl", "-o", scratch / kind, "--model", kind)
    return scratch / kind


def memory_mib(process: subprocess.Popen[bytes], field: str = "VmRSS") -> float:
    """The resident memory now, or with `VmHWM` its peak. Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def percentiles(seconds: list[float]) -> tuple[float, float]:
    """The median and the 99th percentile, in milliseconds."""
    ordered = sorted(seconds)
    return 1000 * ordered[len(ordered) // 2], 1000 * ordered[len(ordered) * 99 // 100]


def faults_library(scratch: Path) -> Path:
    """The tests' preloaded library, which can switch syncing off."""
    source = ROOT / "tests" / "common" / "faults.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-O2", source, "-ldl", "-o", scratch / "faults.so"], check=True)
    return scratch / "faults.so"
