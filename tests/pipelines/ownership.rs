//! Only what the program wrote is removed or replaced, and only by one run at a time.

use std::fs;

use crate::common::Run;
use crate::place::{CONVERT, Place};
use crate::streams::{files, molecules};

#[test]
fn a_users_own_files_in_the_output_stay() {
    for more in ["", " --overwrite"] {
        let place = Place::with_inputs().with("out/_staging/notes.txt", "mine").with("out/_staging/job-list/a", "mine");
        place.run(&format!("{CONVERT}{more}")).ends(3, &[]);
        for name in ["out/_staging/notes.txt", "out/_staging/job-list/a"] {
            assert_eq!(fs::read_to_string(place.path(name)).unwrap(), "mine");
        }
        assert_eq!(place.run("inspect out --json").ok().json()["graphs"], 200);

        for name in ["_staging/part-00000000.parquet", "_manifest.json", "_commit.json"] {
            place.remove("out");
            place.write(&format!("out/{name}"), "{\"mine\": true}");
            place.run(&format!("{CONVERT}{more}")).ends(1, &[name, "was not written by entrotree"]);
            assert_eq!(fs::read_to_string(place.path("out").join(name)).unwrap(), "{\"mine\": true}");
        }
    }
}

#[test]
fn no_command_replaces_its_own_input() {
    let text = molecules(30, 1).concat();
    let place = Place::new().with("g.jsonl", &text).with("g.labels", &text);
    place.run("generate -o SET --graphs 30").ok();
    place.run("convert g.jsonl -o table").ok();
    place.run("train g.jsonl -o model --model wl-et --height 2").ok();
    std::os::unix::fs::symlink("g.jsonl", place.path("link.jsonl")).unwrap();
    for (line, input) in [
        ("features g.jsonl -o out --gram g.jsonl", "g.jsonl"),
        ("features link.jsonl -o out --svmlight ./g.jsonl", "g.jsonl"),
        ("features g.labels --format jsonl -o out --svmlight g", "g.labels"),
        ("features SET -o out --gram SET/SET_A.txt", "SET/SET_A.txt"),
        ("evaluate g.jsonl --report g.jsonl", "g.jsonl"),
        ("show g.jsonl --id g1 -o g.jsonl", "g.jsonl"),
        ("show table --id g1 -o table/part-00000000.parquet", "table/part-00000000.parquet"),
        ("explain model g.jsonl --id g1 -o g.jsonl", "g.jsonl"),
        ("explain model g.jsonl --id g1 -o model/model.json", "model/model.json"),
        ("classify model g.jsonl -o model", "model/model.json"),
        ("convert table/part-00000000.parquet -o table", "table/part-00000000.parquet"),
    ] {
        let before = fs::read(place.path(input)).unwrap();
        place.run(&format!("{line} --overwrite")).ends(1, &["also the input"]);
        assert!(fs::read(place.path(input)).unwrap() == before, "{line}");
    }
    let mut redirected = place.command("show --id g1 -o g.jsonl --overwrite");
    redirected.stdin(fs::File::open(place.path("g.jsonl")).unwrap());
    Run::from(redirected.output().unwrap()).ends(1, &["also the input"]);
    // A result may lie among the input's files, and be made again.
    for _ in 0..2 {
        place.run("features SET -o out --gram SET/gram.npy --overwrite").ok();
    }
}

#[test]
fn one_matrix_does_not_replace_another() {
    let place = Place::new().with("g.jsonl", &molecules(3, 1).concat());
    std::os::unix::fs::symlink(".", place.path("here")).unwrap();
    for gram in ["counts", "./counts", "out/../counts", "here/counts", "counts.labels"] {
        let line = format!("features g.jsonl -o out --overwrite --svmlight counts --gram {gram}");
        place.run(&line).ends(2, &["name the same file"]);
    }
}

#[test]
fn of_two_runs_that_train_into_one_folder_the_second_is_refused() {
    for kind in ["auto", "etl --epochs 1"] {
        let place = Place::new().with("g.jsonl", &molecules(30, 1).concat());
        // The first waits for its graphs.
        let mut first = place.start(&format!("train - -o model --overwrite --model {kind}"));
        crate::streams::wait_until("it has begun", || !files(&place.path(""), ".model").is_empty());
        first.send(molecules(300, 2).concat());
        place
            .run("train g.jsonl -o model --overwrite")
            .ends(1, &["another run is writing to model", "Wait for it to end"]);
        first.close().ok();
        assert_eq!(files(&place.path(""), "").len(), 2);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_gram_matrix_that_is_interrupted_leaves_nothing() {
    let place = Place::new();
    let mut process = place.start("features -o out --gram matrices/gram.npy --skip-bad");
    process.send("bad\n".to_owned() + &molecules(300, 1).concat());
    process.says("rejected");
    drop(process);
    assert!(files(&place.path("matrices"), "").is_empty());
}

#[test]
fn no_text_of_the_input_reaches_the_log_raw() {
    let nasty = "a\nerror: forged\u{1b}[2J\r\u{202e}";
    let graph = serde_json::json!({"id": nasty, "class": nasty, "edges": [[nasty, "b"]]});
    let event = serde_json::json!({"id": nasty, "op": "remove_node", "node": format!("{nasty}!")});
    let place =
        Place::new().with("events.jsonl", &format!("{graph}\n{event}\n")).with("g.jsonl", &format!("{graph}\n"));
    place.write(&format!("in/{nasty}.jsonl"), "bad\n");
    place.write("job.toml", "sources.in = { type = 'watch', path = 'in', stop_at_end = true, settle_seconds = 0.001 }\nsinks.out = { type = 'dead_letters', input = 'in', path = 'out' }");
    for line in [
        "track events.jsonl -o tracked",
        "convert g.jsonl -o table",
        "inspect table",
        "run job.toml",
        "convert in -o other",
    ] {
        let run = place.run(line);
        let said = run.stderr + &run.stdout;
        assert!(said.contains("forged") && !said.contains(['\u{1b}', '\r', '\u{202e}']), "{line}: {said:?}");
        assert!(!said.contains("\nerror: forged"), "{line}: {said:?}");
    }
}
