//! Bad input fails with file, line and cause, and leaves no output.

use serde_json::{Value, json};

use crate::common::gzip;
use crate::sample;
use crate::scratch::{Files, Scratch, assert_has, column, rows, zip};

/// `files`, with the lines of the one whose name ends in `ending` changed.
fn edited(mut files: Files, ending: &str, edit: impl FnOnce(&mut Vec<String>)) -> Files {
    let (_, content) = files.iter_mut().find(|(name, _)| name.ends_with(ending)).unwrap();
    let mut lines = str::from_utf8(content).unwrap().lines().map(String::from).collect();
    edit(&mut lines);
    *content = (lines.join("\n") + "\n").into();
    files
}

fn cut_short(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() * 2 / 3);
    bytes
}

#[test]
fn a_truncated_file() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(300));
    for (name, whole) in [
        ("g.jsonl", sample::jsonl(&graphs)),
        ("g.jsonl.gz", gzip(sample::jsonl(&graphs))),
        ("g.txt", sample::dgcnn(&graphs)),
        ("g.txt.gz", gzip(sample::dgcnn(&graphs))),
        ("g.edges.gz", gzip((0..5000).map(|node| format!("{node} {}\n", node / 2)).collect::<String>())),
    ] {
        scratch.refuses(&scratch.file(name, cut_short(whole)), &[], &[&format!("{name}, line "), "truncated"]);
    }
    for (name, whole) in [
        ("g.zip", zip("", &sample::tu(&graphs, false))),
        ("g.parquet", sample::parquet(&graphs, 50)),
        ("g.arrow", sample::arrow_file(&graphs)),
        ("g.arrows", sample::arrow_stream(&graphs)),
    ] {
        scratch.refuses(&scratch.file(name, cut_short(whole)), &[], &[name, "truncated"]);
    }
    let edges = edited(sample::tu(&graphs, false), "_A.txt", |lines| lines.truncate(5000));
    scratch.refuses(&scratch.folder(&edges), &[], &["S_A.txt, line 5001", "truncated"]);
    let edges = edited(sample::tu(&graphs, false), "_A.txt", |lines| drop(lines.pop()));
    scratch.refuses(&scratch.folder(&edges), &[], &["S_A.txt, line ", "truncated", "last graph, 300"]);
    let edges = edited(sample::tu(&graphs, false), "_A.txt", |lines| lines.push("12,".into()));
    scratch.refuses(&scratch.folder(&edges), &[], &["S_A.txt, line ", "two node numbers"]);
    scratch.refuses(&scratch.file("g.edges", "0 1\n1 2\n2"), &[], &["g.edges, line 3", "two nodes"]);
}

#[test]
fn a_row_count_that_disagrees() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(300));
    let graphs = &graphs[3..];
    for (files, names) in [
        (sample::tu(graphs, false), &["S_graph_labels.txt", "S_node_labels.txt"][..]),
        (sample::tu(graphs, true), &["S_graph_labels.txt", "S_node_labels.txt"]),
        (sample::ogb(graphs), &["edge.csv", "num-edge-list.csv", "node-feat.csv", "graph-label.csv"]),
    ] {
        for name in names {
            let mut count = 0;
            let fewer = edited(files.clone(), name, |lines| (count, _) = (lines.len(), lines.pop()));
            scratch.refuses(&scratch.folder(&fewer), &[], &[&format!("{name}, line {count}:"), "ends early"]);
            let more = edited(files.clone(), name, |lines| lines.push(lines[0].clone()));
            scratch.refuses(&scratch.folder(&more), &[], &[&format!("{name}, line {}:", count + 1), "too many rows"]);
        }
    }
    let mut labelled = sample::tu(graphs, false);
    labelled.push(("S_edge_labels.txt".into(), b"0\n1\n".into()));
    scratch.refuses(&scratch.folder(&labelled), &[], &["S_edge_labels.txt, line 3", "each row of S_A.txt"]);
    scratch.refuses(&scratch.file("g.txt", "1\n1 0\n0 0\n1 0\n0 0\n"), &[], &["g.txt, line 4", "the 1 graphs"]);
    let line = r#"{"num_nodes": 3, "edges": [], "node_labels": [0, 1]}"#;
    scratch.refuses(&scratch.file("g.jsonl", line), &[], &["g.jsonl, line 1", "2 node labels for 3 nodes"]);
}

#[test]
fn an_edge_between_two_graphs() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(300));
    for line in [1, 4000] {
        let files = edited(sample::tu(&graphs, false), "_A.txt", |lines| lines[line - 1] = "1, 8".into());
        let place = format!("S_A.txt, line {line}:");
        scratch.refuses(&scratch.folder(&files), &[], &[&place, "node 1 is in graph 1, and node 8 in graph 4"]);
    }
}

#[test]
fn a_node_out_of_range() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(300));
    for edge in ["0, 1", "1, 99999", "1, -2", "1, 4000000000", "5000000000, 1"] {
        let files = edited(sample::tu(&graphs, false), "_A.txt", |lines| lines[2999] = edge.into());
        scratch.refuses(&scratch.folder(&files), &[], &["S_A.txt, line 3000:", "out of range"]);
    }
    let files = edited(sample::ogb(&graphs), "edge.csv", |lines| lines[2999] = "0,25".into());
    scratch.refuses(&scratch.folder(&files), &[], &["edge.csv, line 3000:", "node 25 is out of range"]);
    let dgcnn = "1\n2 0\n0 1 1\n\n0 1 2\n";
    scratch.refuses(&scratch.file("g.txt", dgcnn), &[], &["g.txt, line 5:", "node 2 is out of range"]);
    for edges in [r#""edges": [[0, 2]]"#, r#""edges": [[-1, 0]]"#, r#""edge_index": [[0], [2]]"#] {
        let lines = format!("{{\"edges\": []}}\n\n{{\"num_nodes\": 2, {edges}}}\n");
        scratch.refuses(&scratch.file("g.jsonl", lines), &[], &["g.jsonl, line 3:", "out of range"]);
    }
    let mut graphs = graphs;
    graphs[199].edges.push([0, 25]);
    let table = scratch.file("g.parquet", sample::parquet(&graphs, 64));
    scratch.refuses(&table, &[], &["g.parquet, row 200:", "node 25 is out of range"]);
}

#[test]
fn a_weight_that_is_not_finite_and_positive() {
    let scratch = Scratch::new();
    for weight in ["NaN", "nan", "-1", "inf", "1e999"] {
        let list = scratch.file("g.csv", format!("source,target,weight\n0,1,2\n\n1,2,{weight}\n2,3,1\n"));
        scratch.refuses(&list, &[], &["g.csv, line 4:", "not a finite, positive number"]);
    }
    for (weight, cause) in [("NaN", "NaN"), ("-1", "not a finite, positive"), ("null", "not a finite, positive")] {
        let lines = format!("{{\"edges\": []}}\n{{\"edges\": [[0, 1, {weight}]]}}\n");
        scratch.refuses(&scratch.file("g.jsonl", lines), &[], &["g.jsonl, line 2:", cause]);
    }
    let list = scratch.file("g.csv", "source,target,weight\n0,1,2\n1,2,1\n1,0,3\n");
    scratch.refuses(&list, &[], &["g.csv, line 4:", "two different weights, 2 and 3"]);
    scratch.refuses(&scratch.file("g.csv", "u,v,weight\n0,1,2\n1,2,\n"), &[], &["g.csv, line 3:", "weight is missing"]);
}

#[test]
fn a_claim_of_four_billion_nodes() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(10));
    let huge = |lines: &mut Vec<String>| lines[0] = "4000000000".into();
    for (input, place) in [
        (scratch.file("g.jsonl", r#"{"num_nodes": 4000000000, "edges": [[0, 1]]}"#), "g.jsonl, line 1:"),
        (scratch.file("g.jsonl", r#"{"edges": [[0, 4000000000]]}"#), "g.jsonl, line 1:"),
        (scratch.file("g.txt", "1\n4000000000 0\n0 0\n"), "g.txt, line 2:"),
        (scratch.folder(&edited(sample::ogb(&graphs), "num-node-list.csv", huge)), "num-node-list.csv, line 1:"),
    ] {
        scratch.refuses(&input, &[], &[place, "4000000000", "50000000"]);
    }
    let owners = edited(sample::tu(&graphs, false), "_indicator.txt", huge);
    scratch.refuses(&scratch.folder(&owners), &[], &["S_graph_indicator.txt, line 1:", "out of range"]);
    scratch.refuses(&scratch.file("g.txt", "4000000000\n1 0\n0 0\n"), &[], &["g.txt, line 4:", "truncated"]);
    // In an edge list the number is only a name.
    assert_has(&scratch.rows(&scratch.file("g.edges", "0 4000000000"), &[])[0], json!({"num_nodes": 2}));
}

#[test]
fn an_input_that_is_none() {
    let scratch = Scratch::new();
    scratch.refuses(&scratch.path("missing.jsonl"), &[], &["cannot read", "missing.jsonl"]);
    scratch.refuses(&scratch.file("g.jsonl", "\n"), &[], &["g.jsonl", "no graphs"]);
    scratch.refuses(&scratch.file("g.graphml", "<?xml?>\n"), &[], &["g.graphml", "no graphs"]);
    scratch.refuses(&scratch.file("g.dat", "0 1\n"), &[], &["g.dat", "--format"]);
    scratch.refuses(&scratch.folder(&[("notes.md", "")]), &[], &["no graphs"]);
    let files = sample::tu(&sample::graphs(5), false);
    scratch.refuses(&scratch.folder(&files).join("S_A.txt"), &[], &["name the folder"]);
    scratch.refuses(&scratch.folder(&files[1..]), &[], &["NAME_A.txt"]);
}

#[test]
fn the_first_fault_is_reported_whatever_the_workers() {
    let scratch = Scratch::new();
    let files = vec![("g.jsonl".to_owned(), sample::jsonl(&sample::graphs(600)))];
    let files = edited(files, "g.jsonl", |lines| [299, 340, 599].into_iter().for_each(|at| lines[at] = "{".into()));
    let input = scratch.folder(&files).join("g.jsonl");
    for workers in ["1", "2", "7"] {
        scratch.refuses(&input, &["--workers", workers], &["g.jsonl, line 300:"]);
    }
}

#[test]
fn skip_bad_sets_bad_graphs_aside_and_keeps_positions() {
    let scratch = Scratch::new();
    let bad = r#"{"id": "b", "edges": [[0, 1, -1]]}"#;
    let input = scratch.file("g.jsonl", format!("{{\"edges\": [[0, 1]]}}\n{bad}\nnonsense\n{{\"edges\": []}}\n"));
    let (run, output) = scratch.run(&input, &["--skip-bad"]);
    run.ends(3, &["g.jsonl, line 2: graph \"b\"", "g.jsonl, line 3", "2 records"]);
    assert_eq!(column(&rows(&output), "index"), json!([0, 3]));
    let kept = std::fs::read_to_string(output.join("_rejected-00000000.jsonl")).unwrap();
    let kept: Vec<Value> = kept.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(column(&kept, "text"), json!([bad, "nonsense"]));
    assert_has(&kept[0], json!({"line": 2, "index": 1, "id": "b"}));
}

#[test]
fn a_damaged_binary_file_is_no_panic() {
    let (scratch, whole) = (Scratch::new(), sample::arrow_file(&sample::graphs(4)));
    // The footer's last 600 bytes say where the schema and the batches are.
    for at in (whole.len() - 600..whole.len()).step_by(7) {
        let mut damaged = whole.clone();
        damaged[at] = if damaged[at] == 0 { 0x7f } else { 0 };
        let (run, _) = scratch.run(&scratch.file("g.arrow", damaged), &["--workers", "1"]);
        assert!(run.status == 0 || run.stderr.starts_with("error: ") && run.stderr.contains("g.arrow"), "{run:?}");
    }
}
