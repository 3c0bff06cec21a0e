"""Checks the neural models against independent PyTorch implementations in double precision.

For each variant it trains a model for a moment, exports its graphs, and compares:

- scores: `classify`, `model.onnx` in stock ONNX Runtime with default options, and the PyTorch peer for speed;
- gradients: each parameter's, from `training.onnx`;
- own gradients: the same from `entrotree train`, with its fused kernels;
- steps: the loss over 20 Adam steps of `training.onnx` on changing batches, with dropout;
- statistics: the running batch-norm means after those steps;
- train: the loss over 20 epochs of `entrotree train` itself, with all graphs in one batch.

StructPool skips the last three: where a max-pool or an assignment tips over on rounding, two runs part for good.
Both graphs also pass `onnx.checker`. The exit status is 1 if any relative error is above 1e-4.
"""

import argparse
import json
import math
import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from common import entrotree
from network_variants import VARIANTS, generate
from torch_peer import Arrays, Twin, checkpoint_state, classify, relative_error, stored_weights, train

TOLERANCE = 1e-4
STEPS = 20
RATE = 1e-3


class Exported:
    """An exported graph in stock ONNX Runtime."""

    def __init__(self, path: Path) -> None:
        import onnxruntime  # only once telemetry is off

        onnx.checker.check_model(path, full_check=True)
        self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    def run(self, feed: Arrays) -> Arrays:
        values = self.session.run(None, {each.name: feed[each.name] for each in self.session.get_inputs()})
        return {each.name: value for each, value in zip(self.session.get_outputs(), values, strict=True)}

    def layout(self, part: str) -> list[dict[str, Any]]:
        return list(json.loads(self.session.get_modelmeta().custom_metadata_map[part]))

    def start(self, weights: Arrays) -> Arrays:
        """A training graph's first state."""
        shapes = {each.name.removeprefix("next_"): each.shape for each in self.session.get_outputs()[3:]}
        state: Arrays = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
        for part in {"parameters", "statistics"} & state.keys():
            state[part] = np.vstack([weights[slot["name"]].reshape(-1, 1) for slot in self.layout(part)])
        return state

    def by_name(self, part: str, column: np.ndarray) -> Arrays:
        slots = self.layout(part)
        pieces = np.split(column, np.cumsum([math.prod(slot["shape"]) for slot in slots])[:-1])
        return {slot["name"]: piece.reshape(slot["shape"]) for slot, piece in zip(slots, pieces, strict=True)}


def dropout_mask(seeds: np.ndarray, width: int, rate: float) -> torch.Tensor:
    """The mask that the documentation gives for these seeds."""
    primes = (n for n in count(100) if all(n % divisor for divisor in range(2, math.isqrt(n) + 1)))
    draws = seeds * np.array(list(islice(primes, width)), np.float32) % 1
    return torch.from_numpy(((draws > np.float32(rate)) | (rate == 0)) / (1 - rate))


def learn(twin: Twin, optimiser: torch.optim.Optimizer, batch: Any, classes: torch.Tensor, *masks: Any) -> float:
    optimiser.zero_grad()
    loss = torch.nn.functional.cross_entropy(twin.model(batch, masks), classes)
    loss.backward()
    optimiser.step()
    return float(loss.item())


def step_errors(twin: Twin, graph: Exported, weights: Arrays) -> Iterator[float]:
    """The errors of the first gradients, of the losses and of the statistics."""
    state, optimiser, random = graph.start(weights), twin.optimiser(RATE), np.random.default_rng(0)
    batches, named, losses = twin.batches(32, shuffled=True), twin.model.weights(), []
    for step in range(STEPS):
        batch, classes = batches[step % len(batches)]
        seeds = random.random((len(classes), 1), np.float32)
        targets = np.eye(len(twin.names), dtype=np.float32)[classes] / len(classes)
        scalars: Arrays = {"learning_rate": np.full((1, 1), RATE, np.float32), "averaging": np.ones((1, 1), np.float32)}
        outputs = graph.run(state | scalars | batch.feed(twin.design) | {"seeds": seeds, "targets": targets})
        state = {name: outputs[f"next_{name}"] for name in state}
        mask = dropout_mask(seeds, twin.model.classifier.in_features, twin.design["architecture"]["dropout"])
        losses.append([outputs["loss"].item(), learn(twin, optimiser, batch, classes, mask)])
        if step == 0:
            yield gradient_error(twin, graph, outputs["gradients"])
    yield max(relative_error(found, expected) for found, expected in losses)
    statistics = graph.by_name("statistics", state["statistics"])
    yield max(relative_error(values, named[name]) for name, values in statistics.items() if name.endswith(".mean"))


def gradient_error(twin: Twin, graph: Exported, column: np.ndarray) -> float:
    """The worst error of any parameter's gradient, against those that the twin has just found."""
    gradients, named = twin.join_rare(graph.by_name("parameters", column)), twin.model.weights()
    # Hard assignments can leave a later block one cluster, and so its compatibility matrix no gradient.
    return max(relative_error(gradient, named[name].grad, least=1e-9) for name, gradient in gradients.items())


def train_errors(data: Path, model: Path, graph: Exported, options: list[str]) -> Iterator[float]:
    """The errors of the first gradients and of the losses of `entrotree train`, with all graphs in one batch.

    With a learning rate of 0 it saves its first weights. After one step, Adam's first moments are the gradients.
    """
    options = [*options, "--batch-size", "100000"] + ([] if "--dropout" in options else ["--dropout", "0"])
    train(data, model, *options, "--epochs", 1, "--learning-rate", 0)
    moments = checkpoint_state(model)["first_moments"]
    twin = Twin(model, data, literal=True)
    [(batch, classes)] = twin.batches(100_000, shuffled=False)
    optimiser = twin.optimiser(RATE, float(options[options.index("--weight-decay") + 1]))
    losses = [learn(twin, optimiser, batch, classes)]
    yield gradient_error(twin, graph, moments)
    losses += [learn(twin, optimiser, batch, classes) for _ in range(STEPS - 1)]
    epochs = train(data, model, *options, "--epochs", STEPS, "--learning-rate", RATE)
    yield max(relative_error(epoch["loss"], loss) for epoch, loss in zip(epochs, losses, strict=True))


def errors(source: Path, options: list[str], folder: Path) -> list[float]:
    data, model, graphs = folder / "data", folder / "model", folder / "graphs"
    height = options[options.index("--height") + 1] if "--height" in options else 3
    entrotree("convert", source, "-o", data, "--height", height, "--overwrite")
    options = [*options, "--device", "cpu"] + ([] if "--weight-decay" in options else ["--weight-decay", "0"])
    train(data, model, *options, "--epochs", 3, "--batch-size", 32, "--learning-rate", RATE)
    entrotree("export", model, "-o", graphs, "--overwrite")

    twin = Twin(model, data, literal=True)
    [(batch, _)] = twin.batches(100_000, shuffled=False)
    expected = twin.model.eval()(batch).softmax(dim=1).detach()
    stock = Exported(graphs / "model.onnx").run(batch.feed(twin.design))["scores"]
    found = [classify(model, data, "cpu"), stock]
    if not {"--blocks", "--hops"} & set(options):
        found.append(Twin(model, data).model.eval()(batch.to("cpu")).softmax(dim=1).detach())
    scores = max(relative_error(each, expected) for each in found)
    twin.model.train()
    graph = Exported(graphs / "training.onnx")
    steps, own = step_errors(twin, graph, stored_weights(model)), train_errors(data, model, graph, options)
    first = [scores, next(steps), next(own)]
    return first if "structpool" in options else [*first, *steps, *own]


def check(model: str | None, source: Path | None) -> bool:
    """Prints the table of errors, and says whether all are within the tolerance."""
    print("| Options | Labels | Scores | Gradients | Own gradients | Steps | Statistics | Train |\n|" + "---|" * 8)
    within = True
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        for variant in VARIANTS:
            labels, options = variant.labels, variant.options
            if model in (None, options.split()[1]):
                generate(Path(name, "graphs.jsonl"), variant)
                row = errors(source or Path(name, "graphs.jsonl"), options.split(), Path(name))
                cells = [
                    f"`{options}`",
                    "" if source else labels,
                    *(f"{error:.1e}" for error in row),
                    *[""] * (6 - len(row)),
                ]
                print("|", " | ".join(map(str, cells)), "|", flush=True)
                within &= all(error <= TOLERANCE for error in row)
    return within


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", nargs="?", type=Path, help="graphs to use instead of generated ones")
    parser.add_argument("--model", help="check only this kind of model")
    arguments = parser.parse_args()
    raise SystemExit(0 if check(arguments.model, arguments.input) else 1)
