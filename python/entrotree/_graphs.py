"""Graphs from files, tables and objects."""

import json
import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, overload

import numpy as np

from . import _native
from ._means import Means, as_json, means
from ._native import Graph
from ._objects import DEFAULT_KEYS, Keys, has_key, library, node_names, prepare
from ._targets import decode


class Graphs(Sequence[Graph]):
    """Graphs that have been converted once and for all. Takes slices, index arrays and masks.

    >>> graphs = as_graphs(["CCO", "c1ccccc1", "CC(=O)O"])
    >>> [graph.num_nodes for graph in graphs[[2, 0]]]
    [4, 3]
    """

    def __init__(self, graphs: Iterable[Graph]) -> None:
        self._graphs = list(graphs)

    def __len__(self) -> int:
        return len(self._graphs)

    def __iter__(self) -> Iterator[Graph]:
        return iter(self._graphs)

    @overload
    def __getitem__(self, index: int) -> Graph: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Graphs": ...
    def __getitem__(self, index: Any) -> "Graph | Graphs":
        if isinstance(index, slice):
            return Graphs(self._graphs[index])
        if np.ndim(index) == 0:
            return self._graphs[int(index)]
        return Graphs(self._graphs[place] for place in np.arange(len(self))[index])

    def __repr__(self) -> str:
        return f"<{len(self)} graphs>"

    @property
    def ids(self) -> list[str]:
        return [graph.id for graph in self]

    def column(self, name: str) -> list[float | str | None]:
        """One of the source's other columns, such as a split."""
        rows = [graph.properties for graph in self]
        if not any(name in row for row in rows):
            raise ValueError(f"the graphs have no column {name!r}; they have {list(rows[0]) if rows else []}")
        return [row.get(name) for row in rows]


def is_table(data: Any) -> bool:
    return hasattr(data, "__arrow_c_stream__") and (hasattr(data, "columns") or hasattr(data, "read_next_batch"))


def as_list(data: Any) -> list[Any]:
    """The graph objects in a sequence, an array or a column."""
    if hasattr(data, "to_data_list"):
        return list(data.to_data_list())
    # Of those libraries' classes, only PyTorch Geometric's data sets and RDKit's suppliers hold many graphs.
    is_many = hasattr(data, "get_summary") or "Supplier" in type(data).__name__
    is_one = isinstance(data, str | bytes | Mapping | Graph) or (library(data) and not is_many)
    if is_one or not np.iterable(data):
        raise TypeError(
            f"expected a sequence of graphs, not one {type(data).__name__}: put it in a list, or use `read`"
        )
    if isinstance(data, np.ndarray) and data.shape[1:] == (1,):
        return list(data[:, 0])
    return list(data.to_pylist() if hasattr(data, "to_pylist") else data)


def convert(data: Any, at_hand: Means, keys: Keys = DEFAULT_KEYS) -> list[Graph]:
    """One graph for each item or row of `data`."""
    if isinstance(data, Graphs):
        return list(data)
    if is_table(data) and len(getattr(data, "columns", ())) == 1:
        data = data.column(0) if hasattr(data, "column_names") else data[data.columns[0]]
    if not is_table(data):
        return _native.convert(prepare(as_list(data), keys), list(keys.items()), at_hand)
    graphs = _native.read_table(data.__arrow_c_stream__(), "{}", at_hand)
    # Answers must line up with the rows.
    if hasattr(data, "__len__") and len(graphs) != len(data):
        raise ValueError(f"the table has {len(data)} rows and {len(graphs)} graphs: pass it through `read` first")
    return graphs


def convert_one(original: Any, at_hand: Means) -> tuple[Graph, list[Any]]:
    """The graph with its nodes named, and those names in the user's own types."""
    (graph,) = convert([original], at_hand)
    names = node_names(original, graph)
    return graph.named([str(name) for name in names]), names


def as_graphs(
    graphs: Any,
    *,
    node_label: Hashable | None = "label",
    node_attributes: Hashable | None = "attributes",
    weight: Hashable | None = "weight",
    edge_label: Hashable | None = "label",
    edge_attributes: Hashable | None = "attributes",
    n_jobs: int | None = -1,
) -> Graphs:
    """Converts graph objects once, so that a search over settings need not do it again and again.

    The keywords name the attributes of NetworkX's and igraph's nodes and edges to read, and `None` reads none.
    """
    asked = dict(zip(DEFAULT_KEYS, [node_label, node_attributes, weight, edge_label, edge_attributes], strict=True))
    keys = {name: key for name, key in asked.items() if key is not None}
    graphs = graphs if is_table(graphs) else as_list(graphs)
    for name, key in keys.items():
        if key != DEFAULT_KEYS[name] and (is_table(graphs) or not any(has_key(one, name, key) for one in graphs)):
            raise ValueError(f"no {name.split('_')[0]} has the attribute {key!r}")
    return Graphs(convert(graphs, means(n_jobs), keys))


@overload
def read(source: Any, *, return_y: Literal[False] = False, **options: Any) -> Graphs: ...
@overload
def read(source: Any, *, return_y: Literal[True], **options: Any) -> tuple[Graphs, np.ndarray]: ...
def read(source: Any, *, return_y: bool = False, **options: Any) -> Graphs | tuple[Graphs, np.ndarray]:
    """Reads anything that the command takes as its INPUT, or an Arrow, pandas or polars table.

    The options are the command's: `format`, `column` (a dictionary from role to name, or to several), `nodes`,
    `graphs`, `repeats`, `bipartite`, `header` and `third_column`; and `n_jobs`. With `return_y`, the targets come too,
    as `predict`, `task` and `split_column` choose them: one value for each graph, or one row.
    """
    at_hand = means(options.pop("n_jobs", -1))
    choice = {name: options.pop(name) for name in ("predict", "task", "split_column") if name in options}
    if choice and not return_y:
        raise ValueError(f"`{next(iter(choice))}` chooses the targets, and so needs `return_y=True`")
    if isinstance(options.get("column"), Mapping):
        options["column"] = [f"{role}={name}" for role, names in options["column"].items() for name in listed(names)]
    if is_table(source):
        graphs = _native.read_table(source.__arrow_c_stream__(), as_json(options), at_hand)
    else:
        graphs = _native.read(os.fspath(source), as_json(options), at_hand)
    if not return_y:
        return Graphs(graphs)
    task, values = _native.read_targets(graphs, as_json(choice | {"predict": listed(choice.get("predict"))}), at_hand)
    return Graphs(graphs), decode(json.loads(task), np.frombuffer(values).reshape(len(graphs), -1))


def listed(names: Any) -> list[Any]:
    """One name is a list of one, whatever commas it has."""
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)
