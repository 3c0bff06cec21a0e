"""Every spelling of a graph gives the same tree, and a bad one names itself."""

import pickle
from itertools import pairwise

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from conftest import ROOT
from rdkit import Chem
from torch_geometric.data import Batch, Data
from torch_geometric.nn import avg_pool_x

import entrotree as et


def entropy(graph, tree):
    """Equation 1, from the definition."""
    total = graph.size("weight") * 2
    levels = [{node: node for node in graph}, *(tree.modules(level) for level in range(1, tree.height + 1))]
    bits = 0
    for below, above in pairwise(levels):
        for module in set(below.values()):
            members = [node for node in graph if below[node] == module]
            parent = [node for node in graph if above[node] == above[members[0]]]
            shares = nx.volume(graph, members, "weight") / nx.volume(graph, parent, "weight")
            bits -= nx.cut_size(graph, members, weight="weight") / total * np.log2(shares)
    return bits


def spellings(graph):
    edges = np.array(graph.edges)
    weights = [weight for *_, weight in graph.edges(data="weight")]
    table = pd.DataFrame({"source": edges[:, 0], "target": edges[:, 1], "weight": weights})
    both_ways = torch.tensor(np.concatenate([edges, edges[:, ::-1]]).T)
    return [
        graph.to_directed(),
        nx.MultiGraph(graph),
        graph.subgraph(graph),
        igraph.Graph.from_networkx(graph),
        Data(edge_index=both_ways, edge_weight=torch.tensor(weights * 2), num_nodes=len(graph)),
        nx.to_scipy_sparse_array(graph),
        list(graph.edges(data="weight")),
        {"edges": edges, "edge_weights": weights},
        {"edges": edges, "edge_weights": weights, "num_nodes": edges.max() + 1},
        *(et.read(kind)[0] for kind in (table, pa.table(table), pl.from_pandas(table))),
    ]


def partition(tree, level):
    modules = tree.modules(level)
    return {frozenset(int(node) for node in modules if modules[node] == one) for one in modules.values()}


def test_every_spelling_gives_the_same_tree():
    graph = nx.karate_club_graph()
    expected = et.encoding_tree(graph)
    assert expected.entropy == pytest.approx(entropy(graph, expected))
    for spelling in spellings(graph):
        tree = et.encoding_tree(spelling)
        assert tree.entropy == pytest.approx(expected.entropy, abs=1e-12), spelling
        assert [partition(tree, level) for level in (1, 2)] == [partition(expected, level) for level in (1, 2)]


def test_nodes_keep_their_names_and_are_text_in_the_picture():
    graph = nx.relabel_nodes(nx.barbell_graph(3, 0), {0: "<script>", 1: (1, 2), 2: 2.5})
    tree = pickle.loads(pickle.dumps(et.encoding_tree(graph, height=2)))
    assert tree.modules() == {"<script>": 0, (1, 2): 0, 2.5: 0, 3: 1, 4: 1, 5: 1}
    assert "&#60;script&#62;" in tree._repr_svg_() and "<script>" not in tree._repr_svg_()


def test_a_molecule_is_the_same_as_smiles_as_rdkit_and_in_a_table(assays):
    smiles = [*assays["smiles"], "[H]OC(=O)c1ccccc1OC(C)=O", "[Na+].[O-]C(=O)C[N+](=O)[O-]"]
    molecules = [Chem.MolFromSmiles(one) for one in smiles]
    shuffled = [Chem.AddHs(one) for one in molecules]
    shuffled = [
        Chem.RenumberAtoms(one, np.random.default_rng(0).permutation(one.GetNumAtoms()).tolist()) for one in shuffled
    ]
    table = pd.DataFrame({"smiles": smiles, "other": 1.0})
    expected = et.GraphKernel().fit_transform(smiles)
    for spelling in (
        molecules,
        shuffled,
        table,
        table["smiles"],
        pl.from_pandas(table),
        pa.array(smiles),
        np.array(smiles),
    ):
        assert np.array_equal(et.GraphKernel().fit_transform(spelling), expected)

    for molecule, graph, tree in zip(shuffled, et.as_graphs(shuffled), et.encoding_trees(shuffled), strict=True):
        assert tree.nodes == [atom.GetIdx() for atom in molecule.GetAtoms() if atom.GetAtomicNum() > 1]
        assert all(molecule.GetBondBetweenAtoms(tree.nodes[a], tree.nodes[b]) for a, b in graph.edges)


def test_labels_are_read_under_the_name_that_is_given():
    graphs = [nx.path_graph(3), nx.path_graph(3)]
    for graph, elements in zip(graphs, ["CCO", "NNS"], strict=True):
        nx.set_node_attributes(graph, dict(enumerate(elements)), "element")
    for spelling in (graphs, [igraph.Graph.from_networkx(graph) for graph in graphs]):
        assert et.GraphKernel().fit_transform(spelling)[0, 1] == 1
        assert et.GraphKernel().fit_transform(et.as_graphs(spelling, node_label="element"))[0, 1] == 0
        with pytest.raises(ValueError, match="no node has the attribute 'elemnt'"):
            et.as_graphs(spelling, node_label="elemnt")


def half_labelled():
    graph = nx.path_graph(2)
    graph.nodes[0]["label"] = "C"
    return graph


@pytest.mark.parametrize(
    ("bad", "error", "words"),
    [
        (None, TypeError, "NoneType is no graph"),
        (float("nan"), TypeError, "float is no graph"),
        ("C1CC", ValueError, "SMILES"),
        ([(0, -1)], ValueError, "out of range"),
        ([(0, 1, -2.0)], ValueError, "weight"),
        ([("a", "b")], TypeError, "edges"),
        (np.ones((3, 3)), ValueError, "adjacency"),
        ({"edges": [(0, 1)], "colours": [1]}, ValueError, "colours"),
        ({"edges": [], "num_nodes": 10**9}, ValueError, "limit"),
        (half_labelled(), ValueError, "only some of its nodes"),
    ],
)
def test_a_bad_graph_is_named(bad, error, words):
    for before in (1, 300):
        with pytest.raises(error, match=f"graph {before}: .*{words}"):
            et.as_graphs(["CCO"] * before + [bad, "CCO"])


def test_one_graph_is_not_taken_for_a_sequence_of_them():
    for one in ("CCO", nx.path_graph(3), igraph.Graph.Ring(3), Data(edge_index=torch.tensor([[0], [1]]))):
        with pytest.raises(TypeError, match="put it in a list"):
            et.as_graphs(one)
    with pytest.raises(ValueError, match="2 rows and 1 graphs"):
        et.as_graphs(pd.DataFrame({"source": [0, 1], "target": [1, 2]}))


def test_read_gives_a_sequence_with_its_targets(assays, tmp_path):
    graphs, y = et.read(ROOT / "data/molecules.jsonl", return_y=True)
    assert len(graphs) == len(y) == 200 and set(y) == {"safe", "toxic"}
    assert graphs[y == "toxic"].ids == [graph.id for graph, one in zip(graphs, y, strict=True) if one == "toxic"]
    assert graphs[np.array([3, -1])].ids == ["g4", "g200"] and graphs[1:3].ids == ["g2", "g3"]

    assays.rename(columns={"smiles": "structure, drawn"}).to_csv(tmp_path / "assays.csv", index=False)
    reading = {"source": tmp_path / "assays.csv", "column": {"smiles": "structure, drawn"}, "return_y": True}
    graphs, y = et.read(**reading, predict=["solubility", "toxic"])
    assert np.array_equal(y, assays[["solubility", "toxic"]])
    assert pickle.loads(pickle.dumps(graphs)).column("split") == list(assays["split"])
    with pytest.raises(ValueError, match="choose with `predict`"):
        et.read(**reading)
    with pytest.raises(ValueError, match="`colum` is not one of"):
        et.read(tmp_path / "assays.csv", colum={})
    with pytest.raises(FileNotFoundError, match="nowhere.csv"):
        et.read(tmp_path / "nowhere.csv")


def test_cluster_vectors_pool_a_batch(shapes):
    data = [Data(x=torch.rand(20, 3), edge_index=torch.tensor(list(graph.edges)).T) for graph in shapes[0][:5]]
    batch = Batch.from_data_list(data)
    x, owners = batch.x, batch.batch
    for level, clusters in enumerate(et.cluster_vectors(et.encoding_trees(batch)), 1):
        x, owners = avg_pool_x(torch.from_numpy(clusters), x, owners)
        assert owners.bincount().tolist() == [len(set(et.encoding_tree(one).modules(level).values())) for one in data]
    assert owners.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("size", [30, 3000])
def test_a_tracked_tree_has_the_entropy_of_the_present_graph(size):
    graph = nx.relabel_nodes(nx.connected_watts_strogatz_graph(size, 4, 0.1, seed=1), lambda node: (node,))
    tracker = et.Tracker(graph, height=2)
    assert tracker.entropy == pytest.approx(et.encoding_tree(graph, 2).entropy)
    for one in (graph, tracker):
        one.add_edge("new", (0,))
        one.add_edge((3,), (17,), weight=2.5)
        one.remove_node((9,))
    with pytest.raises(ValueError, match="remove_edge"):
        tracker.remove_edge("new", (5,))
    assert sorted(map(str, tracker.tree.nodes)) == sorted(map(str, graph))
    assert tracker.entropy == pytest.approx(entropy(graph, tracker.tree))
