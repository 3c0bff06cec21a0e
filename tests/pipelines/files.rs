//! What a pipeline file may say, and what it then does.

use serde_json::Value;

use crate::common::Run;
use crate::place::{Place, graphs};
use crate::streams::{column, molecules, train};

const SOUND: &str = r#"[sources.graphs]
type = "files"
path = "graphs.jsonl"

[transforms.trees]
type = "trees"
input = "graphs"
height = 3

[sinks.table]
type = "parquet"
input = "trees"
path = "out/trees"

[train.model]
input = "table"
path = "out/model"
model = "wl-et"
kernel = ["minmax", "linear"]
"#;

#[test]
fn each_mistake_is_named_with_its_line_before_anything_runs() {
    let place = Place::with_inputs().with("in/a.jsonl", "");
    let (source, end) = ("type = \"files\"\npath = \"graphs.jsonl\"", "\"linear\"]\n");
    let more = |text: &str| format!("{end}{text}");
    let report = |path: &str| more(&format!("[evaluate.e]\ninput='graphs'\nreport='{path}'\n"));
    for (from, to, words) in [
        (
            "height = 3",
            "hieght = 3".into(),
            "line 8: [transforms.trees] has no key `hieght`; it takes input, type, height",
        ),
        (
            "height = 3",
            "height = 0".into(),
            "line 8: `height` in [transforms.trees]: expected a whole number from 1 to 64",
        ),
        ("height = 3", "height = [2, 3]".into(), "line 8: `height`"),
        ("height = 3", "height = = 3".into(), "line 8: "),
        (
            "height = 3",
            "height = \"${ENTROTREE_UNSET}\"".into(),
            "line 8: the environment variable ENTROTREE_UNSET is not set",
        ),
        (
            "input = \"graphs\"",
            "input = \"graph\"".into(),
            "line 7: `input` in [transforms.trees]: nothing is named \"graph\"",
        ),
        (
            "input = \"graphs\"",
            "inputs = [\"graphs\"]".into(),
            "line 7: [transforms.trees] has no key `inputs`, and needs `input`",
        ),
        ("input = \"graphs\"", "input = \"trees\"".into(), "line 7: `input` in [transforms.trees]: expected a source"),
        ("input = \"trees\"", "input = \"graphs\"".into(), "line 12: `input` in [sinks.table]: expected a transform"),
        (
            "input = \"table\"",
            "input = \"trees\"".into(),
            "line 16: `input` in [train.model]: expected a source of files",
        ),
        ("\"parquet\"", "\"csv\"".into(), "line 11: `type` in [sinks.table]: expected one of parquet, jsonl"),
        ("[sinks.table]", "[sink.table]".into(), "line 10: there is no key `sink`"),
        ("[sinks.table]", "[sinks]".into(), "line 11: `type` needs a named section"),
        (
            "[sinks.table]",
            "[sinks.trees]".into(),
            "line 10: [sinks.trees] has the name of [transforms.trees] on line 5",
        ),
        ("[sources.graphs]", "version = 2\n[sources.graphs]".into(), "line 1: this entrotree reads version 1"),
        ("graphs.jsonl", "grahps.jsonl".into(), "line 3: `path` in [sources.graphs]: grahps.jsonl does not exist"),
        ("graphs.jsonl", "./out/trees".into(), "depends on its own output"),
        ("out/model", "out/../out/trees".into(), "line 17: `path` in [train.model]: [sinks.table] writes there too"),
        ("kernel =", "kernal =".into(), "line 19: [train.model] has no key `kernal`"),
        ("\"linear\"", "\"cubic\"".into(), "line 19: `kernel` in [train.model]: expected one of linear, rbf, minmax"),
        (
            end,
            more("inner_folds = 0"),
            "line 20: `inner_folds` in [train.model]: expected a whole number from 1 to 100",
        ),
        (end, more("epochs = 3"), "line 20: [train.model]: `epochs` belongs to `model` etl, structpool or gin"),
        (end, more("metrics = '-'"), "line 20: [train.model]: `metrics` needs one neural model"),
        (end, report("graphs.jsonl"), "line 22: `report` in [evaluate.e]: [sources.graphs] reads it"),
        (end, report("out/trees"), "line 22: `report` in [evaluate.e]: [sinks.table] writes there too"),
        (
            end,
            report("r.json") + "[evaluate.f]\ninput='graphs'\nreport='./r.json'",
            "line 25: `report` in [evaluate.f]: [evaluate.e] writes there too",
        ),
        (
            end,
            report("in/a.jsonl") + "[sources.s]\ntype='files'\npath='in'",
            "line 22: `report` in [evaluate.e]: [sources.s] reads it",
        ),
        (end, more("folds = 3"), "line 20: [train.model] has no key `folds`"),
        (source, format!("{source}\nevents = true"), "line 4: [sources.graphs] has no key `events`"),
        (
            source,
            format!("{source}\ncolumn = ['from']"),
            "line 4: `column` in [sources.graphs]: it is written ROLE=NAME",
        ),
        (source, format!("{source}\nnodes = 'no.csv'"), "line 4: `nodes` in [sources.graphs]: no.csv does not exist"),
        (source, "type = \"watch\"\npath = \"in\"".into(), "line 10: [sinks.table] never ends"),
        (
            source,
            "type = \"watch\"\npath = \".\"".into(),
            "line 3: `path` in [sources.graphs]: [sinks.table] writes inside it",
        ),
        (
            end,
            more("[transforms.idle]\ntype = 'counts'\ninput = 'trees'"),
            "line 20: [transforms.idle] is the input of nothing",
        ),
        (
            end,
            more("[sinks]\na = {type='jsonl', input='trees'}\nb = {type='arrow', input='trees'}"),
            "line 22: `path` in [sinks.b]",
        ),
        (end, more("[transforms.t]\ntype='track'\ninput='graphs'"), "line 1: [sources.graphs] is read as events"),
        (
            end,
            more(
                "[sources.w]\ntype='watch'\npath='in'\n[transforms.c]\ntype='counts'\ninput='w'\n[sinks.o]\ntype='jsonl'\ninput='c'",
            ),
            "line 20: [sources.w] needs `state`",
        ),
    ] {
        place.write("job.toml", SOUND.replace(from, &to));
        place.run("run job.toml").ends(1, &["job.toml, ", words]);
        assert!(!place.path("out").exists());
    }
    place.write("job.toml", "\u{feff}".to_owned() + &SOUND.replace('\n', "\r\n"));
    assert_eq!(
        place.run("run job.toml --check").ok().stdout,
        "1. graphs -> trees -> table\n2. train.model on out/trees\n"
    );
    assert!(!place.path("out").exists());
}

#[cfg(not(feature = "kafka"))]
#[test]
fn a_build_without_kafka_says_so() {
    let place = Place::new().with("job.toml", "[sources.a]\ntype = 'kafka'\nbrokers = 'b'\ntopic = 't'");
    place.run("run job.toml --check").ends(1, &["line 2", "--features kafka"]);
}

#[test]
fn finished_stages_are_kept_until_their_settings_change() {
    let place = Place::new().with("graphs.jsonl", &molecules(60, 1).concat()).with("job.toml", SOUND);
    place.run("run job.toml").ends(0, &["graphs: 60 graphs", "trained wl-et"]);
    place
        .run("run job.toml")
        .ends(0, &["graphs: finished in an earlier run", "train.model: finished in an earlier run"]);
    place.remove("out/model");
    place.run("run job.toml").ends(0, &["graphs: finished in an earlier run", "trained wl-et"]);
    place.write("job.toml", SOUND.replace("\"minmax\", ", ""));
    place.run("run job.toml").ends(1, &["train.model", "--overwrite"]);
    place.write("job.toml", SOUND.replace("height = 3", "height = 2"));
    place.run("run job.toml").ends(1, &["out/trees", "--overwrite"]);
    place.run("run job.toml --overwrite").ends(0, &["graphs: 60 graphs", "trained wl-et"]);
    assert_eq!(place.run("inspect out/trees --json").ok().json()["height"], 2);
}

#[test]
fn every_branch_gives_what_its_command_gives() {
    let other = train("blind", &["--height", "3", "--kernel", "rbf", "--leaves", "degree"]);
    let pipeline = r#"
        sources.in = { type = "files", path = "graphs.jsonl" }
        transforms.trees = { type = "trees", input = "in" }
        transforms.low = { type = "trees", input = "in", height = "${ENTROTREE_UNSET:-2}" }
        transforms.counts = { type = "counts", input = "low", leaves = "label" }
        transforms.first = { type = "classify", input = "trees", model = "MODEL" }
        transforms.second = { type = "classify", input = "trees", model = "OTHER" }
        [sinks]
        a = { type = "dead_letters", input = "first", path = "out/letters" }
        b = { type = "parquet", input = "trees", path = "out/trees" }
        c = { type = "arrow", input = "counts", path = "out/counts.arrow" }
        d = { type = "jsonl", input = "first" }
        e = { type = "jsonl", input = "second", path = "out/second.jsonl" }
        f = { type = "jsonl", input = "trees", path = "out/trees.jsonl" }"#;
    let place = Place::new().with("job.toml", &pipeline.replace("OTHER", other.to_str().unwrap()));
    place.write(
        "graphs.jsonl",
        [graphs(90, 1).as_bytes(), b"{\"id\": \"bare\", \"edges\": [[0,1]]}\ncaf\xe9\n"].concat(),
    );
    let result = place.run("run job.toml").ends(3, &["5 records"]);
    assert_eq!(result.stderr.matches("rejected: ").count(), 5);
    let found = place.contents();

    assert_eq!(result.stdout, place.run("classify MODEL graphs.jsonl").stdout);
    assert_eq!(
        found["out/second.jsonl"],
        place.run(&format!("classify {} graphs.jsonl", other.display())).json_lines()
    );
    place.run("features graphs.jsonl -o counts --skip-bad --height 2 --leaves label").ends(3, &[]);
    assert_eq!(found["out/counts.arrow"], place.table("counts"));
    // Trees as JSON Lines are an input again.
    for (input, status) in [("graphs.jsonl", 3), ("out/trees.jsonl", 0)] {
        place.run(&format!("convert {input} -o trees --skip-bad --overwrite")).ends(status, &[]);
        assert_eq!(column(&found["out/trees"], "parents"), column(&place.table("trees"), "parents"));
    }

    let letters = &found["out/letters"];
    assert_eq!(column(letters, "position"), [9, 50, 91, 94, 95]);
    assert_eq!((&letters[3]["id"], &letters[3]["source"]), (&Value::from("bare"), &Value::from("graphs.jsonl")));
    assert!(letters[3]["cause"].as_str().unwrap().contains("needs node labels"));
    assert_eq!(letters[4]["bytes"], "636166e9");
}

#[test]
fn standard_input_flows_while_metrics_are_served() {
    let pipeline = r#"
        sources.in = { type = "stdin", commit_seconds = 0.01 }
        transforms.answers = { type = "classify", input = "in", model = "MODEL" }
        sinks.lines = { type = "jsonl", input = "answers" }
        sinks.table = { type = "parquet", input = "answers", path = "out" }"#;
    let place = Place::new().with("job.toml", pipeline);
    let mut process = place.start("run job.toml --metrics 127.0.0.1:0");
    let address = process.says("Metrics on http://");
    process.send(graphs(10, 1));
    let answers: Vec<_> = (0..10).map(|_| process.answer()).collect();
    crate::streams::wait_until("the metrics show it", || {
        let text = crate::serve::request(&address, "GET /metrics", b"").body;
        let has = |name| text.contains(&format!("entrotree_{name}"));
        has("graphs_total{source=\"in\"} 10\n")
            && has("rejected_total{source=\"in\"} 1\n")
            && !has("commits_total{source=\"in\"} 0")
    });
    process.close().ends(3, &[]);
    assert_eq!(place.table("out"), answers);
}

#[test]
fn tracking_writes_lines_to_a_file_and_dead_letters() {
    let pipeline = r#"
        sources.in = { type = "files", path = "events.jsonl", commit_bytes = 9000 }
        transforms.changes = { type = "track", input = "in", epoch_events = 50, model = "MODEL" }
        sinks.lines = { type = "jsonl", input = "changes", path = "out/changes.jsonl" }
        sinks.letters = { type = "dead_letters", input = "changes", path = "out/letters" }"#;
    let place = Place::with_inputs().with("job.toml", pipeline);
    let (found, command) =
        (place.undisturbed("run job.toml"), place.run("track events.jsonl --epoch-events 50 --model MODEL"));
    assert_eq!(found["out/changes.jsonl"], command.json_lines());
    assert_eq!(found["out/letters"].len(), command.stderr.matches("rejected: ").count());
    #[cfg(target_os = "linux")]
    for step in [25, 45] {
        assert_eq!(place.faulty("run job.toml", "KILL_AT", step).output().unwrap().status.code(), None);
        place.run("run job.toml").ends(3, &[]);
        place.holds(&found, "after a kill");
        place.remove("out");
    }
}

#[test]
fn a_value_that_is_refused_is_not_repeated() {
    let place = Place::with_inputs();
    let transform_keys = ["height", "method"].map(|key| ("height = 3", key));
    let step_keys = ["model", "seed", "gamma", "class_weight", "hops"].map(|key| ("model = \"wl-et\"", key));
    for (replaced, key) in transform_keys.into_iter().chain(step_keys) {
        place.write("job.toml", SOUND.replace(replaced, &format!("{key} = '${{SECRET}}'")));
        let run = Run::from(place.command("run job.toml").env("SECRET", "hunter2").output().unwrap());
        assert!(!run.ends(1, &[&format!("`{key}` in [")]).stderr.contains("hunter2"));
    }
}

const STEPS: &str = r#"[sources.graphs]
type = "files"
path = "graphs.jsonl"
header = false
format = "jsonl"

[train.model]
input = "graphs"
path = "out/model"
kernel = ["minmax", "linear"]
C = 2.0
height = 2
no_attributes = true
no-averaging = false
seed = 3

[evaluate.page]
input = "graphs"
report = "out/page.html"
model = "blind"
folds = 2
"#;

#[test]
fn a_step_is_known_by_its_spec_and_by_the_record_of_the_first_release() {
    let place = Place::new().with("graphs.jsonl", &molecules(60, 1).concat()).with("job.toml", STEPS);
    let finished = ["train.model: finished in an earlier run", "evaluate.page: finished in an earlier run"];
    place.run("run job.toml").ends(0, &["trained wl-et"]);
    place.write("respelled.toml", STEPS.replace("C = 2.0\nheight = 2", "height = [2]\nc = '2'\nworkers = 1"));
    place.run("run respelled.toml").ends(0, &finished);

    // These are the hashes that entrotree 0.1.0 recorded for the two steps.
    let as_first_release = |stage: &str| {
        for (output, hash) in [("model", "20097f9e41bf2602"), ("page.html", "c51ccb2a87676110")] {
            let name = format!("out/.{output}.entrotree/_commit.json");
            let mut record: Value = serde_json::from_slice(&std::fs::read(place.path(&name)).unwrap()).unwrap();
            record["job"]["settings"] = hash.into();
            record["stage"] = stage.into();
            record["version"] = 1.into();
            record.as_object_mut().unwrap().retain(|key, _| key != "checksum" && key != "mark");
            place.write(&name, record.to_string());
        }
    };
    as_first_release("finished");
    place.run("run job.toml").ends(0, &finished);
    place.write("changed.toml", STEPS.replace("seed = 3", "seed = 4"));
    place.run("run changed.toml").ends(1, &["train.model", "pass --overwrite"]);

    // An unfinished step may replace what it wrote just before it was killed.
    as_first_release("writing");
    assert!(!place.run("run job.toml").ends(0, &["trained wl-et"]).stderr.contains("earlier run"));
    place.run("run job.toml").ends(0, &finished);
}
