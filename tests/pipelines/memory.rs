//! A small input does not take much memory, which is tried under a cap of 1 GiB.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Resource, Rlimit, setrlimit};
use serde_json::json;

use crate::common::Run;
use crate::place::Place;
use crate::serve::request;
use crate::streams::{Process, molecules};

fn capped(place: &Place, line: &str) -> Command {
    let mut command = place.command(&format!("{line} --workers 2"));
    let cap = Rlimit { current: Some(1 << 30), maximum: Some(1 << 30) };
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Data, cap)?)) };
    command
}

fn run_capped(place: &Place, line: &str) -> Run {
    capped(place, line).output().unwrap().into()
}

#[test]
fn a_high_node_number_in_an_event_is_refused() {
    let edge = |node: u64| format!("{}\n", json!({"op": "add_edge", "id": "g", "source": 0, "target": node}));
    let steps: String = (1..300).map(|step| edge(9_000 * step)).collect();
    let events = "{\"id\": \"g\", \"edges\": [[0, 1]]}\n".to_owned() + &edge(1_000_000) + &edge(2_000_000) + &steps;
    let place = Place::new().with("events.jsonl", &events);
    run_capped(&place, "track events.jsonl -o out").ends(3, &["line 2", "node 1000000", "named nodes"]);
    assert_eq!(place.table("out/graphs")[0]["num_nodes"], 9_001);
}

#[test]
fn a_long_id_costs_once_and_not_for_each_node() {
    let path = |id: String, nodes: u32| {
        format!("{}\n", json!({"id": id, "edges": Vec::from_iter((1..nodes).map(|node| [node - 1, node]))}))
    };
    let many: String = (0..40).map(|number| path(format!("{number:01000}"), 20_000)).collect();
    let place = Place::new().with("many.jsonl", &many).with("long.jsonl", &path("x".repeat(100_000), 20_000));
    run_capped(&place, "track many.jsonl -o out --height 2").ends(0, &["40 graphs"]);
    run_capped(&place, "track long.jsonl -o other").ends(3, &["line 1", "id"]);
}

#[test]
fn a_line_that_asks_for_millions_of_nodes_does_not_stop_a_watched_folder() {
    let pipeline = r#"
        sources.in = { type = "watch", path = "in", settle_seconds = 0.001, stop_at_end = true }
        transforms.trees = { type = "trees", input = "in" }
        sinks.table = { type = "parquet", input = "trees", path = "out" }"#;
    let lines = "{\"num_nodes\": 50000000, \"edges\": []}\n".to_owned() + &molecules(3, 1).concat();
    let place = Place::new().with("job.toml", pipeline).with("in/a.jsonl", &lines);
    run_capped(&place, "run job.toml").ends(3, &["a.jsonl, line 1"]);
    assert_eq!(place.table("out").len(), 3);
}

#[test]
fn the_largest_requests_do_not_stop_a_server() {
    let place = Place::new();
    let process = Process::of(&mut capped(&place, "serve MODEL --listen 127.0.0.1:0"));
    let address = process.says("Listening on http://");
    let path = |nodes: u32| {
        let edges = Vec::from_iter((1..nodes).map(|node| [node - 1, node]));
        json!({"edges": edges, "node_labels": vec![1; nodes as usize]}).to_string()
    };
    let bare = format!("{{\"edges\": [], \"node_labels\": [{}1]}}", "1,".repeat(8_000_000));
    let padded = format!("{{\"num_nodes\": 16000000, \"edges\": [], \"note\": \"{}\"}}", "x".repeat(16_000_000));
    for body in [bare, padded, path(900_000)] {
        let response = request(&address, "POST /classify", body.as_bytes());
        assert!(response.status == 400 && response.body.contains("nodes"), "{}", response.body);
    }
    assert_eq!(request(&address, "POST /classify", path(250_000).as_bytes()).status, 200);
}
