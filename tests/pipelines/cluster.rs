//! Two and three processes on loopback.

use crate::common::{Run, sample};
use crate::place::{CLASSIFY, CONVERT, Place, TRACK, graphs};
use crate::servers::free_port;
use crate::streams::{Process, files, wait_until};

pub fn hosts(place: &Place, processes: usize) {
    let free = std::iter::repeat_with(free_port).take(processes);
    place.write(
        "hosts",
        "\u{feff}# loopback\r\n\r\n".to_owned() + &free.map(|port| format!("127.0.0.1:{port}\r\n")).collect::<String>(),
    );
}

pub fn member(line: &str, process: usize) -> String {
    format!("{line} --workers 2 --hosts hosts --process {process}")
}

/// The leader's result, once the others have ended well. It starts last.
fn run_on(place: &Place, processes: usize, line: &str) -> Run {
    let mut all: Vec<_> = (0..processes).rev().map(|process| place.start(&member(line, process))).collect();
    let leader = all.pop().unwrap().wait();
    all.into_iter().for_each(|other| assert_eq!(other.wait().ok().stdout, "", "{}", leader.stderr));
    leader
}

#[test]
fn several_processes_give_the_output_of_one() {
    let place = Place::with_inputs();
    for processes in [2, 3] {
        hosts(&place, processes);
        for line in [CONVERT, CLASSIFY, TRACK] {
            let expected = place.undisturbed(line);
            run_on(&place, processes, line).ends(3, &[&format!("on {} workers", 2 * processes)]);
            place.holds(&expected, line);
            place.remove("out");
        }
        for line in ["classify MODEL graphs.jsonl", "track events.jsonl --epoch-events 50"] {
            assert_eq!(run_on(&place, processes, line).ends(3, &[]).stdout, place.run(line).stdout);
        }
    }
}

#[test]
fn the_folds_of_an_evaluation_are_shared() {
    let place = Place::new();
    std::fs::copy(sample("molecules.jsonl"), place.path("graphs.jsonl")).unwrap();
    for (processes, options) in [(2, "--folds 5"), (3, "--folds 2 --model wl-et --height 2,3 --kernel minmax")] {
        hosts(&place, processes);
        let line = format!("evaluate graphs.jsonl --json {options}");
        assert_eq!(run_on(&place, processes, &line).ok().json(), place.run(&line).ok().json());
    }
    place.run(&member("evaluate graphs.jsonl --protocol paper", 0)).ends(2, &["one machine"]);
}

#[test]
fn the_graphs_of_a_training_run_are_shared() {
    let row = |at: usize| {
        let chain: String = (0..7).map(|place| b"CCNOS"[at / 5_usize.pow(place) % 5] as char).collect();
        let gappy = if at.is_multiple_of(4) { String::new() } else { format!("{}.5", chain.matches("CO").count()) };
        format!("C{chain},{}.5,{gappy}\n", chain.matches('N').count())
    };
    let place = Place::with_inputs();
    place.write("many.csv", "smiles,a,b\n".to_owned() + &(0..5000).map(|at| row(at * 13)).collect::<String>());
    place.write("new.smi", "CCNOSNCO\nCOCOCC\n");
    place.run("train many.csv --predict * -o alone").ok();
    hosts(&place, 2);
    run_on(&place, 2, "train many.csv --predict * -o together").ends(0, &["5000 graphs"]);
    let [alone, together] =
        ["alone", "together"].map(|model| place.run(&format!("classify {model} new.smi")).json_lines());
    assert_eq!(together.len(), 2);
    for (alone, together) in alone.iter().zip(&together) {
        for target in ["a", "b"] {
            let value = |line: &serde_json::Value| line["predictions"][target]["value"].as_f64().unwrap();
            assert!((value(alone) - value(together)).abs() < 5e-3, "{alone} and {together}");
        }
    }

    std::fs::copy(sample("molecules.jsonl"), place.path("graphs.jsonl")).unwrap();
    hosts(&place, 2);
    run_on(&place, 2, "train graphs.jsonl -o blend").ends(0, &["process 0 trains it alone"]);
}

#[test]
fn a_pipeline_file_runs_on_a_cluster() {
    let pipeline = r#"
        sources.graphs = { type = "files", path = "graphs.jsonl", skip_bad = true, commit_bytes = 30_000 }
        transforms.trees = { type = "trees", input = "graphs" }
        sinks.table = { type = "parquet", input = "trees", path = "out/trees" }
        sources.converted = { type = "files", path = "out/trees" }
        transforms.answers = { type = "classify", input = "converted", model = "MODEL" }
        sinks.lines = { type = "jsonl", input = "answers", path = "out/answers.jsonl" }"#;
    let place = Place::with_inputs().with("job.toml", pipeline);
    let expected = place.undisturbed("run job.toml");
    hosts(&place, 2);
    run_on(&place, 2, "run job.toml").ends(3, &[]);
    run_on(&place, 2, "run job.toml").ends(3, &["finished in an earlier run"]);
    place.holds(&expected, "on two processes");
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_process_ends_the_job_and_a_restart_finishes_it() {
    let place = Place::with_inputs();
    for line in [CONVERT, CLASSIFY, TRACK].map(|line| line.replace("30000", "8000").replace("16000", "8000")) {
        let expected = place.undisturbed(&line);
        for (processes, victim, step) in [(2, 1, 3), (3, 0, 30), (3, 2, 1)] {
            hosts(&place, processes);
            let start = |process| {
                Process::of(&mut place.faulty(
                    &member(&line, process),
                    "KILL_AT",
                    if process == victim { step } else { 0 },
                ))
            };
            for (process, result) in
                Vec::from_iter((0..processes).map(start)).into_iter().map(Process::wait).enumerate()
            {
                match process == victim {
                    true => assert_eq!(result.status, -1, "{line}: {}", result.stderr),
                    false => drop(result.ends(1, &[&format!("process {victim} (127.0.0.1:"), "has gone"])),
                }
            }
            run_on(&place, processes, &line).ends(3, &[]);
            place.holds(&expected, &format!("{line}, without process {victim} of {processes}"));
            place.remove("out");
        }
    }
}

#[test]
fn a_frozen_process_and_a_signal_end_the_job_in_time() {
    let (place, line) = (Place::new().with("graphs.jsonl", &graphs(4000, 1)), CONVERT.replace("30000", "8000"));
    let expected = place.undisturbed(&line);
    hosts(&place, 2);
    let start = |timeout| {
        let before = files(&place.path("out/_staging"), "part-").len();
        let all = [0, 1].map(|process| place.start(&member(&format!("{line} --peer-timeout {timeout}"), process)));
        wait_until("a shard is staged", || files(&place.path("out/_staging"), "part-").len() > before + 1);
        all
    };
    let [leader, other] = start(30);
    other.signal(libc::SIGTERM);
    leader.wait().ends(1, &["interrupted"]);
    other.wait().ends(1, &["interrupted"]);

    let [leader, frozen] = start(2);
    frozen.signal(libc::SIGSTOP);
    leader.wait().ends(1, &["process 1", "silent for 2 s"]);
    // One machine finishes the job, and the other can do no harm when it thaws.
    place.run(&line).ends(3, &["resumed"]);
    frozen.signal(libc::SIGCONT);
    frozen.wait().ends(1, &[]);
    place.holds(&expected, "after a thaw");
}

#[test]
fn processes_that_do_not_match_say_how() {
    let place = Place::with_inputs().with("other.jsonl", &graphs(50, 2));
    hosts(&place, 2);
    for (other, words) in [
        (member(&format!("{CONVERT} --height 2"), 1), "other settings"),
        (member(CLASSIFY, 1), "another command"),
        (member(&CONVERT.replace("graphs", "other"), 1), "another input"),
        (member(CONVERT, 1).replace("--workers 2", "--workers 1"), "same --workers"),
    ] {
        let both = [place.start(&member(CONVERT, 0)), place.start(&other)];
        both.into_iter().for_each(|process| drop(process.wait().ends(1, &["does not match", words])));
        assert!(!place.path("out").exists());
    }
    let both =
        [member(CONVERT, 0), member(&CONVERT.replace("-o out", "-o elsewhere"), 1)].map(|line| place.start(&line));
    both.into_iter().for_each(|process| drop(process.wait().ends(1, &["shared storage"])));
    place.remove("out");

    let both = [0, 1].map(|process| place.start(&member("convert graphs.jsonl -o out", process)));
    both.into_iter().for_each(|process| drop(process.wait().ends(1, &["graphs.jsonl, line"])));
    assert!(place.contents().is_empty());
}

#[test]
fn an_absent_process_or_a_wrong_hosts_file_is_named() {
    let place = Place::with_inputs();
    hosts(&place, 2);
    for (process, absent) in [(0, "process 1"), (1, "process 0")] {
        let alone = place.run(&member(&format!("{CONVERT} --peer-timeout 0.2"), process));
        assert_eq!(alone.ends(1, &[absent, "did not join within 0.2 s"]).stdout, "");
    }
    place.run(&member(CONVERT, 2)).ends(1, &["no process 2"]);
    place.run(&member("convert - -o out", 0)).ends(1, &["stream"]);
    place.write("hosts", "127.0.0.1:1\nsomewhere\n");
    place.run(&member(CONVERT, 0)).ends(1, &["hosts, line 2", "host:port"]);
}

#[test]
fn only_a_process_with_the_secret_joins() {
    const SECRET: &str = "a secret of enough length";
    let place = Place::with_inputs();
    let expected = place.undisturbed(CONVERT);
    hosts(&place, 2);
    let start =
        |process, secret| Process::of(place.command(&member(CONVERT, process)).env("ENTROTREE_CLUSTER_SECRET", secret));
    let leader = start(0, SECRET);
    for wrong in ["", "another secret, as long"] {
        let refused = start(1, wrong).wait().ends(1, &["process 0", "another secret", "ENTROTREE_CLUSTER_SECRET"]);
        assert!(!refused.stderr.contains("length") && !place.path("out").exists());
    }
    start(1, SECRET).wait().ok();
    leader.wait().ends(3, &[]);
    place.holds(&expected, "after two strangers");

    start(0, "short").wait().ends(1, &["under 16 characters"]);
    // This is refused before anything is listened on or called, and process 0 calls no one.
    place.write("hosts", "127.0.0.1:1\nelsewhere.invalid:1\n");
    start(0, "").wait().ends(1, &["elsewhere.invalid:1 is not on loopback", "ENTROTREE_CLUSTER_SECRET"]);
}

#[test]
fn divided_lines_keep_their_indices_and_line_numbers() {
    let unnamed = |count, seed| graphs(count, seed).replace("\"id\"", "\"name\"");
    let long = format!("{{\"edges\": [[0, 1]]{}}}\n", " ".repeat(70_000));
    let saved = format!("\u{feff}{}\n\n{long}{}", unnamed(300, 1), unnamed(200, 2)).replace('\n', "\r\n");
    let place = Place::new().with("one.jsonl", saved.trim_end());
    for (name, text) in [("a", saved), ("b", String::new()), ("c", unnamed(9, 3)), ("d", unnamed(400, 4))] {
        place.write(&format!("parts/{name}.jsonl"), text);
    }
    for input in ["one.jsonl", "parts"] {
        let line = format!("convert {input} -o out --skip-bad --commit-bytes 30000");
        let expected = place.undisturbed(&line);
        hosts(&place, 4);
        run_on(&place, 4, &line).ends(3, &[]);
        place.holds(&expected, input);
        place.remove("out");

        // Any number of processes can go on where any other number has stopped.
        #[cfg(target_os = "linux")]
        for is_begun_alone in [true, false] {
            if is_begun_alone {
                assert!(place.faulty(&line, "KILL_AT", 40).output().unwrap().status.code().is_none());
                run_on(&place, 4, &line).ends(3, &["resumed"]);
            } else {
                let start = |process| {
                    Process::of(&mut place.faulty(
                        &member(&line, process),
                        "KILL_AT",
                        if process == 0 { 25 } else { 0 },
                    ))
                };
                Vec::from_iter((0..4).map(start)).into_iter().for_each(|process| assert_ne!(process.wait().status, 0));
                place.run(&line).ends(3, &[]);
            }
            place.holds(&expected, &format!("{input}, begun alone: {is_begun_alone}"));
            place.remove("out");
        }
    }
}

#[test]
fn a_pipeline_trains_and_evaluates_on_a_cluster() {
    let pipeline = r#"
        sources.graphs = { type = "files", path = "graphs.jsonl" }
        train.model = { input = "graphs", path = "model" }
        evaluate.check = { input = "graphs", folds = 3, json = true }
        transforms.answers = { type = "classify", input = "graphs", model = "model" }
        sinks.lines = { type = "jsonl", input = "answers", path = "out/answers.jsonl" }"#;
    let [alone, together] = [(); 2].map(|()| Place::new().with("job.toml", pipeline));
    for place in [&alone, &together] {
        std::fs::copy(sample("molecules.jsonl"), place.path("graphs.jsonl")).unwrap();
    }
    let report = alone.run("run job.toml").ok().json();
    hosts(&together, 2);
    assert_eq!(run_on(&together, 2, "run job.toml").ok().json(), report);
    together.holds(&alone.contents(), "on two processes");
    run_on(&together, 2, "run job.toml").ends(0, &["train.model: finished in an earlier run"]);
}
