//! What a restart refuses, and signals.

use std::fs;

use crate::common::gzip;
use crate::place::{CLASSIFY, CONVERT, Place, TRACK, events, graphs};
use crate::streams::{files, model, molecules, train, wait_until};

pub fn commits(place: &Place, record: &str) -> u64 {
    let record =
        fs::read(place.path(record)).ok().and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
    record.map_or(0, |record| record["checkpoint"]["shards"].as_u64().unwrap())
}

/// Leaves `line` killed once its `record` has that many `shards`.
pub fn begin(place: &Place, line: &str, record: &str, shards: u64) {
    let is_begun = |step: &u64| {
        place.remove("out");
        place.faulty(line, "KILL_AT", step).output().unwrap();
        commits(place, record) >= shards
    };
    (5..200).find(is_begun).unwrap();
}

#[test]
fn changed_settings_input_or_model_are_refused_and_cost_nothing() {
    let place = Place::with_inputs().with("other.jsonl", &graphs(100, 2));
    let expected = place.undisturbed(CONVERT);
    begin(&place, CONVERT, "out/_commit.json", 1);
    place.run(&format!("{CONVERT} --height 2")).ends(1, &["cannot resume out", "settings have changed", "--overwrite"]);
    place.run(&CONVERT.replace("graphs", "other")).ends(1, &["input has changed"]);
    place.run(CLASSIFY).ends(1, &["settings have changed"]);
    place.run("inspect out").ends(1, &["unfinished"]);
    // Neither the workers nor the size of a commit changes a row.
    place.run("convert graphs.jsonl -o out --skip-bad --workers 3").ends(3, &["resumed"]);
    place.holds(&expected, "at last");

    begin(&place, CLASSIFY, "out/_commit.json", 1);
    let other = train("linear", &["--height", "3", "--kernel", "linear"]);
    place.run(&CLASSIFY.replace("MODEL", other.to_str().unwrap())).ends(1, &["settings have changed"]);
    place.write("graphs.jsonl", graphs(60, 3));
    place.run(CLASSIFY).ends(1, &["input has changed"]);
    place.run(&format!("{CLASSIFY} --overwrite")).ends(3, &["Classified 60 graphs"]);
}

#[test]
fn a_missing_shard_or_a_damaged_record_is_not_passed_over() {
    let place = Place::with_inputs();
    begin(&place, CONVERT, "out/_commit.json", 1);
    fs::remove_file(&files(&place.path("out/_staging"), "part-")[0]).unwrap();
    place.run(CONVERT).ends(1, &["has been removed"]);
    place.write("out/_commit.json", "{\"version\": 9}");
    place.run(CONVERT).ends(1, &["newer"]);
    place.write("out/_commit.json", "{");
    place.run(CONVERT).ends(1, &["damaged"]);
    place.run(&format!("{CONVERT} --overwrite")).ends(3, &["200 graphs"]);
}

#[test]
fn a_second_process_on_the_same_output_is_refused() {
    let place = Place::with_inputs();
    let mut first = place.start("classify MODEL -o out --commit-seconds 0.01");
    first.send(&molecules(1, 1)[0]);
    wait_until("a row is there", || place.table("out").len() == 1);
    place.run(&format!("{CLASSIFY} --overwrite")).ends(1, &["another run is writing to out"]);
    drop(first);
    // What came through the pipe cannot be made again, so it is not replaced.
    crate::common::run_piped(&["classify", model(), "--overwrite", "-o", place.path("out").to_str().unwrap()], b"")
        .ends(1, &["from a pipe"]);
    assert_eq!(place.table("out").len(), 1);
}

#[test]
fn a_signal_commits_what_has_been_read_and_a_restart_finishes() {
    let place = Place::new().with("graphs.jsonl", &graphs(4000, 1)).with("events.jsonl", &events(5000));
    let convert = CONVERT.replace("30000", "1");
    for (line, record, signal) in
        [(&*convert, "out/_commit.json", libc::SIGINT), (TRACK, "out/trees/_commit.json", libc::SIGTERM)]
    {
        let expected = place.undisturbed(line);
        let process = place.start(line);
        wait_until("there is a commit", || commits(&place, record) > 0);
        process.signal(signal);
        process.wait().ends(1, &["interrupted", "run the same command again"]);
        assert!(place.contents().is_empty());
        place.run(line).ends(3, &["resumed"]);
        place.holds(&expected, line);
        place.remove("out");
    }
}

#[test]
fn a_signal_does_not_make_half_a_piped_data_set_look_whole() {
    let place = Place::new();
    let mut process = place.start("convert -o out --skip-bad");
    process.send(graphs(10, 1));
    process.says("rejected");
    process.signal(libc::SIGINT);
    process.wait().ends(1, &["interrupted"]);
    assert!(!place.path("out").exists());
}

#[test]
fn an_unsorted_tu_set_is_resumed_as_unsorted() {
    let (place, line) = (Place::new(), "convert SET -o out --commit-bytes 20000");
    place.run("generate -o SET --graphs 300").ok();
    place.run(line).ok();
    let (expected, edges) = (place.contents(), fs::read_to_string(place.path("SET/SET_A.txt")).unwrap());
    let mut lines: Vec<_> = edges.split_inclusive('\n').collect();
    lines.rotate_left(2);
    place.write("SET/SET_A.txt", lines.concat());
    for step in (3..).step_by(9) {
        place.remove("out");
        if place.faulty(line, "KILL_AT", step).output().unwrap().status.success() {
            break;
        }
        place.run(line);
        let entropies = |rows: &[serde_json::Value]| Vec::from_iter(rows.iter().map(|row| row["entropy"].clone()));
        assert_eq!(entropies(&place.table("out")), entropies(&expected["out"]), "step {step}");
    }
}

#[test]
fn lines_are_found_again_however_the_file_was_saved() {
    let (place, text) = (Place::new(), graphs(200, 1).replace('\n', "\r\n \r\n"));
    let wide = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{}", text.trim_end()).into_bytes(), wide, gzip(&text)] {
        place.write("graphs.jsonl", bytes);
        let expected = place.undisturbed(CONVERT);
        begin(&place, CONVERT, "out/_commit.json", 1);
        place.run(CONVERT).ends(3, &["resumed"]);
        place.holds(&expected, "after a restart");
        place.remove("out");
    }
}
