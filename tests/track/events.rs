//! What single events mean, and how bad ones are refused.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::{Run, entrotree, run, run_piped, sample, text};
use crate::logs;

const TRIANGLES: &str = r#"{"id": "g", "edges": [[0,1],[1,2],[0,2],[3,4],[4,5],[3,5]]}"#;
const BRIDGE: &str = r#"{"op": "add_edge", "id": "g", "source": 2, "target": 3}"#;

fn track(epoch: &str, lines: &[&str]) -> Run {
    run_piped(&["track", "--height", "2", "--epoch-events", epoch], (lines.join("\n") + "\n").as_bytes())
}

fn epochs(run: &Run) -> Vec<u64> {
    run.json_lines().iter().map(|line| line["epoch"].as_u64().unwrap()).collect()
}

#[test]
fn each_change_prints_the_new_entropy() {
    let lines = track("1", &[TRIANGLES, BRIDGE, r#"{"op": "delete", "id": "g"}"#]).ok().json_lines();
    assert!((lines[0]["entropy"].as_f64().unwrap() - 3f64.log2()).abs() < 1e-12);
    assert!((lines[1]["entropy"].as_f64().unwrap() - 1.6995).abs() < 1e-4);
    assert_eq!(lines[2], json!({"epoch": 2, "id": "g", "entropy": null, "deleted": true}));
}

#[test]
fn what_changes_nothing_prints_nothing() {
    assert_eq!(
        epochs(&track("1", &[TRIANGLES, BRIDGE, BRIDGE, &BRIDGE.to_uppercase().replace("\"G\"", "\"g\"")]).ok()),
        [0, 1]
    );
    assert_eq!(track("2", &[TRIANGLES, r#"{"op": "delete", "id": "g"}"#]).ok().stdout, "");
    assert_eq!(epochs(&track("2", &[TRIANGLES, TRIANGLES, BRIDGE, &BRIDGE.replace("add", "remove")]).ok()), [0]);
}

#[test]
fn bad_events_are_named_and_stop_nothing() {
    for (event, cause) in [
        (r#"{"op": "delete", "id": "h"}"#, "no graph with this id"),
        (r#"{"op": "remove_edge", "id": "g", "source": 0, "target": 4}"#, "no edge between 0 and 4"),
        (r#"{"op": "remove_node", "id": "g", "node": 9}"#, "no node 9"),
        (r#"{"op": "add_edge", "id": "g", "source": 0, "target": 1, "weight": 2}"#, "set_weight"),
        (r#"{"op": "add_edge", "id": "g", "source": 0, "target": 4, "weight": -1}"#, "weight"),
        (r#"{"op": "add_edge", "id": "g", "source": 0, "target": 4000000000}"#, "the limit for this graph"),
        (r#"{"op": "add_edge", "id": "g", "source": 0, "target": -1}"#, "`target`"),
        (r#"{"op": "add_edge", "id": "g", "source": 0}"#, "needs `target`"),
        (r#"{"op": "add_edge", "source": 0, "target": 4}"#, "needs `id`"),
        (r#"{"op": "add", "id": "g"}"#, "there is no op"),
        (r#"{"op": "delete", "id": "g", "time": "noon"}"#, "neither a number nor a date"),
        (r#"{"op": "delete", "id": "g""#, "truncated"),
        (r#"{"id": "g", "edges": [[0, 7]], "num_nodes": 2}"#, "7"),
    ] {
        let run = track("1", &[TRIANGLES, event, BRIDGE]).ends(3, &["line 2", cause]);
        assert_eq!(epochs(&run), [0, 2], "{event}");
        assert!((run.json_lines()[1]["entropy"].as_f64().unwrap() - 1.6995).abs() < 1e-4, "{event}");
    }
}

#[test]
fn a_silent_pipe_gets_its_answer() {
    let mut child =
        entrotree().arg("track").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for (epoch, event) in [TRIANGLES, BRIDGE].into_iter().enumerate() {
        writeln!(input, "{event}").unwrap();
        assert_eq!(serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["epoch"], epoch);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_saved_graphs_are_what_convert_gives_and_train_takes() {
    let folder = tempfile::tempdir().unwrap();
    let [converted, tracked, model] = ["converted", "tracked", "model"].map(|name| folder.path().join(name));
    run(&["convert", text(&sample("SHAPES")), "-o", text(&converted)]).ok();
    run(&["track", text(&sample("SHAPES")), "-o", text(&tracked), "--epoch-events", "7"]).ok();
    let columns = ["id", "index", "class", "parents", "entropy", "edge_index", "node_labels", "node_attributes"];
    assert_eq!(logs::rows(&tracked.join("graphs"), &columns), logs::rows(&converted, &columns));
    run(&["train", text(&tracked.join("graphs")), "-o", text(&model), "--model", "wl-et", "--height", "3"]).ok();
    run(&["track", text(&sample("SHAPES")), "-o", text(&tracked)]).ends(1, &["--overwrite"]);
    run(&["convert", text(&tracked.join("trees")), "-o", text(&converted), "--overwrite"]).ends(1, &[]);

    let lines = run(&["track", text(&sample("SHAPES")), "--model", text(&model)]).ok().json_lines();
    let classified = run(&["classify", text(&model), text(&sample("SHAPES"))]).ok().json_lines();
    let classes =
        |lines: &[Value]| lines.iter().map(|line| (line["id"].clone(), line["class"].clone())).collect::<Vec<_>>();
    assert_eq!(classes(&lines), classes(&classified));
    let unfit =
        run_piped(&["track", "--model", text(&model)], TRIANGLES.as_bytes()).ends(3, &["line 1", "node labels"]);
    assert_eq!(unfit.json()["class"], Value::Null);
}

#[test]
fn a_new_job_leaves_no_row_of_the_old() {
    let folder = tempfile::tempdir().unwrap();
    let output = text(folder.path());
    run(&["track", text(&sample("events.jsonl")), "-o", output, "--similar-to", "chain", "--epoch-events", "1"]).ok();
    assert!(!logs::rows(&folder.path().join("similar"), &["id"]).is_empty());
    run_piped(&["track", "-o", output, "--overwrite"], b"").ok();
    for table in ["trees", "counts", "similar", "graphs"] {
        assert_eq!(logs::rows(&folder.path().join(table), &["id"]), Vec::<logs::Row>::new(), "{table}");
    }
}

#[test]
fn an_epoch_that_outlasts_its_shard_is_published() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = entrotree();
    command.args(["track", "-o", text(folder.path()), "--commit-seconds", "0.01", "--epoch-wait", "0.3"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    writeln!(input, "{TRIANGLES}").unwrap();
    let totals = folder.path().join("totals");
    let is_published = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        totals.join("_manifest.json").exists() && !logs::rows(&totals, &["count"]).is_empty()
    };
    assert!((0..6000).any(is_published));
    writeln!(input, "{BRIDGE}").unwrap();
    drop(input);
    assert!(child.wait().unwrap().success());
    assert_eq!(logs::rows(&folder.path().join("graphs"), &["num_edges"]), [["7"]]);
    assert_eq!(logs::rows(&totals, &["epoch"]).last().unwrap(), &["1"]);
}
