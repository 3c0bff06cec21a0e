"""Checks the networks' gradients for several targets with gaps against PyTorch's own losses, in double precision.

The targets are two columns of classes and two of numbers, of which a third are missing. The exit status is 1 if a
relative error is above 1e-4.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from check_networks import TOLERANCE, Exported, gradient_error
from common import entrotree, print_table
from network_variants import Variant, generate
from torch_peer import Twin, checkpoint_state, relative_error, train

# For each target, its number of classes, or 0 for a number.
TARGETS = {"a": 2, "b": 3, "c": 0, "d": 0}
GRAPHS = 96


def values() -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    drawn = {
        name: random.integers(classes, size=GRAPHS) if classes else random.normal(50, 9, GRAPHS)
        for name, classes in TARGETS.items()
    }
    # Every graph keeps its first target, so that none is left out.
    return {name: np.where(random.random(GRAPHS) < (name != "a") / 3, np.nan, one) for name, one in drawn.items()}


def expected_loss(logits: torch.Tensor, columns: dict[str, np.ndarray]) -> torch.Tensor:
    """The mean over all the values that are there."""
    terms = []
    outputs = logits.split([classes or 1 for classes in TARGETS.values()], dim=1)
    for (name, classes), own in zip(TARGETS.items(), outputs, strict=True):
        is_known = ~np.isnan(columns[name])
        truth = torch.tensor(columns[name][is_known])
        if classes:
            terms.append(functional.cross_entropy(own[is_known], truth.long(), reduction="none"))
        else:
            standardised = (truth - truth.mean()) / truth.std(correction=0)
            terms.append(functional.mse_loss(own[is_known, 0], standardised, reduction="none"))
    return torch.cat(terms).mean()


def errors(kind: str, folder: Path) -> list[float]:
    source = folder / "graphs.jsonl"
    data = folder / "data"
    model = folder / "model"
    columns = values()
    generate(source, Variant(""))
    graphs = [json.loads(line) for line in source.read_text().splitlines()]
    for place, graph in enumerate(graphs):
        graph.update({name: None if np.isnan(one[place]) else one[place] for name, one in columns.items()})
    source.write_text("".join(json.dumps(graph) + "\n" for graph in graphs))
    entrotree("convert", source, "-o", data, "--overwrite")
    # With some seeds a ReLU or a max-pool starts within rounding of its kink, where there is no one gradient.
    options = f"--model {kind} --predict ? --batch-size 1000 --dropout 0 --epochs 1 --learning-rate 0 --seed 2"
    [epoch] = train(data, model, *options.split(), "--device", "cpu")
    entrotree("export", model, "-o", folder / "graphs", "--overwrite")

    twin = Twin(model, data, literal=True)
    [(batch, _)] = twin.batches(1000, shuffled=False)
    loss = expected_loss(twin.model(batch), columns)
    loss.backward()
    # After one step, Adam's first moments are the gradients.
    gradients = checkpoint_state(model)["first_moments"]
    graph = Exported(folder / "graphs/training.onnx")
    return [relative_error(epoch["loss"], loss.item()), gradient_error(twin, graph, gradients)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        found = {kind: errors(kind, Path(scratch)) for kind in ("etl", "gin", "structpool")}
    rows = ([kind, *(f"{error:.1e}" for error in row)] for kind, row in found.items())
    print_table("Relative errors", ["Model", "Loss", "Gradients"], rows)
    raise SystemExit(any(error > TOLERANCE for row in found.values() for error in row))
