"""Times `convert` on one large graph: its growth, its second core, and beside NetworKit's parallel Louvain.

python scripts/bench_large.py [--parts growth louvain]
"""

import argparse
import gzip
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import Measurement, dataset, entrotree, measure, print_table

# Prints the seconds for reading, and for the search. Starting Python is left out.
LOUVAIN = """
import sys, time, networkit
networkit.setNumberOfThreads(2)
start = time.perf_counter()
graph = networkit.graphio.EdgeListReader("\\t", 0, continuous=False).read(sys.argv[1])
read = time.perf_counter()
networkit.community.PLM(graph).run()
print(read - start, time.perf_counter() - read)
"""

SHAPES = {
    "communities": [2 * 10**4, 2 * 10**5, 2 * 10**6],
    "star": [10**4, 10**5, 10**6],
    "path": [10**4, 10**5, 10**6],
    "grid": [10**4, 10**5, 10**6],
    "clique": [450, 1415, 4473],
}


def convert(source: Path, *options: object, repeats: int = 1) -> Measurement:
    arguments = [str(option) for option in options]
    return entrotree(
        "convert", source, "-o", source.with_name("trees"), "--overwrite", "--json", *arguments, repeats=repeats
    )


def growth_rows(source: Path) -> Iterator[list[str]]:
    for shape, all_nodes in SHAPES.items():
        cells = []
        for nodes in all_nodes:
            entrotree("generate", "-o", source, "--overwrite", "--shape", shape, "--nodes", nodes)
            run = convert(source, "--workers", 2, repeats=2)
            cells.append(f"{run.json()['edges']:,} edges: {run.wall:.2f} s, {run.peak_mib:.0f} MiB")
        yield [shape, *cells, f"{convert(source, '--workers', 1).wall / run.wall:.2f}"]


def louvain_rows(source: Path) -> Iterator[list[object]]:
    source.write_bytes(gzip.decompress(dataset("graphs/com-dblp.csv.gz").read_bytes()))
    for height in (2, 3):
        ours, theirs = [], []
        for _ in range(5):
            ours.append(convert(source, "--workers", 2, "--height", height))
            theirs.append([float(word) for word in measure([sys.executable, "-c", LOUVAIN, source]).stdout.split()])
        # Louvain's time varies with its threads' luck, so both sides give their medians.
        own = sorted(ours, key=lambda run: run.wall)[2]
        reading, search = sorted(theirs, key=sum)[2]
        building = own.json()["tree_seconds"]
        cells = [building, search, search / building, own.wall, reading + search, (reading + search) / own.wall]
        yield [height, f"{own.json()['mean_entropy']:.4f}", *(f"{cell:.2f}" for cell in cells)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=["growth", "louvain"], default=["growth", "louvain"])
    parts = parser.parse_args().parts
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "graph.edges")
        if "growth" in parts:
            print_table(
                "One generated graph", ["Shape", "1×", "10×", "100×", "The second core gains"], growth_rows(source)
            )
        if "louvain" in parts:
            header = [
                "Height",
                "Entropy",
                "The tree, s",
                "Louvain, s",
                "Ratio",
                "`convert`, s",
                "With reading, s",
                "Ratio",
            ]
            print_table("com-dblp on two cores", header, louvain_rows(source))


if __name__ == "__main__":
    main()
