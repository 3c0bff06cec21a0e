//! Every source gives the same rows for the same graphs, and keeps all that it says.

use entrotree::graph::Graph;
use entrotree::tree::{TreeBuilder, TreeSettings};
use petgraph::graph::DiGraph;
use serde_json::json;

use crate::common::{gzip, run_piped, text};
use crate::sample;
use crate::scratch::{Files, Scratch, assert_has, assert_same, column, rows, zip};

/// Enough for several chunks in every format.
const GRAPHS: usize = 400;

fn gzipped(files: Files) -> Files {
    files.into_iter().map(|(name, content)| (name + ".gz", gzip(content))).collect()
}

fn one_way(mut tu: Files) -> Files {
    let falls = |row: &&str| row.split(", ").map(|node| node.trim().parse::<u32>().unwrap()).is_sorted_by(|a, b| a > b);
    tu[0].1 = str::from_utf8(&tu[0].1).unwrap().split_inclusive('\n').filter(falls).collect::<String>().into();
    tu
}

#[test]
fn every_source_gives_the_same_rows() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(GRAPHS));
    let (run, converted) = scratch.run(&scratch.file("g.jsonl", sample::jsonl(&graphs)), &[]);
    run.ok();
    let expected = rows(&converted);
    assert_eq!(expected.len(), GRAPHS);
    (0..GRAPHS).for_each(|index| assert_has(&expected[index], graphs[index].row(index)));

    let halves = [("a.parquet", &graphs[..150]), ("b.parquet", &graphs[150..])];
    for input in [
        scratch.file("g.jsonl.gz", gzip(sample::jsonl(&graphs))),
        scratch.file("pyg.jsonl", sample::pytorch_geometric(&graphs)),
        scratch.file("no extension", sample::jsonl(&graphs)),
        scratch.file("dgcnn.txt", sample::dgcnn(&graphs)),
        scratch.file("dgcnn.TXT.GZ", gzip(sample::dgcnn(&graphs))),
        scratch.folder(&sample::tu(&graphs, false)),
        scratch.folder(&sample::tu(&graphs, true)),
        scratch.folder(&one_way(sample::tu(&graphs, false))),
        scratch.folder(&gzipped(sample::tu(&graphs, false))),
        scratch.file("tu.zip", zip("S//", &sample::tu(&graphs, false))),
        scratch.file("unsorted.zip", zip("", &sample::tu(&graphs, true))),
        scratch.folder(&sample::ogb(&graphs)),
        scratch.folder(&gzipped(sample::ogb(&graphs))).join("raw"),
        scratch.file("ogb.zip", zip("set/", &gzipped(sample::ogb(&graphs)))),
        scratch.file("one group.parquet", sample::parquet(&graphs, GRAPHS)),
        scratch.file("many groups.parquet", sample::parquet(&graphs, 7)),
        scratch.folder(&halves.map(|(name, graphs)| (name, sample::parquet(graphs, 64)))),
        scratch.file("g.arrow", sample::arrow_file(&graphs)),
        scratch.file("g.arrows", sample::arrow_stream(&graphs)),
        converted.join("part-00000000.parquet"),
        converted,
    ] {
        assert_same(&scratch.rows(&input, &[]), &expected, text(&input));
    }

    for (case, bytes, options) in [
        ("JSON Lines", sample::jsonl(&graphs), &[][..]),
        ("gzip", gzip(sample::jsonl(&graphs)), &["-"]),
        ("DGCNN", sample::dgcnn(&graphs), &["--format", "dgcnn"]),
        ("Arrow", sample::arrow_stream(&graphs), &[]),
        ("Parquet", sample::parquet(&graphs, 64), &[]),
    ] {
        let output = scratch.path("out");
        run_piped(&[&["convert", "-o", text(&output)], options].concat(), &bytes).ok();
        assert_same(&rows(&output), &expected, case);
    }
}

#[test]
fn edge_lists_and_petgraph_give_the_same_trees() {
    let scratch = Scratch::new();
    let edges = [(0, 1, 2.0), (1, 2, 0.5), (0, 2, 1.0), (2, 3, 0.25), (3, 4, 3.0), (4, 5, 1.0), (3, 5, 1.5)];
    let expected = &scratch.rows(&scratch.file("g.jsonl", json!({"edges": edges}).to_string()), &[])[0];
    let same =
        ["edge_index", "edge_weights", "parents", "entropy"].map(|name| (name.to_owned(), expected[name].clone()));
    let same = serde_json::Value::Object(same.into_iter().collect());

    let list = |separator: &str| edges.map(|(a, b, w)| format!("n{a}{separator}n{b}{separator}{w}\n")).concat();
    for (name, content, options) in [
        ("g.edges", list(" ").into_bytes(), &["--third-column", "weight"][..]),
        ("g.csv", format!("source,target,weight\n{}", list(",")).into(), &[]),
        ("g.tsv.gz", gzip(format!("# from\tto\tweight\n{}", list("\t"))), &[]),
        ("g.cites", format!("u v w\n{}", list(" ")).into(), &[]),
    ] {
        let row = &scratch.rows(&scratch.file(name, content), options)[0];
        assert_has(row, same.clone());
        assert_has(row, json!({"id": "g", "node_names": ["n0", "n1", "n2", "n3", "n4", "n5"]}));
    }

    let mut directed = DiGraph::<(), f64>::from_edges(edges);
    directed.add_edge(1.into(), 0.into(), 2.0);
    let graph = Graph::from_weighted_petgraph(&directed, |edge| *edge.weight()).unwrap();
    let tree = TreeBuilder::default().build(&graph, TreeSettings::default());
    assert_has(expected, json!({"parents": tree.parents(), "entropy": tree.entropy()}));
}

#[test]
fn tu_lines_of_every_length_read_alike() {
    // Past 10,000 nodes, so that numbers grow a digit within a graph.
    let (scratch, graphs) = (Scratch::new(), sample::graphs(900));
    for (separator, end) in [(", ", "\n"), (",", "\r\n"), ("\t", "\n")] {
        let mut files = sample::tu(&graphs, false);
        files.iter_mut().for_each(|(_, bytes)| {
            *bytes = str::from_utf8(bytes).unwrap().replace(", ", separator).replace('\n', end).into();
        });
        let found = scratch.rows(&scratch.folder(&files), &["--height", "1"]);
        (0..graphs.len()).for_each(|index| assert_has(&found[index], graphs[index].row(index)));
    }
}

#[test]
fn two_joined_triangles_give_1_700_bits() {
    let scratch = Scratch::new();
    let row = &scratch.rows(&scratch.file("g.txt", "a b\nb c\na c\nc d\nd e\ne f\nd f\n"), &["--height", "2"])[0];
    assert!((row["entropy"].as_f64().unwrap() - 1.700).abs() < 0.001, "{row}");
    assert_eq!(row["parents"], json!([[0, 0, 0, 1, 1, 1], [0, 0]]));
}

#[test]
fn a_third_column_is_a_weight_only_if_something_says_so() {
    let scratch = Scratch::new();
    let bare = scratch.file("g.txt", "5 7 100\n7 9 200\n");
    scratch.refuses(&bare, &[], &["g.txt, line 1", "ambiguous", "--third-column"]);
    for (meaning, expected) in [
        ("weight", json!({"edge_weights": [100.0, 200.0], "edge_attributes": null})),
        ("attribute", json!({"edge_weights": null, "edge_attributes": [[100.0], [200.0]]})),
        ("label", json!({"edge_weights": null, "edge_label_texts": ["100", "200"]})),
        ("ignore", json!({"edge_weights": null, "edge_attributes": null, "edge_label_texts": null})),
    ] {
        assert_has(&scratch.rows(&bare, &["--third-column", meaning])[0], expected);
    }
    let timed = scratch.rows(&scratch.file("g.txt", "src dst time\n5 7 100\n7 9 200\n"), &[]);
    assert_has(&timed[0], json!({"edge_weights": null, "edge_attributes": [[100.0], [200.0]]}));
    let networkx = scratch.rows(&scratch.file("g.edges", "5 7 {'weight': 2.5, 'kind': 'a b'}\n7 9 {}\n"), &[]);
    assert_has(&networkx[0], json!({"edge_weights": [2.5, 1.0], "node_names": ["5", "7", "9"]}));
}

#[test]
fn a_folder_of_edge_lists_is_a_data_set() {
    let scratch = Scratch::new();
    let by_folder =
        [("safe/g10.edges", "0 1"), ("safe/g2.edges", ""), ("toxic/g1.csv", "a,b\nb,c"), ("README.txt", "x")];
    for input in [scratch.folder(&by_folder), scratch.file("set.zip", zip("set/", &by_folder))] {
        let rows = scratch.rows(&input, &[]);
        assert_eq!(column(&rows, "id"), json!(["safe/g2", "safe/g10", "toxic/g1"]));
        assert_eq!(column(&rows, "class"), json!(["safe", "safe", "toxic"]));
        assert_eq!(column(&rows, "num_edges"), json!([0, 1, 2]));
    }
    let by_file = [("a.txt", "0 1"), ("b.txt", "0 1"), ("c.txt", "0 1"), ("classes.csv", "id,class\nb.txt,1.0\na,x")];
    assert_eq!(column(&scratch.rows(&scratch.folder(&by_file), &[]), "class"), json!(["x", "1", null]));
}

#[test]
fn a_graph_column_splits_an_edge_list() {
    let scratch = Scratch::new();
    let table = "Graph ID,source,target,weight,class\n7,a,b,1,x\ng2,a,c,2,1.0\n7.0,b,c,3,\ng2,c,a,2,1\n";
    let found = scratch.rows(&scratch.file("g.csv", table), &[]);
    assert_eq!(found.len(), 2);
    assert_has(&found[0], json!({"id": "7", "class": "x", "node_names": ["a", "b", "c"], "edge_weights": [1.0, 3.0]}));
    assert_has(&found[1], json!({"id": "g2", "index": 1, "class": "1", "num_edges": 1, "edge_attributes": null}));
    for (row, cause) in [("7,c,d,1,y", "another class"), ("7,c,d,-1,x", "not a finite"), (",c,d,1,x", "no graph")] {
        scratch.refuses(&scratch.file("g.csv", format!("{table}{row}")), &[], &["g.csv, line 6:", cause]);
    }
    assert_same(&scratch.rows(&scratch.folder(&[("g.csv", table)]), &[]), &found, "as the only part of a table");
}

#[test]
fn a_folder_names_the_files_that_are_not_read_and_never_reads_its_own_output() {
    let (scratch, mut files) = (Scratch::new(), sample::tu(&sample::graphs(5), false));
    files.push(("more.jsonl".into(), Vec::new()));
    scratch.run(&scratch.folder(&files), &[]).0.ends(0, &["ignored the file \"more.jsonl\""]);

    let folder = scratch.folder(&[("a.edges", "0 1")]);
    crate::scratch::convert(&folder, &folder.join("out"), &[]).ok();
    std::fs::write(folder.join("b.edges"), "0 1").unwrap();
    assert_eq!(column(&scratch.rows(&folder, &[]), "id"), json!(["a", "b"]));
}

#[test]
fn all_optional_tu_files_are_kept() {
    let scratch = Scratch::new();
    let (run, output) = scratch.run(
        &scratch.folder(&[
            ("S_A.txt", "1, 2\n2, 1\n2, 3\n3, 3\n1, 2\n5, 4\n"),
            ("S_graph_indicator.txt", "1\n1\n1\n3\n3\n"),
            ("S_graph_labels.txt", "+1\n-1\n5\n"),
            ("S_graph_attributes.txt", "0.5\n1e3\n-2\n"),
            ("S_node_labels.txt", "0, 1\n0, 1, 7, 1\n2\n3\n4\n"),
            ("S_node_attributes.txt", "1.5, 2\n  3, 4\n5,6\n7, 8\n9, 1e-1\n"),
            ("S_edge_labels.txt", "1\n1\n2\n3\n4\n5\n"),
            ("S_edge_attributes.txt", "0.1\n0.1\n0.2\n0.3\n0.4\n0.5\n"),
        ]),
        &["--json"],
    );
    assert_has(&run.ok().json(), json!({"graphs": 3, "merged_edges": 2, "self_loops": 1, "graphs_without_nodes": 1}));
    let found = rows(&output);
    assert_has(
        &found[0],
        json!({
            "class": "1", "targets": [0.5], "node_labels": [[0, 1], [0, 1, 7, 1], [2]],
            "node_attributes": [[1.5, 2.0], [3.0, 4.0], [5.0, 6.0]],
            "edge_index": [[0, 1], [1, 2]], "edge_labels": [[1], [2]], "edge_attributes": [[0.1], [0.2]],
            "extra_edge_index": [[0, 2], [1, 2]], "extra_edge_labels": [[4], [3]],
            "extra_edge_attributes": [[0.4], [0.3]], "edge_weights": null,
        }),
    );
    assert_has(&found[1], json!({"id": "2", "class": "-1", "num_nodes": 0, "entropy": 0.0, "parents": [[], [], []]}));
    assert_has(&found[2], json!({"id": "3", "edge_index": [[0], [1]], "edge_labels": [[5]], "entropy": 1.0}));
    assert_same(&scratch.rows(&output, &[]), &found, "converted again");
}

#[test]
fn all_json_fields_are_kept() {
    let scratch = Scratch::new();
    let lines = [
        json!({"id": "图 1", "num_nodes": 3, "edges": [[1, 0, 2.5], [0, 1, 2.5], [1, 1, 4]], "class": "токсично",
            "node_labels": ["C", "N", "C"], "node_attributes": [[0.5], [1], [2]], "node_names": ["a", "b", "c"]}),
        json!({"id": 7, "edge_index": [[0], [1]], "x": [[0.0, 1.0], [1.0, 0.0]], "edge_attr": [[3, 4]], "y": [-0.5]}),
        json!({"edges": [], "smiles": "C"}),
    ];
    let (run, output) = scratch.run(&scratch.file("g.jsonl", lines.map(|line| format!("{line}\n")).concat()), &[]);
    run.ends(0, &["Converted 3 graphs", "1 repeated or reversed edge", "1 self loop", "kept the field \"smiles\""]);
    let found = rows(&output);
    assert_has(
        &found[0],
        json!({"id": "图 1", "class": "токсично", "edge_weights": [2.5], "extra_edge_weights": [4.0],
            "node_label_texts": ["C", "N", "C"], "node_attributes": [[0.5], [1.0], [2.0]], "node_names": ["a", "b", "c"]}),
    );
    assert_has(
        &found[1],
        json!({"id": "7", "class": null, "targets": [-0.5], "node_labels": [[1], [0]], "edge_labels": [[3, 4]],
            "node_attributes": [[0.0, 1.0], [1.0, 0.0]]}),
    );
    assert_has(&found[2], json!({"id": "3", "index": 2, "num_nodes": 0, "node_labels": null}));
    assert_same(&scratch.rows(&output, &[]), &found, "converted again");
}

#[test]
fn a_converted_folder_keeps_its_settings_until_others_are_named() {
    let scratch = Scratch::new();
    let input = scratch.file("g.jsonl", sample::jsonl(&sample::graphs(30)));
    let (run, converted) = scratch.run(&input, &["--height", "5", "--method", "hcse"]);
    run.ok();
    assert_same(&scratch.rows(&converted, &[]), &rows(&converted), "no settings");
    let rebuilt = scratch.rows(&converted, &["--height", "3", "--method", "refined"]);
    assert_same(&rebuilt, &scratch.rows(&input, &[]), "other settings");
}
