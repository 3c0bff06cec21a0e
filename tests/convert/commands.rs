//! `inspect`, `generate`, and what all commands share.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::common::{Run, entrotree, run, sample, text};
use crate::scratch::{Scratch, assert_has, column, contents};

#[test]
fn inspect_repeats_the_summary() {
    let scratch = Scratch::new();
    let (converted, output) = scratch.run(&sample("molecules.jsonl"), &["--json", "--height", "2"]);
    let (summary, facts) = (converted.ok().json(), run(&["inspect", text(&output), "--json"]).ok().json());
    for name in ["graphs", "nodes", "edges", "mean_entropy", "classes"] {
        assert_eq!(facts[name], summary[name], "{name}");
    }
    assert_has(&facts, json!({"table": "trees", "rows": 200, "height": 2, "classes": {"safe": 100, "toxic": 100}}));
    let entropies = crate::scratch::rows(&output).into_iter().map(|row| row["entropy"].as_f64().unwrap());
    assert!((entropies.sum::<f64>() / 200.0 - facts["mean_entropy"].as_f64().unwrap()).abs() < 1e-9);
    let words = run(&["inspect", text(&output)]).ok().stdout;
    assert!(words.contains("encoding trees of 200 graphs") && words.contains("safe (100), toxic (100)"), "{words}");
    run(&["inspect", text(&sample("SHAPES"))]).ends(1, &["not a folder that entrotree wrote"]);
}

#[test]
fn the_summary_goes_to_standard_error_without_a_progress_bar() {
    let (converted, _) = Scratch::new().run(&sample("SHAPES"), &[]);
    let converted = converted.ends(0, &["Converted 90 graphs", "entropy", "repeated or reversed edges"]);
    assert!(converted.stdout.is_empty() && !converted.stderr.contains(['\r', '\x1b']), "{converted:?}");
}

#[test]
fn generate_depends_on_the_seed_alone_and_replaces_nothing() {
    let generate = |seed| run(&["generate", "-o", "-", "--graphs", "20", "--seed", seed]).ok().stdout;
    assert!(generate("1") == generate("1") && generate("1") != generate("2"));

    let scratch = Scratch::new();
    let file = scratch.file("g.jsonl", "mine");
    run(&["generate", "-o", text(&file)]).ends(1, &["--overwrite"]);
    assert_eq!(fs::read(&file).unwrap(), b"mine");
    run(&["generate", "-o", text(&file), "--overwrite"]).ok();
    assert!(fs::read(&file).unwrap() == fs::read(sample("molecules.jsonl")).unwrap());
    assert_eq!(contents(file.parent().unwrap()).len(), 1);
}

#[test]
fn generated_graphs_are_the_same_in_each_format() {
    let scratch = Scratch::new();
    let generate = |name: &str, options: &[&str]| {
        let path = scratch.path(name);
        run(&[&["generate", "-o", text(&path)], options].concat()).ok();
        scratch.rows(&path, &[])
    };
    let [lines, tu] = ["g.jsonl", "G"].map(|name| generate(name, &["--shape", "shapes", "--graphs", "30"]));
    for name in ["class", "edge_index", "node_labels", "node_attributes", "parents"] {
        assert_eq!(column(&lines, name), column(&tu, name), "{name}");
    }
    for (shape, edges) in [("star", 99), ("path", 99), ("clique", 4950), ("grid", 180), ("communities", 500)] {
        for name in ["g.edges", "g.csv", "g.jsonl"] {
            assert_has(&generate(name, &["--shape", shape, "--nodes", "100"])[0], json!({"num_edges": edges}));
        }
    }
}

#[test]
fn wrong_usage_ends_with_status_2() {
    let (input, output) = (sample("SHAPES"), Scratch::new().path("out"));
    let (input, output) = (text(&input), text(&output));
    for arguments in [
        &["convert", input][..],
        &["convert", input, "-o", output, "--height", "0"],
        &["convert", input, "-o", output, "--workers", "0"],
        &["generate", "-o", "-", "--format", "edges", "--graphs", "2"],
        &["convert", input, "-o", "-"],
        &["nothing"],
    ] {
        run(arguments).ends(2, &["error"]);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut command = entrotree();
    command.args(["generate", "-o", "-", "--graphs", "1000000"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(Run::from(child.wait_with_output().unwrap()).ok().stderr, "");
}

#[test]
fn completions_know_the_commands_and_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run(&["completions", shell]).ok().stdout;
        assert!(script.contains("evaluate") && script.contains("third-column"), "{shell}");
    }
}

#[test]
fn the_help_of_each_command_has_an_example() {
    let help = run(&["--help"]).ok().stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line[2..].split(' ').next()).collect();
    assert!(commands.len() > 10);
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        let help = run(&[command, "--help"]).ok().stdout;
        assert!(
            help.split("Example").nth(1).is_some_and(|text| text.contains(&format!("entrotree {command} "))),
            "{help}"
        );
    }
}

#[test]
fn an_error_ends_with_what_to_do_next() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.jsonl"), "{\"edges\": [[0, 1]]}\n{\"edges\": 1}\n").unwrap();
    for (line, advice) in [
        ("convert bad.jsonl -o out", "pass --skip-bad"),
        ("train bad.jsonl -o model", "convert --skip-bad"),
        ("convert absent.jsonl -o out", "Check the path"),
        ("classify absent bad.jsonl", "Check the path"),
    ] {
        let output = crate::common::entrotree().args(line.split(' ')).current_dir(&folder).output().unwrap();
        let run = crate::common::Run::from(output).ends(1, &[]);
        assert!(run.stderr.lines().last().unwrap().contains(advice), "{}", run.stderr);
    }
}
