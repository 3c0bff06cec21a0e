"""From a model folder to the estimator that suits it."""

import os

from . import _native
from ._estimators import GraphClassifier, GraphPredictor, GraphRegressor
from ._targets import classes_of
from ._trained import Trained
from ._unlabelled import GraphEmbedding


def load(path: str | os.PathLike[str]) -> GraphClassifier | GraphRegressor | GraphPredictor | GraphEmbedding:
    """Reads a folder that `save`, `entrotree train` or `entrotree embed` wrote.

    Classes come back as whole numbers if they all spell one, and otherwise as text. A pickle keeps their very type.
    """
    model = Trained(_native.Model.load(path))
    if model.manifest["model"] == "embedding":
        embedding = GraphEmbedding(len(model.targets))
        embedding.model_ = model
        return embedding
    are_classes = [classes_of(target) is not None for target in model.targets]
    kind = GraphClassifier if all(are_classes) else GraphPredictor if any(are_classes) else GraphRegressor
    return kind(model.manifest["model"])._adopt(model)
