//! Damage to what is stored is found, and never passed on.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::Run;
use crate::place::{CONVERT, Contents, Place, TRACK, events, graphs};
use crate::restarts::begin;
use crate::streams::files;

type Files = BTreeMap<PathBuf, Vec<u8>>;

fn read_all(folder: &Path) -> Files {
    let read = |path: PathBuf| {
        if path.is_dir() { read_all(&path) } else { Files::from([(path.clone(), fs::read(path).unwrap())]) }
    };
    files(folder, "").into_iter().flat_map(read).collect()
}

fn flip(path: &Path, bit: usize) {
    let mut bytes = fs::read(path).unwrap();
    bytes[bit / 8] ^= 1 << (bit % 8);
    fs::write(path, bytes).unwrap();
}

/// Flips one bit at a time, in each file of `folder` in turn, and then has `line` use the folder. That must fail, or give
/// what it gives undisturbed. If it fails, `verify` must too.
fn flip_bits(place: &Place, folder: &str, line: &str, flips: usize) {
    let stored = read_all(&place.path(folder));
    let restore = || {
        place.remove("out");
        place.remove(folder);
        stored.iter().for_each(|(path, bytes)| place.write(path.to_str().unwrap(), bytes));
    };
    let result = || -> (Run, Option<Contents>) {
        let run = Run::from(place.faulty(line, "KILL_AT", 0).output().unwrap());
        // A published shard is not read again, so damage to it stays where `verify` finds it.
        let is_readable = run.status != 1 && (!place.path("out").exists() || place.run("verify out").status == 0);
        let contents = is_readable.then(|| place.contents());
        (run, contents)
    };
    place.run(&format!("verify {folder}")).ok();
    let (calm, expected) = result();
    assert!(expected.is_some(), "{calm:?}");

    let mut random = ChaCha8Rng::seed_from_u64(flips as u64);
    let mut detected = 0;
    for (path, bytes) in stored.iter().filter(|(_, bytes)| !bytes.is_empty()).cycle().take(flips) {
        restore();
        // Half of the flips are near the end, where a file's description is.
        let span = *[bytes.len(), bytes.len().min(600)].choose(&mut random).unwrap();
        let bit = 8 * bytes.len() - 1 - random.random_range(0..8 * span);
        flip(path, bit);
        let verdict = place.run(&format!("verify {folder}"));
        let (run, contents) = result();
        let place = format!("bit {bit} of {}: {verdict:?} {run:?}", path.display());
        assert!(!run.stderr.contains("panicked") && !verdict.stderr.contains("panicked"), "{place}");
        if contents.is_none() {
            assert_eq!(verdict.status, 1, "{place}");
        } else {
            assert!(run.status == calm.status && run.stdout == calm.stdout && contents == expected, "{place}");
        }
        detected += usize::from(verdict.status == 1);
    }
    assert!(detected > flips / 2, "{detected} of {flips}");
}

fn small_inputs() -> Place {
    Place::new().with("graphs.jsonl", &graphs(70, 1)).with("events.jsonl", &events(150))
}

#[test]
fn bits_of_a_table() {
    let place = small_inputs();
    place.run("convert graphs.jsonl -o table --skip-bad --commit-bytes 20000").ends(3, &[]);
    flip_bits(&place, "table", "convert table -o out", 300);
}

#[test]
fn bits_of_models() {
    let place = Place::new();
    place.run("generate -o graphs.jsonl --graphs 24 --nodes 10").ok();
    for kind in ["auto", "wl-et --height 2", "etl --hidden 4 --epochs 1"] {
        place.run(&format!("train graphs.jsonl -o model --overwrite --model {kind}")).ok();
        flip_bits(&place, "model", "classify model graphs.jsonl", 100);
    }
}

#[test]
fn bits_of_an_unfinished_pipeline() {
    let pipeline = r#"
        sources.in = { type = "files", path = "graphs.jsonl", commit_bytes = 20_000, skip_bad = true }
        transforms.trees = { type = "trees", input = "in" }
        sinks.table = { type = "parquet", input = "trees", path = "out/table" }
        sinks.lines = { type = "jsonl", input = "trees", path = "out/lines.jsonl" }"#;
    let place = small_inputs().with("job.toml", pipeline);
    begin(&place, "run job.toml", "out/table/_commit.json", 1);
    flip_bits(&place, "out", "run job.toml", 200);
}

#[test]
fn bits_of_the_state_of_tracking() {
    let place = small_inputs();
    begin(&place, TRACK, "out/trees/_commit.json", 2);
    flip_bits(&place, "out", TRACK, 200);
}

#[test]
fn overwrite_gets_past_damaged_work_and_keeps_the_old_table_until_then() {
    for (line, table, kept) in [(CONVERT, "out", "out/_staging"), (TRACK, "out/trees", "out/_state")] {
        let place = Place::with_inputs();
        let expected = place.undisturbed(line);
        let again = format!("{line} --overwrite");
        for step in 5.. {
            place.remove("out");
            place.faulty(line, "KILL_AT", 0).output().unwrap();
            place.faulty(&again, "KILL_AT", step).output().unwrap();
            if crate::restarts::commits(&place, &format!("{table}/_commit.json")) > 0 {
                break;
            }
        }
        let stored = ["part-", "snapshot-"].map(|start| files(&place.path(kept), start)).concat();
        flip(&stored[0], 8 * 40);
        place.run(line).ends(1, &[stored[0].file_name().unwrap().to_str().unwrap(), "damaged", "--overwrite"]);
        place.holds(&expected, "after the refusal");
        place.run(&again).ends(3, &[]);
        place.holds(&expected, "after starting again");
    }
}

#[test]
fn verify_names_what_is_damaged_or_missing() {
    let place = Place::with_inputs();
    place.run(CONVERT).ends(3, &[]);
    let shards = files(&place.path("out"), "part-");
    assert_eq!(place.run("verify out --json").ok().json()["unchecked"], 0);
    place.run("verify out/part-00000001.parquet").ok();
    flip(&shards[1], 999);
    fs::remove_file(&shards[2]).unwrap();
    let found = place.run("verify out --json").ends(1, &["2 damaged files"]).json();
    assert_eq!(found["damaged"][0]["file"], "out/part-00000001.parquet");
    assert!(found["damaged"][1]["cause"].as_str().unwrap().contains("missing"));
    place.run("convert out/part-00000001.parquet -o copy").ends(1, &["part-00000001.parquet", "checksum"]);
    place.run("verify graphs.jsonl").ends(1, &["nothing that entrotree wrote"]);
}
