//! The output folder: it does not depend on the workers, is never lost, and appears whole or not at all.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::common::{Run, entrotree, run, sample as shipped, text};
use crate::sample;
use crate::scratch::{Scratch, assert_has, column, contents, convert, listing, rows};

const FIRST: &str = "part-00000000.parquet";

/// Input for three shards. The first is a small file and the second a large one.
fn three_shards(scratch: &Scratch) -> PathBuf {
    let padding = " ".repeat(1 << 20);
    let line = |index: u32| {
        let nodes = if index == 45 { 50_000 } else { 3 };
        let attributes: Vec<_> = (0..nodes).map(|node| f64::from(node + index).sqrt()).collect();
        format!("{{\"edges\": [[0, 1], [1, 2]],{padding}\"node_attributes\": {attributes:?}}}\n")
    };
    scratch.file("large.jsonl", (0..70).map(line).collect::<String>())
}

/// Converts until a file passes 50 or 100 kB. `first` is shell code that runs before.
fn convert_with_small_files(first: &str, input: &Path, output: &Path, options: &[&str]) -> Run {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("{first} ulimit -c 0; ulimit -f 100; exec \"$@\""), "sh"])
        .arg(entrotree().get_program());
    shell.args(["convert", text(input), "-o", text(output), "--workers", "1"]).args(options).output().unwrap().into()
}

#[test]
fn the_number_of_workers_changes_no_byte() {
    let (scratch, graphs) = (Scratch::new(), sample::graphs(1500));
    for input in [
        scratch.file("g.jsonl", sample::jsonl(&graphs)),
        scratch.folder(&sample::tu(&graphs, false)),
        scratch.file("g.parquet", sample::parquet(&graphs, 20)),
        three_shards(&scratch),
    ] {
        let outputs = ["1", "2", "5"].map(|workers| {
            let (run, output) = scratch.run(&input, &["--workers", workers]);
            run.ok();
            contents(&output)
        });
        assert!(outputs[0].len() > 1 && outputs.iter().all(|output| *output == outputs[0]), "{}", input.display());
    }
}

#[test]
fn only_overwrite_replaces_output_and_only_our_own() {
    let scratch = Scratch::new();
    let (run, output) = scratch.run(&three_shards(&scratch), &[]);
    run.ok();
    fs::write(output.join("notes.txt"), "mine").unwrap();
    let before = contents(&output);
    assert_eq!(before.len(), 5);

    convert(&shipped("SHAPES"), &output, &[]).ends(1, &["--overwrite"]);
    convert(&scratch.file("bad.jsonl", "{"), &output, &["--overwrite"]).ends(1, &["bad.jsonl, line 1"]);
    convert(&output, &output, &["--overwrite"]).ends(1, &["also the input"]);
    assert!(contents(&output) == before);

    convert(&shipped("SHAPES"), &output, &["--overwrite"]).ok();
    assert_eq!(listing(&output), ["_manifest.json", "notes.txt", FIRST]);
    assert_eq!(rows(&output).len(), 90);

    let theirs = scratch.folder(&[(FIRST, sample::parquet(&sample::graphs(3), 3))]);
    let before = contents(&theirs);
    convert(&shipped("SHAPES"), &theirs, &["--overwrite"]).ends(1, &["not written by entrotree"]);
    convert(&shipped("SHAPES"), &theirs.join(FIRST), &["--overwrite"]).ends(1, &["it is a file"]);
    assert!(contents(&theirs) == before);
}

#[test]
fn the_same_command_finishes_an_interrupted_run() {
    let scratch = Scratch::new();
    let input = three_shards(&scratch);
    let (whole, expected) = scratch.run(&input, &[]);
    whole.ok();
    // The limit kills the process, or with the signal ignored makes a write fail as on a full disk.
    for (first, status, words) in [("", -1, &[][..]), ("trap '' XFSZ;", 1, &["cannot write"])] {
        let output = scratch.path("out");
        convert_with_small_files(first, &input, &output, &[]).ends(status, words);
        assert_eq!(listing(&output), ["_commit.json", "_staging"]);
        run(&["inspect", text(&output)]).ends(1, &["unfinished"]);
        scratch.refuses(&output, &[], &["unfinished"]);

        assert_has(&convert(&input, &output, &["--json"]).ok().json(), json!({"graphs": 70, "shards_kept": 1}));
        assert!(contents(&output) == contents(&expected));
        assert_eq!(listing(&output), listing(&expected));
    }

    convert_with_small_files("", &input, &expected, &["--overwrite", "--height", "2"]).ends(-1, &[]);
    assert_has(&run(&["inspect", text(&expected), "--json"]).ok().json(), json!({"graphs": 70, "height": 3}));
    let other = convert(&input, &expected, &["--overwrite", "--height", "4", "--json"]);
    assert_has(&other.ok().json(), json!({"graphs": 70, "shards_kept": 0}));
}

#[test]
fn shards_of_an_input_that_has_changed_are_not_kept() {
    let scratch = Scratch::new();
    let (input, output) = (three_shards(&scratch), scratch.path("out"));
    convert_with_small_files("", &input, &output, &[]).ends(-1, &[]);
    fs::write(&input, r#"{"id": "new", "edges": []}"#).unwrap();
    convert(&input, &output, &[]).ends(1, &["cannot resume", "--overwrite"]);
    convert(&input, &output, &["--overwrite"]).ok();
    assert_eq!(column(&rows(&output), "id"), json!(["new"]));
}

#[test]
fn a_folder_has_one_writer_until_that_is_killed() {
    let scratch = Scratch::new();
    let output = scratch.path("out");
    let mut first = entrotree().args(["convert", "-o", text(&output)]).stdin(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the run is under way when this returns.
    first.stdin.as_ref().unwrap().write_all(&sample::jsonl(&sample::graphs(2000))).unwrap();
    convert(&shipped("SHAPES"), &output, &["--overwrite"]).ends(1, &["another run"]);
    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!(listing(&output), ["_commit.json", "_staging"]);
    convert(&shipped("SHAPES"), &output, &[]).ok();
    assert_eq!(rows(&output).len(), 90);
}

#[test]
fn a_damaged_or_newer_table_is_refused() {
    let scratch = Scratch::new();
    let (converted, output) = scratch.run(&shipped("SHAPES"), &[]);
    converted.ok();
    let manifest = fs::read_to_string(output.join("_manifest.json")).unwrap();
    fs::write(output.join(FIRST), "").unwrap();
    scratch.refuses(&output, &[], &[FIRST, "missing or has changed"]);
    fs::write(output.join("_manifest.json"), manifest.replace("\"format_version\": 1", "\"format_version\": 2"))
        .unwrap();
    scratch.refuses(&output, &[], &["format version 2", "update entrotree"]);
}
