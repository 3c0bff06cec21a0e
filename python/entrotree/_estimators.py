"""Classification and regression, by scikit-learn's contract."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from . import _native
from ._base import ModelEstimator
from ._graphs import Graphs, convert
from ._options import ModelOptions
from ._targets import Column, Lesson, as_labels, classes_of, codes, of_classes, of_numbers, split, stacked, text
from ._trained import Explanation, Trained


class GraphPredictor(ModelOptions, ModelEstimator):
    """What classifiers and regressors share, and what `load` gives for a model of both classes and numbers.

    The parameters are the options of `entrotree train`, with `_` for `-`. `None` is the model's default, and a list of
    values is a grid from which validation chooses. `n_jobs` and `random_state` are as in scikit-learn.
    """

    def _columns(self, y: Any) -> list[Column]:
        raise TypeError("this model was trained on both classes and numbers: fit a GraphClassifier or a GraphRegressor")

    def _lesson(self, graphs: Graphs, y: Any, sample_weight: Any, groups: Any) -> Lesson:
        lesson = Lesson(self._columns(y))
        if isinstance(groups, str) and groups == "scaffold":
            lesson.by_scaffold = True
        elif groups is not None:
            lesson.groups = codes(graphs.column(groups) if isinstance(groups, str) else groups)
        if sample_weight is not None:
            weights = np.asarray(sample_weight, np.float64)
            if weights.ndim > 1:
                raise ValueError(f"`sample_weight` has one number for each graph, not the shape {weights.shape}")
            lesson.weights = (weights if weights.ndim else np.full(len(graphs), weights)).tolist()
        return lesson

    def _adopt(self, model: Trained, columns: list[Column] | None = None) -> Self:
        self.model_ = model
        self.target_names_ = [target["name"] for target in model.targets]
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Trains on the graphs `X`. `y` has one column or many, with NaN or None for a missing value.

        `groups` has a key for each graph, or names a column of the graphs' source, or is `"scaffold"`. A group stays
        on one side of the inner splits that choose the settings and calibrate the answers.
        """
        spec = self._spec()
        at_hand = self._means()
        graphs = Graphs(convert(X, at_hand))
        lesson = self._lesson(graphs, y, sample_weight, groups)
        return self._adopt(Trained(_native.fit(spec, list(graphs), lesson, at_hand)), lesson.columns)

    def predict_targets(self, X: Any) -> dict[str, dict[str, Any]]:
        """For each target by name, what the command prints: `class` and `scores`, or `value`, `low` and `high`."""
        answers: dict[str, dict[str, Any]] = {}
        model = self._model
        for place, (target, rows) in enumerate(zip(model.targets, model.scores(X, self._means()), strict=True)):
            if classes := classes_of(target):
                scores = dict(zip(classes, rows.T, strict=True))
                answers[target["name"]] = {"class": np.array(classes)[rows.argmax(axis=1)], "scores": scores}
            else:
                value = rows[:, 0]
                reach = model.half_width(place)
                answers[target["name"]] = {"value": value, "low": value - reach, "high": value + reach}
        return answers

    def similarity(self, X: Any) -> np.ndarray:
        """How like the nearest training graph each graph is, from 0 to 1. Predictions for unlike ones are less sure."""
        if not self._model.native.has_similarity:
            raise ValueError("this model cannot give a similarity: use the default model, or `similar`")
        return self._model.rows(X, self._means(), similarity=True)[:, -1]

    def explain(self, graph: Any, *, predict: str | None = None, label: Any = None) -> Explanation:
        """Which parts of one graph gave it its prediction. `predict` names the target, and `label` the class."""
        return self._model.explain(graph, predict, None if label is None else text(label), self._means())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class GraphClassifier(ClassifierMixin, GraphPredictor):
    """Predicts one class for each graph, or one for each of many targets. See `GraphPredictor` for the parameters.

    >>> smiles = ["C" * size + end for size in range(1, 21) for end in ("O", "N")]
    >>> model = GraphClassifier().fit(smiles, ["alcohol", "amine"] * 20)
    >>> model.predict(["CC(C)CO"]).tolist()
    ['alcohol']
    """

    def _columns(self, y: Any) -> list[Column]:
        return [of_classes(name, values) for name, values in split(y, "class").items()]

    def _adopt(self, model: Trained, columns: list[Column] | None = None) -> Self:
        own = [classes_of(target) or [] for target in model.targets]
        given = [column.classes or [] for column in columns] if columns else own
        self._labels = [column.labels for column in columns] if columns else [as_labels(classes) for classes in own]
        # The place in the model's scores of each of the user's classes.
        self._places = [[ours.index(name) for name in theirs] for ours, theirs in zip(own, given, strict=True)]
        self.classes_ = self._labels[0] if len(own) == 1 else self._labels
        return super()._adopt(model)

    def _probabilities(self, X: Any) -> list[np.ndarray]:
        scores = self._model.scores(X, self._means())
        return [rows[:, places] for rows, places in zip(scores, self._places, strict=True)]

    def predict_proba(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """Calibrated probabilities, in the order of `classes_`. For several targets, a list with an array for each."""
        probabilities = self._probabilities(X)
        return probabilities[0] if len(probabilities) == 1 else probabilities

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each graph. For several targets, a column for each."""
        probabilities = self._probabilities(X)
        pairs = zip(self._labels, probabilities, strict=True)
        return stacked([np.asarray(labels)[rows.argmax(axis=1)] for labels, rows in pairs])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class GraphRegressor(RegressorMixin, GraphPredictor):
    """Predicts one number for each graph, or many. See `GraphPredictor` for the parameters.

    >>> sizes = range(1, 41)
    >>> model = GraphRegressor().fit(["C" * size + "O" for size in sizes], [18 + 14 * size for size in sizes])
    >>> round(model.predict(["C" * 20 + "O"])[0], -1).item()
    300.0
    """

    def _columns(self, y: Any) -> list[Column]:
        return [of_numbers(name, values) for name, values in split(y, "target").items()]

    def predict(self, X: Any) -> np.ndarray:
        """The value of each graph. For several targets, a column for each."""
        rows = self._model.rows(X, self._means())
        return rows[:, 0] if rows.shape[1] == 1 else rows

    def predict_interval(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of a conformal 90% interval, shaped as `predict`. NaN if too few graphs were held out."""
        values = self.predict(X)
        reach = np.array([self._model.half_width(target) for target in range(len(self.target_names_))])
        return values - reach, values + reach
