"""Holds the default model against Morgan fingerprints under LightGBM and under a random forest, on MoleculeNet.

Usage: python scripts/bench_molecules.py [--parts accuracy speed intervals] [--sets NAME ...]

Every side trains on the `train` rows of OGB's scaffold split, and is scored on the `test` rows. The peers get counts of
radius 2 in 2,048 columns, and 300 trees for each target.
"""

import argparse
import functools
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from common import Argument, dataset, entrotree, print_table, verdict

CLASSES = ["bace", "bbbp", "hiv", "tox21"]
NUMBERS = ["esol", "freesolv", "lipo"]
ON_SPLIT = ["--predict", "*", "--split-column", "split"]


def path_of(name: str) -> Path:
    return dataset(f"molecules/{name}.csv.gz")


def fingerprints(smiles: Iterable[str]) -> csr_matrix:
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    found = [morgan.GetCountFingerprint(Chem.MolFromSmiles(one)).GetNonzeroElements() for one in smiles]
    cells = [(count, row, column) for row, counts in enumerate(found) for column, count in counts.items()]
    counts, rows, columns = zip(*cells, strict=True)
    return csr_matrix((counts, (rows, columns)), (len(found), 2048), np.float32)


def booster(is_number: bool) -> Any:
    return (LGBMRegressor if is_number else LGBMClassifier)(n_estimators=300, learning_rate=0.05, n_jobs=1, verbose=-1)


def forest(is_number: bool) -> Any:
    if is_number:
        return RandomForestRegressor(300, max_features=0.1, random_state=0, n_jobs=-1)
    return RandomForestClassifier(300, random_state=0, n_jobs=-1)


class Peer:
    """A model for each target."""

    def __init__(self, name: str, make: Callable[[bool], Any], train: pd.DataFrame, features: csr_matrix) -> None:
        self.is_number = name in NUMBERS
        self.models = {}
        for target in train.columns.drop(["smiles", "split"]):
            known = train[target].notna().to_numpy()
            self.models[target] = make(self.is_number).fit(features[known], train[target][known])

    def predict(self, features: csr_matrix) -> dict[str, np.ndarray]:
        return {
            target: model.predict(features) if self.is_number else model.predict_proba(features)[:, 1]
            for target, model in self.models.items()
        }

    def score(self, test: pd.DataFrame, features: csr_matrix) -> float:
        measure = root_mean_squared_error if self.is_number else roc_auc_score
        predicted = self.predict(features)
        known = {target: test[target].notna() for target in predicted if test[target].nunique() > 1}
        return float(np.mean([measure(test[target][rows], predicted[target][rows]) for target, rows in known.items()]))


def part(name: str, side: str) -> pd.DataFrame:
    return pd.read_csv(path_of(name)).query("split == @side")


@functools.cache
def metrics(name: str, *options: Argument) -> dict[str, float]:
    return dict(entrotree("evaluate", path_of(name), "--json", *options).json()["metrics"])


def accuracy(name: str) -> list[str]:
    train, test = (part(name, side) for side in ("train", "test"))
    known, new = (fingerprints(rows["smiles"]) for rows in (train, test))
    peers = [Peer(name, make, train, known).score(test, new) for make in (booster, forest)]
    key = "rmse" if name in NUMBERS else "roc_auc"
    ours, flat = (metrics(name, *ON_SPLIT, *options)[key] for options in ([], ["--height", "1"]))
    if name in NUMBERS:
        return [*(f"{one:.3f}" for one in (ours, *peers)), f"{ours / min(peers):.2f} of it", f"{flat:.3f}"]
    return [*(f"{100 * one:.1f}" for one in (ours, *peers)), f"{100 * (ours - max(peers)):+.1f}", f"{100 * flat:.1f}"]


def speed(name: str) -> list[str]:
    start = time.process_time()
    train = part(name, "train")
    peer = Peer(name, booster, train, fingerprints(train["smiles"]))
    fitted = time.process_time()
    peer.predict(fingerprints(pd.read_csv(path_of(name))["smiles"]))
    theirs = [fitted - start, time.process_time() - fitted]
    with tempfile.TemporaryDirectory() as model:
        training = entrotree("train", path_of(name), "-o", model, *ON_SPLIT, "--workers", 1)
        predicting = entrotree("predict", model, path_of(name), "--workers", 1, keep_output=False)
    cells = []
    for own, other in zip((training.cpu, predicting.cpu), theirs, strict=True):
        cells += [f"{own:.1f}", f"{other:.1f}", f"{other / own:.1f}, {verdict(other >= 2 * own)}"]
    return cells


def intervals(name: str) -> list[str]:
    ways = [["--predict", "*"], ["--predict", "*", "--groups", "scaffold", "--folds", "5"], ON_SPLIT]
    return [f"{100 * metrics(name, *options)['coverage']:.1f}" for options in ways]


PARTS: dict[str, tuple[str, list[str], Callable[[str], list[str]], list[str]]] = {
    "accuracy": (
        "ROC AUC in per cent, or RMSE",
        ["`auto`", "LightGBM", "Forest", "Against the better", "`auto --height 1`"],
        accuracy,
        CLASSES + NUMBERS,
    ),
    "speed": (
        "Processor seconds on one core, from the file",
        ["Train", "RDKit and LightGBM", "Times as fast", "Predict", "RDKit and LightGBM", "Times as fast"],
        speed,
        ["hiv", "tox21", "muv"],
    ),
    "intervals": (
        "The true values within the 90% intervals, in per cent",
        ["Random folds", "Scaffold folds", "OGB's split"],
        intervals,
        NUMBERS,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", metavar="NAME")
    arguments = parser.parse_args()
    rdBase.DisableLog("rdApp.*")
    for title, header, row, names in (PARTS[name] for name in arguments.parts):
        print_table(title, ["Data set", *header], ([name, *row(name)] for name in arguments.sets or names))


if __name__ == "__main__":
    main()
