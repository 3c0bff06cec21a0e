//! A model of several targets, everywhere that predicts.

use std::fs::{self, File};

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use serde_json::{Value, json};

use crate::support::Folder;

/// A folder with a `model` of a number and a class, and `new.csv` with two molecules.
fn trained() -> Folder {
    let folder = Folder::with_assays(150);
    folder.run("train assays.csv --predict solubility --predict toxic -o model", 0);
    folder.write("new.csv", "id,smiles\nm1,CCOCCOCO\nm2,[2H]OCCSCSCS\n");
    folder
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn lines_tables_pipelines_and_tracking_agree() {
    let folder = trained();
    let printed = lines(&folder.run("predict model new.csv", 0).0);
    let first = &printed[0];
    let [low, value, high] = ["low", "value", "high"].map(|key| number(&first["predictions"]["solubility"][key]));
    assert!((120.0..140.0).contains(&value) && low < value && value < high, "{first}");
    let scores = &first["predictions"]["toxic"]["scores"];
    assert!((number(&scores["0"]) + number(&scores["1"]) - 1.0).abs() < 1e-9);
    let predictions =
        json!({"solubility": {"value": value, "low": low, "high": high}, "toxic": {"class": "0", "scores": scores}});
    assert_eq!(*first, json!({"id": "m1", "predictions": predictions}));

    folder.run("classify model new.csv -o table", 0);
    let files = fs::read_dir(folder.path("table")).unwrap().map(|entry| entry.unwrap().path());
    let shard = files.into_iter().find(|path| path.extension().is_some_and(|one| one == "parquet")).unwrap();
    let rows = ParquetRecordBatchReader::try_new(File::open(shard).unwrap(), 10).unwrap().next().unwrap().unwrap();
    let targets = rows["predictions"].as_struct();
    assert_eq!(targets["solubility"].as_struct()["high"].as_primitive::<Float64Type>().value(0), high);
    assert_eq!(targets["toxic"].as_struct()["class"].as_string::<i32>().value(0), "0");

    let job = "[sources.new]\ntype = 'files'\npath = 'new.csv'\n\
               [transforms.answers]\ntype = 'classify'\ninput = 'new'\nmodel = 'model'\n\
               [sinks.out]\ntype = 'jsonl'\ninput = 'answers'";
    folder.write("job.toml", job);
    assert_eq!(lines(&folder.run("run job.toml", 0).0), printed);

    folder.write("events.jsonl", r#"{"id": "m1", "smiles": "CCOCCOCO"}"#);
    assert_eq!(lines(&folder.run("track events.jsonl --model model", 0).0)[0]["predictions"], predictions);
    folder.run("track events.jsonl --model model -o logs", 0);
    assert_eq!(folder.json("inspect logs/predictions --json")["rows"], 1);
}

#[test]
fn any_target_is_explained_by_its_atoms() {
    let folder = trained();
    assert!(folder.run("explain model new.csv --id m1", 2).1.contains(r#"--predict: ["solubility", "toxic"]"#));
    assert!(folder.run("explain model new.csv --id m1 --predict solubility --class 1", 2).1.contains("is a number"));

    let value = folder.json("explain model new.csv --id m1 --predict solubility --json");
    let shares = |key: &str| value[key].as_array().unwrap().iter().map(|one| number(&one["score"])).sum::<f64>();
    let predicted = number(&value["predictions"]["solubility"]["value"]);
    assert!((number(&value["bias"]) + shares("atoms") + shares("measures") - predicted).abs() < 1e-3, "{value}");

    let toxic = folder.json("explain model new.csv --id m2 --predict toxic --class 1 --json");
    assert_eq!([&toxic["explained_target"], &toxic["explained_class"]], ["toxic", "1"]);
    let atoms = toxic["atoms"].as_array().unwrap();
    assert_eq!(json!([atoms[0]["index"], atoms[0]["element"], atoms.len()]), json!([1, "O", 8]), "0 is the deuterium");

    folder.run("explain model new.csv --id m1 --predict solubility -o why.html", 0);
    assert!(fs::read_to_string(folder.path("why.html")).unwrap().contains("gets solubility = 1"));
}

#[test]
fn only_a_model_that_an_older_release_would_misread_has_a_newer_version() {
    let folder = trained();
    folder.run("train assays.csv --predict size --model wl-et --height 2 -o plain", 0);
    let manifest =
        |model: &str| serde_json::from_slice::<Value>(&fs::read(folder.path(model).join("model.json")).unwrap());
    assert_eq!([&manifest("plain").unwrap()["version"], &manifest("model").unwrap()["version"]], [1, 2]);
    let answer = &lines(&folder.run("predict plain new.csv", 0).0)[0];
    assert!(answer["class"].is_string() && answer["predictions"].is_null());
}
