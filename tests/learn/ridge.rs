//! The kernel ridge model: on more graphs than it has centres, updated, and asked how alike its graphs are.

use std::fs;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::assays::{Assay, assays};
use crate::support::Folder;

fn lines(folder: &Folder, line: &str) -> Vec<Value> {
    folder.run(line, 0).0.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The root mean squared error of a model on `fresh.csv`, which holds `fresh`.
fn error(folder: &Folder, model: &str, fresh: &[Assay]) -> f64 {
    let square = |(line, assay): (Value, &Assay)| {
        (line["predictions"]["solubility"]["value"].as_f64().unwrap() - assay.solubility).powi(2)
    };
    let squares = lines(folder, &format!("classify {model} fresh.csv")).into_iter().zip(fresh).map(square);
    (squares.sum::<f64>() / fresh.len() as f64).sqrt()
}

/// That of the noise, which is uniform within ±3.
const LEAST_ERROR: f64 = 1.74;

#[test]
fn more_graphs_than_centres_give_one_model_from_a_file_or_shards_on_any_workers() {
    let all = assays(5500);
    let folder = Folder::with([]);
    folder.write_assays("many.csv", &all[..5000]);
    folder.write_assays("fresh.csv", &all[5000..]);
    folder.run("convert many.csv -o shards --commit-bytes 40000", 0);
    folder.run("train many.csv -o file --predict solubility --predict toxic --workers 1", 0);
    folder.run("train shards -o sharded --predict solubility --predict toxic --workers 3", 0);
    assert!(fs::read(folder.path("file/ridge.bin")).unwrap() == fs::read(folder.path("sharded/ridge.bin")).unwrap());
    let training = &folder.json("inspect file --json")["training"];
    assert_eq!([&training["graphs"], &training["settings"]["centres"]], [5000, 3072]);
    assert!(error(&folder, "file", &all[5000..]) < 1.1 * LEAST_ERROR);
}

#[test]
fn noisy_measures_of_one_property_are_learned_better_together() {
    let all = assays(800);
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let mut table = String::from("smiles,solubility,a,b,c,d,e,f,g\n");
    for assay in &all[..300] {
        let measures = [(); 8].map(|()| format!("{:.3}", assay.solubility + random.random_range(-30.0..30.0)));
        table += &format!("{},{}\n", assay.smiles, measures.join(","));
    }
    let folder = Folder::with([]);
    folder.write("panel.csv", table);
    folder.write_assays("fresh.csv", &all[300..]);
    folder.run("train panel.csv -o alone --predict solubility", 0);
    folder.run("train panel.csv -o together --predict *", 0);
    let pooling = |model| folder.json(&format!("inspect {model} --json"))["training"]["settings"]["pooling"].as_f64();
    assert_eq!([pooling("alone"), pooling("together")], [None, Some(0.5)]);
    let [alone, together] = ["alone", "together"].map(|model| error(&folder, model, &all[300..]));
    assert!(together < 0.8 * alone, "{together} and {alone}");
}

#[test]
fn each_gamma_has_its_own_weight_in_the_record() {
    let folder = Folder::with_assays(100);
    folder.run("train assays.csv -o model --predict solubility --gamma 0.01,0.02 --height 2", 0);
    let settings = &folder.json("inspect model --json")["training"]["settings"];
    let weights = ["rbf 0.01", "rbf 0.02"].map(|name| settings[name]["weight"].as_f64().unwrap_or(0.0));
    assert!((weights[0] + weights[1] - 1.0).abs() < 0.03, "{settings}");
}

#[test]
fn an_update_learns_the_new_graphs_and_keeps_the_old() {
    // The old graphs are all centres, then only the new ones can be, and then none.
    for [old, new] in [[300, 300], [2000, 2500], [4200, 1000]] {
        let mut all = assays(old + new + 600);
        // Each of two kinds of ring is in one part alone, and adds to the solubility.
        let shifted = |assay: &Assay| [1, 2].contains(&assay.series);
        all.iter_mut().filter(|assay| shifted(assay)).for_each(|assay| assay.solubility += 15.0);
        let (seen, fresh) = all.split_at(old + new);
        let without = |part: &[Assay], series| Vec::from_iter(part.iter().filter(|one| one.series != series).cloned());
        let mut first = without(&seen[..old], 2);
        first.extend(first.clone().into_iter().take(old - first.len()));
        let folder = Folder::with([]);
        folder.write_assays("old.csv", &first);
        folder.write_assays("new.csv", &without(&seen[old..], 1));
        folder.write_assays("fresh.csv", fresh);
        folder.run("train old.csv -o model --predict solubility", 0);
        fs::remove_file(folder.path("old.csv")).unwrap();
        folder.run("train new.csv --update model -o updated", 0);
        let [before, after] = ["model", "updated"].map(|model| error(&folder, model, fresh));
        // Without centres of their own, new graphs are learned only as far as they resemble the old.
        let bound = if old > 4096 { before } else { before.min(1.6 * LEAST_ERROR) };
        assert!(after < bound, "{old} and {new}: from {before} to {after}");
    }
}

#[test]
fn updates_give_the_same_model_in_one_step_or_two() {
    let all = assays(700);
    let folder = Folder::with([]);
    for (name, rows) in [("old", 0..200), ("a", 200..400), ("b", 400..600), ("ab", 200..600), ("fresh", 600..700)] {
        folder.write_assays(&format!("{name}.csv"), &all[rows]);
    }
    folder.run("train old.csv -o twice --predict solubility --predict size", 0);
    folder.run("train ab.csv --update twice -o once", 0);
    folder.run("train a.csv --update twice", 0);
    folder.run("train b.csv --update twice", 0);
    assert_eq!(folder.json("inspect twice --json")["training"]["graphs"], 600);
    let [once, twice] = ["once", "twice"].map(|model| error(&folder, model, &all[600..]));
    assert!((once - twice).abs() < 0.01, "{once} and {twice}");

    folder.write("odd.csv", "smiles,solubility,size\nCCO,100,huge\n");
    folder.fails("train odd.csv --update twice", r#"the class "huge", which the model does not know"#);
    folder.write("short.csv", "smiles,solubility\nCCO,100\n");
    folder.fails("train short.csv --update twice", r#""size""#);
    folder.run("train a.csv --update twice --height 2", 2);
    let blend = Folder::with_samples(60, 2);
    blend.run("train data.jsonl -o model", 0);
    blend.fails("train data.jsonl --update model", "cannot be updated");
}

#[test]
fn a_prediction_says_how_like_the_training_graphs_its_graph_is() {
    let folder = Folder::with_assays(200);
    folder.run("train assays.csv -o model --predict toxic", 0);
    let known = &assays(1)[0].smiles;
    folder.write("new.smi", format!("{known}\n{known}C\nFC(F)(F)P(Cl)(Br)=[Se]\n"));
    let similarity = |line: &Value| line["similarity"].as_f64().unwrap();
    let found: Vec<f64> = lines(&folder, "classify model new.smi --similarity").iter().map(similarity).collect();
    assert!(found[0] == 1.0 && found[1] < 1.0 && found[2] < found[1] / 2.0, "{found:?}");

    let graphs = Folder::with_samples(60, 2);
    graphs.run("train data.jsonl -o blend", 0);
    assert!(lines(&graphs, "classify blend data.jsonl --similarity").iter().all(|line| similarity(line) > 0.3));
    graphs.run("train data.jsonl -o linear --kernel linear", 0);
    graphs.run("classify linear data.jsonl --similarity", 2);
}
