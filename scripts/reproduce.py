"""Run the evaluations behind docs/accuracy.md, and print its tables.

    python scripts/reproduce.py [--grid small|full] [--only REGEX] [--no-run] [--workers N] [--results DIR]

Each evaluation is kept in the results folder as soon as it ends, so the script can be stopped and started again.
Empty the folder to start afresh. --only matches names such as "etl NCI1 paper" or "ablation hops 2".
"""

import argparse
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import ROOT, dataset, entrotree, print_table

Report = dict[str, Any]

TU = ["MUTAG", "PTC_MR", "PROTEINS", "DD", "ENZYMES", "NCI1", "IMDB-BINARY", "IMDB-MULTI", "REDDIT-BINARY"]
SETS = {name: (f"tu/{name}.zip", f"splits/{name}.json") for name in TU} | {
    "COLLAB": ("dgcnn/COLLAB.txt.gz", "splits/COLLAB.json"),
    "PTC": ("dgcnn/PTC.txt.gz", "dgcnn/PTC_10fold_idx"),
    "ogbg-molbace": ("ogb/ogbg_molbace", "ogb/ogbg_molbace/split/scaffold"),
}
SOCIAL = ["IMDB-BINARY", "IMDB-MULTI", "COLLAB", "REDDIT-BINARY"]
TINY = ["MUTAG", "PTC"]

# Published figures. docs/accuracy.md names their sources.
BEST_FAIR = {
    "PROTEINS": 75.8,
    "DD": 78.4,
    "ENZYMES": 65.2,
    "NCI1": 85.0,
    "IMDB-BINARY": 74.5,
    "IMDB-MULTI": 50.5,
    "COLLAB": 79.4,
    "REDDIT-BINARY": 91.6,
}
ENCODING_TREE_PAPER = {  # WL-ET, ETL
    "IMDB-BINARY": ("74.7 ± 3.5", "76.7 ± 4.5"),
    "IMDB-MULTI": ("52.4 ± 4.5", "53.1 ± 4.5"),
    "COLLAB": ("81.5 ± 1.2", "81.8 ± 1.2"),
    "MUTAG": ("89.5 ± 6.1", "90.6 ± 6.8"),
    "PTC": ("63.7 ± 4.7", "66.3 ± 4.3"),
    "PROTEINS": ("76.2 ± 3.3", "76.5 ± 2.5"),
    "NCI1": ("76.5 ± 3.3", "79.3 ± 1.4"),
    "REDDIT-BINARY": ("86.9 ± 6.1", "86.8 ± 1.9"),
}
STRUCTPOOL_PAPER = {
    "gcn": {"ENZYMES": 63.8, "DD": 84.2, "COLLAB": 74.2, "PROTEINS": 80.4, "IMDB-BINARY": 74.7, "IMDB-MULTI": 52.5},
    "gin": {"PTC": 73.5, "IMDB-BINARY": 78.5, "MUTAG": 93.6, "COLLAB": 84.1, "IMDB-MULTI": 54.6},
}
# The learning rate, epochs and pooling rate in its authors' code.
STRUCTPOOL_CODE = {
    "PROTEINS": (1e-3, 200, 0.6),
    "DD": (5e-4, 200, 0.7),
    "IMDB-BINARY": (1e-4, 500, 0.8),
    "IMDB-MULTI": (5e-4, 500, 0.9),
}
# The small grid's epochs, which fall as the data grows.
STRUCTPOOL_EPOCHS = {
    "ENZYMES": 150,
    "MUTAG": 150,
    "PTC": 100,
    "PROTEINS": 60,
    "IMDB-BINARY": 50,
    "IMDB-MULTI": 50,
    "DD": 25,
    "COLLAB": 12,
}


@dataclass(frozen=True)
class Runner:
    results: Path
    only: re.Pattern[str] | None
    workers: int | None
    full: bool

    def evaluate(self, title: str, name: str, options: str, protocol: str = "nested") -> Report | None:
        """The kept report, or a new one if the title is among those to run."""
        options = f"{options} --protocol {protocol}"
        path = self.results / f"{name}-{hashlib.sha256(options.encode()).hexdigest()[:12]}.json"
        if not path.exists():
            if not (self.only and self.only.search(title)):
                return None
            print(f"running {title}: {options}", file=sys.stderr, flush=True)
            data, splits = map(dataset, SETS[name])
            workers = ["--workers", str(self.workers)] if self.workers else []
            run = entrotree("evaluate", data, "--splits", splits, "--json", *options.split(), *workers)
            self.results.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            partial.write_text(json.dumps(run.json() | {"options": options, "cpu_seconds": run.cpu}))
            partial.replace(path)
        return json.loads(path.read_text())

    def both(self, model: str, name: str, options: str) -> list[Report | None]:
        return [self.evaluate(f"{model} {name} {one}", name, options, one) for one in ["paper", "nested"]]


def accuracy(report: Report | None) -> str:
    if report is None:
        return "not run"
    return f"{100 * report['accuracy']:.1f}" + (f" ± {100 * report['std']:.1f}" if report["std"] else "")


def peak(report: Report | None) -> str:
    return f"{100 * report['peak_accuracy']:.1f}" if report else "not run"


def default_rows(runner: Runner) -> Iterator[list[object]]:
    for name in [*BEST_FAIR, *(name for name in SETS if name not in BEST_FAIR)]:
        auto, *others = (
            runner.evaluate(f"default {model} {name}", name, f"--model {model}")
            for model in ["auto", "wl-et", "wl", "blind"]
        )
        fair = BEST_FAIR.get(name)
        lead = f"{100 * auto['accuracy'] - fair:+.1f}" if auto and fair else ""
        yield [name, accuracy(auto), fair or "", lead, *map(accuracy, others)]


def detail_rows(runner: Runner) -> Iterator[list[object]]:
    for name in SETS:
        if report := runner.evaluate(f"default auto {name}", name, "--model auto"):
            rates = [f"{report[key]:.3f}" for key in ["macro_f1", "roc_auc"]]
            shares = [
                report["majority_rate"],
                report["twins"] / report["test_graphs"],
                report["accuracy_without_twins"],
            ]
            yield [name, *rates, *(f"{100 * share:.1f}" for share in shares)]


def wl_et_options(name: str, full: bool) -> str:
    options = f"--model wl-et --kernel rbf --gamma {'auto' if name.startswith('IMDB') else 'scale'}"
    return options + (" -C " + ",".join(str(2.0**power) for power in range(-5, 15)) if full else "")


def etl_options(name: str, full: bool) -> str:
    options = f"--model etl --weight-decay 0 --no-attributes --pooling {'mean' if name in SOCIAL else 'sum'}"
    if full:
        schedule = "--learning-rate 0.01 --epochs 350 --decay 0.5 --decay-epochs 50 --patience 0 --no-averaging"
        return f"{options} --height 2,3,4,5 --hidden 16,32,64 --batch-size 32,128 --dropout 0,0.5 {schedule}"
    if name in TINY:
        return f"{options} --height 2,4 --hidden 32 --batch-size 32 --epochs 100 --decay-epochs 25"
    return f"{options} --height 2 --hidden 32 --epochs 60 --decay-epochs 15"


def structpool_options(name: str, backbone: str, full: bool) -> str:
    options = f"--model structpool --weight-decay 0 --attention signed --backbone {backbone}" + (
        "" if name == "ENZYMES" else " --no-attributes"
    )
    if full:
        rate, epochs, pooling = STRUCTPOOL_CODE.get(name, (1e-3, 500, 0.6))
        schedule = f"--learning-rate {rate} --epochs {epochs} --decay 1 --patience 0 --batch-size 30"
        return f"{options} {schedule} --pooling-rate {pooling} --iterations 1,3,5,10"
    return f"{options} --clusters 16 --learning-rate 0.001 --decay 1 --epochs {STRUCTPOOL_EPOCHS[name]}"


def encoding_tree_rows(runner: Runner) -> Iterator[list[object]]:
    for name, (wl_et, etl) in ENCODING_TREE_PAPER.items():
        kernel = runner.both("wl-et", name, wl_et_options(name, runner.full))
        network = runner.both("etl", name, etl_options(name, runner.full))
        yield [name, wl_et, *map(accuracy, kernel), etl, *map(accuracy, network)]


def structpool_rows(runner: Runner) -> Iterator[list[object]]:
    for backbone, published in STRUCTPOOL_PAPER.items():
        for name, figure in published.items():
            model, options = f"structpool {backbone}", structpool_options(name, backbone, runner.full)
            paper, nested = runner.both(model, name, options)
            yield [backbone.upper(), name, figure, peak(paper), accuracy(paper), accuracy(nested)]


def longer_rows(runner: Runner) -> Iterator[list[object]]:
    """The two cells that look cut short by the small grid. Test folds picked them, so they have no nested run."""
    for name, epochs in [("ENZYMES", 400), ("DD", 75)]:
        options = re.sub(r"--epochs \d+", f"--epochs {epochs}", structpool_options(name, "gcn", full=False))
        paper = runner.evaluate(f"longer {name}", name, options, "paper")
        yield [name, epochs, STRUCTPOOL_PAPER["gcn"][name], peak(paper), accuracy(paper)]


def network_rows(runner: Runner) -> Iterator[list[object]]:
    for name in ["NCI1", "PROTEINS", "ENZYMES", "MUTAG", "PTC_MR", "IMDB-BINARY", "IMDB-MULTI"]:
        models = ["etl", "structpool", "structpool --iterations 0", "gin"]
        yield [name, *(accuracy(runner.evaluate(f"network {one} {name}", name, f"--model {one}")) for one in models)]


def ablation_rows(runner: Runner) -> Iterator[list[object]]:
    pool = "--model structpool --weight-decay 0 --backbone gcn --attention signed --no-attributes"
    pool += "" if runner.full else " --epochs 25"
    for name, base, option, values in [
        ("NCI1", "--model wl-et --kernel minmax", "height", "1 2 3 4 5"),
        ("NCI1", "--model wl-et --kernel minmax --height 3", "method", "hcse refined"),
        ("PROTEINS", pool, "iterations", "0 1 3 5 10"),
        ("PROTEINS", pool, "hops", "1 5 dense"),
        ("PROTEINS", pool, "blocks", "1 2 3"),
        ("PROTEINS", pool, "pooling-rate", "0.1 0.5 0.9"),
    ]:
        cells = []
        for value in values.split():
            # The defaults are one run, shared by three rows.
            is_default = (option, value) in [("iterations", "5"), ("hops", "dense"), ("blocks", "1")]
            options = base if is_default else f"{base} --{option} {value}"
            cells.append(f"{value}: {accuracy(runner.evaluate(f'ablation {option} {value}', name, options))}")
        yield [base.split()[1], name, f"`--{option}`", "; ".join(cells)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--grid", choices=["small", "full"], default="small", help="full is the papers' own")
    parser.add_argument("--only", type=re.compile, default=re.compile(""), metavar="REGEX")
    parser.add_argument("--no-run", action="store_true", help="print only what the results folder has")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--results", type=Path, default=ROOT / "target" / "reproduction")
    arguments = parser.parse_args()
    only = None if arguments.no_run else arguments.only
    runner = Runner(arguments.results, only, arguments.workers, arguments.grid == "full")
    for title, header, rows in [
        ("Defaults, nested", "Data set|`auto`|Best fair|Lead|`wl-et`|`wl`|`blind`", default_rows),
        ("More on auto", "Data set|Macro F1|ROC AUC|Majority class|Twins|Accuracy without twins", detail_rows),
        (
            "The encoding-tree paper",
            "Data set|WL-ET, published|`paper`|`nested`|ETL, published|`paper`|`nested`",
            encoding_tree_rows,
        ),
        ("The StructPool paper", "Layers|Data set|Published|Each fold's best epoch|`paper`|`nested`", structpool_rows),
        ("StructPool, trained for longer", "Data set|Epochs|Published|Each fold's best epoch|`paper`", longer_rows),
        ("The networks at their defaults", "Data set|`etl`|`structpool`|`--iterations 0`|`gin`", network_rows),
        ("Ablations, nested", "Model|Data set|Option|Accuracy at each value", ablation_rows),
    ]:
        print_table(title, header.split("|"), rows(runner))


if __name__ == "__main__":
    main()
