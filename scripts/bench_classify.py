"""Time `classify` beside GraKeL with scikit-learn, and measure its latency and its memory on a long stream.

    python scripts/bench_classify.py [--only throughput|latency|memory] [--models auto,wl-et] [--graphs 5000000]

Both sides train on nine tenths of NCI1 and classify the rest, over and over. Neither keeps answers between graphs.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from grakel.kernels import VertexHistogram, WeisfeilerLehman
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from bench_kernel import WL_ROUNDS, for_grakel, seconds
from common import binary, entrotree, print_table, verdict
from streams import Graph, line, memory_mib, nci1, percentiles, train

REPEATS = 150
LONE_GRAPHS = 3000


def grakel_row(training: list[Graph], held_out: list[Graph]) -> tuple[float, float]:
    """Graphs a second at the best of three batch sizes, from graphs that are already in memory, and the accuracy."""
    kernel = WeisfeilerLehman(n_iter=WL_ROUNDS, base_graph_kernel=VertexHistogram, normalize=True)
    gram = kernel.fit_transform([for_grakel(graph) for graph in training])
    machine = SVC(kernel="precomputed", C=10).fit(gram, [graph["class"] for graph in training])
    graphs = [for_grakel(graph) for graph in held_out]
    with threadpool_limits(1):
        batches = [graphs[:100], graphs, graphs * 5]
        rate = max(len(batch) / seconds(lambda it: machine.predict(kernel.transform(it)), batch) for batch in batches)
    return rate, machine.score(kernel.transform(graphs), [graph["class"] for graph in held_out])


def throughput_rows(
    models: list[Path], training: list[Graph], held_out: list[Graph], stream: Path
) -> Iterator[list[str]]:
    theirs, accuracy = grakel_row(training, held_out)
    yield ["GraKeL WL, scikit-learn SVC", f"{100 * accuracy:.1f}%", f"{theirs:,.0f}", "", "", ""]
    stream.write_bytes(b"".join(map(line, held_out)) * REPEATS)
    for model in models:
        runs = []
        for workers in [1, 2]:
            with stream.open("rb") as stdin:
                runs.append(entrotree("classify", model, "--workers", workers, stdin=stdin))
        one, two = (len(held_out) * REPEATS / run.wall for run in runs)
        answers = zip(runs[0].stdout.splitlines(), held_out, strict=False)
        accuracy = sum(json.loads(answer)["class"] == graph["class"] for answer, graph in answers) / len(held_out)
        goal = f"20×, {verdict(one / theirs >= 20)}"
        yield [model.name, f"{100 * accuracy:.1f}%", f"{one:,.0f}", f"{one / theirs:.0f}×", goal, f"{two:,.0f}"]


def latency_row(model: Path, held_out: list[Graph]) -> list[str]:
    """From the write of a line to the read of its answer, with a pause in which the workers fall asleep."""
    pipe, times = subprocess.PIPE, []
    with subprocess.Popen([binary(), "classify", model], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdin and process.stdout
        for text in (list(map(line, held_out)) * REPEATS)[: LONE_GRAPHS + 1]:
            time.sleep(0.001)
            start = time.perf_counter()
            process.stdin.write(text)
            process.stdin.flush()
            process.stdout.readline()
            times.append(time.perf_counter() - start)
    # The first answer waits for the model to load.
    median, tail = percentiles(times[1:])
    return [model.name, f"{1000 * times[0]:.0f}", f"{median:.2f}", f"{tail:.2f}", f"2 ms, {verdict(tail < 2)}"]


def memory_rows(model: Path, graphs: int) -> Iterator[list[str]]:
    """Generated graphs, all different, so that nothing kept by id or by label could go unseen."""
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    generate = [str(binary()), "generate", "-o", "-", "--graphs", str(graphs + 100_000)]
    with (
        subprocess.Popen(generate, stdout=pipe, stderr=quiet) as source,
        subprocess.Popen([binary(), "classify", model], stdin=source.stdout, stdout=pipe, stderr=quiet) as process,
    ):
        assert process.stdout
        answered = 0
        for mark in [graphs // 50, graphs // 5, graphs // 2, graphs]:
            while answered < mark:
                block = process.stdout.read(1 << 16)
                assert block, "classify ended early"
                answered += block.count(b"\n")
            yield [f"{mark:,}", f"{memory_mib(process):.0f}", f"{memory_mib(process, 'VmHWM'):.0f}"]
        process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=["throughput", "latency", "memory"])
    parser.add_argument("--models", default="auto,wl-et")
    parser.add_argument("--graphs", type=int, default=5_000_000)
    arguments = parser.parse_args()
    parts = arguments.only or ["throughput", "latency", "memory"]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        training, held_out = nci1(scratch)
        models = [train(training, scratch, kind) for kind in arguments.models.split(",")]
        if "throughput" in parts:
            header = ["Model", "Accuracy", "Graphs/s, one core", "Ratio", "Target", "Graphs/s, two workers"]
            print_table("Throughput", header, throughput_rows(models, training, held_out, scratch / "stream.jsonl"))
        if "latency" in parts:
            header = ["Model", "First answer, ms", "Median, ms", "99th percentile, ms", "Target"]
            print_table("One graph at a time through a pipe", header, (latency_row(it, held_out) for it in models))
        if "memory" in parts:
            print_table(
                "Memory", ["Graphs answered", "Now, MiB", "Peak, MiB"], memory_rows(models[0], arguments.graphs)
            )


if __name__ == "__main__":
    main()
