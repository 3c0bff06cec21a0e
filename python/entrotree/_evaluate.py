"""Fair estimates of a model's quality."""

import os
from typing import Any

from . import _native
from ._estimators import GraphPredictor
from ._graphs import Graphs, convert, listed, read
from ._means import as_json
from ._targets import Lesson, as_array, text
from ._trained import Page


class Report(Page):
    """The fields of `entrotree evaluate --json`, such as `report["metrics"]["roc_auc"]`."""


def evaluate(
    estimator: GraphPredictor,
    X: Any,
    y: Any = None,
    *,
    split: Any = None,
    groups: Any = None,
    predict: Any = None,
    **options: Any,
) -> Report:
    """Cross-validates `estimator` as `entrotree evaluate` does: each fold chooses its settings without its test graphs.

    `X` is graphs or a path. Without `y`, the targets are the graphs' own, as `predict` chooses them. `split` has
    `train`, `valid` and `test`, or fold numbers, or names such a column. `groups` is as in `fit`. The other options are
    the command's: `folds`, `splits`, `protocol`, `baselines` and `learning_curve`.

    >>> from entrotree import GraphClassifier
    >>> smiles = ["C" * size + end for size in range(1, 21) for end in ("O", "N")]
    >>> evaluate(GraphClassifier(), smiles, [0, 1] * 20, folds=2)["metrics"]["accuracy"]
    1.0
    """
    if not isinstance(estimator, GraphPredictor):
        raise TypeError(f"expected a GraphClassifier or a GraphRegressor first, not a {type(estimator).__name__}")
    spec = estimator._spec()
    at_hand = estimator._means()
    graphs = read(X, n_jobs=estimator.n_jobs) if isinstance(X, str | os.PathLike) else Graphs(convert(X, at_hand))
    split = options.pop("split_column", split)
    if y is None:
        if not all(isinstance(one, str | None) for one in (split, groups)):
            raise ValueError("without `y`, `split` and `groups` are names of the graphs' own columns")
        task = {"classifier": "classify", "regressor": "regress"}.get(estimator.__sklearn_tags__().estimator_type)
        choice = {"predict": listed(predict), "task": task, "split_column": split, "groups": groups}
        lesson = Lesson(choice=as_json(choice))
    elif predict is not None:
        raise ValueError("`predict` chooses among the graphs' own columns, and cannot be used with `y`")
    else:
        lesson = estimator._lesson(graphs, y, None, groups)
        if split is not None:
            lesson.sides = [
                text(side) for side in (graphs.column(split) if isinstance(split, str) else as_array(split))
            ]
    return Report(*_native.evaluate(spec, list(graphs), lesson, as_json(options), at_hand))
