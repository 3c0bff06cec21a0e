"""Python and the command give the same models and answers, and each loads the other's."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import entrotree as et
from entrotree import _native

SAMPLE = ROOT / "data/molecules.jsonl"
KINDS = ["auto", "wl-et", "wl", "blind", "etl", "structpool", "gin"]


def test_every_option_of_the_command_is_a_parameter():
    parameters = {one.name for one in dataclasses.fields(et.GraphClassifier)} - {"device", "n_jobs", "random_state"}
    assert parameters == {name for name, _ in _native.model_options()}


def files(folder):
    return json.loads(Path(folder, "model.json").read_text())["files"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_classifier_is_the_commands(command, kind):
    options = {"epochs": 3, "device": "cpu"} if kind in KINDS[4:] else {}
    command("train", SAMPLE, "-o", "theirs", "--model", kind, "--seed", 3, *(f"--{k}={v}" for k, v in options.items()))
    graphs, y = et.read(SAMPLE, return_y=True)
    model = et.GraphClassifier(kind, random_state=3, **options).fit(graphs, y)
    model.save("ours")
    assert files("ours") == files("theirs")

    lines = command("classify", "ours", SAMPLE)
    for one in (model, et.load("theirs")):
        assert one.predict(graphs).tolist() == [line["class"] for line in lines]
        assert one.predict_proba(graphs).tolist() == [list(line["scores"].values()) for line in lines]
    (told,) = command("explain", "ours", SAMPLE, "--id", "g2", "--json")
    assert model.explain(graphs[1])["nodes"] == told["nodes"]


@pytest.mark.parametrize("kind", ["auto", "gin"])
def test_a_regressor_is_the_commands(command, assays, kind):
    assays.to_csv("assays.csv", index=False)
    options = {"epochs": 3} if kind == "gin" else {}
    flags = ["--model", kind, "--groups", "scaffold", *(f"--{k}={v}" for k, v in options.items())]
    command("train", "assays.csv", "-o", "theirs", "--predict", "solubility", *flags)
    model = et.GraphRegressor(kind, **options).fit(assays["smiles"], assays["solubility"], groups="scaffold")
    model.save("ours")
    assert files("ours") == files("theirs")
    answers = pd.DataFrame(line["predictions"]["solubility"] for line in command("classify", "theirs", "assays.csv"))
    assert np.array_equal(model.predict(assays), answers["value"])
    assert np.array_equal(model.predict_interval(assays), [answers["low"], answers["high"]])


def test_a_model_of_classes_and_numbers_loads(command, assays):
    assays.to_csv("assays.csv", index=False)
    command("train", "assays.csv", "-o", "model", "--predict", "*")
    lines = command("classify", "model", "assays.csv", "--similarity")
    model = et.load("model")
    answers = model.predict_targets(assays)
    assert answers["toxic"]["class"].tolist() == [line["predictions"]["toxic"]["class"] for line in lines]
    assert answers["solubility"]["high"].tolist() == [line["predictions"]["solubility"]["high"] for line in lines]
    assert model.similarity(assays).tolist() == [line["similarity"] for line in lines]


def test_an_evaluation_is_the_commands(command, assays):
    assays.to_csv("assays.csv", index=False)
    (expected,) = command("evaluate", "assays.csv", "--predict", "toxic", "--split-column", "split", "--json")
    assert et.evaluate(et.GraphClassifier(), "assays.csv", predict="toxic", split="split") == expected
    report = et.evaluate(et.GraphClassifier(), assays["smiles"], assays["toxic"], split=assays["split"])
    assert report == expected and "ROC" in report._repr_html_()


@pytest.mark.parametrize("kernel", ["minmax", "linear", "rbf"])
def test_the_kernel_is_the_commands(command, kernel):
    command("features", SAMPLE, "-o", "counts", "--gram", "gram.npy", "--kernel", kernel)
    graphs = et.read(SAMPLE)
    fitted = et.GraphKernel(kernel)
    assert np.array_equal(fitted.fit_transform(graphs), np.load("gram.npy"))
    assert np.array_equal(fitted.transform(graphs[5:9]), np.load("gram.npy")[5:9])


def test_embeddings_and_neighbours_are_the_commands(command):
    command("embed", SAMPLE, "-o", "embedded", "--dimensions", 16)
    expected = np.stack(pd.read_parquet("embedded")["embedding"])
    graphs = et.read(SAMPLE)
    assert np.array_equal(et.GraphEmbedding(16).fit_transform(graphs), expected)
    assert np.array_equal(et.load("embedded").transform(graphs), expected)

    positions, similarities = et.similar(expected, graphs, top=4, embedding=et.load("embedded"))
    lines = command("similar", "embedded", SAMPLE, "--top", 4)
    assert [graphs[row].ids for row in positions] == [[one["id"] for one in line["similar"]] for line in lines]
    units = expected / np.linalg.norm(expected, axis=1, keepdims=True)
    assert np.allclose(similarities, -np.sort(-units @ units.T)[:, :4], atol=1e-6)
