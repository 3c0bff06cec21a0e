from ._estimators import GraphClassifier, GraphPredictor, GraphRegressor
from ._evaluate import Report, evaluate
from ._graphs import Graphs, as_graphs, read
from ._load import load
from ._native import Graph
from ._trained import Explanation
from ._trees import EncodingTree, Tracker, cluster_vectors, encoding_tree, encoding_trees
from ._unlabelled import GraphEmbedding, GraphKernel, similar

__version__: str

__all__ = [
    "EncodingTree",
    "Explanation",
    "Graph",
    "GraphClassifier",
    "GraphEmbedding",
    "GraphKernel",
    "GraphPredictor",
    "GraphRegressor",
    "Graphs",
    "Report",
    "Tracker",
    "__version__",
    "as_graphs",
    "cluster_vectors",
    "encoding_tree",
    "encoding_trees",
    "evaluate",
    "load",
    "read",
    "similar",
]
