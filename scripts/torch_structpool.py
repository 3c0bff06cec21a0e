"""StructPool and GIN in PyTorch, written from the papers.

`Model` is the oracle: Algorithm 1 line by line, one graph at a time, on dense matrices. `Bucketed` is the peer for
speed: the same network on sparse products and padded buckets. `Gin` serves as both.
"""

import itertools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn

from torch_etl import Design, edges_of, encode, perceptron, perceptron_weights, segment_sum, spans, starts

warnings.filterwarnings("ignore", "Sparse")

LEAST_DENOMINATOR = 0.1
TILE = 16
BUCKETS = 4
# Above this many nodes, the factored message is the cheaper.
FACTORED = 128


def within(adjacency: Any, hops: int) -> np.ndarray:
    """Whether each two different nodes are within `hops` of each other."""
    distances = shortest_path(scipy.sparse.csr_array(adjacency), unweighted=True)
    return np.asarray((distances > 0) & (distances <= hops))


def inverse(denominators: Tensor) -> Tensor:
    """One over the attention's denominators, with the documented guard."""
    return denominators / (denominators * denominators).clamp(min=LEAST_DENOMINATOR**2)


class SparseProduct(torch.autograd.Function):
    """A product with a constant sparse matrix whose transpose is at hand, which PyTorch would make in every step."""

    @staticmethod
    def forward(context: Any, matrix: Tensor, transposed: Tensor, rows: Tensor) -> Tensor:
        context.transposed = transposed
        return matrix @ rows

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        return None, None, context.transposed @ gradient


@dataclass
class Batch:
    features: Tensor  # a row for each node
    adjacency: Any  # of all the graphs, sparse
    sizes: np.ndarray

    def to(self, device: str, kind: torch.dtype = torch.float32) -> "Batch":
        return replace(self, features=self.features.to(device, kind))

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values).to(self.features)

    def sparse(self, matrix: Any) -> Tensor:
        matrix = matrix.tocsr()
        parts = [torch.from_numpy(part) for part in (matrix.indptr, matrix.indices, matrix.data)]
        return torch.sparse_csr_tensor(*parts, matrix.shape).to(self.features)

    @cached_property
    def sums(self) -> tuple[Tensor, Tensor]:
        """A + I and its transpose."""
        matrix = self.sparse(self.adjacency + scipy.sparse.eye_array(len(self.features)))
        return matrix, matrix

    @cached_property
    def means(self) -> tuple[Tensor, Tensor]:
        """D⁻¹(A + I) and its transpose."""
        sums = self.adjacency + scipy.sparse.eye_array(len(self.features))
        matrix = scipy.sparse.diags_array(1 / sums.sum(axis=1)) @ sums
        return self.sparse(matrix), self.sparse(matrix.T)

    @cached_property
    def owners(self) -> Tensor:
        return torch.from_numpy(np.repeat(np.arange(len(self.sizes)), self.sizes)).to(self.features.device)

    @cached_property
    def dense(self) -> list[Tensor]:
        """Each graph's adjacency matrix."""
        ends = itertools.pairwise([0, *np.cumsum(self.sizes)])
        return [self.tensor(self.adjacency[start:end, start:end].toarray()) for start, end in ends]

    @cached_property
    def buckets(self) -> tuple[list[tuple[int, int]], Tensor, Tensor]:
        """The shapes of the buckets with the least padding, the node in each of their rows, and each graph's place."""
        order = np.argsort(self.sizes)
        sizes, count = self.sizes[order], len(order)
        best: dict[int, tuple[float, list[int]]] = {0: (0, [0])}
        for _ in range(BUCKETS):
            longer = {
                end: min(
                    (rows + (end - at) * sizes[end - 1], [*cuts, end]) for at, (rows, cuts) in best.items() if at < end
                )
                for end in range(1, count + 1)
            }
            best = {0: best[0]} | longer
        shapes, rows = [], []
        for start, end in itertools.pairwise(best[count][1]):
            places = np.arange(sizes[end - 1])
            nodes = starts(self.sizes)[order[start:end], None] + places
            # Padding points past the last node, at a row of zeros.
            rows.append(np.where(places < sizes[start:end, None], nodes, len(self.features)).ravel())
            shapes.append((end - start, int(sizes[end - 1])))
        device = self.features.device
        return shapes, torch.from_numpy(np.concatenate(rows)).to(device), torch.from_numpy(order.argsort()).to(device)

    def feed(self, design: Design) -> dict[str, np.ndarray]:
        """The same batch as the inputs of entrotree's ONNX graphs, with the nodes in the order that they came in."""
        settings, encoding = design["architecture"], design["encoding"]
        tile, dense = TILE, len(encoding["attributes"]) + encoding["dense_categories"]
        tiles: np.ndarray = -(-self.sizes // tile)
        graphs = np.arange(len(self.sizes))
        rows, count = spans(starts(tiles) * tile, self.sizes), tiles.sum() * tile
        features = np.zeros((count, self.features.shape[1]), np.float32)
        features[rows] = self.features.float().numpy()
        rare_rows, rare_columns = features[:, dense:].nonzero()
        targets, sources = (rows[ends] for ends in self.adjacency.nonzero())
        inner, blocks = targets // tile == sources // tile, np.zeros((count, tile), np.float32)
        blocks[targets[inner], sources[inner] % tile] = 1
        feed = {
            "features": features[:, :dense],
            "rare_rows": rare_rows,
            "rare_columns": rare_columns,
            "rare_values": features[rare_rows, dense + rare_columns, None],
            "adjacency": blocks,
            "degrees": np.bincount(targets, minlength=count).astype(np.float32)[:, None],
            "link_targets": targets[~inner],
            "link_sources": sources[~inner],
            "link_values": np.ones(((~inner).sum(), 1), np.float32),
            "tile_graphs": np.repeat(graphs, tiles),
            "node_rows": rows,
            "node_graphs": np.repeat(graphs, self.sizes),
            "graphs": graphs,
        }
        if "hops" in settings:
            reach = np.zeros((count, count), np.float32)
            reach[np.ix_(rows, rows)] = within(self.adjacency, settings["hops"])
            pairs = (feed["tile_graphs"] == feed["tile_graphs"][:, None]).nonzero()
            reach = reach.reshape(-1, tile, count // tile, tile)[pairs[0], :, pairs[1]]
            feed |= {"pair_targets": pairs[0], "pair_sources": pairs[1], "reach": reach.reshape(len(reach), -1)}
        return feed


class Data:
    """The graphs of a converted table, none of them empty."""

    def __init__(self, table: pa.Table, design: Design) -> None:
        self.sizes = table["num_nodes"].to_numpy()
        count, edges = self.sizes.sum(), edges_of(table)
        self.features = encode(table, design, np.arange(count), count)
        upper = scipy.sparse.csr_array((np.ones(edges.shape[1]), edges.astype(np.int32)), shape=(count, count))
        self.adjacency = upper + upper.T

    def batch(self, graphs: np.ndarray) -> Batch:
        nodes = spans(starts(self.sizes)[graphs], self.sizes[graphs])
        return Batch(torch.from_numpy(self.features[nodes]), self.adjacency[nodes][:, nodes], self.sizes[graphs])


def backbone_widths(design: Design) -> list[int]:
    """The number of inputs, then the width of each layer."""
    settings, encoding = design["architecture"], design["encoding"]
    widths = np.linspace(settings["hidden"], settings["hidden"] / 2, settings["layers"])[::-1]
    return [len(encoding["attributes"]) + len(encoding["categories"]), *(math.ceil(w - 1e-9) for w in widths)]


def stack(backbone: str, widths: Sequence[int]) -> nn.ModuleList:
    pairs = itertools.pairwise(widths)
    return nn.ModuleList(perceptron(*pair) if backbone == "gin" else nn.Linear(*pair, bias=False) for pair in pairs)


def stack_weights(name: str, layers: nn.ModuleList) -> dict[str, Tensor]:
    named: dict[str, Tensor] = {}
    for number, layer in enumerate(layers, 1):
        is_linear = isinstance(layer, nn.Linear)
        named |= (
            {f"{name}_{number}.weight": layer.weight} if is_linear else perceptron_weights(f"{name}_{number}", layer)
        )
    return named


class Block(nn.Module):
    def __init__(self, backbone: str, widths: Sequence[int], clusters: int) -> None:
        super().__init__()
        narrow = math.ceil(0.75 * widths[-1])
        self.layers, self.unary = stack(backbone, widths), stack(backbone, [widths[-1], narrow, narrow, clusters])
        self.compatibility = nn.Parameter(-torch.eye(clusters))


class Model(nn.Module):
    """Algorithm 1 of Yuan and Ji, under the head of DGCNN."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.settings = settings = design["architecture"]
        hidden = settings["hidden"]
        widths = [backbone_widths(design), *[[hidden, math.ceil(0.75 * hidden), hidden]] * (settings["blocks"] - 1)]
        clusters = [max(10, settings["clusters"] // 2**block) for block in range(len(widths))]
        self.blocks = nn.ModuleList(Block(settings["backbone"], *pair) for pair in zip(widths, clusters, strict=True))
        self.first, self.second = nn.Linear(hidden, 16), nn.Linear(5 * 16, 32)
        self.dense, self.classifier = nn.Linear(32 * (clusters[-1] // 2 - 4), 128), nn.Linear(128, design["classes"])

    def convolve(self, layers: nn.ModuleList, xs: Sequence[Tensor], adjacencies: Sequence[Tensor]) -> Sequence[Tensor]:
        """Equation 2, or GIN. Only batch normalisation sees several graphs."""
        hats = [a + torch.eye(len(a)).to(a) for a in adjacencies]
        for layer in layers:
            if self.settings["backbone"] == "gin":
                xs = layer(torch.cat([hat @ x for hat, x in zip(hats, xs, strict=True)])).split([len(x) for x in xs])
            else:
                xs = [torch.tanh(layer(hat @ x) / hat.sum(1, keepdim=True)) for hat, x in zip(hats, xs, strict=True)]
        return xs

    def assignments(self, beliefs: Tensor) -> Tensor:
        """Lines 11 and 12."""
        if self.settings["assignments"] == "soft":
            return beliefs
        return nn.functional.one_hot(beliefs.argmax(-1), beliefs.shape[-1]) + (beliefs - beliefs.detach())

    def keys(self, x: Tensor) -> Tensor:
        """The features that the attention compares."""
        return x.relu() if self.settings["attention"] == "positive" and self.settings["backbone"] == "gcn" else x

    def pool(self, block: Block, x: Tensor, a: Tensor, unary: Tensor) -> tuple[Tensor, Tensor]:
        """Lines 3 to 13, on one graph."""
        others = 1 - torch.eye(len(x)).to(x)
        near = torch.tensor(within(a.cpu().numpy(), self.settings["hops"])).to(x) if "hops" in self.settings else others
        q = unary.softmax(1)
        for _ in range(self.settings["iterations"]):
            products = self.keys(x) @ self.keys(x).T * others
            w = products * inverse(products.sum(1, keepdim=True)) * near
            q = (unary - w @ q @ block.compatibility).softmax(1)
        m = self.assignments(q)
        return m.T @ x, (m.T @ a @ m > 0).to(x)

    def pooled(self, batch: Batch) -> Tensor:
        xs = batch.features.split(batch.sizes.tolist())
        adjacencies: Sequence[Tensor] = batch.dense
        for block in self.blocks:
            xs = self.convolve(block.layers, xs, adjacencies)
            graphs = zip(xs, adjacencies, self.convolve(block.unary, xs, adjacencies), strict=True)
            xs, adjacencies = zip(*(self.pool(block, *graph) for graph in graphs), strict=True)
        return torch.stack(xs)

    def forward(self, batch: Batch, masks: Sequence[Tensor] = ()) -> Tensor:
        """The logits. A mask, if given, stands in for dropout's own random one."""
        maps = nn.functional.max_pool1d(self.first(self.pooled(batch)).relu().mT, 2)
        maps = nn.functional.conv1d(maps, self.second.weight.view(32, 5, 16).mT, self.second.bias)
        rows = self.dense(maps.relu().mT.flatten(1)).relu()
        rows = rows * masks[0] if masks else nn.functional.dropout(rows, self.settings["dropout"], self.training)
        return self.classifier(rows)

    def weights(self) -> dict[str, Tensor]:
        """The parameters and statistics under entrotree's names."""
        head = {"head.first": self.first, "head.second": self.second, "head.dense": self.dense}
        layers = (head | {"classifier": self.classifier}).items()
        named = {f"{name}.{part}": getattr(layer, part) for name, layer in layers for part in ("weight", "bias")}
        for number, block in enumerate(self.blocks, 1):
            named |= stack_weights(f"block_{number}.layer", block.layers)
            named |= stack_weights(f"block_{number}.unary", block.unary)
            if self.settings["iterations"]:
                named[f"block_{number}.compatibility"] = block.compatibility
        return named


class Bucketed(Model):
    """One block with the dense CRF, as fast as we could make it."""

    def layers(self, layers: nn.ModuleList, batch: Batch, rows: Tensor) -> Tensor:
        for layer in layers:
            if self.settings["backbone"] == "gin":
                rows = layer(SparseProduct.apply(*batch.sums, rows))
            elif layer.in_features <= layer.out_features * (1 if rows.requires_grad else 2):
                rows = layer(SparseProduct.apply(*batch.means, rows)).tanh()
            else:
                rows = SparseProduct.apply(*batch.means, layer(rows)).tanh()
        return rows

    def pooled(self, batch: Batch) -> Tensor:
        [block], (shapes, nodes, places) = self.blocks, batch.buckets
        assert "hops" not in self.settings
        features = self.layers(block.layers, batch, batch.features)
        xs, unaries = (
            nn.functional.pad(rows, (0, 0, 0, 1)).index_select(0, nodes).split([math.prod(shape) for shape in shapes])
            for rows in (features, self.layers(block.unary, batch, features))
        )
        pooled = []
        for shape, rows, unary in zip(shapes, xs, unaries, strict=True):
            x, q = self.keys(rows).view(*shape, -1), unary.softmax(-1).view(*shape, -1)
            squares = (x * x).sum(-1, keepdim=True)
            inverses = inverse(x @ x.sum(1)[..., None] - squares)
            scaled, diagonal = x * inverses, squares * inverses
            if shape[1] <= FACTORED:
                w = scaled @ x.mT * (1 - torch.eye(shape[1], device=x.device))
            for _ in range(self.settings["iterations"]):
                messages = w @ q if shape[1] <= FACTORED else torch.baddbmm(-diagonal * q, scaled, x.mT @ q)
                q = torch.addmm(unary, messages.flatten(0, 1), block.compatibility, alpha=-1).softmax(-1).view_as(q)
            pooled.append(self.assignments(q).mT @ rows.view_as(x))
        return torch.cat(pooled)[places]


class Gin(nn.Module):
    """GIN-0 of Xu et al., with the sums of all layers side by side."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.layers, self.dropout = stack("gin", backbone_widths(design)), design["architecture"]["dropout"]
        self.classifier = nn.Linear(sum(backbone_widths(design)), design["classes"])

    def forward(self, batch: Batch, masks: Sequence[Tensor] = ()) -> Tensor:
        levels = [batch.features]
        for layer in self.layers:
            levels.append(layer(SparseProduct.apply(*batch.sums, levels[-1])))
        rows = torch.cat([segment_sum(level, batch.owners, len(batch.sizes)) for level in levels], dim=1)
        return self.classifier(rows * masks[0] if masks else nn.functional.dropout(rows, self.dropout, self.training))

    def weights(self) -> dict[str, Tensor]:
        named = {"classifier.weight": self.classifier.weight, "classifier.bias": self.classifier.bias}
        return named | stack_weights("layer", self.layers)
