"""Entropy and speed of encoding trees, beside igraph and, where they are at hand, the authors' code and CoDeSEG."""

import argparse
import csv
import gzip
import importlib
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from common import Argument, Measurement, dataset, entrotree, measure, print_table, verdict

# Each with the step between the graphs that the authors' code is timed on: all of the last three would take hours.
SETS = {
    "MUTAG": ("tu/MUTAG.zip", 1),
    "PTC_MR": ("tu/PTC_MR.zip", 1),
    "PROTEINS": ("tu/PROTEINS.zip", 1),
    "ENZYMES": ("tu/ENZYMES.zip", 1),
    "NCI1": ("tu/NCI1.zip", 1),
    "IMDB-BINARY": ("tu/IMDB-BINARY.zip", 1),
    "IMDB-MULTI": ("tu/IMDB-MULTI.zip", 1),
    "DD": ("tu/DD.zip", 10),
    "COLLAB": ("dgcnn/COLLAB.txt.gz", 20),
    "REDDIT-BINARY": ("tu/REDDIT-BINARY.zip", 40),
}
SINGLE_GRAPHS = {
    "cora": "graphs/cora.cites",
    "facebook_combined": "graphs/facebook_combined.txt.gz",
    "email-Enron": "graphs/email-Enron.txt.gz",
}

# The interpreter's start and the import are no part of igraph's work, so it times itself.
LEIDEN = """
import sys, time, igraph
start = time.thread_time()
graph = igraph.Graph.Read_Edgelist(sys.argv[1], directed=False).simplify()
modules = graph.community_leiden(objective_function="modularity").membership
print(time.thread_time() - start, *modules)
"""

Row = list[object]


def convert(source: Path, work: Path, *options: Argument, repeats: int = 1) -> Measurement:
    return entrotree("convert", source, "-o", work / "trees", "--overwrite", "--json", *options, repeats=repeats)


def tree_seconds(source: Path, work: Path, *options: Argument, repeats: int = 5) -> float:
    return min(convert(source, work, "--workers", 1, *options).json()["tree_seconds"] for _ in range(repeats))


def keep_rows(source: Path, rows: list[int], work: Path) -> Path:
    """Some graphs of `source` as a Parquet file, without their trees."""
    convert(source, work, "--height", 1)
    pq.write_table(pq.read_table(work / "trees").take(rows).drop_columns(["parents", "entropy"]), work / "some.parquet")
    return work / "some.parquet"


def excess(entropies: dict[int, float], reference: list[dict[str, str]], column: str) -> str:
    pairs = np.array([(entropies[int(row["index"])], float(row[column])) for row in reference if row[column]])
    return f"{100 * (pairs[:, 0].sum() / pairs[:, 1].sum() - 1):+.2f}" if len(pairs) else "–"


def entropy_rows(work: Path) -> Iterator[Row]:
    comparisons = {
        "--effort=default": ["published", "known"],
        "--effort=best": ["known", "optimum"],
        "--method=hcse": ["published"],
    }
    for name, path in ({name: path for name, (path, _) in SETS.items()} | SINGLE_GRAPHS).items():
        with open(dataset(f"../reference/{name}.entropy.csv")) as file:
            reference = list(csv.DictReader(file))
        indices = sorted({int(row["index"]) for row in reference})
        source, by_height = keep_rows(dataset(path), indices, work), []
        for height in (2, 3, 5):
            rows, cells = [row for row in reference if int(row["height"]) == height], []
            for option, columns in comparisons.items():
                convert(source, work, "--height", height, option)
                entropies = dict(zip(indices, pq.read_table(work / "trees")["entropy"].to_pylist(), strict=True))
                cells += [excess(entropies, rows, column) for column in columns]
            by_height.append(cells)
        yield [name, *map(" / ".join, zip(*by_height, strict=True))]


def authors_seconds(authors: Any, source: Path) -> float:
    """Their tree builder on each component, which is how they call it. Making the matrices is not timed."""
    from scipy.sparse.csgraph import connected_components

    seconds = 0.0
    for row in pq.read_table(source, columns=["num_nodes", "edge_index"]).to_pylist():
        matrix = np.zeros((row["num_nodes"],) * 2)
        matrix[tuple(row["edge_index"])] = 1
        matrix += matrix.T
        count, component = connected_components(matrix)
        for nodes in (np.flatnonzero(component == index) for index in range(count)):
            if len(nodes) > 1:
                part, start = matrix[np.ix_(nodes, nodes)], time.process_time()
                authors.PartitionTree(part).build_encoding_tree(3 if count == 1 else 2)
                seconds += time.process_time() - start
    return seconds


def speed_rows(work: Path, folder: Path | None, names: list[str]) -> Iterator[Row]:
    authors, ratios = None, []
    if folder:
        sys.path.insert(0, str(folder / "lib"))
        authors = importlib.import_module("coding_tree")
        # The first call compiles.
        authors.PartitionTree(1 - np.eye(4)).build_encoding_tree(3)
    for name in names:
        path, step = SETS[name]
        whole = convert(dataset(path), work, repeats=3)
        rows = list(range(0, whole.json()["graphs"], step))
        source = keep_rows(dataset(path), rows, work)
        ours, peer = tree_seconds(source, work), ["not run", "–"]
        if authors:
            theirs = authors_seconds(authors, source)
            ratios.append(theirs / ours)
            peer = [f"{1e6 * theirs / len(rows):,.0f}", f"{ratios[-1]:,.0f}×"]
        yield [name, f"{whole.wall:.3f}", len(rows), f"{1e6 * ours / len(rows):.1f}", *peer]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        yield ["Geometric mean", "", "", "", "", f"{mean:.0f}× (100× {verdict(mean >= 100)})"]


def partition_entropy(edges: np.ndarray, module: np.ndarray) -> float:
    """Equation 1 for a tree of height 2."""
    degree = np.bincount(edges.ravel(), minlength=len(module))
    ends, total = module[edges], degree.sum()
    common = np.where(ends[:, 0] == ends[:, 1], np.bincount(module, weights=degree)[ends[:, 0]], total)
    return float((2 * np.log2(common).sum() - (degree * np.log2(np.maximum(degree, 1))).sum()) / total)


def peer_rows(work: Path, codeseg: Path | None) -> Iterator[Row]:
    for name in ("facebook_combined", "email-Enron"):
        with gzip.open(dataset(SINGLE_GRAPHS[name]), "rt") as file:
            edges = np.unique(np.sort(np.loadtxt(file, dtype=np.int64), axis=1), axis=0)
        source = work / "graph.edges"
        np.savetxt(source, edges, fmt="%d", delimiter="\t")
        ours, building = convert(source, work, "--height", 2, repeats=5), tree_seconds(source, work, "--height", 2)
        yield [name, "entrotree", f"{ours.json()['mean_entropy']:.3f}", f"{building:.3f}", f"{ours.cpu:.3f}"]
        printed = measure([sys.executable, "-c", LEIDEN, source], repeats=3).stdout.split()
        cpu, entropy = float(printed[0]), partition_entropy(edges, np.array(printed[1:], dtype=np.int64))
        yield ["", "igraph Leiden", f"{entropy:.3f}", "", f"{cpu:.3f} ({cpu / ours.cpu:.1f}×)"]
        if codeseg:
            peer = measure([codeseg, "-i", source, "-o", work / "modules", "-n", 100, "-e", 0], repeats=3)
            seconds = float(re.findall(r"detection done in (\S+)", peer.stdout)[0])
            module = np.arange(edges.max() + 1)
            for line in (work / "modules").read_text().splitlines():
                nodes = np.array(line.split(), dtype=np.int64)
                module[nodes] = nodes[0]
            times = [
                f"{theirs:.3f} ({theirs / own:.1f}×)" for theirs, own in [(seconds, building), (peer.cpu, ours.cpu)]
            ]
            yield ["", "CoDeSEG", f"{partition_entropy(edges, module):.3f}", *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["entropy", "speed", "peers"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS), help="for the part `speed`")
    parser.add_argument("--authors", type=Path, help="a copy of Wu-Junran/HierarchicalReporting; needs numba")
    parser.add_argument("--codeseg", type=Path, help="the program of SELGroup/CoDeSEG")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        tables = {
            "entropy": (
                "Summed entropy above the reference, in per cent, at heights 2 / 3 / 5",
                ["Data", "default, authors'", "default, known", "best, known", "best, optimum", "hcse, authors'"],
                entropy_rows(work),
            ),
            "speed": (
                "Trees of height 3",
                ["Data", "convert, s", "Graphs timed", "µs a graph", "Authors', µs", "Ratio"],
                speed_rows(work, arguments.authors, arguments.sets),
            ),
            "peers": (
                "Single graphs at height 2",
                ["Graph", "Program", "Entropy", "Search, s", "With reading, processor s"],
                peer_rows(work, arguments.codeseg),
            ),
        }
        for part in arguments.parts:
            print_table(*tables[part])


if __name__ == "__main__":
    main()
