"""Times the default model's training on many generated graphs, and `similar` among them.

Usage: python scripts/bench_scale.py [--parts training similar] [--graphs 40000 400000 1000000]
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import entrotree, print_table

QUERIES = 2000


def shards(folder: Path, graphs: int) -> Path:
    table = folder / str(graphs)
    if not table.exists():
        entrotree("generate", "-o", folder / "graphs.jsonl", "--graphs", graphs, "--overwrite")
        entrotree("convert", folder / "graphs.jsonl", "-o", table)
    return table


def training(folder: Path, sizes: list[int]) -> Iterator[list[object]]:
    for graphs, workers in [(sizes[0], 1), *((size, 2) for size in sizes)]:
        run = entrotree("train", shards(folder, graphs), "-o", folder / "model", "--overwrite", "--workers", workers)
        yield [f"{graphs:,}", workers, f"{run.wall:.1f}", f"{run.cpu:.1f}", f"{run.peak_mib:.0f}"]


def similar(folder: Path, graphs: int) -> list[object]:
    library = folder / "library"
    embedding = entrotree("embed", shards(folder, graphs), "-o", library)
    runs = []
    for queries in (1, 1 + QUERIES):
        entrotree("generate", "-o", folder / "queries.jsonl", "--graphs", queries, "--seed", 1, "--overwrite")
        runs.append(entrotree("similar", library, folder / "queries.jsonl", "--workers", 1, keep_output=False))
    each = 1000 * (runs[1].wall - runs[0].wall) / QUERIES
    return [f"{graphs:,}", f"{embedding.wall:.1f}", f"{runs[0].wall:.1f}", f"{each:.1f}", f"{runs[1].peak_mib:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=["training", "similar"], default=["training", "similar"])
    parser.add_argument("--graphs", nargs="+", type=int, default=[40_000, 400_000, 1_000_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "training" in arguments.parts:
            header = ["Graphs", "Workers", "Seconds", "Processor seconds", "Peak MiB"]
            print_table("Training from shards", header, training(Path(scratch), arguments.graphs))
        if "similar" in arguments.parts:
            header = ["Graphs", "`embed`, s", "The first query, s", "Each further one, ms", "Peak MiB"]
            print_table("Searching on one core", header, [similar(Path(scratch), arguments.graphs[-1])])


if __name__ == "__main__":
    main()
