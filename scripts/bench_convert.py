"""Times `convert` from end to end: the gain from a second worker, peak memory, and each format's reading and writing.

Usage: python scripts/bench_convert.py [--parts workers memory formats] [--only TEXT] [--inputs DIR]
"""

import argparse
import gzip
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

from common import Measurement, dataset, entrotree, measure, print_table, verdict

Row = list[object]

SPEED_UP = 1.7
PEAK_MIB = 300

# The peer parses the same bytes on one thread and writes them as zstd Parquet. It neither checks nor merges edges, nor
# groups rows into graphs. Its start-up is left out.
PYARROW = """
import sys, time, pathlib, pyarrow as pa, pyarrow.csv as csv, pyarrow.json as json, pyarrow.parquet as pq
pa.set_cpu_count(1)
source, start = pathlib.Path(sys.argv[1]), time.process_time()
for file in sorted(source.rglob("*.*")) if source.is_dir() else [source]:
    if ".jsonl" in file.suffixes:
        table = json.read_json(file, json.ReadOptions(use_threads=False, block_size=16 << 20))
    elif file.suffix == ".parquet":
        table = pq.read_table(file, use_threads=False)
    elif "readme" not in file.name:
        options = csv.ReadOptions(use_threads=False, autogenerate_column_names=source.is_dir() or file.suffix != ".csv")
        options.skip_rows = int(file.suffix == ".edges" and not source.is_dir())
        table = csv.read_csv(file, options, csv.ParseOptions(delimiter=" " if file.suffix == ".edges" else ","))
    pq.write_table(table, sys.argv[2], compression="zstd")
print(time.process_time() - start)
"""


def write_csv(path: Path, header: bool = False, **columns: np.ndarray) -> None:
    options = pyarrow.csv.WriteOptions(include_header=header, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)


def generated(*options: str | int) -> Callable[[Path], object]:
    return lambda path: entrotree("generate", "-o", path, *options)


def collab_as_tu(folder: Path) -> None:
    folder.mkdir()
    with gzip.open(dataset("dgcnn/COLLAB.txt.gz"), "rt") as lines, open(folder / "C_A.txt", "w") as edges:
        first, sizes, classes = 1, [], []
        for _ in range(int(next(lines))):
            size, label = map(int, next(lines).split())
            names = {str(node): f"{first + node}\n" for node in range(size)}
            for node in range(first, first + size):
                start = f"{node}, "
                edges.writelines(start + names[other] for other in next(lines).split()[2:])
            first += size
            sizes.append(size)
            classes.append(label)
    write_csv(folder / "C_graph_indicator.txt", graph=np.repeat(np.arange(1, len(sizes) + 1), sizes))
    write_csv(folder / "C_graph_labels.txt", label=np.array(classes))


def random_lines(graphs: int, nodes: int, edges: int, weights: bool = False, width: int = 0) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        random, pairs = np.random.default_rng(0), np.stack(np.triu_indices(nodes, 1), axis=1)
        with open(path, "w") as file:
            for _ in range(graphs):
                graph = {"num_nodes": nodes, "edge_index": random.permutation(pairs)[:edges].T.tolist()}
                if weights:
                    graph["edge_weight"] = random.uniform(0.1, 9, edges).tolist()
                if width:
                    graph["x"] = random.normal(size=(nodes, width)).round(6).tolist()
                print(json.dumps(graph), file=file)

    return write


def hub_table(path: Path, names: bool) -> None:
    """Two million edges with heavy-tailed degrees, in no order: between text names, or else with weights."""
    random = np.random.default_rng(0)
    source, target = random.integers(300_000, size=2_000_000), (300_000 * random.random(2_000_000) ** 4).astype(int)
    if names:
        users = np.array([f"user-{number * 2654435761 % 2**32:x}" for number in range(300_000)])
        write_csv(path, True, source=users[source], target=users[target])
    else:
        write_csv(path, True, source=source, target=target, weight=(1 + (source + target) % 997) / 8)


class Inputs:
    """Makes each input when it is first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.makers: dict[str, Callable[[Path], object]] = {
            "COLLAB": collab_as_tu,
            "million": generated("--graphs", 1_000_000, "--nodes", 12),
            "million.jsonl": generated("--graphs", 1_000_000, "--nodes", 12),
            "molecules": generated("--graphs", 100_000),
            "molecules.jsonl": generated("--graphs", 100_000),
            "molecules.parquet": lambda path: pq.write_table(pyarrow.json.read_json(self["molecules.jsonl"]), path),
            "skewed.jsonl": generated("--graphs", 20_000, "--skewed", "--shape", "shapes"),
            "dense-weighted.jsonl": random_lines(500, 80, 2500, weights=True),
            "attributes.jsonl": random_lines(1500, 30, 40, width=100),
            "communities.edges": generated("--nodes", 500_000),
            "hubs-weighted.csv": lambda path: hub_table(path, names=False),
            "hubs-names.csv": lambda path: hub_table(path, names=True),
        }

    def __getitem__(self, name: str) -> Path:
        if name not in self.makers:
            return dataset(name)
        if not (path := self.folder / name).exists():
            self.makers[name](path)
        return path


def convert(source: Path, *options: str | int, repeats: int = 1) -> Measurement:
    with tempfile.TemporaryDirectory() as output:
        return entrotree("convert", source, "-o", output, "--overwrite", "--json", *options, repeats=repeats)


def workers(source: Path, repeats: int) -> Row:
    one, two = (convert(source, "--workers", count, repeats=repeats) for count in (1, 2))
    share, ratio = 1 - one.json()["tree_seconds"] / one.cpu, one.wall / two.wall
    return [f"{one.wall:.2f}", f"{share:.0%}", f"{two.wall:.2f}", f"{ratio:.2f}", verdict(ratio >= SPEED_UP)]


def memory(source: Path, _: int) -> Row:
    run = convert(source, "--workers", 2)
    return [f"{run.json()['graphs']:,}", f"{run.wall:.1f}", f"{run.peak_mib:.0f}", verdict(run.peak_mib < PEAK_MIB)]


def formats(source: Path, repeats: int) -> Row:
    size = sum(file.stat().st_size for file in (source.iterdir() if source.is_dir() else [source])) / 1e6
    run = convert(source, "--workers", 1, "--height", 1, repeats=repeats)
    own = run.cpu - run.json()["tree_seconds"]
    with tempfile.NamedTemporaryFile() as output:
        peer = min(measure([sys.executable, "-c", PYARROW, source, output.name]).json() for _ in range(repeats))
    return [f"{size:.0f}", f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.1f}"]


PARTS: dict[str, tuple[str, list[str], Callable[[Path, int], Row], list[str]]] = {
    "workers": (
        "Two workers against one (wall seconds, default trees)",
        ["One worker", "Share outside trees", "Two workers", "Speed-up", f"At least {SPEED_UP}"],
        workers,
        ["tu/NCI1.zip", "tu/DD.zip", "tu/REDDIT-BINARY.zip", "COLLAB", "molecules.jsonl", "skewed.jsonl"],
    ),
    "memory": (
        "Peak memory (two workers, default trees)",
        ["Graphs", "Seconds", "MiB", f"Under {PEAK_MIB}"],
        memory,
        ["million", "million.jsonl", "COLLAB"],
    ),
    "formats": (
        "Reading and writing (processor seconds outside trees, one worker, height 1)",
        ["MB", "entrotree", "pyarrow", "Ratio"],
        formats,
        ["COLLAB", "molecules", "molecules.jsonl", "molecules.parquet", "dense-weighted.jsonl", "attributes.jsonl"]
        + ["communities.edges", "hubs-weighted.csv", "hubs-names.csv"],
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--only", default="", metavar="TEXT", help="only the inputs with this in their name")
    parser.add_argument("--inputs", type=Path, metavar="DIR", help="keep the generated inputs (1 GB) here")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the fastest of; 0 only makes the inputs")
    arguments = parser.parse_args()

    def rows(inputs: Inputs, time: Callable[[Path, int], Row], names: list[str]) -> Iterator[Row]:
        for name in (name for name in names if arguments.only in name):
            source = inputs[name]
            if arguments.repeats:
                yield [f"{name} (TU folder)" if source.is_dir() else name, *time(source, arguments.repeats)]

    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(arguments.inputs or Path(scratch))
        inputs.folder.mkdir(parents=True, exist_ok=True)
        for title, header, time, names in (PARTS[part] for part in arguments.parts):
            print_table(title, ["Input", *header], rows(inputs, time, names))


if __name__ == "__main__":
    main()
