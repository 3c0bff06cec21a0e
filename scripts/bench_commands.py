"""Times every command on generated graphs of unlike kinds, at a tiny, a usual and ten times the usual size.

Usage: python scripts/bench_commands.py [--kinds KIND ...] [--graphs N ...] [--only REGEX] [--inputs DIR] [--runs N]

It looks for gaps, not for records: a cell that grows much faster than its input, or stands out from its row.
"""

import argparse
import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import Argument, Measurement, entrotree, print_table


@dataclass(frozen=True)
class Kind:
    """Random graphs, in which a class sways the labels and the number of edges a little."""

    nodes: int = 40
    degree: float = 3
    hubs: bool = False
    weights: bool = False
    attributes: int = 0
    labels: int = 8
    classes: int = 2

    def graph(self, index: int, random: np.random.Generator) -> dict[str, object]:
        group = index % self.classes
        nodes = int(self.nodes * random.uniform(0.5, 1.5))
        count = int(nodes * self.degree / 2 * random.normal(1 + 0.1 * group / self.classes, 0.05))
        ends = nodes * random.random((count, 2)) ** [1, 6 if self.hubs else 1]
        edges = np.unique(np.sort(ends.astype(int)), axis=0)
        labels = np.where(random.random(nodes) < 0.1, group, random.integers(self.labels, size=nodes))
        graph: dict[str, object] = {"id": f"g{index}", "class": f"c{group}", "num_nodes": nodes}
        graph |= {"edge_index": edges.T.tolist(), "node_labels": labels.tolist()}
        if self.weights:
            graph["edge_weight"] = random.lognormal(size=len(edges)).round(4).clip(1e-4).tolist()
        if self.attributes:
            graph["node_attributes"] = random.normal(0.02 * group, size=(nodes, self.attributes)).round(4).tolist()
        return graph


KINDS = {
    "sparse": Kind(),
    "weighted": Kind(weights=True),
    "dense": Kind(nodes=60, degree=40),
    "hubs": Kind(nodes=300, hubs=True),
    "attributes": Kind(attributes=64),
    "labels": Kind(labels=20_000),
    "classes": Kind(classes=100),
}
MODELS = {"auto": "", "wl-et": "", "etl": "--epochs 2", "structpool": "--epochs 2", "gin": "--epochs 2"}
PIPELINE = """
sources.graphs = {{ type = "files", path = '{graphs}' }}
transforms.trees = {{ type = "trees", input = "graphs" }}
sinks.table = {{ type = "parquet", input = "trees", path = '{out}/piped' }}
"""


def source(folder: Path, name: str, graphs: int) -> Path:
    path, kind, random = folder / f"{name}-{graphs}.jsonl", KINDS[name], np.random.default_rng(0)
    if not path.exists():
        # A class needs a few graphs to be learnt from.
        lines = (json.dumps(kind.graph(index, random)) + "\n" for index in range(max(graphs, 4 * kind.classes)))
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines))
    return path


def commands(graphs: Path, out: Path) -> Iterator[tuple[str, list[Argument]]]:
    """Titles and arguments, in an order in which each finds what it reads."""
    yield "convert", ["convert", graphs, "-o", out / "trees"]
    (out / "convert.toml").write_text(PIPELINE.format(graphs=graphs, out=out))
    yield "run, converting", ["run", out / "convert.toml"]
    yield "inspect trees", ["inspect", out / "trees"]
    yield "features", ["features", graphs, "-o", out / "counts"]
    yield "show", ["show", graphs, "--id", "g7"]
    yield "track", ["track", graphs, "-o", out / "tracked"]
    for model, options in MODELS.items():
        yield f"train {model}", ["train", graphs, "-o", out / model, "--model", model, *options.split()]
        yield f"classify {model}", ["classify", out / model, graphs]
        yield f"explain {model}", ["explain", out / model, graphs, "--id", "g7", "--json"]
    yield "inspect auto", ["inspect", out / "auto"]
    yield "evaluate auto", ["evaluate", graphs, "--folds", 2]


def run_each(graphs: Path, only: re.Pattern[str]) -> dict[str, Measurement]:
    with tempfile.TemporaryDirectory() as out:
        chosen = (command for command in commands(graphs, Path(out)) if only.search(command[0]))
        return {title: entrotree(*arguments, keep_output=False) for title, arguments in chosen}


def column(graphs: Path, only: re.Pattern[str], runs: int) -> dict[str, str]:
    rounds = [run_each(graphs, only) for _ in range(runs)]
    fastest = {title: min((each[title] for each in rounds), key=lambda run: run.wall) for title in rounds[0]}
    return {title: f"{run.wall:.3g} s, {run.peak_mib:.0f}" for title, run in fastest.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--graphs", nargs="+", type=int, default=[20, 1000, 10_000])
    parser.add_argument("--only", type=re.compile, default=re.compile(""), metavar="REGEX", help="of the titles")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the generated inputs between runs")
    parser.add_argument("--runs", type=int, default=1, help="of which the fastest counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.inputs or Path(scratch)
        for graphs in arguments.graphs:
            columns = [column(source(folder, name, graphs), arguments.only, arguments.runs) for name in arguments.kinds]
            rows = ([title, *(cells[title] for cells in columns)] for title in columns[0])
            print_table(f"{graphs:,} graphs: time, and peak MiB", ["Command", *arguments.kinds], rows)


if __name__ == "__main__":
    main()
