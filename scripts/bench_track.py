"""What an update costs in `track`, how far repaired trees fall behind fresh ones, and whether memory stays flat."""

import argparse
import gzip
import itertools
import json
import random
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from common import Argument, Measurement, dataset, entrotree, print_table, verdict

Row = list[object]
Edge = tuple[int, int]
CHECKPOINTS = 17


def large_graphs(work: Path, names: list[str]) -> Iterator[tuple[str, list[Edge]]]:
    """Each with its edges in random order."""
    for name in names:
        if name == "generated":
            entrotree("generate", "-o", work / "large.edges", "--overwrite", "--nodes", 200_000, "--seed", 5)
            edges = np.loadtxt(work / "large.edges", dtype=np.int64)
        else:
            with gzip.open(dataset(f"graphs/{name}.txt.gz"), "rt") as file:
                edges = np.loadtxt(file, dtype=np.int64)
        edges = np.random.default_rng(0).permutation(np.unique(np.sort(edges, axis=1), axis=0))
        yield f"{name}, {len(edges):,} edges", [(a, b) for a, b in edges.tolist()]


def graph_line(edges: Iterable[Edge], nodes: int) -> str:
    return json.dumps({"id": "g", "num_nodes": nodes, "edges": list(edges)}) + "\n"


def edge_line(op: str, edge: Edge, graph: str = "g") -> str:
    return f'{{"op":"{op}_edge","id":"{graph}","source":{edge[0]},"target":{edge[1]}}}\n'


def track(lines: Iterable[str], work: Path, *options: Argument, keep_output: bool = False) -> Measurement:
    with open(work / "events.jsonl", "w") as file:
        file.writelines(lines)
    return entrotree("track", work / "events.jsonl", *options, keep_output=keep_output)


def update_rows(work: Path, names: list[str]) -> Iterator[Row]:
    """A tenth of the edges is replaced, one event an epoch. That brings on two rebuilds, which count."""
    for name, edges in large_graphs(work, names):
        tenth, nodes = len(edges) // 10, max(map(max, edges)) + 1
        first = [graph_line(edges[tenth:], nodes)]
        pairs = zip(edges[:tenth], edges[-tenth:], strict=True)
        events = [line for new, old in pairs for line in (edge_line("add", new), edge_line("remove", old))]
        for height in (2, 3):
            (work / "graph.jsonl").write_text(first[0])
            convert: list[Argument] = ["convert", work / "graph.jsonl", "-o", work / "trees", "--overwrite", "--json"]
            rebuild = entrotree(*convert, "--height", height).json()["tree_seconds"]
            cells = []
            for output in ([], ["-o", str(work / "tracked"), "--overwrite"]):
                options: list[Argument] = ["--height", height, "--epoch-events", 1, *output]
                cost = (track(first + events, work, *options).wall - track(first, work, *options).wall) / len(events)
                cells.append(f"{1e6 * cost:.1f} µs, 1/{rebuild / cost:,.0f} ({verdict(1000 * cost < rebuild)})")
            yield [name, height, f"{1e3 * rebuild:.0f} ms", *cells]


def worst_drift(start: list[Edge], changes: list[tuple[str, Edge]], nodes: int, height: int, work: Path) -> str:
    """The most that the tracked entropy is above a fresh build's, at evenly spaced epochs of 20 events."""
    lines = [graph_line(start, nodes), *(edge_line(*change) for change in changes)]
    printed = track(lines, work, "--height", height, "--epoch-events", 20, keep_output=True).stdout.splitlines()
    present, applied, tracked = set(start), 0, []
    with open(work / "states.jsonl", "w") as states:
        for line in (json.loads(printed[len(printed) * at // CHECKPOINTS - 1]) for at in range(1, CHECKPOINTS + 1)):
            for op, edge in changes[applied : (applied := 20 * line["epoch"] + 19)]:
                (present.add if op == "add" else present.remove)(edge)
            states.write(graph_line(present, nodes))
            tracked.append(line["entropy"])
    return worst_excess(tracked, height, work)


def worst_excess(tracked: list[float], height: int, work: Path) -> str:
    """Over fresh trees for the graphs in `states.jsonl`."""
    entrotree("convert", work / "states.jsonl", "-o", work / "trees", "--overwrite", "--height", height)
    fresh = pq.read_table(work / "trees")["entropy"].to_numpy()
    worst = 100 * (np.array(tracked) / fresh - 1).max()
    return f"{worst:+.2f}% ({verdict(worst <= 1)})"


def drift_rows(work: Path, names: list[str]) -> Iterator[Row]:
    for name, edges in large_graphs(work, names):
        half, third, nodes = len(edges) // 2, len(edges) // 3, max(map(max, edges)) + 1
        swaps = zip(edges[:third], edges[-third:], strict=True)
        histories = [
            (edges[half:], [("add", edge) for edge in edges[:half]]),
            (edges, [("remove", edge) for edge in edges[:half]]),
            (edges[third:], [change for new, old in swaps for change in (("add", new), ("remove", old))]),
        ]
        for height in (2, 3):
            yield [name, height, *(worst_drift(*history, nodes, height, work) for history in histories)]


def message_rows(work: Path) -> Iterator[Row]:
    source, day = dataset("graphs/CollegeMsg.txt"), 86_400
    rows = np.loadtxt(source, dtype=np.int64, skiprows=1)
    for height, (name, days) in itertools.product((2, 3), {"none": 10**6, "30 days": 30}.items()):
        run = entrotree("track", source, "--height", height, "--epoch-time", day, "--window", days * day)
        lines = [json.loads(line) for line in run.stdout.splitlines()]
        with open(work / "states.jsonl", "w") as states:
            for line in lines:
                within = rows[(rows[:, 2] <= line["time"]) & (rows[:, 2] > line["time"] - days * day), :2]
                states.write(graph_line(within.tolist(), int(rows[:, :2].max()) + 1))
        yield [height, name, f"{run.wall:.2f}", worst_excess([line["entropy"] for line in lines], height, work)]


def molecules(count: int, work: Path) -> list[str]:
    entrotree("generate", "-o", work / "small.jsonl", "--overwrite", "--graphs", count)
    return (work / "small.jsonl").read_text().splitlines(keepends=True)


def toggles(graphs: list[str], count: int) -> Iterator[str]:
    """Events that add an edge to a random graph, or take it away again."""
    ids, added, chance = [json.loads(line)["id"] for line in graphs], set[int](), random.Random(0)
    for _ in range(count):
        at = chance.randrange(len(ids))
        yield edge_line("remove" if at in added else "add", (0, 5), ids[at])
        added ^= {at}


def many_rows(work: Path) -> Iterator[Row]:
    events, output = 200_000, ["-o", str(work / "tracked"), "--overwrite"]
    all_graphs = [molecules(count, work) for count in (1_000, 100_000)]
    for name, options in {"lines": [], "tables": output, "similar": ["--similar-to", "1"]}.items():
        costs, options = [], [*options, "--epoch-events", "10"]
        for graphs in all_graphs:
            run = track(itertools.chain(graphs, toggles(graphs, events)), work, *options)
            costs.append(((run.wall - track(graphs, work, *options).wall) / events, run.peak_mib))
        ratio = costs[1][0] / costs[0][0]
        yield [
            name,
            *(f"{1e6 * cost:.1f} µs, {peak:.0f} MiB" for cost, peak in costs),
            f"{ratio:.2f} ({verdict(ratio <= 2)})",
        ]


def churn(count: int) -> Iterator[str]:
    """A thousand tiny graphs live at a time, with ids and labels that never come back."""
    for at in range(count // 4):
        yield f'{{"id":"{at}","edges":[[0,1],[1,2],[2,3]],"node_labels":[0,1,2,{at}]}}\n'
        yield edge_line("add", (0, 2), str(max(at - 300, 0)))
        yield edge_line("add", (1, 3), str(max(at - 600, 0)))
        if at >= 1000:
            yield f'{{"op":"delete","id":"{at - 1000}"}}\n'


def memory_rows(work: Path) -> Iterator[Row]:
    for events in (10**6, 10**7):
        run = track(churn(events), work, "-o", work / "tracked", "--overwrite", "--epoch-events", 1000)
        yield [f"{events:,}", f"{run.peak_mib:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["update", "drift", "messages", "many", "memory"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--graphs", nargs="+", default=["email-Enron", "generated"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        tables = {
            "update": (
                "One edge update an epoch, as a share of a rebuild",
                ["Graph", "Height", "Rebuild", "Printing lines", "Writing tables"],
                update_rows(work, arguments.graphs),
            ),
            "drift": (
                "The worst entropy above a fresh build",
                ["Graph", "Height", "Doubling", "Halving", "Half replaced"],
                drift_rows(work, arguments.graphs),
            ),
            "messages": (
                "CollegeMsg, day by day",
                ["Height", "Window", "Seconds", "Worst entropy"],
                message_rows(work),
            ),
            "many": (
                "An update to one of many molecules",
                ["Output", "1,000 graphs", "100,000 graphs", "Ratio"],
                many_rows(work),
            ),
            "memory": ("Graphs that come and go", ["Events", "Peak MiB"], memory_rows(work)),
        }
        for part in arguments.parts:
            print_table(*tables[part])


if __name__ == "__main__":
    main()
