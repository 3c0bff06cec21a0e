"""Compares `entrotree evaluate` at fixed settings with scikit-learn's SVC and metrics on the same counts.

Usage: against_sklearn.py BINARY DATA SPLITS.json
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.sparse import csr_matrix
from sklearn import metrics
from sklearn.svm import SVC

binary, data, splits = sys.argv[1:]


def run(*arguments):
    return subprocess.run([binary, *map(str, arguments)], check=True, capture_output=True).stdout


with tempfile.TemporaryDirectory() as scratch:
    run("convert", data, "-o", Path(scratch, "trees"), "--height", 3)
    run("features", data, "-o", Path(scratch, "counts"), "--height", 3)
    graphs = pq.read_table(Path(scratch, "trees")).sort_by("index").to_pydict()
    table = pq.read_table(Path(scratch, "counts")).to_pydict()

position = {name: index for index, name in enumerate(graphs["id"])}
columns = np.unique(np.array(table["label"], dtype=np.uint64), return_inverse=True)[1]
cells = ([position[name] for name in table["id"]], columns)
counts = csr_matrix((table["count"], cells), shape=(len(position), columns.max() + 1), dtype=float)
classes = np.array([int(name) for name in graphs["class"]])

linear = (counts @ counts.T).toarray()
totals = np.asarray(counts.sum(axis=1))
distances = metrics.pairwise.manhattan_distances(counts)
minmax = (totals + totals.T - distances) / (totals + totals.T + distances)


def gram(kernel, gamma, train):
    if kernel != "rbf":
        return linear if kernel == "linear" else minmax
    seen = counts[train][:, np.unique(counts[train].indices)]
    variance = seen.multiply(seen).mean() - seen.mean() ** 2
    return metrics.pairwise.rbf_kernel(counts, gamma=1 / seen.shape[1] / (variance if gamma == "scale" else 1))


for kernel, gamma, c, weight in [
    ("linear", None, 0.03, None),
    ("rbf", "scale", 8, None),
    ("rbf", "auto", 64, "balanced"),
    ("minmax", None, 1, "balanced"),
    ("minmax", None, 16, None),
]:
    options = ["--height", 3, "--kernel", kernel, "-C", c, "--class-weight", weight or "equal"]
    options += ["--gamma", gamma] if gamma else []
    report = json.loads(run("evaluate", data, "--model", "wl-et", "--splits", splits, "--json", *options))
    same = []
    for fold, split in zip(report["folds"], json.loads(Path(splits).read_text()), strict=True):
        test = split["test"]
        train = sorted(split["model_selection"][0]["train"] + split["model_selection"][0]["validation"])
        values = gram(kernel, gamma, train)
        svc = SVC(C=c, kernel="precomputed", class_weight=weight).fit(values[np.ix_(train, train)], classes[train])
        ours, scores = np.array(fold["predictions"], dtype=int), np.array(fold["scores"])
        same.extend(ours == svc.predict(values[np.ix_(test, train)]))

        assert (svc.classes_[scores.argmax(axis=1)] == ours).all()
        assert np.isclose(fold["accuracy"], metrics.accuracy_score(classes[test], ours))
        assert np.isclose(fold["macro_f1"], metrics.f1_score(classes[test], ours, average="macro"))
        ranked = scores[:, 1] if len(svc.classes_) == 2 else scores
        assert np.isclose(fold["roc_auc"], metrics.roc_auc_score(classes[test], ranked, multi_class="ovr"))
    print(f"{Path(data).stem}, {kernel}, gamma {gamma}, C {c}, weights {weight}: {np.mean(same):.2%} equal")
    assert np.mean(same) >= 0.995
