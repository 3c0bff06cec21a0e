"""Loads entrotree's neural models into their PyTorch counterparts, and times both sides' training."""

import json
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pyarrow.parquet as pq
import torch

import torch_etl
import torch_structpool
from common import entrotree

# For each kind of model: what makes batches from a converted table, the literal network, and the fastest one.
PEERS: dict[str, tuple[Any, Any, Any]] = {
    "etl": (torch_etl.Data, torch_etl.Model, torch_etl.Model),
    "structpool": (torch_structpool.Data, torch_structpool.Model, torch_structpool.Bucketed),
    "gin": (torch_structpool.Data, torch_structpool.Gin, torch_structpool.Gin),
}

Arrays = dict[str, np.ndarray]


def train(data: Path, model: Path, *options: Any) -> list[dict[str, Any]]:
    """Trains on all of `data` with the product, and gives each epoch's metrics."""
    lines = entrotree("train", data, "-o", model, "--overwrite", "--validation", 0, "--metrics", "-", *options).stdout
    return [json.loads(line) for line in lines.splitlines()]


def classify(model: Path, data: Path, device: str) -> np.ndarray:
    """The product's scores, a row a graph."""
    classes = json.loads((model / "model.json").read_text())["classes"]
    lines = entrotree("classify", model, data, "--device", device).stdout.splitlines()
    return np.array([[json.loads(line)["scores"][name] for name in classes] for line in lines])


def stored_weights(model: Path) -> Arrays:
    stored = onnx.load(model / "model.onnx").graph.initializer
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored if "." in tensor.name}


def checkpoint_state(model: Path) -> Arrays:
    """The training graph's state after a model's last step."""
    header, _, floats = (model / "checkpoint.bin").read_bytes().partition(b"\n")
    parts = np.split(np.frombuffer(floats, "<f4"), np.cumsum(json.loads(header)["lengths"]))
    return dict(zip(["parameters", "statistics", "first_moments"], parts, strict=False))


def relative_error(found: Any, expected: Any, least: float = 0) -> float:
    """The greatest difference, as a share of the greatest expected magnitude, or of `least` if that is more."""
    found, expected = np.ravel(found), np.ravel(expected)
    return float(np.abs(found - expected).max() / max(np.abs(expected).max(), least))


class Twin:
    """A model of entrotree's in PyTorch, with the same weights, and the converted data that it learns from.

    A literal twin is in double precision, and follows its paper line by line.
    """

    def __init__(self, model: Path, data: Path, device: str = "cpu", literal: bool = False) -> None:
        self.design = json.loads((model / "network.json").read_text())
        self.names = json.loads((model / "model.json").read_text())["classes"]
        if heads := self.design.get("targets"):
            self.design["classes"] = sum(head.get("classes", 1) for head in heads)
        self.device, self.kind = device, torch.float64 if literal else torch.float32
        self.read, oracle, fastest = PEERS[self.design["architecture"]["model"]]
        table = pq.read_table(data)
        self.data = self.read(table, self.design)
        self.classes = torch.tensor([0 if heads else self.names.index(name) for name in table["class"].to_pylist()])
        self.model = (oracle if literal else fastest)(self.design).to(device, self.kind)
        weights, stored = self.model.weights(), self.join_rare(stored_weights(model))
        assert weights.keys() == stored.keys(), weights.keys() ^ stored.keys()
        for name, weight in weights.items():
            weight.data.copy_(torch.tensor(stored[name]).reshape(weight.shape))

    def join_rare(self, arrays: Arrays) -> Arrays:
        """Puts the rows for rare categories, which entrotree keeps apart, among their layer's columns."""
        dense = len(self.design["encoding"]["attributes"]) + self.design["encoding"]["dense_categories"]
        joined = {name: array for name, array in arrays.items() if not name.endswith(".rare")}
        for name in arrays.keys() - joined.keys():
            weight = name.removesuffix("rare") + "weight"
            joined[weight] = np.hstack([joined[weight][:, :dense], arrays[name].T, joined[weight][:, dense:]])
        return joined

    def batches(self, size: int, shuffled: bool) -> list[tuple[Any, torch.Tensor]]:
        """Batches of about `size` graphs with their classes, ready on the device."""
        count = len(self.classes)
        order = np.random.default_rng(0).permutation(count) if shuffled else np.arange(count)
        parts = np.array_split(order, max(1, round(count / size)))
        return [
            (self.data.batch(part).to(self.device, self.kind), self.classes[part].to(self.device)) for part in parts
        ]

    def optimiser(self, rate: float, weight_decay: float = 0) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.model.parameters(), rate, weight_decay=weight_decay, fused=True)

    def epoch_timer(self, batch_size: int) -> Callable[[], float]:
        """A function that trains for an epoch, on batches made beforehand, and gives the seconds."""
        batches, optimiser = self.batches(batch_size, shuffled=True), self.optimiser(1e-3)

        def epoch() -> float:
            started, total = time.perf_counter(), torch.zeros((), device=self.device)
            for batch, classes in batches:
                optimiser.zero_grad()
                loss = torch.nn.functional.cross_entropy(self.model(batch), classes)
                loss.backward()
                optimiser.step()
                total += loss.detach()
            total.item()  # waits for the device
            return time.perf_counter() - started

        return epoch


def typical(seconds: Sequence[float]) -> float:
    """The median time, but for the first, which warms up."""
    return statistics.median(seconds[1:])


def epoch_seconds(data: Path, model: Path, options: Sequence[str], epochs: int) -> tuple[float, float]:
    """A typical epoch's time on the CPU: in the product, batching included, and in PyTorch on batches made beforehand."""
    ours = typical([epoch["seconds"] for epoch in train(data, model, *options, "--epochs", epochs, "--device", "cpu")])
    batch_size = json.loads((model / "model.json").read_text())["training"]["settings"]["batch_size"]
    epoch = Twin(model, data).epoch_timer(batch_size)
    return ours, typical([epoch() for _ in range(epochs)])
