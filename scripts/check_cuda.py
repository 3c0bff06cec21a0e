"""Checks every variant of the neural models on CUDA against the CPU, then times CUDA beside PyTorch on the same GPU.

It needs an NVIDIA GPU and PyTorch built for CUDA. `--device cuda` fails unless every operator is placed on the GPU,
so each row of the first table also shows that. Its columns are relative errors:

- scores: what `classify` gives for one model;
- gradients: Adam's decayed sum of the gradients of twelve different batches, with a learning rate of 0;
- statistics: the running batch-norm statistics after those steps;
- losses: those of three epochs of training.

The exit status is 1 if the devices disagree. The speed target is twice PyTorch's.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

from common import entrotree, print_table, verdict
from network_variants import VARIANTS, Variant, generate
from torch_peer import Twin, checkpoint_state, classify, relative_error, train, typical

# Sums are in another order on a GPU, and training amplifies that.
TOLERANCES = {"Scores": 1e-4, "Gradients": 1e-4, "Statistics": 1e-4, "Losses": 1e-2}
DEVICES = ["cuda", "cpu"]

TIMED = [
    *(f"--model etl --hidden 64 --batch-size {batch}" for batch in (32, 128, 1024)),
    *(f"--model gin --hidden 64 --layers 3 --batch-size {batch}" for batch in (32, 128, 1024)),
    "--model gin --hidden 256 --layers 5 --batch-size 128",
    *(f"--model structpool --hidden 64 --backbone gcn --batch-size {batch}" for batch in (32, 128, 1024)),
    "--model structpool --hidden 64 --backbone gin --batch-size 32",
]


def disagreement(variant: Variant) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "graphs.jsonl"), Path(folder, "model")
        generate(data, variant)
        options = variant.options.split()
        if "structpool" in options:
            # The CPU takes its batches in parts, whose graphs meet dropout's seeds in another order.
            options += ["--dropout", "0"]
        states, losses = [], []
        for device in DEVICES:
            train(data, model, *options, "--epochs", 1, "--batch-size", 8, "--learning-rate", 0, "--device", device)
            states.append(checkpoint_state(model))
            settings = ["--epochs", 3, "--batch-size", 32, "--learning-rate", 1e-3, "--device", device]
            losses.append([epoch["loss"] for epoch in train(data, model, *options, *settings)])
        scores = [classify(model, data, device) for device in DEVICES]
    parts = [[state[part] for state in states] for part in ("first_moments", "statistics")]
    pairs: list[list[Any]] = [scores, *parts, losses]
    return [relative_error(found, expected) if len(found) else 0 for found, expected in pairs]


def timing(data: Path, options: str) -> list[object]:
    model = data.with_name("model")
    on_cpu = train(data, model, *options.split(), "--epochs", 2, "--device", "cpu")[1]["seconds"]
    epochs = [epoch["seconds"] for epoch in train(data, model, *options.split(), "--epochs", 8, "--device", "cuda")]
    ours = typical(epochs)
    epoch = Twin(model, data, "cuda").epoch_timer(int(options.split()[-1]))
    theirs = typical([epoch() for _ in range(4)])
    times = [f"{1000 * seconds:.1f}" for seconds in (on_cpu, epochs[0], ours, theirs)]
    return [f"`{options}`", *times, f"{theirs / ours:.1f}", verdict(theirs >= 2 * ours)]


def agrees() -> bool:
    # Most of each command's time goes to starting CUDA.
    with ThreadPoolExecutor(8) as pool:
        errors = list(pool.map(disagreement, VARIANTS))
    cells = ([f"{error:.1e}" for error in row] for row in errors)
    rows = ([f"`{variant.options}`", *row] for variant, row in zip(VARIANTS, cells, strict=True))
    print_table(f"{torch.cuda.get_device_name()} against the CPU", ["Options", *TOLERANCES], rows)
    return all(error <= most for row in errors for error, most in zip(row, TOLERANCES.values(), strict=True))


def time_epochs(source: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if source is None:
            source = Path(folder, "molecules.jsonl")
            entrotree("generate", "-o", source, "--graphs", 4000)
        data = Path(folder, "data")
        entrotree("convert", source, "-o", data)
        header = ["Options", "CPU", "CUDA, first epoch", "CUDA", "PyTorch on CUDA", "Ratio", "Twice"]
        print_table("One epoch, in milliseconds", header, (timing(data, options) for options in TIMED))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", nargs="?", type=Path, help="graphs to time instead of generated molecules")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU.")
    is_right = agrees()
    time_epochs(arguments.input)
    raise SystemExit(0 if is_right else 1)
