"""Times the Python package beside the command and GraKeL, and scores its embeddings.

Usage: python scripts/bench_python.py [--parts speed embeddings]

The package must be installed, as a release build. Karate Club's embeddings join in if `karateclub` is installed too.
"""

import argparse
import importlib.util
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from grakel.kernels import VertexHistogram, WeisfeilerLehman
from grakel.utils import graph_from_networkx
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import entrotree as et
from common import dataset, entrotree, measure, print_table


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        runs.append(time.perf_counter() - start)
    return min(runs), result


def as_networkx(name: str) -> list[nx.Graph]:
    with tempfile.TemporaryDirectory() as table:
        entrotree("convert", dataset(f"tu/{name}.zip"), "-o", table, "--height", 1)
        rows = pq.read_table(table).to_pylist()
    graphs = [nx.empty_graph(row["num_nodes"]) for row in rows]
    for graph, row in zip(graphs, rows, strict=True):
        graph.add_edges_from(zip(*row["edge_index"], strict=True))
        nx.set_node_attributes(graph, {node: one[0] for node, one in enumerate(row["node_labels"] or [])}, "label")
    return graphs


def row(title: str, ours: float, peer: str, theirs: float) -> list[str]:
    return [title, f"{ours:.3g}", f"{peer}: {theirs:.3g}", f"{theirs / ours:.2f}"]


def speed(folder: Path) -> Iterator[list[str]]:
    source = dataset("molecules/lipo.csv.gz")
    frame = pd.read_csv(source)
    target = frame.columns.drop(["smiles", "split"])[0]
    seconds, model = timed(lambda: et.GraphRegressor().fit(frame["smiles"], frame[target]), 3)
    command = entrotree("train", source, "--predict", target, "-o", folder / "model", "--overwrite", repeats=3)
    yield row("Training on Lipophilicity's SMILES", seconds, "`train`", command.wall)

    source = dataset("molecules/hiv.csv.gz")
    frame = pd.read_csv(source)
    command = entrotree("predict", folder / "model", source, repeats=3, keep_output=False)
    smiles = list(frame["smiles"])
    table = pa.table(frame)
    yield row("Predicting HIV's SMILES", timed(lambda: model.predict(smiles), 3)[0], "`predict`", command.wall)
    yield row("The same from Arrow", timed(lambda: model.predict(table), 3)[0], "`predict`", command.wall)
    each = statistics.median([timed(lambda: model.predict([smiles.pop()]))[0] for _ in range(2000)])
    yield ["One molecule's prediction, the median", f"{each:.2g}", "", ""]

    for name in ("PROTEINS", "NCI1"):
        yield kernel_row(name)
    start = [measure([sys.executable, "-c", code], repeats=5).wall for code in IMPORTS]
    yield ["Importing the estimators, beyond scikit-learn", f"{start[1] - start[0]:.2g}", "", ""]


IMPORTS = ["import sklearn.base", "from entrotree import GraphClassifier, GraphKernel"]


def kernel_row(name: str) -> list[str]:
    graphs = as_networkx(name)
    peer = WeisfeilerLehman(n_iter=5, base_graph_kernel=VertexHistogram)
    theirs = timed(lambda: peer.fit_transform(graph_from_networkx(graphs, node_labels_tag="label")))[0]
    ours = timed(lambda: et.GraphKernel(n_jobs=1).fit_transform(graphs), 3)[0]
    return row(f"A Gram matrix from NetworkX on one core, {name}", ours, "GraKeL", theirs)


def karate_club(kind: str, graphs: list[nx.Graph]) -> np.ndarray:
    import karateclub

    model = karateclub.Graph2Vec(workers=1) if kind == "Graph2Vec" else karateclub.FeatherGraph()
    model.fit([graph.copy() for graph in graphs])
    return np.asarray(model.get_embedding())


def embeddings(name: str) -> list[str]:
    graphs, y = et.read(dataset(f"tu/{name}.zip"), return_y=True)
    runs = [timed(lambda: et.GraphEmbedding(n_jobs=1).fit_transform(graphs))]
    if importlib.util.find_spec("karateclub"):
        plain = as_networkx(name)
        runs += [timed(lambda: karate_club("Graph2Vec", plain)), timed(lambda: karate_club("FEATHER", plain))]
    grid = {"Cs": [0.001, 0.01, 0.1], "l1_ratios": [0], "cv": 3, "scoring": "accuracy"}
    linear = make_pipeline(StandardScaler(), LogisticRegressionCV(**grid, max_iter=500, use_legacy_attributes=False))
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    scores = [cross_val_score(linear, vectors, y, cv=folds).mean() for _, vectors in runs]
    return [name, *(f"{100 * score:.1f} in {run[0]:.2g} s" for score, run in zip(scores, runs, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=["speed", "embeddings"], default=["speed", "embeddings"])
    parts = parser.parse_args().parts
    if "speed" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            print_table("Seconds", ["Work", "Python", "Beside", "Times as fast"], speed(Path(scratch)))
    if "embeddings" in parts:
        header = ["Data set", "`GraphEmbedding`", "Graph2Vec", "FEATHER"]
        print_table("Accuracy of a linear model", header, map(embeddings, ["NCI1", "PROTEINS", "REDDIT-BINARY"]))


if __name__ == "__main__":
    main()
