//! What an operator does to a stream's files, while it runs or between its runs, loses and doubles no row.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;

use serde_json::Value;

use crate::common::gzip;
use crate::place::Place;
use crate::streams::{arrow_rows, column, files, json_lines, model, molecules, train, wait_until};

const PIPELINE: &str = r#"
sources.in = { type = "watch", path = "in", settle_seconds = 0.001, stop_at_end = true, commit_seconds = 0.01 }
transforms.answers = { type = "classify", input = "in", model = "model" }
sinks.table = { type = "parquet", input = "answers", path = "out/table" }
sinks.lines = { type = "jsonl", input = "answers", path = "out/lines.jsonl" }
sinks.stream = { type = "arrow", input = "answers", path = "out/stream.arrow" }
"#;

const RUN: &str = "run job.toml --overwrite";

/// The graphs `g1` to `g200`, counted from 0.
fn graphs(range: Range<usize>) -> String {
    static LINES: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| molecules(200, 1));
    LINES[range].concat()
}

fn ids(range: Range<usize>) -> Vec<Value> {
    range.map(|at| format!("g{}", at + 1).into()).collect()
}

fn ids_of(rows: &[Value]) -> Vec<Value> {
    column(rows, "id").into_iter().cloned().collect()
}

impl Place {
    fn watching(pipeline: &str) -> Self {
        let place = Self::new().with("job.toml", pipeline).with("in/.keep", "");
        place.deploy(model().as_ref());
        place
    }

    fn deploy(&self, model: &std::path::Path) {
        self.remove("model");
        for file in files(model, "") {
            self.write(&format!("model/{}", file.file_name().unwrap().display()), fs::read(&file).unwrap());
        }
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn delete(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    fn lines(&self, name: &str) -> Vec<Value> {
        json_lines(&fs::read_to_string(self.path(name)).unwrap_or_default())
    }

    #[track_caller]
    fn has_rows(&self, count: usize) {
        assert_eq!(ids_of(&self.table("out/table")), ids(0..count));
        assert_eq!(self.lines("out/lines.jsonl"), self.table("out/table"));
        assert_eq!(arrow_rows(File::open(self.path("out/stream.arrow")).unwrap()), self.table("out/table"));
    }

    /// A job with 110 rows whose file has been removed, and one new graph waiting.
    fn with_history() -> Self {
        let place = Self::watching(PIPELINE);
        place.write("in/old.jsonl", graphs(0..110));
        place.run(RUN).ok();
        place.delete("in/old.jsonl");
        place.write("in/new.jsonl", graphs(110..111));
        place
    }
}

#[test]
fn a_stream_changes_its_model_and_keeps_its_rows_and_its_position() {
    let other = train("retrained", &["--height", "2", "--kernel", "linear"]);
    for line in [RUN, "run job.toml"] {
        let place = Place::with_history();
        place.deploy(&other);
        place.run(line).ok();
        place.has_rows(111);
        let rows = place.table("out/table");
        let models = column(&rows, "model");
        assert!(models[..110].iter().all(|id| id.is_string() && *id == models[0]) && models[110] != models[0]);
        assert_eq!(rows[110]["scores"], place.run("classify model in/new.jsonl").ok().json()["scores"]);
        place.run("verify out").ok();
    }
}

#[test]
fn a_damaged_record_or_a_missing_mark_costs_no_row() {
    let harms: [&dyn Fn(&Place); 6] = [
        &|place| place.write("out/table/_commit.json", &fs::read(place.path("out/table/_commit.json")).unwrap()[..90]),
        &|place| place.write("out/table/_commit.json", ""),
        &|place| place.delete("out/table/_commit.json"),
        &|place| fs::remove_file(&files(&place.path("out/table/_staging"), "job-")[0]).unwrap(),
        &|place| place.remove("out/table/_staging"),
        &|place| place.delete("out/.lines.jsonl.entrotree/job"),
    ];
    for harm in harms {
        let place = Place::with_history();
        harm(&place);
        place.run(RUN).ok();
        place.has_rows(111);
    }
}

#[test]
fn overwrite_never_drops_rows_that_the_source_no_longer_has() {
    let both = |place: &Place, text: &str| {
        ["_commit.json", "_commit.spare.json"].iter().for_each(|name| place.write(&format!("out/table/{name}"), text))
    };
    let harms: [&dyn Fn(&Place); 4] = [
        &|place| both(place, "{\"version\":2,"),
        &|place| both(place, ""),
        &|place| place.write("job.toml", PIPELINE.replace("stop_at_end", "skip_bad = false, stop_at_end")),
        &|place| {
            place.run("train in/../shapes.jsonl -o model --overwrite --model wl-et --height 2").ok();
        },
    ];
    for harm in harms {
        let place = Place::with_history();
        place.run("generate -o shapes.jsonl --shape shapes --graphs 30").ok();
        harm(&place);
        place.run(RUN).ends(1, &["cannot resume", "--overwrite does not start it again"]);
        place.run("convert in/new.jsonl -o out/table --overwrite").ends(1, &["cannot resume"]);
        place.has_rows(110);
    }
}

#[test]
fn overwrite_starts_again_where_every_file_is_still_there() {
    let place = Place::watching(PIPELINE).with("in/a.jsonl", &graphs(0..30));
    place.run(RUN).ok();
    place.write("job.toml", PIPELINE.replace("stop_at_end", "skip_bad = false, stop_at_end"));
    place.run("run job.toml").ends(1, &["settings have changed", "Pass --overwrite"]);
    assert!(!place.run(RUN).ok().stderr.contains("resumed"));
    place.has_rows(30);
}

#[test]
fn a_rotated_log_is_read_once() {
    let rotations: [&dyn Fn(&Place); 5] = [
        &|place| place.rename("in/app.jsonl", "in/app.jsonl.1"),
        &|place| place.rename("in/app.jsonl", "in/app-2024-01-31.jsonl"),
        &|place| _ = fs::copy(place.path("in/app.jsonl"), place.path("in/app.jsonl.1")).unwrap(),
        &|place| _ = fs::copy(place.path("in/app.jsonl"), place.path("in/app.1.jsonl")).unwrap(),
        &|place| place.write("in/app.jsonl.1.gz", gzip(graphs(0..101))),
    ];
    for (rotate, number) in rotations.into_iter().zip(0..) {
        let place = Place::watching(PIPELINE).with("in/app.jsonl", &graphs(0..100));
        place.run(RUN).ok();
        // One more line comes just before the rotation.
        place.append("in/app.jsonl", graphs(100..101));
        rotate(&place);
        place.write("in/app.jsonl", graphs(101..105));
        place.run(RUN).ok();
        place.has_rows(105);
        if number == 0 {
            place.write("in/app.jsonl.2.gz", gzip(graphs(0..101)));
            place.rename("in/app.jsonl", "in/app.jsonl.1");
            place.run(RUN).ok();
            place.has_rows(105);
        }
    }
}

#[test]
fn a_file_that_leaves_and_comes_back_is_read_once() {
    let place = Place::watching(PIPELINE).with("in/a.jsonl", &graphs(0..100));
    place.write("in/b.jsonl.gz", gzip(graphs(100..110)));
    place.write("in/c.json", serde_json::to_string_pretty(&json_lines(&graphs(110..120))).unwrap());
    place.run(RUN).ok();
    for (by_copy, next) in [(false, 120), (true, 121)] {
        let names = ["a.jsonl", "b.jsonl.gz", "c.json"];
        names.iter().for_each(|name| place.rename(&format!("in/{name}"), name));
        place.write(&format!("in/{next}.jsonl"), graphs(next..next + 1));
        place.run(RUN).ok();
        for name in names {
            let back = format!("in/{name}");
            if by_copy { place.write(&back, fs::read(place.path(name)).unwrap()) } else { place.rename(name, &back) }
        }
        place.run(RUN).ok();
        place.has_rows(next + 1);
    }
}

#[test]
fn two_deliveries_that_are_alike_are_both_read() {
    let place = Place::watching(PIPELINE).with("in/batch-1.jsonl", &graphs(0..20));
    place.run(RUN).ok();
    place.delete("in/batch-1.jsonl");
    place.write("in/batch-2.jsonl", graphs(0..20));
    place.write("in/batch-3.jsonl", graphs(0..20));
    place.run(RUN).ok();
    assert_eq!(ids_of(&place.table("out/table")), [ids(0..20), ids(0..20), ids(0..20)].concat());
}

#[test]
fn a_file_sink_that_is_moved_or_removed_goes_on_in_a_new_file() {
    let place = Place::watching(&PIPELINE.replace("stop_at_end = true, ", ""));
    let process = place.start("run job.toml");
    let deliver = |range: Range<usize>| {
        place.write("next", graphs(range.clone()));
        place.rename("next", &format!("in/{:03}.jsonl", range.start));
        let has_all = |name| {
            fs::read(place.path(name)).is_ok_and(|bytes| {
                let last = format!("g{}", range.end);
                bytes.windows(last.len()).any(|part| part == last.as_bytes())
            })
        };
        wait_until("the rows are there", || has_all("out/lines.jsonl") && has_all("out/stream.arrow"));
    };
    deliver(0..10);
    place.rename("out/lines.jsonl", "out/lines.jsonl.1");
    deliver(10..20);
    assert_eq!(ids_of(&place.lines("out/lines.jsonl")), ids(10..20));
    place.delete("out/lines.jsonl");
    place.delete("out/stream.arrow");
    deliver(20..30);
    process.signal(libc::SIGTERM);
    process.wait().ok();
    assert_eq!(ids_of(&place.lines("out/lines.jsonl.1")), ids(0..10));
    assert_eq!(ids_of(&place.lines("out/lines.jsonl")), ids(20..30));
    assert_eq!(ids_of(&arrow_rows(File::open(place.path("out/stream.arrow")).unwrap())), ids(20..30));
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_sink_that_is_rotated_after_any_kill_has_each_row_once() {
    let pipeline = PIPELINE.replace("commit_seconds = 0.01", "commit_bytes = 20_000");
    let place = Place::watching(&pipeline).with("in/a.jsonl", &graphs(0..60));
    for step in 1.. {
        place.remove("out");
        if place.faulty("run job.toml", "KILL_AT", step).output().unwrap().status.success() {
            return assert!(step > 30);
        }
        let _ = fs::rename(place.path("out/lines.jsonl"), place.path("out/lines.jsonl.1"));
        assert!(place.faulty("run job.toml", "KILL_AT", 0).output().unwrap().status.success());
        let rows = [place.lines("out/lines.jsonl.1"), place.lines("out/lines.jsonl")].concat();
        assert_eq!(ids_of(&rows), ids(0..60), "step {step}");
    }
}

#[test]
fn a_log_that_is_held_open_is_read_as_it_grows() {
    let place = Place::watching(&PIPELINE.replace("stop_at_end = true, ", ""));
    let mut log = File::create(place.path("in/app.log")).unwrap();
    let _process = place.start("run job.toml");
    let text = graphs(0..60);
    // The pieces end anywhere in a line.
    for piece in text.as_bytes().chunks(text.len() / 4 + 1) {
        let before = place.table("out/table").len();
        log.write_all(piece).unwrap();
        wait_until("more rows are there", || place.table("out/table").len() > before);
    }
    wait_until("all rows are there", || place.table("out/table").len() >= 60);
    assert_eq!(ids_of(&place.table("out/table")), ids(0..60));
}

#[test]
fn a_sink_inside_the_watched_folder_is_refused() {
    let place = Place::watching(&PIPELINE.replace("out/lines.jsonl", "in/lines.jsonl"));
    place.run(RUN).ends(1, &["[sinks.lines] writes inside it"]);
}
