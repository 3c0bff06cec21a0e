"""Time WL-ET beside GraKeL, TUDataset's C++ and scikit-learn: Gram matrices and nested evaluation. Time `auto` beside
WL-ET, and both on large data.

    python scripts/bench_kernel.py [--tudataset kernel_baselines.so] [--only gram|nested|auto|large]

The C++ peer is the `kernel_baselines` Python module of chrsmrrs/tudataset, built as its README says.
Everything but the training of `auto` runs on one core, and times are wall-clock seconds unless marked.
"""

import argparse
import contextlib
import importlib.util
import json
import random
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from grakel.kernels import VertexHistogram, WeisfeilerLehman
from scipy.sparse import csr_matrix
from sklearn.metrics.pairwise import manhattan_distances, rbf_kernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from common import dataset, entrotree, print_table, verdict

WL_ROUNDS = 5
COSTS = [0.5, 2, 8, 32]
KERNELS = ["minmax", "rbf"]


def seconds(work: Callable[..., object], *arguments: object, repeats: int = 1) -> float:
    """The fastest of `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def read_graphs(name: str, scratch: Path) -> list[dict[str, Any]]:
    entrotree("convert", dataset(f"tu/{name}.zip"), "-o", scratch / name, "--overwrite")
    return pq.read_table(scratch / name).sort_by("index").to_pylist()


def for_grakel(graph: dict[str, Any]) -> list[Any]:
    neighbours: dict[int, list[int]] = {node: [] for node in range(graph["num_nodes"])}
    for source, target in zip(*graph["edge_index"], strict=True):
        neighbours[source].append(target)
        neighbours[target].append(source)
    return [neighbours, {node: label[0] for node, label in enumerate(graph["node_labels"])}]


def tudataset_seconds(module_path: Path, name: str, scratch: Path) -> float:
    """From the unpacked text files, which the peer reads itself, to the Gram matrix in memory."""
    spec = importlib.util.spec_from_file_location("kernel_baselines", module_path)
    if spec is None or spec.loader is None:
        raise SystemExit(f"{module_path} is not a Python module.")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    raw = scratch / "datasets" / name / name / "raw"
    raw.mkdir(parents=True)
    with zipfile.ZipFile(dataset(f"tu/{name}.zip")) as archive:
        for member in archive.namelist():
            if member.endswith(".txt"):
                (raw / Path(member).name).write_bytes(archive.read(member))
    with contextlib.chdir(scratch):
        return seconds(module.compute_wl_1_dense, name, WL_ROUNDS, True, False, repeats=3)


def gram_rows(scratch: Path, tudataset: Path | None) -> Iterator[list[str]]:
    for name in ["PROTEINS", "NCI1"]:
        output = ["-o", scratch / "counts", "--gram", scratch / "gram.npy", "--overwrite"]
        ours = entrotree("features", dataset(f"tu/{name}.zip"), "--workers", 1, *map(str, output), repeats=5).wall
        kernel = WeisfeilerLehman(n_iter=WL_ROUNDS, base_graph_kernel=VertexHistogram)
        graphs = [for_grakel(graph) for graph in read_graphs(name, scratch)]
        peers = [("GraKeL", seconds(kernel.fit_transform, graphs, repeats=2), 5)]
        if tudataset:
            peers.append(("TUDataset's C++", tudataset_seconds(tudataset, name, scratch), 2))
        for peer, theirs, target in peers:
            goal = f"{target}×, {verdict(theirs / ours >= target)}"
            yield [name, f"{ours:.3f}", peer, f"{theirs:.3f}", f"{theirs / ours:.1f}×", goal]


def read_counts(name: str, height: int, scratch: Path) -> csr_matrix:
    entrotree("features", dataset(f"tu/{name}.zip"), "-o", scratch / "counts", "--height", height, "--overwrite")
    table = pq.read_table(scratch / "counts")
    rows = np.array(table["id"].to_pylist(), dtype=int) - 1
    columns = np.unique(table["label"].to_numpy(), return_inverse=True)[1]
    return csr_matrix((table["count"].to_numpy(), (rows, columns)), dtype=float)


def gram_matrix(counts: csr_matrix, kernel: str) -> np.ndarray:
    if kernel == "rbf":
        return rbf_kernel(counts, gamma=1 / (counts.shape[1] * (counts.multiply(counts).mean() - counts.mean() ** 2)))
    totals, distances = np.asarray(counts.sum(axis=1)), manhattan_distances(counts)
    return (totals + totals.T - distances) / (totals + totals.T + distances)


def sklearn_nested(grams: list[np.ndarray], classes: np.ndarray, folds: list[dict[str, Any]]) -> float:
    def scores(gram: np.ndarray, train: list[int], test: list[int], costs: list[float]) -> list[float]:
        inside, outside = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
        return [SVC(C=c, kernel="precomputed").fit(inside, classes[train]).score(outside, classes[test]) for c in costs]

    accuracies = []
    for fold in folds:
        train, validation = fold["model_selection"][0]["train"], fold["model_selection"][0]["validation"]
        table = np.array([scores(gram, train, validation, COSTS) for gram in grams])
        best, cost = divmod(int(table.argmax()), len(COSTS))
        accuracies += scores(grams[best], train + validation, fold["test"], [COSTS[cost]])
    return float(np.mean(accuracies))


def nested_rows(scratch: Path) -> Iterator[list[str]]:
    for name, heights in [("PROTEINS", [2, 3, 4, 5]), ("ENZYMES", [2, 3, 4, 5]), ("NCI1", [2, 3])]:
        splits = dataset(f"splits/{name}.json")
        lists = {
            "--height": ",".join(map(str, heights)),
            "--kernel": ",".join(KERNELS),
            "-C": ",".join(map(str, COSTS)),
        }
        options = ["--model", "wl-et", "--json", "--workers", "1", *(word for pair in lists.items() for word in pair)]
        ours = entrotree("evaluate", dataset(f"tu/{name}.zip"), "--splits", splits, *options, repeats=2)

        classes = np.array([int(graph["class"]) for graph in read_graphs(name, scratch)])
        grams = [gram_matrix(read_counts(name, height, scratch), kernel) for height in heights for kernel in KERNELS]
        start = time.perf_counter()
        accuracy = sklearn_nested(grams, classes, json.loads(splits.read_text()))
        theirs = time.perf_counter() - start
        yield [
            name,
            str(len(grams) * len(COSTS)),
            f"{ours.wall:.2f} ({ours.json()['accuracy']:.1%})",
            f"{theirs:.2f} ({accuracy:.1%})",
            f"{theirs / ours.wall:.1f}×",
            f"5×, {verdict(theirs / ours.wall >= 5)}",
        ]


def auto_rows(scratch: Path) -> Iterator[list[str]]:
    """Streams are the training graphs, read again and again as JSON Lines."""
    for name, copies in [("NCI1", 8), ("PROTEINS", 15), ("IMDB-BINARY", 20), ("DD", 2)]:
        data, graphs = dataset(f"tu/{name}.zip"), read_graphs(name, scratch)
        fields = ["num_nodes", "edge_index", "node_labels", "node_attributes"]
        lines = [json.dumps({key: graph[key] for key in fields if graph[key] is not None}) + "\n" for graph in graphs]
        (scratch / "stream.jsonl").write_text("".join(lines) * copies)
        cells, rates = [], []
        for model in ["auto", "wl-et"]:
            training = entrotree("train", data, "-o", scratch / model, "--model", model, "--workers", 2, "--overwrite")
            stream = ["classify", str(scratch / model), str(scratch / "stream.jsonl"), "--workers", "1"]
            rates.append(len(lines) * copies / entrotree(*stream, repeats=2, keep_output=False).wall)
            cells.append(f"{training.wall:.1f}")
        folds = entrotree("evaluate", data, "--splits", dataset(f"splits/{name}.json"), "--workers", 2)
        ratio = f"{rates[0] / rates[1]:.2f}, {verdict(2 * rates[0] >= rates[1])}"
        yield [name, *cells, f"{folds.wall:.1f}", *(f"{rate:,.0f}" for rate in rates), ratio]


def large_rows(scratch: Path) -> Iterator[list[str]]:
    """Generated data: NCI1's molecules, each with two atoms added at random."""
    molecules, chance = read_graphs("NCI1", scratch), random.Random(0)
    linear = "--kernel linear --height 3"
    for count, model in [(60_000, "--model auto"), (30_000, linear), (300_000, linear)]:
        with open(scratch / "large.jsonl", "w") as file:
            for graph in chance.choices(molecules, k=count):
                nodes = graph["num_nodes"]
                edges = [*zip(*graph["edge_index"], strict=True)]
                edges += [(chance.randrange(nodes), nodes + extra) for extra in range(2)]
                labels = graph["node_labels"] + [[chance.randrange(1, 5)] for _ in range(2)]
                print(json.dumps({"edges": edges, "node_labels": labels, "class": graph["class"]}), file=file)
        options = [*model.split(), "--workers", "1", "--overwrite"]
        run = entrotree("train", scratch / "large.jsonl", "-o", scratch / "model", *options)
        yield [f"{count:,}", f"`{model}`", f"{run.cpu:.1f}", f"{run.peak_mib:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tudataset", type=lambda path: Path(path).resolve(), help="the built C++ module")
    parser.add_argument("--only", choices=["gram", "nested", "auto", "large"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        scratch = Path(folder)
        if arguments.only in (None, "gram"):
            title = f"From zip to Gram matrix file, trees included, beside {WL_ROUNDS} rounds of WL in memory"
            header = ["Data set", "entrotree (s)", "Peer", "Peer (s)", "Speed-up", "Target"]
            print_table(title, header, gram_rows(scratch, arguments.tudataset))
            if not arguments.tudataset:
                print("\nTUDataset's C++ was not run: pass --tudataset.")
        if arguments.only in (None, "nested"):
            title = "Nested ten-fold evaluation from the zip, beside the same grid on precomputed kernels"
            header = ["Data set", "Settings", "entrotree (s)", "scikit-learn (s)", "Speed-up", "Target"]
            print_table(title, header, nested_rows(scratch))
        if arguments.only in (None, "auto"):
            title = "auto beside WL-ET: training on two cores, and streaming on one"
            header = ["Data set", "Train auto (s)", "Train WL-ET (s)", "Ten folds of auto (s)"]
            print_table(
                title, [*header, "auto (graphs/s)", "WL-ET (graphs/s)", "Ratio; target 0.5"], auto_rows(scratch)
            )
        if arguments.only in (None, "large"):
            title = "Training on generated molecules, with the search for C"
            print_table(title, ["Graphs", "Options", "CPU seconds", "Peak MiB"], large_rows(scratch))


if __name__ == "__main__":
    main()
