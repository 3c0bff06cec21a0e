"""scikit-learn's contract."""

import pickle
from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import check_array
from sklearn.utils.estimator_checks import parametrize_with_checks

import entrotree as et


def as_graphs(X):
    """The checks give rows of numbers. Each becomes a graph of one node, with those as its attributes and its label."""
    if isinstance(X, et.Graphs):
        return X
    rows = check_array(X, dtype=np.float64)
    return [{"edges": [], "node_attributes": row[None], "node_labels": [int(row[0] > 0)]} for row in rows]


def taking_rows(base):
    """`base` on such rows, so that scikit-learn runs its checks on it."""

    def on_rows(name):
        def method(self, X, *arguments, **options):
            return getattr(base, name)(self, as_graphs(X), *arguments, **options)

        return method

    def fit(self, X, y=None, sample_weight=None):
        return base.fit(self, as_graphs(X), y, sample_weight)

    def tags(self):
        tags = base.__sklearn_tags__(self)
        tags.input_tags.two_d_array = True
        tags.input_tags.string = False
        return tags

    methods = {name: on_rows(name) for name in ("predict", "predict_proba", "transform") if hasattr(base, name)}
    if "predict" in methods:
        methods["fit"] = fit
    else:
        methods["fit"] = lambda self, X, y=None: base.fit(self, as_graphs(X))
        methods["fit"].__name__ = "fit"
        methods["fit_transform"] = lambda self, X, y=None: base.fit_transform(self, et.as_graphs(as_graphs(X)))
    return type(f"Rows{base.__name__}", (base,), {**methods, "__sklearn_tags__": tags, "__module__": __name__})


RowsGraphClassifier = taking_rows(et.GraphClassifier)
RowsGraphRegressor = taking_rows(et.GraphRegressor)
RowsGraphKernel = taking_rows(et.GraphKernel)
RowsGraphEmbedding = taking_rows(et.GraphEmbedding)

NO_COLUMNS = "graphs have no number of columns"
INAPPLICABLE = {
    "check_n_features_in": NO_COLUMNS,
    "check_n_features_in_after_fitting": NO_COLUMNS,
}
# As with scikit-learn's own SVMs and cross-validated models.
REPEATS = {"check_sample_weight_equivalence_on_dense_data": "repeated graphs fall into other inner folds"}
TRANSFORMS = dict.fromkeys(["check_transformer_general"], NO_COLUMNS)


def inapplicable(estimator):
    return INAPPLICABLE | (TRANSFORMS if isinstance(estimator, et.GraphKernel) else REPEATS)


@parametrize_with_checks(
    [RowsGraphClassifier(), RowsGraphRegressor(), RowsGraphKernel(), RowsGraphEmbedding(4)],
    expected_failed_checks=inapplicable,
)
def test_scikit_learns_own_checks(estimator, check):
    try:
        check(estimator)
    except SkipTest as reason:  # such as a method that the estimator need not have
        pytest.xfail(str(reason))


def test_pipelines_and_searches_run_in_several_processes(shapes):
    graphs, y = shapes
    converted = et.as_graphs(graphs)
    assert cross_val_score(et.GraphClassifier(), converted, y, cv=3, n_jobs=2).min() > 0.9
    assert cross_val_score(make_pipeline(et.GraphEmbedding(8), LogisticRegression()), graphs, y, cv=3).min() > 0.9
    pipeline = make_pipeline(et.GraphKernel(), SVC(kernel="precomputed"))
    search = GridSearchCV(pipeline, {"graphkernel__height": np.array([2, 3])}, cv=3, n_jobs=2).fit(converted, y)
    assert search.best_score_ > 0.9
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(graphs), search.predict(converted))


@pytest.mark.parametrize(
    "labels", [[False, True], [10, 9], [-1.0, 2.0], ["10", "9"], ["NA", ""], np.array([3, 4], np.int8)]
)
def test_classes_keep_their_type_and_their_order(shapes, labels):
    y = np.asarray(labels)[np.arange(80) % 2]
    model = pickle.loads(pickle.dumps(et.GraphClassifier("wl").fit(shapes[0], y)))
    assert model.classes_.dtype == y.dtype and np.array_equal(model.classes_, np.unique(y))
    assert np.array_equal(model.predict(shapes[0]), y)
    assert np.array_equal(model.classes_[model.predict_proba(shapes[0]).argmax(axis=1)], y)


def test_several_targets_may_have_gaps(assays):
    y = pd.DataFrame(
        {"toxic": assays["toxic"].astype("Int64"), "wet": np.where(assays["solubility"] > 15, "yes", "no")}
    )
    y = y.mask(np.random.default_rng(0).random(y.shape) < 0.2)
    model = et.GraphClassifier().fit(assays["smiles"], y)
    assert [classes.tolist() for classes in model.classes_] == [[0, 1], ["no", "yes"]]
    assert model.predict(["CSCSCS", "COCOCOCO"]).tolist() == [[1, "no"], [0, "yes"]]
    numbers = np.column_stack([assays["solubility"], -assays["solubility"]])
    numbers[::3, 0] = np.nan
    assert np.allclose(et.GraphRegressor().fit(assays["smiles"], numbers).predict(["CCOCCOC"]), [[20, -20]], atol=3)


@pytest.mark.parametrize(("kind", "copies"), [("auto", 1), ("auto", 110), ("wl-et", 1), ("gin", 4)])
def test_weights_decide_between_graphs_that_disagree(kind, copies):
    smiles = ["C" * size + "O" for size in range(1, 21)] * 2 * copies
    y = np.tile(np.repeat([0.0, 10.0], 20), copies)
    options = {"epochs": 20, "validation": 0, "dropout": 0} if kind == "gin" else {}
    model = et.GraphRegressor(kind, **options, **({"c": 100} if kind == "wl-et" else {}))
    low, high = (
        clone(model).fit(smiles, y, np.where(y == heavy, 9, 1)).predict(smiles[:20]).mean() for heavy in (0, 10)
    )
    assert low < 3 and high > 7


def test_mistakes_are_errors_that_name_them(shapes):
    graphs, y = shapes
    with pytest.raises(NotFittedError):
        et.GraphRegressor().predict(graphs)
    for model, words in [
        (et.GraphClassifier("forest"), "`model`: expected one of"),
        (et.GraphClassifier(height=0), "`height`"),
        (et.GraphClassifier(epochs=3), "`epochs` belongs to"),
        (et.GraphClassifier(n_jobs=0), "`n_jobs`"),
        (et.GraphClassifier(class_weight={"star": 2}), "star"),
        (et.GraphKernel(height=99), "`height`"),
        (et.GraphEmbedding(0), "`dimensions`"),
    ]:
        with pytest.raises(ValueError, match=words):
            model.fit(graphs, y)
    with pytest.raises(ValueError, match="only neural models"):
        et.GraphClassifier().fit(graphs, y).set_params(device="cuda").predict(graphs)
    with pytest.raises(ValueError, match="80 graphs, and targets for 10"):
        et.GraphClassifier().fit(graphs, y[:10])
    with pytest.raises(ValueError, match="graph 1: the model needs node labels"):
        et.GraphRegressor().fit(["C" * size for size in range(1, 60)], range(1, 60)).predict(["CC", graphs[0]])
