"""ETL in PyTorch, written from the paper: the oracle for entrotree's gradients and the peer for its speed.

It shares nothing with the product but files: a converted folder, and a model's `network.json` and weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn

Design = dict[str, Any]


def flat(column: Any) -> np.ndarray:
    """All the numbers in a column of lists, however deeply nested."""
    return pc.list_flatten(column, recursive=True).to_numpy(zero_copy_only=False)


def starts(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes) - sizes


def spans(firsts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The numbers of several ranges, end to end."""
    return np.arange(sizes.sum()) + np.repeat(firsts - starts(sizes), sizes)


def edges_of(table: pa.Table) -> np.ndarray:
    """The two ends of every edge, with the nodes numbered through the whole table."""
    shift: np.ndarray = np.repeat(starts(table["num_nodes"].to_numpy()), table["num_edges"].to_numpy())
    return np.stack([flat(pc.list_element(table["edge_index"], end)) + shift for end in (0, 1)])


def encode(table: pa.Table, design: Design, rows: np.ndarray, count: int) -> np.ndarray:
    """A dense matrix of `count` rows, in which each node's one-hot row and attributes are added to its row."""
    scalings, categories = design["encoding"]["attributes"], design["encoding"]["categories"]
    width = len(scalings) + len(categories)
    columns: dict[Any, dict[int, int]] = {}
    for column, category in enumerate(categories, len(scalings)):
        source, value = category.get("label") or ("degree", category["degree"])
        columns.setdefault(source, {})[value] = column
    cells = []
    for source, known in columns.items():
        values, places = np.array(sorted(known.items())).T
        if source == "degree":
            found = np.bincount(edges_of(table).ravel(), minlength=len(rows))
            cells.append(rows * width + places[np.searchsorted((values[1:] + values[:-1]) / 2, found)])
        else:
            found = flat(table["node_labels"]).reshape(len(rows), -1)[:, source]
            at = np.searchsorted(values, found).clip(max=len(values) - 1)
            cells.append((rows * width + places[at])[values[at] == found])
    matrix = np.bincount(np.concatenate(cells), minlength=count * width).reshape(count, width).astype(np.float32)
    for column, scaling in enumerate(scalings):
        found = flat(table["node_attributes"])[column :: len(scalings)]
        matrix[:, column] = np.bincount(rows, (found - scaling["mean"]) / scaling["deviation"], count)
    return matrix


@dataclass
class Batch:
    features: Tensor  # a row for each node of level 1: the sum of its leaves
    parents: list[Tensor]  # of levels 1, 2, ...
    graphs: list[Tensor]  # the graph of each node of levels 1, 2, ...
    sizes: Tensor  # the number of nodes, by level and graph

    def to(self, device: str, kind: torch.dtype = torch.float32) -> "Batch":
        parents, graphs = ([part.to(device) for part in parts] for parts in (self.parents, self.graphs))
        return Batch(self.features.to(device, kind), parents, graphs, self.sizes.to(device, kind))

    def feed(self, design: Design) -> dict[str, np.ndarray]:
        """The same batch as the inputs of entrotree's ONNX graphs."""
        dense = len(design["encoding"]["attributes"]) + design["encoding"]["dense_categories"]
        features = self.features.float().numpy()
        rows, columns = features[:, dense:].nonzero()
        feed = {"features": features[:, :dense], "rare_rows": rows, "rare_columns": columns}
        feed["rare_values"] = features[rows, dense + columns, None]
        feed |= {f"parents_{level}": parents.numpy() for level, parents in enumerate(self.parents, 1)}
        feed |= {f"graphs_{level}": graphs.numpy() for level, graphs in enumerate(self.graphs, 1)}
        return feed | {f"sizes_{level}": sizes.float().numpy()[:, None] for level, sizes in enumerate(self.sizes)}


class Data:
    """The trees of a converted table, none of them empty, with their leaves summed once and for all."""

    def __init__(self, table: pa.Table, design: Design) -> None:
        levels = [pc.list_element(table["parents"], level) for level in range(design["architecture"]["height"])]
        self.sizes = np.stack([pc.list_value_length(level).to_numpy() for level in levels] + [np.ones(len(table), int)])
        self.firsts = np.stack([starts(sizes) for sizes in self.sizes])
        self.parents = [flat(level) for level in levels]
        modules = self.parents[0] + np.repeat(self.firsts[1], self.sizes[0])
        self.features = encode(table, design, modules, self.sizes[1].sum())

    def batch(self, graphs: np.ndarray) -> Batch:
        sizes = self.sizes[:, graphs]
        nodes = {level: spans(self.firsts[level, graphs], sizes[level]) for level in range(1, len(sizes))}
        parents = [
            self.parents[level][nodes[level]] + np.repeat(starts(sizes[level + 1]), sizes[level])
            for level in range(1, len(sizes) - 1)
        ]
        owners: list[np.ndarray] = [np.repeat(np.arange(len(graphs)), level) for level in sizes[1:]]
        return Batch(
            torch.from_numpy(self.features[nodes[1]]),
            [torch.from_numpy(level) for level in parents],
            [torch.from_numpy(level) for level in owners],
            torch.from_numpy(sizes).float(),
        )


def segment_sum(rows: Tensor, segments: Tensor, count: int) -> Tensor:
    return rows.new_zeros(count, rows.shape[1]).index_add_(0, segments, rows)


def perceptron(inputs: int, hidden: int) -> nn.Sequential:
    layers = [
        [nn.Linear(width, hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU(True)] for width in (inputs, hidden)
    ]
    return nn.Sequential(*layers[0], *layers[1])


def perceptron_weights(name: str, layers: Any) -> dict[str, Tensor]:
    """A perceptron's weights under entrotree's names."""
    named: dict[str, Tensor] = {}
    for part, (linear, norm) in {"first": layers[:2], "second": layers[3:5]}.items():
        tensors = [linear.weight, norm.weight, norm.bias, norm.running_mean, norm.running_var]
        names = [f"{name}.{part}.{end}" for end in ("weight", "scale", "shift", "mean", "variance")]
        named |= dict(zip(names, tensors, strict=True))
    return named


class Model(nn.Module):
    """Equations 4 and 5 of Wu et al."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        settings, encoding = design["architecture"], design["encoding"]
        inputs, hidden = len(encoding["attributes"]) + len(encoding["categories"]), settings["hidden"]
        self.pooling, self.dropout = settings["pooling"], settings["dropout"]
        self.levels = nn.ModuleList(
            perceptron(hidden if level else inputs, hidden) for level in range(settings["height"])
        )
        width = hidden if self.pooling == "root" else inputs + len(self.levels) * hidden
        self.classifier = nn.Linear(width, design["classes"])

    def forward(self, batch: Batch, masks: Sequence[Tensor] = ()) -> Tensor:
        """The logits. A mask, if given, stands in for dropout's own random one."""
        count = len(batch.graphs[-1])
        rows, pooled = batch.features, []
        for level, layers in enumerate(self.levels):
            if level:
                rows = segment_sum(rows, batch.parents[level - 1], len(batch.graphs[level]))
            if self.pooling != "root":
                total = rows if level + 1 == len(self.levels) else segment_sum(rows, batch.graphs[level], count)
                pooled.append(total / batch.sizes[level, :, None] if self.pooling == "mean" else total)
            rows = layers(rows)
        rows = torch.cat([*pooled, rows], dim=1)
        return self.classifier(rows * masks[0] if masks else nn.functional.dropout(rows, self.dropout, self.training))

    def weights(self) -> dict[str, Tensor]:
        """The parameters and statistics under entrotree's names."""
        named = {"classifier.weight": self.classifier.weight, "classifier.bias": self.classifier.bias}
        for level, layers in enumerate(self.levels, 1):
            named |= perceptron_weights(f"level_{level}", layers)
        return named
