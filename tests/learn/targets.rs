//! Which columns are learned, how the graphs are divided, and what is measured.

use std::collections::BTreeSet;
use std::process::Command;

use entrotree::graph::Record;
use entrotree::molecule::from_smiles;
use entrotree::source::Input;
use entrotree::train::{self, Columns, Context, GraphSet, Metric, ModelSpec, Side, TargetColumn, Targets, TaskKind};
use serde_json::{Value, json};

use crate::assays::assays;
use crate::support::Folder;

const ALL: &str = "assays.csv --predict solubility --predict toxic --predict size";

/// Each target's name, and its classes or `#` for numbers; or else the error.
fn read(file: &str, text: &str, columns: &Columns) -> String {
    let folder = Folder::with([]);
    folder.write(file, text);
    let context = Context::new(1).unwrap();
    let graphs = GraphSet::open(&Input::new(folder.path(file)), &context).unwrap();
    let targets = match Targets::read_columns(&graphs, columns, &context) {
        Ok(targets) => targets,
        Err(error) => return error.to_string(),
    };
    let each = targets
        .task()
        .columns()
        .map(|one| format!("{}:{}", one.name, one.classes.map_or("#".into(), |names| names.join("|"))));
    each.collect::<Vec<_>>().join(" ")
}

fn table(header: &str, row: impl Fn(usize) -> String) -> String {
    format!("smiles,{header}\n") + &(0..120).map(|index| format!("CCO,{}\n", row(index))).collect::<String>()
}

fn predicting(patterns: &[&str]) -> Columns {
    Columns { predict: patterns.iter().map(|&pattern| pattern.into()).collect(), ..Columns::default() }
}

#[test]
fn no_column_is_a_target_by_accident() {
    let wide = table("remark,split,a-1,a-2,\"logS, measured\",constant", |row| {
        format!("text {row},{},{},{},{row}.5,7", ["train", "test"][row % 2], row % 2, ["x", "y", ""][row % 3])
    });
    for (patterns, expected) in [
        (&[][..], r#"choose with `predict`: "a-1", "a-2", "logS, measured", "constant""#),
        (&["*"], "a-1:0|1 a-2:x|y logS, measured:#"),
        (&["logS, measured", "a-?", "a-1"], "a-1:0|1 a-2:x|y logS, measured:#"),
        (&["logs*"], r#"`predict` names "logs*", which is not among"#),
        (&["a-1", "constant"], r#""constant" gives every graph the class "7""#),
        (&["remark"], "hardly repeat"),
    ] {
        let found = read("wide.csv", &wide, &predicting(patterns));
        assert!(found.ends_with(expected) || found.contains('"') && found.contains(expected), "{patterns:?}: {found}");
    }
    let narrow = table("remark,split,pIC50", |row| format!("text {row},train,{row}.5"));
    assert_eq!(read("narrow.csv", &narrow, &Columns::default()), "pIC50:#");

    let classed = table("Class,weight_in_grams", |row| format!("{},{row}.5", row % 2));
    assert_eq!(read("classed.csv", &classed, &Columns::default()), "Class:0|1");
    assert_eq!(read("classed.csv", &classed, &predicting(&["Class"])), "Class:0|1");
    assert_eq!(read("classed.csv", &classed, &predicting(&["*"])), "Class:0|1 weight_in_grams:#");
}

#[test]
fn values_tell_the_task_or_it_is_asked_for() {
    let kind =
        |task, cell: fn(usize) -> String| read("one.csv", &table("v", cell), &Columns { task, ..predicting(&["v"]) });
    assert_eq!(kind(None, |row| ["10", "-1", "2"][row % 3].into()), "v:-1|2|10");
    assert_eq!(kind(Some(TaskKind::Regress), |row| (row % 3).to_string()), "v:#");
    assert_eq!(kind(None, |row| (row * row).to_string()), "v:#");
    assert_eq!(kind(Some(TaskKind::Classify), |row| ["0.5", "1.5"][row % 2].into()), "v:0.5|1.5");
    assert!(kind(None, |row| (row % 30).to_string()).contains("`task = classify` or `task = regress`"));
    let censored = kind(None, |row| if row == 6 { ">10".into() } else { format!("{row}.5") });
    assert!(censored.contains(r#"has ">10" for graph 7"#), "{censored}");
}

#[test]
fn lists_of_targets_are_columns_too() {
    let line = |row: usize| json!({"edges": [[0, 1]], "y": [row % 2, (row > 3).then_some(row as f64 + 0.5)]});
    let lines: String = (0..10).map(|row| format!("{}\n", line(row))).collect();
    assert_eq!(read("y.jsonl", &lines, &Columns::default()), "targets[0]:0|1 targets[1]:#");
    assert_eq!(read("y.jsonl", &lines, &predicting(&["targets[1]"])), "targets[1]:#");
}

#[test]
fn the_test_rows_targets_change_no_model() {
    let folder = Folder::with_assays(150);
    let mut changed = assays(150);
    for (row, assay) in changed.iter_mut().enumerate().filter(|(_, assay)| assay.split == "test") {
        assay.solubility *= -7.0;
        assay.toxic = (row % 2 == 0).then_some(true);
        assay.size = "unheard-of";
    }
    folder.write_assays("changed/assays.csv", &changed);
    let kinds = train::kinds().into_iter().map(|(kind, _)| format!("{ALL} --model {kind}"));
    for options in kinds.chain(["assays.csv --predict size".into(), "assays.csv --predict toxic".into()]) {
        let is_neural = ["etl", "structpool", "gin"].iter().any(|kind| options.ends_with(kind));
        let options = options + " --split-column split" + if is_neural { " --epochs 2 --hidden 8" } else { "" };
        let [before, after] = ["", "changed/"].map(|place| {
            folder.run(&format!("train -o model --overwrite {place}{options}"), 0);
            // It holds the hashes of the other files.
            let manifest = std::fs::read_to_string(folder.path("model/model.json")).unwrap();
            (manifest, folder.json(&format!("evaluate --json {place}{options}")))
        });
        assert_eq!(before.0, after.0, "{options}");
        assert_eq!(before.1["folds"][0]["selected"], after.1["folds"][0]["selected"], "{options}");
        assert_ne!(before.1["metrics"], after.1["metrics"], "{options}");
    }
}

#[test]
fn a_split_column_gives_train_and_evaluate_the_same_model() {
    let folder = Folder::with_assays(150);
    let options = "assays.csv --predict solubility --split-column split";
    folder.run(&format!("train {options} -o model"), 0);
    let training = &folder.json("inspect model --json")["training"];
    assert_eq!(training["graphs"], 90);
    assert_eq!(training["validation"]["metric"], "rmse");

    let report = folder.json(&format!("evaluate {options} --json"));
    let fold = &report["folds"][0];
    assert_eq!(fold["test"], json!(Vec::from_iter((4..150).step_by(5))));
    let answers = folder.run("predict model assays.csv", 0).0;
    let answer: Value = serde_json::from_str(answers.lines().nth(4).unwrap()).unwrap();
    assert_eq!(answer["predictions"]["solubility"]["value"], fold["scores"][0][0]);
    assert!(report["metrics"]["r2"].as_f64().unwrap() > 0.7, "{}", report["metrics"]);

    assert!(folder.run(&format!("evaluate {options} --folds 3"), 2).1.contains("cannot be used with --split-column"));
    assert!(folder.run(&format!("evaluate {options} --metric roc-auc"), 2).1.contains("does not measure numbers"));
    folder.fails("evaluate assays.csv --predict toxic --split-column series", "for graph 1; expected train, valid");
    folder.fails("evaluate assays.csv --predict toxic --split-column side", r#"--split-column names "side""#);
}

#[test]
fn fold_numbers_make_the_folds() {
    let folder = Folder::with([]);
    folder.write("folds.csv", table("fold,kind", |row| format!("{},{}", 3 - row / 40, ["a", "b"][row % 2])));
    let report = folder.json("evaluate folds.csv --split-column fold --model blind --json");
    let tests: Vec<&Value> = report["folds"].as_array().unwrap().iter().map(|fold| &fold["test"]).collect();
    assert_eq!(json!(tests), json!([80..120, 40..80, 0..40].map(Vec::from_iter)));
}

#[test]
fn groups_stay_on_one_side() {
    let folder = Folder::with_assays(200);
    let assays = assays(200);
    for groups in ["series", "scaffold"] {
        let options = format!("evaluate assays.csv --predict size --model wl-et --height 2 --groups {groups}");
        let report = folder.json(&format!("{options} --folds 4 --inner-folds 7 --json"));
        let mut tested = BTreeSet::new();
        for fold in report["folds"].as_array().unwrap() {
            let test: Vec<usize> = serde_json::from_value(fold["test"].clone()).unwrap();
            let series: BTreeSet<usize> = test.iter().map(|&row| assays[row].series).collect();
            assert_eq!(fold["validation"]["folds"], 8 - series.len(), "an inner fold for each of the other groups");
            assert!(series.into_iter().all(|series| tested.insert(series)));
        }
        assert_eq!(report["test_graphs"], 200);
        folder.fails(&options, "there are 8 groups with a target, too few for 10 folds");
        assert!(folder.run(&format!("{options} --split-column split"), 0).1.contains("the given splits divide groups"));
    }
    Folder::with_samples(20, 2).fails("train data.jsonl -o model --groups scaffold", "needs molecules");
}

#[test]
fn rare_classes_are_not_chosen_by_accuracy() {
    let folder = Folder::with_assays(200);
    for (options, expected) in [
        ("--predict size", "accuracy"),
        ("--predict toxic", "roc-auc"),
        ("--predict toxic --class-weight balanced", "accuracy"),
        ("--predict toxic --metric average-precision", "average-precision"),
    ] {
        folder.run(&format!("train assays.csv -o model --overwrite --model wl-et --height 2 {options}"), 0);
        assert_eq!(folder.json("inspect model --json")["training"]["validation"]["metric"], expected, "{options}");
    }
}

#[test]
#[ignore = "needs Python with scikit-learn"]
fn every_metric_equals_scikit_learns() {
    let folder = Folder::with_assays(300);
    // The blind model gives many graphs the same scores.
    for options in [format!("{ALL} --folds 3"), format!("{ALL} --model blind --split-column split")] {
        folder.write("report.json", folder.run(&format!("evaluate {options} --json"), 0).0);
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/learn/metrics_against_sklearn.py");
        let status = Command::new("python3")
            .arg(script)
            .args(["assays.csv", "report.json"].map(|name| folder.path(name)))
            .status();
        assert!(status.expect("python3 runs").success(), "{options}");
    }
}

#[test]
fn intervals_cover_nine_values_in_ten() {
    let folder = Folder::with_assays(1000);
    let report = folder.json("evaluate assays.csv --predict solubility --model wl --folds 3 --json");
    assert!((0.87..0.93).contains(&report["metrics"]["coverage"].as_f64().unwrap()), "{}", report["metrics"]);
}

#[test]
fn the_report_shows_every_target() {
    let folder = Folder::with_assays(200);
    let text = folder.run(&format!("evaluate {ALL} --folds 2 --report page.html"), 0).0;
    for expected in ["ROC AUC", "RMSE", "90% coverage", "solubility", "toxic", "baselines"] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
    let page = std::fs::read_to_string(folder.path("page.html")).unwrap();
    for expected in ["ROC curve", "Precision and recall", "Calibration", "Predicted against measured", "toxic = 1"] {
        assert!(page.contains(expected), "{expected}");
    }
    assert!(!page.contains("NaN"));
}

#[test]
fn every_front_end_and_shards_give_the_same_model() {
    let folder = Folder::with_assays(120);
    let options = "--predict s?l* --predict toxic --split-column split --groups series --metric log-loss";
    folder.run(&format!("train assays.csv -o command {options}"), 0);
    folder.run("convert assays.csv -o shards/assays.csv", 0);
    folder.run(&format!("train shards/assays.csv -o from-shards {options}"), 0);

    let source = "[sources.data]\ntype = 'files'\npath = 'assays.csv'\n[train.a]\ninput = 'data'\npath = 'pipeline'";
    let keys = "split_column = 'split'\ngroups = 'series'\nmetric = 'log-loss'";
    for (predict, status) in [("'toxic'", 0), ("['s?l*', 'toxic']", 1)] {
        // Other columns make another job, so the second run does not pass over its step.
        folder.write("job.toml", format!("{source}\n{keys}\npredict = {predict}"));
        folder.run("run job.toml", status);
    }
    folder.run("run job.toml --overwrite", 0);

    let assays = assays(120);
    let record = |smiles| Record { graph: from_smiles(smiles).unwrap(), ..Record::default() };
    let graphs = GraphSet::from(Vec::from_iter(assays.iter().map(|assay| record(&assay.smiles))));
    let rounded = |value: f64| format!("{value:.3}").parse::<f64>().unwrap();
    let columns = [
        TargetColumn::numbers("solubility", assays.iter().map(|assay| rounded(assay.solubility))),
        TargetColumn::classes("toxic", assays.iter().map(|assay| assay.toxic.map(|toxic| u8::from(toxic).to_string()))),
    ];
    let sides = (0..120).map(|row| [Side::Train, Side::Train, Side::Train, Side::Valid, Side::Test][row % 5]).collect();
    let targets = Targets::from_split_columns(columns, sides).unwrap();
    let targets = targets.with_groups(assays.iter().map(|assay| assay.series)).unwrap();
    let spec = ModelSpec { metric: Some(Metric::LogLoss), ..ModelSpec::default() };
    let model = train::fit(&spec, &graphs, &targets, &Context::new(2).unwrap()).unwrap();
    model.save(&folder.path("library"), false).unwrap();

    let answers = |model: &str| folder.run(&format!("predict {model} assays.csv"), 0).0;
    for model in ["from-shards", "pipeline", "library"] {
        assert!(answers(model) == answers("command"), "{model}");
    }
}
