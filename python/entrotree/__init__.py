"""Learning on graphs and molecules by their encoding trees.

>>> import entrotree as et
>>> et.encoding_tree([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)], height=2).modules()
{0: 0, 1: 0, 2: 0, 3: 1, 4: 1, 5: 1}
"""

from importlib import import_module

from ._native import VERSION as __version__

# Each is imported on first use, since the command needs none of them, and scikit-learn takes a second to load.
_HOMES = {
    "EncodingTree": "_trees",
    "Explanation": "_trained",
    "Graph": "_native",
    "GraphClassifier": "_estimators",
    "GraphEmbedding": "_unlabelled",
    "GraphKernel": "_unlabelled",
    "GraphPredictor": "_estimators",
    "GraphRegressor": "_estimators",
    "Graphs": "_graphs",
    "Report": "_evaluate",
    "Tracker": "_trees",
    "as_graphs": "_graphs",
    "cluster_vectors": "_trees",
    "encoding_tree": "_trees",
    "encoding_trees": "_trees",
    "evaluate": "_evaluate",
    "load": "_load",
    "read": "_graphs",
    "similar": "_unlabelled",
}

__all__ = ["__version__", *_HOMES]  # noqa: PLE0604


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
