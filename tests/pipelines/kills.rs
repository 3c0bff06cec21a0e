//! The process is killed before each of its steps in turn, and the same command then gives the undisturbed output.

use std::fs;

use crate::common::{Run, gzip};
use crate::place::{CLASSIFY, CONVERT, Contents, Place, TRACK, events, graphs};

/// `prepare` sets `out` up before each kill. `at_kill` sees what a reader would then find.
fn kill_at_every_step(place: &Place, line: &str, prepare: impl Fn(), at_kill: impl Fn(&Contents, &Contents)) {
    let expected = place.undisturbed(line);
    for step in 1.. {
        place.remove("out");
        prepare();
        let killed = Run::from(place.faulty(line, "KILL_AT", step).output().unwrap());
        if killed.status != -1 {
            assert!(step > 15, "only {step} steps were seen");
            killed.ends(3, &[]);
            return place.holds(&expected, "without a kill");
        }
        at_kill(&expected, &place.contents());
        // The restart is killed too, early in its recovery.
        let again = place.faulty(line, "KILL_AT", 1 + step % 7).output().unwrap();
        let last = Run::from(if again.status.code().is_some() {
            again
        } else {
            place.faulty(line, "KILL_AT", 0).output().unwrap()
        });
        assert!(last.status == 3 || last.stderr.contains("already holds finished"), "step {step}: {last:?}");
        place.holds(&expected, &format!("after a kill at step {step}"));
    }
}

/// Whatever a table shows at any moment is the start of its final rows.
fn shows_only_final_rows(expected: &Contents, found: &Contents) {
    for (name, rows) in found.iter().filter(|(name, _)| !name.contains('.') && !name.contains("graphs")) {
        assert!(expected[name].starts_with(rows), "{name}");
    }
}

#[test]
fn convert() {
    kill_at_every_step(&Place::with_inputs(), CONVERT, || (), shows_only_final_rows);
}

#[test]
fn classify() {
    kill_at_every_step(&Place::with_inputs(), CLASSIFY, || (), shows_only_final_rows);
}

#[test]
fn track() {
    let place = Place::new().with("events.jsonl", &events(200));
    kill_at_every_step(&place, TRACK, || (), shows_only_final_rows);
}

#[test]
fn replacing_a_table_never_mixes_old_rows_with_new() {
    let place = Place::with_inputs().with("old.jsonl", &graphs(300, 2));
    let old = || {
        drop(place.faulty("convert old.jsonl -o out --skip-bad --height 2 --commit-bytes 30000", "KILL_AT", 0).output())
    };
    kill_at_every_step(&place, &format!("{CONVERT} --overwrite"), old, |_, found| {
        let heights = found.get("out").into_iter().flatten().map(|row| row["parents"].as_array().unwrap().len());
        assert!(heights.collect::<std::collections::BTreeSet<_>>().len() <= 1);
    });
}

const SINKS: &str = r#"
transforms.answers = { type = "classify", input = "in", model = "MODEL" }
sinks.table = { type = "parquet", input = "answers", path = "out/table" }
sinks.lines = { type = "jsonl", input = "answers", path = "out/lines.jsonl" }
sinks.stream = { type = "arrow", input = "answers", path = "out/stream.arrow" }
sinks.letters = { type = "dead_letters", input = "answers", path = "out/letters" }
"#;

#[test]
fn a_pipeline_with_four_sinks() {
    let source = r#"sources.in = { type = "files", path = "graphs.jsonl", commit_bytes = 50_000 }"#;
    let place = Place::with_inputs().with("job.toml", &format!("{source}{SINKS}"));
    kill_at_every_step(&place, "run job.toml", || (), shows_only_final_rows);
}

#[test]
fn a_watched_folder_whose_shards_are_published_and_merged_as_it_goes() {
    let source = r#"sources.in = { type = "watch", path = "in", stop_at_end = true, settle_seconds = 1e-9, commit_bytes = 24_000 }"#;
    let place = Place::new().with("job.toml", &format!("{source}{SINKS}")).with("in/a.jsonl", &graphs(50, 1));
    place.write("in/b.jsonl.gz", gzip(graphs(70, 2)));
    kill_at_every_step(&place, "run job.toml", || (), shows_only_final_rows);
}

/// A kill loses nothing that was written. A power cut loses what was not synced, so the order of syncs must be right too.
#[test]
fn all_that_a_record_covers_is_synced_before_it() {
    let place = Place::with_inputs();
    place.faulty(&format!("{CONVERT} --workers 1"), "STEPS", "steps").output().unwrap();
    let steps = fs::read_to_string(place.path("steps")).unwrap();
    let steps: Vec<_> = steps
        .lines()
        .filter_map(|step| {
            Some((step.split_once(' ')?.0, step.trim_end_matches("/.").rsplit(['/', ' ']).next()?, step))
        })
        .collect();
    let (mut commits, mut is_staged, mut is_sealed) = (0, false, true);
    for (at, &(call, name, whole)) in steps.iter().enumerate() {
        let was_synced = |name| steps[..at].iter().any(|step| (step.0, step.1) == ("sync", name));
        match (call, name) {
            ("rename", _) if whole.contains("_staging/") => {
                assert!(was_synced(name), "{whole}");
                (is_staged, is_sealed) = (true, false);
            }
            ("sync", "_staging") => is_sealed = true,
            ("rename", "_commit.json") if is_staged => {
                // The record has no name until it is synced.
                assert!(is_sealed && steps[at - 1].0 == "sync" && steps[at - 1].2.contains("out/#"), "{whole}");
                assert_eq!((steps[at + 1].0, steps[at + 1].1), ("sync", "out"));
                commits += 1;
            }
            _ => {}
        }
    }
    assert!(commits >= 3, "{steps:?}");
}

#[test]
fn a_full_disk_is_an_error_and_the_job_goes_on_afterwards() {
    let place = Place::with_inputs();
    for (job, workers) in [CONVERT, CLASSIFY, TRACK].into_iter().flat_map(|job| [(job, 1), (job, 2)]) {
        let line = &format!("{job} --workers {workers}");
        let (expected, mut resumed) = (place.undisturbed(line), 0);
        for bytes in (0..).map(|power| (100.0 * 1.6f64.powi(power)) as u64) {
            let full = Run::from(place.faulty(line, "FULL_AFTER", bytes).output().unwrap());
            if full.status == 3 {
                break;
            }
            full.ends(1, &["cannot write", "No space left"]);
            resumed += usize::from(place.run(line).ends(3, &[]).stderr.contains("resumed"));
            place.holds(&expected, &format!("after the disk was full at {bytes} bytes"));
            place.remove("out");
        }
        // A second worker can fill the disk before the first has had its turn to commit.
        assert!(resumed > 0 || workers > 1, "{line}");
        place.remove("out");
    }
}

#[test]
fn a_gram_matrix_that_does_not_fit_is_made_up_for_by_the_same_command() {
    let place = Place::new();
    place.run("generate -o many.jsonl --graphs 1000 --nodes 8").ok();
    let line = "features many.jsonl -o out --gram gram.npy";
    Run::from(place.faulty(line, "FULL_AFTER", 2_000_000).output().unwrap()).ends(1, &["gram.npy", "No space left"]);
    place.run(line).ok();
    assert_eq!(place.path("gram.npy").metadata().unwrap().len() / 1000, 8000);
}
