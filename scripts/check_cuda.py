"""Checks every variant of the neural models on CUDA against the CPU, then times CUDA beside PyTorch on the same GPU.

It needs an NVIDIA GPU and PyTorch built for CUDA. `--device cuda` fails unless every operator is placed on the GPU,
so each row of the first table also shows that. The exit status is 1 if the devices disagree; the speed target is
twice PyTorch's.
"""

import argparse
import tempfile
from pathlib import Path

import torch
from check_networks import RATE, VARIANTS, generate
from common import entrotree, print_table, verdict
from torch_peer import classify, epoch_seconds, relative_error, train

SCORE_TOLERANCE = 1e-4
# Sums are in another order on a GPU, and training amplifies that.
LOSS_TOLERANCE = 1e-2

TIMED = [
    *(f"--model etl --hidden {hidden} --batch-size {batch}" for hidden in (16, 32, 64) for batch in (32, 128)),
    "--model structpool",
    "--model structpool --backbone gin",
    "--model gin",
]


def disagreement(folder: Path, labels: int, options: str) -> tuple[float, float]:
    """The relative errors, on CUDA, of one model's scores and of the losses of three epochs."""
    data, model = folder / "graphs.jsonl", folder / "model"
    generate(data, labels)
    settings = [*options.split(), "--epochs", 3, "--batch-size", 32, "--learning-rate", RATE]
    losses = [[each["loss"] for each in train(data, model, *settings, "--device", on)] for on in ("cuda", "cpu")]
    return relative_error(classify(model, data, "cuda"), classify(model, data, "cpu")), relative_error(
        losses[0], losses[1]
    )


def timing(data: Path, options: str) -> list[object]:
    ours, theirs = epoch_seconds(data, data.with_name("model"), options.split(), 10, "cuda")
    return [
        f"`{options}`",
        f"{1000 * ours:.1f}",
        f"{1000 * theirs:.1f}",
        f"{theirs / ours:.2f}",
        verdict(theirs >= 2 * ours),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", nargs="?", type=Path, help="graphs to time instead of generated molecules")
    source = parser.parse_args().input
    if not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        errors = [disagreement(folder, *variant) for variant in VARIANTS]
        rows = (
            [f"`{variant[1]}`", *(f"{error:.1e}" for error in pair)]
            for variant, pair in zip(VARIANTS, errors, strict=True)
        )
        print_table(f"{torch.cuda.get_device_name()} against the CPU", ["Options", "Scores", "Losses"], rows)
        if source is None:
            source = folder / "molecules.jsonl"
            entrotree("generate", "-o", source, "--graphs", 4000)
        entrotree("convert", source, "-o", folder / "data")
        header = ["Options", "entrotree, ms", "PyTorch, ms", "Ratio", "Twice"]
        print_table("One epoch", header, (timing(folder / "data", options) for options in TIMED))
    raise SystemExit(
        0 if all(scores <= SCORE_TOLERANCE and losses <= LOSS_TOLERANCE for scores, losses in errors) else 1
    )
