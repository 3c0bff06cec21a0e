"""Encoding trees, of graphs that stay and of one that changes."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from . import _native
from ._graphs import as_list, convert, convert_one, is_table
from ._means import as_json, means
from ._objects import node_names


class EncodingTree:
    """A graph's nested modules. It draws itself in a notebook."""

    def __init__(self, native: _native.Tree, nodes: list[Any]) -> None:
        self._native = native
        self.nodes = nodes
        """The graph's nodes, as it names them. An atom is its index."""

    @property
    def entropy(self) -> float:
        """The graph's structural entropy on this tree, in bits."""
        return self._native.entropy

    @property
    def parents(self) -> list[np.ndarray]:
        """`parents[l][i]` is the parent, in level `l + 1`, of node `i` of level `l`. Level 0 is `nodes`."""
        return [np.array(level, np.int64) for level in self._native.parents]

    @property
    def height(self) -> int:
        return len(self._native.parents)

    def modules(self, level: int = 1) -> dict[Any, int]:
        """Each node's module in `level`: 1 has the smallest, and `height` only the root."""
        parents = self.parents
        if not 1 <= level <= len(parents):
            raise ValueError(f"`level`: expected a whole number from 1 to {len(parents)}")
        modules = parents[0]
        for above in parents[1:level]:
            modules = above[modules]
        return dict(zip(self.nodes, modules.tolist(), strict=True))

    def svg(self) -> str:
        """The picture of `entrotree show`."""
        graph = self._native.graph.named([str(node) for node in self.nodes])
        return _native.Tree(graph, self._native.parents, self.entropy).svg()

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return f"<EncodingTree of {len(self.nodes)} nodes: height {self.height}, {self.entropy:.3f} bits>"


def encoding_trees(
    graphs: Any, height: int = 3, *, effort: str = "default", method: str = "refined", n_jobs: int | None = -1
) -> list[EncodingTree]:
    """The tree of each graph, built on all cores. See `encoding_tree`."""
    at_hand = means(n_jobs)
    originals = convert(graphs, at_hand) if is_table(graphs) else as_list(graphs)
    settings = as_json({"height": height, "effort": effort, "method": method})
    trees = _native.build_trees(convert(originals, at_hand), settings, at_hand)
    return [EncodingTree(tree, node_names(one, tree.graph)) for one, tree in zip(originals, trees, strict=True)]


def encoding_tree(graph: Any, height: int = 3, *, effort: str = "default", method: str = "refined") -> EncodingTree:
    """The tree of that height on which `graph` has the least structural entropy that the search finds.

    >>> tree = encoding_tree([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)], height=2)
    >>> round(tree.entropy, 3)
    1.7
    """
    return encoding_trees([graph], height, effort=effort, method=method, n_jobs=1)[0]


def cluster_vectors(trees: Sequence[EncodingTree]) -> list[np.ndarray]:
    """For each level, the cluster vector of a batch of graphs, as PyTorch Geometric's `avg_pool_x` takes it.

    The trees are those of the batch's graphs, in order. The last vector pools each graph into one row.

    >>> [level.tolist() for level in cluster_vectors(encoding_trees([[(0, 1)], [(0, 1), (1, 2)]], height=1))]
    [[0, 0, 1, 1, 1]]
    """
    vectors = []
    for level in zip(*(tree.parents for tree in trees), strict=True):
        firsts = np.cumsum([0, *(parents.max(initial=-1) + 1 for parents in level)])
        vectors.append(np.concatenate([parents + first for parents, first in zip(level, firsts, strict=False)]))
    return vectors


class Tracker:
    """Keeps one graph's tree current as its edges change, as `entrotree track` does.

    A large graph's tree is repaired, at a cost that follows the change. An event that fails changes nothing.

    >>> tracker = Tracker(height=2)
    >>> for edge in ["ab", "bc", "ac", "cd", "de", "ef", "df"]:
    ...     tracker.add_edge(*edge)
    >>> round(tracker.entropy, 3)
    1.7
    """

    def __init__(self, graph: Any = (), height: int = 3, *, effort: str = "default", method: str = "refined") -> None:
        converted, nodes = convert_one(graph, means(1))
        # The core knows nodes by text, and `1` is not `"1"`.
        self._names = {node: str(place) for place, node in enumerate(nodes)}
        self._nodes = nodes
        named = converted.named([str(place) for place in range(len(nodes))])
        self._native = _native.Tracker(named, as_json({"height": height, "effort": effort, "method": method}))

    def _apply(self, op: str, nodes: dict[str, Hashable], **fields: Any) -> None:
        for role, node in nodes.items():
            if node not in self._names:
                self._names[node] = str(len(self._nodes))
                self._nodes.append(node)
            fields[role] = self._names[node]
        try:
            self._native.apply(as_json({"op": op, "id": "graph", **fields}))
        except ValueError as error:
            known = ", ".join(f"{self._names[node]!r} is {node!r}" for node in nodes.values())
            raise ValueError(f"{op}: {error} ({known})") from None

    def add_edge(self, source: Hashable, target: Hashable, weight: float | None = None) -> None:
        """Adds its ends too, unless the graph's nodes have labels or attributes: then `set_node` comes first."""
        self._apply("add_edge", {"source": source, "target": target}, weight=weight)

    def remove_edge(self, source: Hashable, target: Hashable) -> None:
        self._apply("remove_edge", {"source": source, "target": target})

    def set_weight(self, source: Hashable, target: Hashable, weight: float) -> None:
        self._apply("set_weight", {"source": source, "target": target}, weight=weight)

    def set_node(self, node: Hashable, label: Any = None, attributes: Sequence[float] | None = None) -> None:
        """Changes the node, or adds it."""
        self._apply("set_node", {"node": node}, label=label, attributes=attributes)

    def remove_node(self, node: Hashable) -> None:
        """Removes its edges too."""
        self._apply("remove_node", {"node": node})

    @property
    def entropy(self) -> float:
        """That of the present tree, in bits."""
        return self._native.entropy()

    @property
    def tree(self) -> EncodingTree:
        """A copy of the present tree."""
        tree = self._native.tree()
        return EncodingTree(tree, [self._nodes[int(name)] for name in tree.graph.node_names or []])

    @property
    def graph(self) -> _native.Graph:
        """A copy of the present graph, for a model to predict."""
        return self._native.tree().graph
