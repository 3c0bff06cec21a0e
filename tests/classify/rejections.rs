//! Odd graphs get an answer, and bad ones stop nothing.

use std::fs;

use serde_json::Value;
use tempfile::tempdir;

use crate::common::{gzip, run, run_piped, sample, text};
use crate::streams::{Process, column, model, molecules, rejected, table, train};

const MIXED: &str = r#"{"id": "unseen", "edges": [[0,1],[0,2],[0,3],[0,4],[0,5],[0,6],[0,7],[0,8]], "node_labels": [991,992,993,994,995,996,997,998,999]}
{"id": "bare", "edges": [[0,1]]}
{"id": "empty", "num_nodes": 0, "edges": []}

{"id": "cut", "edges": [[0,
{"id": "far", "num_nodes": 2, "edges": [[0,5]], "node_labels": [1,1]}
{"id": "say \"hi\"\n", "num_nodes": 1, "edges": [], "node_labels": [0]}
"#;

#[test]
fn bad_lines_are_named_in_order_and_the_rest_is_answered() {
    let result = run_piped(&["classify", model()], MIXED.as_bytes()).ends(3, &["Classified 3 graphs", "3 records"]);
    let rows = result.json_lines();
    assert_eq!(column(&rows, "id"), ["unseen", "empty", "say \"hi\"\n"]);
    for row in &rows {
        let scores = row["scores"].as_object().unwrap();
        assert!((scores.values().map(|score| score.as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-9);
        assert!(scores.values().all(|score| score.as_f64() <= scores[row["class"].as_str().unwrap()].as_f64()));
    }
    let reports: Vec<_> = result.stderr.lines().filter(|line| line.starts_with("rejected: ")).collect();
    assert_eq!(reports.len(), 3);
    assert!(reports[0].contains("line 2: graph \"bare\": the model needs node labels"), "{reports:?}");
    assert!(reports[1].contains("line 5") && reports[1].contains("truncated"), "{reports:?}");
    assert!(reports[2].contains("line 6: graph \"far\""), "{reports:?}");
}

#[test]
fn rejected_lines_are_kept_beside_the_table() {
    let folder = tempdir().unwrap();
    let input = folder.path().join("in.jsonl");
    fs::write(&input, MIXED).unwrap();
    let [of_file, of_pipe] = ["file", "pipe"].map(|name| folder.path().join(name));
    run(&["classify", model(), text(&input), "-o", text(&of_file)]).ends(3, &[]);
    run_piped(&["classify", model(), "-o", text(&of_pipe)], MIXED.as_bytes()).ends(3, &[]);
    for output in [of_file, of_pipe] {
        let (kept, lines) = (rejected(&output), Vec::from_iter(MIXED.lines()));
        assert_eq!(column(&kept, "line"), [2, 5, 6]);
        assert_eq!(column(&kept, "text"), [lines[1], lines[4], lines[5]]);
        assert_eq!(table(&output).len(), 3);
    }
}

#[test]
fn a_bad_line_does_not_hold_up_an_open_stream() {
    let (lines, mut process) = (molecules(1, 4), Process::start(&["classify", model()]));
    process.send(b"\xff\xfenot json\n".split_at(1).1);
    process.says("line 1");
    process.send(&lines[0]);
    assert_ne!(process.answer()["class"], Value::Null);
    process.close().ends(3, &[]);
}

#[test]
fn a_model_trained_without_labels_takes_any_graph() {
    let model = train("degrees", &["--leaves", "degree", "--height", "2", "--kernel", "rbf"]);
    let rows = run_piped(&["classify", text(&model)], MIXED.as_bytes()).ends(3, &["2 records"]).json_lines();
    assert_eq!(rows[1]["id"], "bare");
}

#[test]
fn a_stream_that_breaks_off_keeps_what_came_before() {
    let packed = gzip(molecules(2000, 5).concat());
    let folder = tempdir().unwrap();
    let half = &packed[..packed.len() / 2];
    let printed = run_piped(&["classify", model()], half).ends(1, &["truncated"]).json_lines();
    run_piped(&["classify", model(), "-o", text(folder.path())], half).ends(1, &["truncated"]);
    assert!(printed.len() > 500);
    assert_eq!(table(folder.path()), printed);
}

#[test]
fn an_empty_stream_is_no_fault_and_an_empty_file_is() {
    assert_eq!(run_piped(&["classify", model()], b"").ok().stdout, "");
    let folder = tempdir().unwrap();
    let input = folder.path().join("empty.jsonl");
    fs::write(&input, "\n").unwrap();
    run(&["classify", model(), text(&input)]).ends(1, &["holds no graphs"]);
}

#[test]
fn an_unusable_model_is_named_before_anything_is_written() {
    let (folder, input) = (tempdir().unwrap(), sample("molecules.jsonl"));
    let (copy, output) = (folder.path().join("model"), folder.path().join("out"));
    let classify = || run(&["classify", text(&copy), text(&input), "-o", text(&output)]);
    classify().ends(1, &["cannot read"]);
    fs::create_dir(&copy).unwrap();
    classify().ends(1, &["not a model folder"]);
    for entry in fs::read_dir(model()).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), copy.join(entry.file_name())).unwrap();
    }
    fs::write(copy.join("svm.bin"), "x").unwrap();
    classify().ends(1, &["damaged"]);
    let mut manifest: Value = serde_json::from_slice(&fs::read(copy.join("model.json")).unwrap()).unwrap();
    manifest["version"] = 99.into();
    fs::write(copy.join("model.json"), manifest.to_string()).unwrap();
    classify().ends(1, &["newer"]);
    assert!(!output.exists());
}
