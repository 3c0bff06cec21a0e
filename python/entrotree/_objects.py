"""Other libraries' graphs, as something that the core converts. No library is imported that the user has not."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ._native import Graph

# For each of a graph's lists, the attribute of the nodes or edges that has its entries.
Keys = dict[str, Hashable]

DEFAULT_KEYS: Keys = {
    "node_labels": "label",
    "node_attributes": "attributes",
    "edge_weights": "weight",
    "edge_labels": "label",
    "edge_attributes": "attributes",
}

KINDS = "SMILES, RDKit, NetworkX, igraph, PyTorch Geometric, a SciPy sparse matrix, or a list of edges"


def numbers(values: Any) -> Any:
    """An array in one of the two types that the core reads at once. Text stays a list."""
    array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if array.dtype.kind in "biuf":
        return np.ascontiguousarray(array, np.float64 if array.dtype.kind == "f" else np.int64)
    return values.tolist() if isinstance(values, np.ndarray) else values


def from_igraph(graph: Any, keys: Keys) -> dict[str, Any]:
    fields = {"num_nodes": graph.vcount(), "edges": numbers(graph.get_edgelist())}
    for name, key in keys.items():
        owners = graph.vs if name.startswith("node") else graph.es
        if key in owners.attributes():
            fields[name] = owners[key]
    return fields


def from_geometric(data: Any, _: Keys) -> dict[str, Any]:
    lists = {name: getattr(data, name, None) for name in ("edge_index", "x", "edge_attr", "edge_weight")}
    if lists["edge_index"] is None:
        raise ValueError("it has no `edge_index`")
    return {"num_nodes": data.num_nodes} | {name: numbers(one) for name, one in lists.items() if one is not None}


def from_matrix(matrix: Any, _: Keys) -> dict[str, Any]:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"an adjacency matrix is square, and this has the shape {matrix.shape}")
    entries = matrix.tocsr().tocoo()
    fields = {"num_nodes": matrix.shape[0], "edge_index": numbers([entries.row, entries.col])}
    return fields if (entries.data == 1).all() else fields | {"edge_weights": numbers(entries.data)}


def from_molecule(molecule: Any, _: Keys) -> tuple[str, list[int]]:
    from rdkit import Chem

    smiles = Chem.MolToSmiles(molecule, canonical=False, isomericSmiles=False)
    if not smiles:
        raise ValueError("the molecule has no atoms")
    order = molecule.GetProp("_smilesAtomOutputOrder").strip("[],")
    return smiles, [int(index) for index in order.split(",")]


def from_array(edges: np.ndarray, _: Keys) -> dict[str, Any]:
    if edges.size and edges.shape[1:] != (2,):
        raise ValueError(
            f"an array of edges has two columns, and this has the shape {edges.shape}: "
            "pass an adjacency matrix as scipy.sparse.csr_array(matrix), or an edge_index as {'edge_index': array}"
        )
    return {"edges": numbers(edges.reshape(-1, 2))}


def from_edges(edges: Any, _: Keys) -> dict[str, Any]:
    return {"edges": edges}


def from_fields(fields: dict[str, Any], _: Keys) -> dict[str, Any]:
    return {
        name: one if name == "num_nodes" or isinstance(one, list | int) else numbers(one)
        for name, one in fields.items()
    }


def as_it_is(graph: Any, _: Keys) -> Any:
    return graph


def library(graph: Any) -> str:
    kind: Any = type(graph)
    return library_of(kind)


@functools.cache
def library_of(kind: type) -> str:
    """The library that the class, or one of its bases, comes from."""
    modules = [base.__module__ for base in kind.__mro__]
    known = ("networkx", "igraph", "torch_geometric", "scipy.sparse", "rdkit")
    return next((name for name in known if any(module.startswith(name) for module in modules)), "")


@functools.cache
def converter(kind: type) -> Callable[[Any, Keys], Any]:
    by_library = {
        "networkx": as_it_is,
        "igraph": from_igraph,
        "torch_geometric": from_geometric,
        "scipy.sparse": from_matrix,
        "rdkit": from_molecule,
    }
    if library_of(kind):
        return by_library[library_of(kind)]
    if issubclass(kind, Graph | str):
        return as_it_is
    if issubclass(kind, np.ndarray):
        return from_array
    if issubclass(kind, dict):
        return from_fields
    if issubclass(kind, list | tuple):
        return from_edges
    raise TypeError(f"a {kind.__name__} is no graph: pass {KINDS}")


def prepare(objects: list[Any], keys: Keys) -> list[Any]:
    prepared = []
    for index, graph in enumerate(objects):
        try:
            kind: Any = type(graph)
            prepared.append(converter(kind)(graph, keys))
        except (TypeError, ValueError) as error:
            raise (TypeError if isinstance(error, TypeError) else ValueError)(f"graph {index}: {error}") from error
    return prepared


def has_key(graph: Any, name: str, key: Hashable) -> bool:
    """Whether any of a graph's nodes or edges has the attribute `key`, as the list `name` would take it."""
    of_nodes = name.startswith("node")
    if library(graph) == "networkx":
        return any(key in item[-1] for item in (graph.nodes if of_nodes else graph.edges)(data=True))
    return library(graph) == "igraph" and key in (graph.vs if of_nodes else graph.es).attributes()


def node_names(original: Any, graph: Graph) -> list[Any]:
    """Each node of `graph` as its `original` knows it. An atom is known by its index."""
    if library(original) == "networkx":
        return list(original)
    if library(original) == "igraph" and "name" in original.vs.attributes():
        return list(original.vs["name"])
    if graph.node_names is None:
        return list(range(graph.num_nodes))
    is_molecule = isinstance(original, str) or library(original) == "rdkit"
    return [int(name) if is_molecule else name for name in graph.node_names]
