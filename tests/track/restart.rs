//! A run that is killed again and again logs what an undisturbed one does.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::common::{entrotree, text};
use crate::logs::{self, Row};
use crate::random::large_history;

fn tables(output: &Path) -> Vec<Vec<Row>> {
    let tables: [(&str, &[&str]); 5] = [
        ("trees", &["id", "level", "node", "parent", "name", "entropy", "epoch", "diff"]),
        ("counts", &["id", "label", "count", "epoch", "diff"]),
        ("totals", &["label", "count", "graphs", "epoch", "diff"]),
        ("similar", &["id", "similarity", "epoch", "diff"]),
        ("graphs", &["id", "index", "parents", "edge_index"]),
    ];
    tables.into_iter().map(|(name, columns)| logs::rows(&output.join(name), columns)).collect()
}

fn committed_shards(output: &Path) -> Option<u64> {
    serde_json::from_slice::<Value>(&fs::read(output.join("trees/_commit.json")).ok()?).ok()?["checkpoint"]["shards"]
        .as_u64()
}

fn check(input: &Path, options: &[&str]) {
    let (calm, shaken) = (input.with_extension("calm"), input.with_extension("shaken"));
    let command = |output: &Path, workers: u64| {
        let mut command = entrotree();
        command.args(["track", text(input), "-o", text(output), "--commit-bytes", "8000", "--similar-to", "g0"]);
        command
            .args(options)
            .args(["--workers", &workers.to_string()])
            .stderr(fs::File::create(input.with_extension("log")).unwrap());
        command
    };
    let status = command(&calm, 2).status().unwrap();
    let mut kills = 0;
    // Each attempt is killed once it has committed more, and the last is left alone.
    let last = loop {
        let before = committed_shards(&shaken).unwrap_or(0);
        let mut child = command(&shaken, 1 + kills % 3).spawn().unwrap();
        let is_due = || kills < 5 && committed_shards(&shaken).is_some_and(|shards| shards > before + kills);
        while child.try_wait().unwrap().is_none() && !is_due() {
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        let status = child.wait().unwrap();
        if committed_shards(&shaken).is_none() || status.code().is_some() {
            break status;
        }
        kills += 1;
    };
    assert!(kills > 0);
    assert_eq!(
        last.code().or(status.code()),
        status.code(),
        "{}",
        fs::read_to_string(input.with_extension("log")).unwrap()
    );
    assert!(tables(&shaken) == tables(&calm));
    assert!(!calm.join("_state").exists());
}

#[test]
fn events_are_taken_up_where_they_were_left() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("events.jsonl");
    fs::write(&input, large_history(7, 7000, 6000, 6000).text).unwrap();
    check(&input, &["--epoch-events", "37"]);
}

#[test]
fn a_window_is_taken_up_where_it_was_left() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), ChaCha8Rng::seed_from_u64(0));
    let row = |time| format!("{} {} {time}\n", random.random_range(0..200), random.random_range(0..200));
    let input = folder.path().join("messages.txt");
    fs::write(&input, (0..40_000).map(row).collect::<String>()).unwrap();
    check(&input, &["--third-column", "time", "--window", "900", "--epoch-time", "700"]);
}
