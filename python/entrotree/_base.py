"""What all the estimators share."""

import os
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ._trained import Trained


class GraphEstimator(BaseEstimator):
    """An estimator whose `X` is a sequence of graphs."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    def _fitted(self, attribute: str) -> Any:
        if attribute not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call `fit` first.")
        return vars(self)[attribute]


class ModelEstimator(GraphEstimator):
    """One whose fitted state is a model folder."""

    model_: Trained

    @property
    def _model(self) -> Trained:
        model: Trained = self._fitted("model_")
        return model

    @property
    def manifest_(self) -> dict[str, Any]:
        """What `model.json` says: the targets, the chosen settings, and their score on the held-out graphs."""
        return self._model.manifest

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a model folder, which `load` and the command read."""
        self._model.native.save(path, overwrite)
