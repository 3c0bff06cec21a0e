"""Checks every metric of an `entrotree evaluate --json` report against scikit-learn's on the same scores.

Usage: metrics_against_sklearn.py DATA.csv REPORT.json
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

Floats = NDArray[np.float64]
Metrics = dict[str, float]


def of_classes(truth: list[str], scores: Floats, classes: list[str]) -> Metrics:
    places = np.array([classes.index(name) for name in truth])
    found = {
        "accuracy": metrics.accuracy_score(places, scores.argmax(axis=1)),
        "macro_f1": metrics.f1_score(places, scores.argmax(axis=1), average="macro"),
        "log_loss": metrics.log_loss(places, scores, labels=range(len(classes))),
    }
    if len(set(truth)) > 1:
        binary = len(classes) == 2
        members = places if binary else np.eye(len(classes))[places]
        ranked = scores[:, 1] if binary else scores
        found["roc_auc"] = metrics.roc_auc_score(members, ranked)
        found["average_precision"] = metrics.average_precision_score(members, ranked)
    return found


def of_numbers(truth: Floats, values: Floats, half_width: float) -> Metrics:
    return {
        "rmse": metrics.root_mean_squared_error(truth, values),
        "mae": metrics.mean_absolute_error(truth, values),
        "r2": metrics.r2_score(truth, values),
        "coverage": float(np.mean(np.abs(truth - values) <= half_width)),
        "interval_width": 2 * half_width,
    }


def means(each: list[Metrics]) -> Metrics:
    keys = {key for one in each for key in one}
    return {key: float(np.mean([one[key] for one in each if key in one])) for key in keys}


def compare(ours: Metrics, theirs: Metrics) -> float:
    assert ours.keys() == theirs.keys(), (ours, theirs)
    worst = max(abs(ours[key] - theirs[key]) for key in ours)
    assert worst <= 1e-9, (ours, theirs)
    return worst


def main(data: str, report_path: str) -> None:
    rows = list(csv.DictReader(Path(data).read_text().splitlines()))
    report = json.loads(Path(report_path).read_text())
    by_target: dict[str, list[Metrics]] = defaultdict(list)
    gaps = []
    for fold in report["folds"]:
        for name, half_width in zip(report["targets"], fold["half_widths"], strict=True):
            outputs = [place for place, output in enumerate(report["outputs"]) if output["target"] == name]
            classes = [report["outputs"][place]["class"] for place in outputs]
            cells = [rows[index][name] for index in fold["test"]]
            scores = np.array(fold["scores"])[[cell != "" for cell in cells]][:, outputs]
            truth = [cell for cell in cells if cell != ""]
            if classes == [None]:
                by_target[name].append(of_numbers(np.array(truth, dtype=float), scores[:, 0], half_width))
            else:
                by_target[name].append(of_classes(truth, scores, classes))
        gaps.append(compare(fold["metrics"], means([each[-1] for each in by_target.values()])))
    gaps += [compare(report["targets"][name], means(each)) for name, each in by_target.items()]
    gaps.append(compare(report["metrics"], means([means(each) for each in by_target.values()])))
    print(f"{len(gaps)} sets of metrics agree, to {max(gaps):.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
