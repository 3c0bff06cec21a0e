"""What needs no labels: kernels, embeddings and the search among them."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from . import _native
from ._base import GraphEstimator, ModelEstimator
from ._graphs import Graphs, convert
from ._means import as_json, means
from ._trained import Trained


@dataclass(eq=False, repr=False)
class GraphKernel(TransformerMixin, GraphEstimator):
    """The WL-ET kernel, for `SVC(kernel="precomputed")` and its like. `kernel` is `minmax`, `linear` or `rbf`.

    `fit_transform` gives the Gram matrix, and `transform` a row for each new graph against the fitted ones.

    >>> GraphKernel().fit_transform(["CCO", "OCC", "c1ccccc1"])[0].tolist()
    [1.0, 1.0, 0.0]
    """

    kernel: str = "minmax"
    _: KW_ONLY
    gamma: str | float = "scale"
    height: int = 3
    effort: str = "default"
    method: str = "refined"
    leaves: str = "both"
    n_jobs: int | None = -1

    def fit(self, X: Any, y: Any = None) -> Self:
        spec = as_json({"kernel": self.kernel, "gamma": self.gamma, "leaves": self.leaves})
        trees = as_json({"height": self.height, "effort": self.effort, "method": self.method})
        graphs = convert(X, means(self.n_jobs))
        self._native: _native.Kernel | None = _native.Kernel(spec, trees, graphs, means(self.n_jobs))
        self._settings = spec, trees
        self.graphs_ = Graphs(graphs)
        return self

    def __getstate__(self) -> dict[str, Any]:
        # The counts are made again from the graphs.
        return {name: None if name == "_native" else value for name, value in super().__getstate__().items()}

    def _kernel(self) -> _native.Kernel:
        graphs = self._fitted("graphs_")
        self._native = self._native or _native.Kernel(*self._settings, list(graphs), means(self.n_jobs))
        return self._native

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return np.frombuffer(self.fit(X)._kernel().gram(means(self.n_jobs))).reshape(-1, len(self.graphs_))

    def transform(self, X: Any) -> np.ndarray:
        at_hand = means(self.n_jobs)
        return np.frombuffer(self._kernel().compare(convert(X, at_hand), at_hand)).reshape(-1, len(self.graphs_))


@dataclass(eq=False, repr=False)
class GraphEmbedding(TransformerMixin, ModelEstimator):
    """A vector of `float32` for each graph, as `entrotree embed` gives it.

    >>> GraphEmbedding(n_components=2).fit_transform(["CCO", "CCN", "c1ccccc1"]).shape
    (3, 2)
    """

    n_components: int = 128
    _: KW_ONLY
    no_attributes: bool = False
    height: int | None = None
    effort: str | None = None
    method: str | None = None
    leaves: str | None = None
    n_jobs: int | None = -1
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        at_hand = means(self.n_jobs, self.random_state)
        spec = {name: getattr(self, name) for name in ("no_attributes", "height", "effort", "method", "leaves")}
        spec["dimensions"] = self.n_components
        self.model_ = Trained(_native.embedding(as_json(spec), convert(X, at_hand), at_hand))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        graphs = Graphs(convert(X, means(self.n_jobs)))
        return self.fit(graphs).transform(graphs)

    def transform(self, X: Any) -> np.ndarray:
        return self._model.rows(X, means(self.n_jobs)).astype(np.float32)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"graphembedding{target['name']}" for target in self._model.targets], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def similar(
    library: Any, queries: Any, top: int = 10, *, embedding: GraphEmbedding | None = None, n_jobs: int | None = -1
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the positions in `library` of the `top` graphs that are most like it, and their similarities.

    Both are graphs, or matrices that `embedding.transform` gave. Without an `embedding`, one is fitted to the library.

    >>> positions, similarities = similar(["c1ccccc1", "CCCCO", "CCN"], ["CCCO"], top=1)
    >>> positions.tolist()
    [[1]]
    """

    def is_embedded(data: Any) -> bool:
        return isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind == "f"

    if top < 1:
        raise ValueError("`top`: expected a whole number of at least 1")
    if not is_embedded(library):
        library = Graphs(convert(library, means(n_jobs)))
        embedding = embedding or GraphEmbedding(n_jobs=n_jobs).fit(library)
        library = embedding.transform(library)
    if not is_embedded(queries):
        if embedding is None:
            raise ValueError("the library is embedded already, so pass the `embedding` that did it")
        queries = embedding.transform(queries)
    if library.shape[1] != queries.shape[1] or not library.size:
        raise ValueError(f"the library has the shape {library.shape}, and the queries {queries.shape}")
    matrices = [np.ascontiguousarray(matrix, np.float32) for matrix in (library, queries)]
    if not all(np.isfinite(matrix).all() for matrix in matrices):
        raise ValueError("an embedding holds a number that is not finite")
    top = min(top, len(library))
    found = np.frombuffer(_native.search(matrices[0], matrices[1], top, means(n_jobs))).reshape(-1, top, 2)
    return found[:, :, 0].astype(np.intp), found[:, :, 1]
