//! Jobs that version 1 was killed in are taken up, and give what an undisturbed run does.
//!
//! A job is known by its input's path and time of change. So the samples name their input through `/proc/self/cwd`.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::place::{Contents, Place};
use crate::stored;

const TRACK: &str =
    "track /proc/self/cwd/events.jsonl -o out --epoch-events 100 --commit-bytes 8000 --similar-to g1 --height 2";

/// Copies a folder, and has `change` rewrite each name and each small text.
fn copy(from: &Path, to: &Path, change: &dyn Fn(&str) -> String) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(change(entry.file_name().to_str().unwrap()));
        if entry.path().is_dir() {
            copy(&entry.path(), &target, change);
            continue;
        }
        let bytes = fs::read(entry.path()).unwrap();
        fs::write(&target, String::from_utf8(bytes.clone()).map_or(bytes, |text| change(&text).into())).unwrap();
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000);
        File::options().write(true).open(target).unwrap().set_modified(time).unwrap();
    }
}

/// The sample of that name, with the stored WL-ET model.
fn restore(place: &Place, name: &str) {
    // A watched folder is known by its real path, which cannot be the same here.
    let record = fs::read(stored("jobs/watch/out/table/_commit.json")).unwrap();
    let record: serde_json::Value = serde_json::from_slice(&record).unwrap();
    let watched = format!("Some({:?})", place.path("").canonicalize().unwrap().join("in"));
    let here = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(watched.as_bytes()));
    let change = |text: &str| text.replace(record["job"]["input"].as_str().unwrap(), &here);
    copy(&stored("jobs").join(name), &place.path(""), &change);
    copy(&stored("wl-et"), &place.path("model"), &change);
}

/// Version 1 did not name the model in a stream's rows.
fn without_models(mut contents: Contents) -> Contents {
    contents.values_mut().flatten().for_each(|row| _ = row.as_object_mut().unwrap().remove("model"));
    contents
}

#[track_caller]
fn is_taken_up(name: &str, line: &str, status: i32) {
    let place = Place::new();
    restore(&place, name);
    place.run(line).ends(status, &["resumed"]);
    place.run("verify out").ok();
    let resumed = without_models(place.contents());
    place.remove("out");
    place.run(line).ends(status, &[]);
    assert!(resumed.values().map(Vec::len).sum::<usize>() > 80);
    for (name, rows) in without_models(place.contents()) {
        assert!(resumed[&name] == rows, "{name} has {} rows, not {}", resumed[&name].len(), rows.len());
    }
}

#[test]
fn convert() {
    is_taken_up("convert", "convert /proc/self/cwd/graphs.jsonl -o out --skip-bad --commit-bytes 8000", 3);
}

#[test]
fn track_with_a_snapshot_of_a_large_graph_and_events_to_replay() {
    is_taken_up("track", TRACK, 3);
}

#[test]
fn track_with_a_window() {
    let line = "track /proc/self/cwd/messages.txt -o out --window 20 --epoch-time 500 --commit-bytes 8000";
    is_taken_up("window", line, 0);
}

#[test]
fn a_pipeline_of_files_with_four_sinks() {
    is_taken_up("files", "run job.toml", 3);
}

#[test]
fn a_watched_folder_with_four_sinks() {
    is_taken_up("watch", "run job.toml", 3);
}

#[test]
fn other_settings_are_still_refused() {
    let place = Place::new();
    restore(&place, "track");
    place.run(&TRACK.replace("g1", "g2")).ends(1, &["settings have changed"]);
}

#[test]
fn a_kill_while_a_job_is_upgraded_costs_nothing() {
    for name in ["files", "watch"] {
        let place = Place::new();
        restore(&place, name);
        place.run("run job.toml").ends(3, &[]);
        let expected = place.contents();
        for step in 1..45 {
            place.remove("out");
            restore(&place, name);
            place.faulty("run job.toml", "KILL_AT", step).output().unwrap();
            place.faulty("run job.toml", "KILL_AT", 0).output().unwrap();
            place.holds(&expected, &format!("{name}, after a kill at step {step}"));
        }
    }
}
