"""Times the neural models beside PyTorch on the same cores, and measures their memory.

An epoch of the product includes reading and batching; PyTorch's batches are made beforehand. A stream is a converted
folder in and JSON Lines out; the product's time includes starting the process, and PyTorch's leaves out its import.
"""

import argparse
import itertools
import json
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from common import dataset, entrotree, print_table, verdict
from torch_peer import Twin, epoch_seconds, train

Row = list[object]

STREAM_BATCH = 256
GCN = "--model structpool --backbone gcn"


def converted(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        entrotree("convert", dataset(f"tu/{name}.zip"), "-o", folder / name)
    return folder / name


def generated(folder: Path, graphs: int, *options: str | int) -> Path:
    entrotree("generate", "-o", folder / "generated.jsonl", "--graphs", graphs, "--overwrite", *options)
    entrotree("convert", folder / "generated.jsonl", "-o", folder / "generated", "--effort", "fast", "--overwrite")
    return folder / "generated"


def epochs(folder: Path, cases: list[tuple[str, str, int]]) -> None:
    def row(name: str, options: str, count: int) -> Row:
        ours, theirs = epoch_seconds(converted(folder, name), folder / "model", options.split(), count)
        times = [f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"{theirs / ours:.2f}"]
        return [name, f"`{options}`", *times, verdict(theirs >= 2 * ours)]

    header = ["Data", "Options", "entrotree, ms", "PyTorch, ms", "Ratio", "Twice"]
    print_table("One epoch", header, itertools.starmap(row, cases))


def etl(folder: Path) -> None:
    sizes = itertools.product(["PROTEINS", "NCI1"], [16, 32, 64], [32, 128])
    epochs(folder, [(name, f"--model etl --hidden {hidden} --batch-size {batch}", 6) for name, hidden, batch in sizes])


def structpool(folder: Path) -> None:
    sizes = itertools.product([("PROTEINS", 4), ("DD", 2)], [16, 32])
    cases = [(name, f"{GCN} --clusters {clusters}", count) for (name, count), clusters in sizes]
    epochs(folder, [*cases, ("PROTEINS", "--model structpool", 4), ("PROTEINS", "--model gin", 4)])


def torch_stream(twin: Twin, data: Path) -> float:
    started, model = time.perf_counter(), twin.model.eval()
    columns = ["id", "num_nodes", "num_edges", "edge_index", "node_labels", "node_attributes", "parents"]
    with torch.inference_mode(), open(os.devnull, "w") as out:
        for shard in sorted(data.glob("*.parquet")):
            for chunk in pq.ParquetFile(shard).iter_batches(16 * STREAM_BATCH, columns=columns):
                graphs = twin.read(pa.Table.from_batches([chunk]), twin.design)
                parts = np.array_split(np.arange(len(chunk)), -(-len(chunk) // STREAM_BATCH))
                scores = torch.cat([model(graphs.batch(part)) for part in parts]).softmax(dim=1)
                for name, best, row in zip(
                    chunk["id"].to_pylist(), scores.argmax(1).tolist(), scores.tolist(), strict=True
                ):
                    line = {"id": name, "class": twin.names[best], "scores": dict(zip(twin.names, row, strict=True))}
                    print(json.dumps(line), file=out)
    return time.perf_counter() - started


def stream(folder: Path) -> None:
    count, model = 200_000, folder / "model"
    data = generated(folder, count)
    entrotree("generate", "-o", folder / "few.jsonl", "--overwrite")

    def row(kind: str) -> Row:
        train(folder / "few.jsonl", model, "--model", kind, "--effort", "fast", "--epochs", 1, "--device", "cpu")
        ours = entrotree("classify", model, data, "--device", "cpu", repeats=2, keep_output=False).wall
        twin = Twin(model, data)
        theirs = min(torch_stream(twin, data) for _ in range(2))
        return [
            kind,
            f"{count / ours:,.0f}",
            f"{count / theirs:,.0f}",
            f"{theirs / ours:.2f}",
            verdict(theirs >= 2 * ours),
        ]

    print_table(
        f"A stream of {count:,} generated molecules, graphs a second",
        ["Model", "entrotree", "PyTorch", "Ratio", "Twice"],
        map(row, ["etl"]),
    )


def memory(folder: Path) -> None:
    def rows() -> Iterator[Row]:
        for count in (100_000, 1_000_000):
            data = generated(folder, count)
            yield row(f"{count:,} generated molecules", data, "--model etl")
        for options in (GCN, f"{GCN} --pooling-rate 0.7"):
            yield row("DD", converted(folder, "DD"), options)

    def row(name: str, data: Path, options: str) -> Row:
        run = entrotree("train", data, "-o", folder / "model", "--overwrite", "--epochs", 1, *options.split())
        return [name, len(list(data.glob("*.parquet"))), f"`{options}`", f"{run.peak_mib:.0f}", f"{run.wall:.1f}"]

    print_table("Training for one epoch", ["Data", "Shards", "Options", "Peak, MiB", "Seconds"], rows())


def large(folder: Path) -> None:
    model, graph = folder / "model", folder / "large.edges"
    train(converted(folder, "DD"), model, *GCN.split(), "--leaves", "degree", "--epochs", 1)

    def row(nodes: int) -> Row:
        entrotree("generate", "-o", graph, "--nodes", nodes, "--overwrite")
        run = entrotree("classify", model, graph, "--device", "cpu", repeats=3)
        return [f"{nodes:,}", f"{run.wall:.3f}", f"{run.peak_mib:.0f}"]

    print_table(
        "StructPool on one generated graph", ["Nodes", "Seconds", "Peak, MiB"], map(row, [100, 10_000, 100_000])
    )


PARTS = {part.__name__: part for part in (etl, structpool, stream, memory, large)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {', '.join(PARTS)} (default: all)")
    parser.add_argument("--cores", type=int, default=1, help="the cores that each side gets (default: 1)")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    torch.set_num_threads(arguments.cores)
    pa.set_cpu_count(arguments.cores)
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts or PARTS:
            PARTS[part](Path(scratch))
