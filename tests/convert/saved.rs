//! A file as people save it gives the clean file's rows, or a message that names the cause.

use serde_json::{Value, json};

use crate::common::{gzip, run, text};
use crate::sample;
use crate::scratch::{Files, Scratch, assert_has, assert_same, column, zip};

/// The ways in which editors and other systems save any text.
fn resaved(bytes: &[u8]) -> [Vec<u8>; 7] {
    let text = str::from_utf8(bytes).unwrap();
    [
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', " \r\r\n").into(),
        format!("\u{feff}{text}").into(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\n{}\n", text.replace('\n', "\n \n")).into(),
        text.trim_end().into(),
    ]
}

#[test]
fn line_ends_marks_and_blank_rows_change_nothing() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(60));
    let one = |name: &str, bytes| vec![(name.to_owned(), bytes)];
    for files in [
        one("g.jsonl", sample::jsonl(&graphs)),
        one("g.txt", sample::dgcnn(&graphs)),
        one("g.csv", "source,target,weight\nzoë,李,1.5\n李,Иван,2\n".into()),
        sample::tu(&graphs, false),
        sample::ogb(&graphs),
    ] {
        let rows = |files: &Files| match &files[..] {
            [(name, bytes)] => scratch.rows(&scratch.file(name, bytes), &[]),
            _ => scratch.rows(&scratch.folder(files), &[]),
        };
        let expected = rows(&files);
        for way in 0..7 {
            let saved = files.iter().map(|(name, bytes)| (name.clone(), resaved(bytes)[way].clone())).collect();
            assert_same(&rows(&saved), &expected, &format!("{}, way {way}", files[0].0));
        }
    }
}

#[test]
fn names_that_differ_only_in_case_are_pointed_out() {
    let scratch = Scratch::new();
    let says = |list: &str| scratch.run(&scratch.file("g.edges", list), &[]).0.ok().stderr.contains("letter case");
    assert!(says("Иван Bob\nиван Eve\n") && !says("Иван Bob\nИван Eve\n"));
}

/// Bare rows have a faster route than quoted ones.
#[test]
fn quoting_the_names_changes_nothing() {
    let scratch = Scratch::new();
    let name = |node: usize| match node % 7 {
        0 => node.to_string(),
        1 => format!("{}.0", node - 1),
        2 => format!("1{node:012}"),
        3 => format!("New York {node}"),
        4 => format!("https://example.org/people/李/{node}"),
        5 => format!("sourced#{node}"),
        _ => format!("0{node}"),
    };
    for (separator, weight) in [(",", ""), (", ", ", 0.5"), ("\t", "\t2e-1"), (";", ";3")] {
        let header = ["source", "target", "weight"][..2 + usize::from(!weight.is_empty())].join(separator);
        let list = |quote: &str| {
            let row = |row: usize| {
                let [a, b] = [row * row % 211, row * 7 % 300].map(name);
                let before = if row.is_multiple_of(400) { format!("{header}\n# a comment\n") } else { String::new() };
                format!("{before}{quote}{a}{quote}{separator}{quote}{b}{quote}{weight}\n")
            };
            (0..1000).map(row).collect::<String>()
        };
        let [bare, quoted] = ["", "\""].map(|quote| scratch.rows(&scratch.file("g.csv", list(quote)), &[]));
        assert_same(&bare, &quoted, separator);
        let broken =
            [list("").as_bytes(), format!("a{separator}b").as_bytes(), b"\xff", weight.as_bytes(), b"\n"].concat();
        scratch.refuses(&scratch.file("g.csv", broken), &[], &["line 1007", "UTF-8"]);
    }
}

#[test]
fn tables_from_spreadsheets_and_data_frames() {
    let scratch = Scratch::new();
    let expected = scratch.rows(&scratch.file("g.csv", "source,target,weight\n1,2,0.5\n2,30,2\n30,1,1\n"), &[]);
    for saved in [
        "Source\tTarget\tWeight\n1\t2\t0.5\n2\t30\t2\n30\t1\t1\n",
        "sep=;\nFROM;TO;WEIGHT\n1;2;0,5\n2;30;2\n;;\n30;1;1\n",
        "Friendships in 2024,,\n,,\nsource,target,weight\n1,2,0.5\n2,30,2\n30,1,1\n",
        "\"source\", \"target\", \"weight\"\n\"1\", \"2\", \"0.5\"\n\"2\", \"30\", \"2\"\n\"30\", \"1\", \"1\"\n",
        ",weight,source,target\n0,0.5,1,2.0\n1,2.0,2,30.0\n2,1.0,30,1.0\n",
        "# src dst w\n1.000e+00 2.000e+00 5.0e-01\n2.000e+00 3.000e+01 2\n#1 7 3\n3E+01  1   1\n",
        "source,target,weight\n1,2,0.5\n2,30,2\nsource,target,weight\n30,1,1\n",
    ] {
        assert_same(&scratch.rows(&scratch.file("g.csv", saved), &[]), &expected, saved);
    }
    let names = "1.10 1.1\n007 7\n1E10 a-name-of-16-bytes\nNA a-name-of-16-byte\n#tag #другой\n\"#solo\" NA\n";
    let row = &scratch.rows(&scratch.file("g.txt", names), &[])[0];
    assert_has(row, json!({"num_nodes": 11, "num_edges": 6}));
}

#[test]
fn an_unclear_table_is_refused() {
    let scratch = Scratch::new();
    for (saved, words) in [
        (&b"tag,user\nx,ann\n#rust,bob\n"[..], ["line 3", "a comment or an edge"]),
        (b"#rust ann\n#go bob\n", ["line 2", "a comment or an edge"]),
        (b"source,target\n#N/A,1\n2,3\n", ["line 2", "a comment or an edge"]),
        (b"1,2\n2,3\n3,NA\n", ["line 3", "a node is missing"]),
        (b"4 5\n0 1\n1 2\n2 3\n3 0\n0 2\n", ["line 1", "numbers of nodes and edges"]),
        (b"a,b\nzo\xeb,a\n", ["line 2", "not UTF-8"]),
        (b"u,v,weight\n1,2,\"1,200\"\n", ["line 2", "not a number"]),
        (b"", ["g.csv", "no graphs"]),
    ] {
        scratch.refuses(&scratch.file("g.csv", saved), &[], &words);
    }
    let counted = scratch.file("g.txt", "4 5\n0 1\n1 2\n2 3\n3 0\n0 2\n");
    for (header, edges) in [("true", 5), ("false", 6)] {
        assert_has(&scratch.rows(&counted, &["--header", header])[0], json!({"num_edges": edges}));
    }
}

#[test]
fn whole_numbers_with_a_point_are_labels() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(30));
    let expected = scratch.rows(&scratch.file("g.jsonl", sample::jsonl(&graphs)), &[]);
    let mut files = sample::tu(&graphs, false);
    files.iter_mut().for_each(|(_, bytes)| *bytes = str::from_utf8(bytes).unwrap().replace('\n', ".0\n").into());
    assert_same(&scratch.rows(&scratch.folder(&files), &[]), &expected, "TU");
    let lines = |field: &str| {
        let line = |graph: &sample::Graph| {
            let labels: Vec<_> = graph.labels.iter().copied().map(f64::from).collect();
            format!("{}\n", json!({"edges": graph.edges, "node_labels": labels, field: f64::from(graph.class)}))
        };
        scratch.file("g.jsonl", graphs.iter().map(line).collect::<String>())
    };
    assert_same(&scratch.rows(&lines("class"), &[]), &expected, "class");
    assert_same(&scratch.rows(&lines("Label"), &[]), &expected, "label");
    // One `y` cannot tell a class from a measurement, but all of them can.
    let report = run(&["evaluate", text(&lines("y")), "--model", "wl-et", "--folds", "2", "--json"]).ok().json();
    assert_eq!(report["classes"], json!(["-1", "1", "7"]));
}

#[test]
fn archives_and_folders() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(30));
    let expected = scratch.rows(&scratch.file("g.jsonl", sample::jsonl(&graphs)), &[]);
    let by_macos = |mut files: Files| {
        let forks: Vec<_> = files.iter().map(|(name, _)| (format!("__MACOSX/._{name}"), b"\0\x05".into())).collect();
        files.extend(forks.into_iter().chain([(".DS_Store".into(), b"\0".into()), ("README".into(), b"x".into())]));
        scratch.file("my set.ZIP", zip("my set/", &files))
    };
    let parts = [("p10.jsonl", sample::jsonl(&graphs[9..])), ("p2.jsonl.gz", gzip(sample::jsonl(&graphs[..9])))];
    for input in [
        by_macos(sample::tu(&graphs, false)),
        by_macos(vec![("g.jsonl".into(), sample::jsonl(&graphs))]),
        by_macos(vec![("g.txt".into(), sample::dgcnn(&graphs))]),
        by_macos(vec![("g.parquet".into(), sample::parquet(&graphs, 9))]),
        scratch.folder(&parts),
    ] {
        assert_same(&scratch.rows(&input, &[]), &expected, text(&input));
    }
    let classes = "Exported today\nNotes;Label;File name\nx; 毒 ;a/b/c/d/g.txt\n;;\ny;2.0;h\n";
    let rows =
        scratch.rows(&scratch.folder(&[("a/b/c/d/g.txt", "0 1"), ("h.txt", "0 1"), ("labels.csv", classes)]), &[]);
    assert_eq!(column(&rows, "class"), json!(["毒", "2"]));
    scratch.refuses(&scratch.folder(&[("1/2/3/4/5/6/7/8/9/g.txt", "0 1")]), &[], &["8 folders deep"]);
}

fn node_link(class: &str) -> Value {
    json!({
        "directed": true, "multigraph": false, "graph": {"class": class},
        "nodes": [{"label": "C", "id": "b", "x": [1, 0.5]}, {"id": 70, "label": "O", "x": [2, 0]}, {"id": [0, 1], "label": "C", "x": [0, 0]}],
        "edges": [{"source": 70, "target": "b", "weight": 2}, {"weight": 2.0, "source": "b", "target": 70}],
    })
}

#[test]
fn networkx_node_link_json() {
    let scratch = Scratch::new();
    let graphs = [node_link("x"), node_link("y")];
    let expected = scratch.rows(&scratch.file("g.jsonl", format!("{}\n{}\n", graphs[0], graphs[1])), &[]);
    assert_has(
        &expected[1],
        json!({"class": "y", "node_names": ["b", "70", "[0,1]"], "node_label_texts": ["C", "O", "C"],
            "node_attributes": [[1.0, 0.5], [2.0, 0.0], [0.0, 0.0]], "edge_index": [[0], [1]], "edge_weights": [2.0]}),
    );
    let list = json!(graphs);
    for saved in [
        format!("{list}"),
        format!("{list:#}").replace("\"edges\"", "\"links\""),
        format!("{:#}\n{:#}", graphs[0], graphs[1]),
    ] {
        assert_same(&scratch.rows(&scratch.file("g.json", &saved), &[]), &expected, &saved);
    }
    let bare = r#"{"nodes": [{"id": 0}, {"id": 1}, {"id": 2}], "links": [{"source": 1, "target": 0}]}"#;
    let rows = scratch.rows(&scratch.folder(&[("p/a.json", &*format!("{:#}", graphs[0])), ("q/b.json", bare)]), &[]);
    assert_has(&rows[0], json!({"id": "p/a", "class": "x", "num_nodes": 3}));
    assert_has(&rows[1], json!({"id": "q/b", "class": "q", "num_nodes": 3, "node_names": null}));

    let line = format!("line {}:", 2 + format!("{:#}", graphs[0]).lines().count());
    let broken = format!("{:#}", json!([graphs[0], {"nodes": ["a"], "edges": [["a", "b"]]}]));
    scratch.refuses(&scratch.file("g.json", &broken), &[], &[&line, "\"b\" is not in `nodes`"]);
    scratch.refuses(&scratch.file("g.json", &broken[..200]), &[], &["g.json, line ", "truncated"]);
}

#[test]
fn named_nodes_in_json() {
    let scratch = Scratch::new();
    let row = |line: &str| scratch.rows(&scratch.file("g.jsonl", line), &[]).remove(0);
    let by_appearance = row(r#"{"edges": [["z", "é", {"weight": 3}], ["é", 5, {}]]}"#);
    assert_has(&by_appearance, json!({"node_names": ["z", "é", "5"], "edge_weights": [3.0, 1.0]}));
    let listed = row(r#"{"edges": [[9000000000, -4]], "nodes": [7, -4, 9000000000], "node_labels": [1, 2, 3]}"#);
    assert_has(&listed, json!({"node_names": ["7", "-4", "9000000000"], "edge_index": [[1], [2]]}));
    assert_has(&row(r#"{"num_nodes": 4, "edges": [["2", "0"]]}"#), json!({"num_nodes": 4, "edge_index": [[0], [2]]}));
    for (line, cause) in [
        (r#"{"edges": [["a", "b"]], "node_labels": [1, 2]}"#, "need `nodes`"),
        (r#"{"edges": [], "nodes": ["a", "a"]}"#, "listed twice"),
        (r#"{"edges": [[1045, 9000123]]}"#, "give `num_nodes`"),
    ] {
        scratch.refuses(&scratch.file("g.jsonl", line), &[], &["line 1", cause]);
    }
}

#[test]
fn short_lines_that_claim_many_nodes_do_not_share_a_chunk() {
    let scratch = Scratch::new();
    let input =
        entrotree::source::Input::new(scratch.file("g.jsonl", "{\"num_nodes\": 400000, \"edges\": []}\n".repeat(5)));
    let mut source = input.open().unwrap();
    assert_eq!(std::iter::from_fn(|| source.next_chunk().unwrap()).count(), 5);
}
