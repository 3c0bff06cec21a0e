//! Real molecules are read as RDKit reads them.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::process::Command;

use entrotree::molecule::{from_smiles, scaffold};
use serde_json::json;

use crate::common::{Run, dataset, text};
use crate::scratch::{Scratch, assert_has};

/// Runs the script on up to `most` molecules of each file. `ENTROTREE_MOLECULES` asks for another number.
fn check(most: &str, options: &[&str]) -> Run {
    let most = std::env::var("ENTROTREE_MOLECULES").unwrap_or(most.to_owned());
    let mut python = Command::new("python3");
    python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/check_molecules.py"));
    python.env("ENTROTREE_BIN", env!("CARGO_BIN_EXE_entrotree")).args(["--most", &most]).args(options);
    let run = Run::from(python.output().unwrap());
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    run
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS, and Python with the packages in scripts/requirements.txt"]
fn atoms_and_bonds_are_rdkits_in_any_spelling() {
    assert_eq!(check("400", &["--parts", "graphs", "spellings"]).stdout.matches("| met |").count(), 22);
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS, and Python with the packages in scripts/requirements.txt"]
fn scaffold_groups_are_rdkits() {
    let scratch = Scratch::new();
    let file = scratch.path("scaffolds.json");
    check("1500", &["--parts", "--scaffolds", text(&file)]);
    let sets: BTreeMap<String, Vec<(String, String)>> = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    assert_eq!(sets.len(), 8);
    for (name, molecules) in sets {
        let mut own: HashMap<_, Vec<_>> = HashMap::new();
        let mut theirs: HashMap<_, Vec<_>> = HashMap::new();
        for (at, (smiles, expected)) in molecules.iter().enumerate() {
            own.entry(scaffold(&from_smiles(smiles).unwrap()).unwrap()).or_default().push(at);
            theirs.entry(expected).or_default().push(at);
        }
        // A molecule agrees only if its whole group does.
        let same = own.values().filter(|group| theirs[&molecules[group[0]].1] == **group);
        let share = same.map(Vec::len).sum::<usize>() as f64 / molecules.len() as f64;
        println!("{name}: {:.2}% of {} molecules", 100.0 * share, molecules.len());
        assert!(share >= 0.99, "{name}: {share}");
    }
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS"]
fn files_are_read_as_they_were_published() {
    let scratch = Scratch::new();
    let read = |name: &str| scratch.rows(&dataset(&format!("molecules/as-published/{name}")), &["--height", "1"]);
    let bbbp = read("BBBP.csv.gz");
    assert_eq!(bbbp.len(), 2050);
    assert_has(
        &bbbp[0],
        json!({"id": "1", "class": null, "properties": {"num": "1", "name": "Propanolol", "p_np": "1"}}),
    );
    let esol = read("ESOL_delaney-processed.csv.gz");
    assert_eq!(esol.len(), 1128);
    assert_has(&esol[1], json!({"num_nodes": 15, "class": null, "targets": null, "node_attributes": null}));
    assert_eq!(esol[1]["properties"]["measured log solubility in mols per litre"], "-3.3");
    let screen = read("NCI41.sdf.gz");
    assert_eq!(screen.len(), 2700);
    assert_has(&screen[0], json!({"id": "82656", "num_nodes": 28, "num_edges": 32, "properties": {"value": "1"}}));
}
