//! A watched folder.

use std::fs::{self, File};
use std::io::Write;

use crate::common::gzip;
use crate::place::{Place, events};
use crate::streams::{column, files, molecules, wait_until};

const PIPELINE: &str = r#"
sources.in = { type = "watch", path = "in", settle_seconds = 0.01, commit_seconds = 0.01 }
transforms.trees = { type = "trees", input = "in" }
sinks.table = { type = "parquet", input = "trees", path = "out/trees" }
sinks.letters = { type = "dead_letters", input = "in", path = "out/letters" }
"#;

fn place(pipeline: &str) -> Place {
    Place::new().with("job.toml", pipeline).with("in/.hidden", "not for us")
}

fn graph(id: &str) -> String {
    format!("{{\"id\": \"{id}\", \"edges\": [[0,1],[1,2]]}}\n")
}

#[track_caller]
fn wait_for(place: &Place, ids: &[&str]) {
    wait_until("the graphs are there", || place.table("out/trees").len() >= ids.len());
    assert_eq!(column(&place.table("out/trees"), "id"), ids);
}

#[test]
fn half_a_line_waits_for_its_rest_even_across_a_restart() {
    let (place, line) = (place(PIPELINE), graph("b"));
    place.write("in/1.jsonl", "\u{feff}".to_owned() + &graph("a").replace('\n', "\r\n") + &line[..20]);
    place.write("in/2.jsonl.part", graph("d"));
    let process = place.start("run job.toml");
    process.says("1.jsonl ends in half a line");
    wait_for(&place, &["a"]);
    drop(process);

    // A last line that is whole needs no line end.
    place.append("in/1.jsonl", line[20..].to_owned() + graph("c").trim_end());
    let process = place.start("run job.toml");
    wait_for(&place, &["a", "b", "c"]);
    fs::rename(place.path("in/2.jsonl.part"), place.path("in/2.jsonl")).unwrap();
    wait_for(&place, &["a", "b", "c", "d"]);
    place.append("in/1.jsonl", "\nbad\n".to_owned() + &graph("e"));
    wait_for(&place, &["a", "b", "c", "d", "e"]);
    process.signal(libc::SIGTERM);
    process.wait().ends(3, &["1.jsonl, line 4"]);
    assert_eq!(column(&place.table("out/trees"), "index"), [0, 1, 2, 3, 5]);
    assert_eq!(column(&place.table("out/letters"), "position"), [4]);
    assert_eq!(files(&place.path("out/trees"), "part-").len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_not_read_while_its_writer_has_it_open() {
    let place = place(PIPELINE);
    let mut slow = File::create(place.path("in/a.edges")).unwrap();
    slow.write_all(b"0 1\n1 2\n").unwrap();
    let process = place.start("run job.toml");
    for (id, ids) in [("b", &["b"][..]), ("c", &["b", "c"])] {
        place.write(&format!("in/{id}.jsonl"), graph(id));
        wait_for(&place, ids);
    }
    process.says("a.edges is still being written");
    slow.write_all(b"2 3\n").unwrap();
    drop(slow);
    wait_until("the edge list is there", || place.table("out/trees").len() == 3);
    assert_eq!(place.table("out/trees")[2]["num_edges"], 3);
}

#[test]
fn an_edge_list_whose_writer_pauses_for_longer_than_it_takes_to_settle_is_read_whole() {
    let place = place(&PIPELINE.replace("settle_seconds = 0.01", "settle_seconds = 0.4")).with("in/a.edges", "0 1\n");
    let _process = place.start("run job.toml");
    // A file of JSON Lines that comes at the same time shows that the edge list has settled.
    place.write("in/b.jsonl", graph("b"));
    wait_for(&place, &["b"]);
    place.append("in/a.edges", "1 2\n");
    wait_for(&place, &["b", "a"]);
    assert_eq!(place.table("out/trees")[1]["num_edges"], 2);
}

#[test]
fn an_edge_list_that_grows_after_it_was_read_is_reported_and_read_again() {
    let place =
        place(&PIPELINE.replace("commit_seconds", "stop_at_end = true, commit_seconds")).with("in/a.edges", "0 1\n");
    place.run("run job.toml").ok();
    place.append("in/a.edges", "1 2\n");
    place.run("run job.toml").ends(3, &["a.edges", "has grown since it was read"]);
    assert_eq!(column(&place.table("out/trees"), "num_edges"), [1, 2]);
    assert_eq!(place.table("out/letters").len(), 1);
}

#[test]
fn a_truncated_file_gives_no_graph_until_it_is_whole() {
    let (place, text) = (place(PIPELINE), molecules(400, 1).concat());
    let packed = gzip(text);
    let (start, rest) = packed.split_at(packed.len() * 3 / 4);
    place.write("in/a.jsonl.gz", start);
    let _process = place.start("run job.toml");
    wait_until("it is rejected", || place.table("out/letters").len() == 1);
    assert!(place.table("out/letters")[0]["cause"].as_str().unwrap().contains("truncated"));
    assert!(place.table("out/trees").is_empty());
    place.append("in/a.jsonl.gz", rest);
    let ids: Vec<_> = (1..=400).map(|id| format!("g{id}")).collect();
    wait_for(&place, &Vec::from_iter(ids.iter().map(String::as_str)));
}

#[test]
fn a_touched_or_renamed_file_is_not_read_again_and_a_replaced_one_is() {
    let place = place(&PIPELINE.replace("commit_seconds", "stop_at_end = true, commit_seconds"));
    place.write("in/a.jsonl", graph("a"));
    place.write("in/b.edges", "0 1\n");
    place.write("in/empty.edges", "");
    place.run("run job.toml").ok();
    place.write("in/c.jsonl", graph("c"));
    place.run("run job.toml").ok();
    wait_for(&place, &["a", "b", "c"]);
    place.write("in/b.edges", "0 1\n");
    fs::rename(place.path("in/a.jsonl"), place.path("in/a.jsonl.done")).unwrap();
    place.write("in/a.jsonl", graph("new"));
    place.write("in/c.jsonl", graph("C"));
    place.run("run job.toml").ends(0, &["c.jsonl has changed"]);
    place.run("run job.toml").ok();
    wait_for(&place, &["a", "b", "c", "new", "C"]);
    // Between runs it is a table like any other.
    assert_eq!(place.run("convert out/trees -o copy --json").ok().json()["graphs"], 5);
}

#[test]
fn tracking_keeps_its_graphs_from_one_run_to_the_next() {
    let pipeline = r#"
        sources.in = { type = "watch", path = "in", settle_seconds = 0.001, stop_at_end = true, state = "state" }
        transforms.changes = { type = "track", input = "in", epoch_events = 1 }
        sinks.lines = { type = "jsonl", input = "changes" }"#;
    let (place, all) = (place(pipeline), events(200));
    place.write("all.jsonl", &all);
    let mut printed = String::new();
    for (lines, name) in Vec::from_iter(all.split_inclusive('\n')).chunks(90).zip(0..) {
        place.write(&format!("in/{name}.jsonl"), lines.concat());
        printed += &place.run("run job.toml").stdout;
    }
    assert_eq!(printed, place.run("track all.jsonl --epoch-events 1").stdout);
}
