//! Molecules as SMILES and SDF, in every kind of table.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::Arc;

use arrow_array::{Float64Array, StringArray};
use entrotree::graph::Graph;
use entrotree::molecule::{atoms, from_smiles, scaffold};
use serde_json::{Value, json};

use crate::common::{entrotree, gzip, run_piped};
use crate::scratch::{Scratch, assert_has, assert_same, column, rows};
use crate::typed::{arrow, parquet, texts, wholes};

/// A V2000 record. An atom is its symbol, and a bond its ends, from 1, and its order.
pub fn sdf(title: &str, atoms: &[&str], bonds: &[[u8; 3]], rest: &str) -> String {
    let counts = format!("{:3}{:3}  0  0  0  0  0  0  0  0999 V2000\n", atoms.len(), bonds.len());
    let atoms = atoms.iter().map(|symbol| format!("    0.0000    0.0000    0.0000 {symbol:<3} 0  0  0  0  0  0\n"));
    let bonds = bonds.iter().map(|[a, b, order]| format!("{a:3}{b:3}{order:3}  0\n"));
    format!("{title}\n  made up\n\n{counts}{}{rest}$$$$\n", atoms.chain(bonds).collect::<String>())
}

fn ethanol(title: &str, items: &str) -> String {
    sdf(title, &["C", "C", "O"], &[[1, 2, 1], [2, 3, 1]], &format!("M  END\n{items}"))
}

/// A V3000 record of two atoms without a bond. The `counts` are the atoms and bonds that it claims.
fn sodium_and_carbon(counts: &str) -> String {
    let counts = format!("COUNTS {counts} 0 0 0");
    let atoms = ["BEGIN ATOM", "1 Na 0 0 0 0 CHG=1", "2 C 0 0 0 0 VAL=-1", "END ATOM"];
    let lines = [&["BEGIN CTAB", &counts][..], &atoms, &["BEGIN BOND", "END BOND", "END CTAB"]].concat();
    let table: String = lines.iter().map(|line| format!("M  V30 {line}\n")).collect();
    format!("a\n\n\n  0  0  0  0  0  0  0  0  0  0999 V3000\n{table}M  END\n$$$$\n")
}

fn labels(smiles: &str) -> String {
    let atoms = atoms(&from_smiles(smiles).unwrap()).unwrap();
    atoms.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

#[test]
fn atoms_are_labelled_alike_in_every_spelling() {
    for (spellings, expected) in [
        (&["CC(=O)[O-]", "[CH3][C](=O)[O-]", "C([H])([2H])C(=O)[O-] |c:1|"][..], "CH3 D1, C D3, O D1, O- D1"),
        (&["[nH]1cccc1", "N1C=CC=C1", "[H]n1cccc1"], "NH D2 ring, CH D2 ring, CH D2 ring, CH D2 ring, CH D2 ring"),
        (&["CN(=O)=O", "C[N+]([O-])=O"], "CH3 D1, N+ D3, O- D1, O D1"),
        (&["CN=N#N", "CN=[N+]=[N-]"], "CH3 D1, N D2, N+ D2, N- D1"),
        (&["C1CC1C[C@H]1CS1"], "CH2 D2 ring, CH2 D2 ring, CH D3 ring, CH2 D2, CH D3 ring, CH2 D2 ring, S D2 ring"),
        (&["[Na+].[Cl-].*O"], "Na+ D0, Cl- D0, * D1, OH D1"),
        (&["N->[Pt]<-N"], "NH3 D1, Pt D2, NH3 D1"),
        (&["[H][H]"], ""),
    ] {
        spellings.iter().for_each(|smiles| assert_eq!(labels(smiles), expected, "{smiles}"));
    }
    assert_eq!(labels("O=n1ccccc1"), labels("[O-][N+]1=CC=CC=C1"));
    assert_eq!(atoms(&Graph::from_edges(2, [[0, 1]]).unwrap()), None);
}

#[test]
fn scaffolds_are_rings_linkers_and_their_double_bonds() {
    let groups = [
        &["CCO", "CC(=O)N", "[Na+].[Cl-]"][..],
        &["c1ccccc1", "CC(=O)c1ccccc1.Cl", "NS(=O)(=O)C1=CC=CC=C1"],
        &["C1CCCCC1", "OC1CCCCC1C#N"],
        &["O=C1CCCCC1", "CC1CCC(=O)CC1"],
        &["C=C1CCCCC1", "CC(C=O)=C1CCCCC1"],
        &["c1cc[nH]c1", "Cn1cccc1"],
        &["c1ccccc1Cc1ccccc1", "c1ccccc1C(O)c1ccccc1"],
        &["c1ccccc1C(=O)c1ccccc1"],
        // Colour refinement alone cannot tell these two apart.
        &["C1CCC2CCCCC2C1"],
        &["C1CCCC1C1CCCC1"],
    ];
    let of = |smiles| scaffold(&from_smiles(smiles).unwrap()).unwrap();
    for (at, group) in groups.iter().enumerate() {
        group.iter().for_each(|smiles| assert_eq!(of(smiles), of(group[0]), "{smiles}"));
        groups[..at].iter().for_each(|other| assert_ne!(of(other[0]), of(group[0]), "{other:?} {group:?}"));
    }
}

#[test]
fn every_format_gives_the_same_molecules() {
    let scratch = Scratch::new();
    let table = "id,smiles,logS\nethanol,CCO,1.10\nmethyl ammonium,C[NH3+],\n";
    let (run, output) = scratch.run(&scratch.file("m.csv", table), &[]);
    run.ends(0, &["id=id, smiles=smiles, kept=logS"]);
    let expected = rows(&output);
    assert_has(
        &expected[0],
        json!({"id": "ethanol", "class": null, "node_label_texts": ["CH3 D1", "CH2 D2", "OH D1"],
            "edge_index": [[0, 1], [1, 2]], "node_names": null, "properties": {"logS": "1.1"}}),
    );
    let columns = || {
        vec![
            ("id", texts(&["ethanol", "methyl ammonium"])),
            ("SMILES", texts(&["CCO", "C[NH3+]"])),
            ("logS", Arc::new(Float64Array::from(vec![Some(1.1), None])) as _),
        ]
    };
    let ion = sdf("methyl ammonium", &["C", "N"], &[[1, 2, 1]], "M  CHG  1   2   1\nM  END\n> <logS>\n\n");
    let records = ethanol("ethanol", "> <logS>\n1.1\n\n") + &ion;
    let lines = r#"{"id": "ethanol", "smiles": "CCO", "logS": 1.1}
        {"logS": NaN, "canonical_smiles": "C[NH3+]", "id": "methyl ammonium"}"#;
    for (case, input) in [
        ("Parquet", scratch.file("m.parquet", parquet(columns()))),
        ("Arrow", scratch.file("m.arrow", arrow(columns()))),
        ("JSON", scratch.file("m.jsonl", lines)),
        (
            "semicolons",
            scratch.file("m.csv", "My SMILES\n\nid;smiles;logS\nethanol;CCO;1,1\nmethyl ammonium;C[NH3+];NA"),
        ),
        ("smi", scratch.file("m.smi", "SMILES\tName\tlogS\nCCO\tethanol\t1.1\nC[NH3+]\tmethyl ammonium\n")),
        ("SDF", scratch.file("m.sdf.gz", gzip(&records))),
        ("SDF by its content", scratch.file("m.txt", records.replace('\n', "\r\n"))),
        ("blank lines", scratch.file("m.sdf", records.replace("$$$$\n", "$$$$\n\n"))),
        ("a folder", scratch.folder(&[("1.sdf", ethanol("ethanol", "> <logS>\n1.1\n\n")), ("2.sdf", ion.clone())])),
        ("shards", output),
    ] {
        assert_same(&scratch.rows(&input, &[]), &expected, case);
    }
}

#[test]
fn ids_and_classes_are_not_guessed() {
    let scratch = Scratch::new();
    let table = scratch.file("m.csv", ",name,mol,label,Class\n0,a,C1CC1,0.5,x\n");
    scratch.refuses(&table, &[], &["--column smiles=mol"]);
    let row = &scratch.rows(&table, &["--column", "smiles=mol"])[0];
    assert_has(row, json!({"id": "1", "class": "x", "properties": {"name": "a", "label": "0.5", "Class": "x"}}));
    let options =
        ["--column", "smiles=mol", "--column", "id=name", "--column", "ignore=class", "--column", "class=label"];
    assert_has(&scratch.rows(&table, &options)[0], json!({"id": "a", "class": "0.5", "properties": {"label": "0.5"}}));

    scratch.refuses(&scratch.file("m.txt", "CC(=O)O acid\nCCO ethanol\n"), &[], &["--column smiles=1"]);
    scratch.refuses(&scratch.file("m.csv", "smiles,source,target\nCCO,a,1\n"), &[], &["a molecule or an edge"]);
    let pairs = scratch.rows(&scratch.file("m.csv", "smiles_a,smiles_b\nCC(C)O,C1CC1\n"), &[]);
    assert_has(&pairs[0], json!({"node_names": ["CC(C)O", "C1CC1"]}));

    let names =
        scratch.rows(&scratch.file("m.smi", "# made up\nCCO\nCC(=O)O |c:1| acetic acid\nClCCCl 1,2-DCE\n"), &[]);
    assert_eq!(column(&names, "id"), json!(["1", "acetic acid", "1,2-DCE"]));
    let classes = scratch.rows(&scratch.file("m.smi", "CCO a 1\nCC b 0\n"), &["--column", "class=3"]);
    assert_eq!(column(&classes, "class"), json!(["1", "0"]));
    assert_eq!(column(&scratch.rows(&scratch.file("m.csv", "smiles\nCCO\nC\n"), &[]), "num_nodes"), json!([3, 1]));
    let line = scratch.file("m.jsonl", r#"{"structure": "CO", "y": 1, "targets": [1, null], "x": "left"}"#);
    let expected =
        json!({"num_nodes": 2, "class": null, "targets": [1.0, null], "properties": {"y": "1", "x": "left"}});
    assert_has(&scratch.rows(&line, &["--column", "smiles=structure"])[0], expected);
}

#[test]
fn atoms_keep_their_index_in_the_input() {
    let scratch = Scratch::new();
    let rows = scratch.rows(&scratch.file("m.smi", "[H]OC([H])=O\nCO[H]\n"), &[]);
    assert_eq!(column(&rows, "node_names"), json!([["1", "2", "4"], null]));
    let radical = sdf("", &["H", "CL", "C", "Si"], &[[1, 3, 1], [2, 3, 1], [3, 4, 1]], "M  RAD  1   3   2\nM  END\n");
    let expected =
        json!({"id": "silane", "node_names": ["1", "2", "3"], "node_label_texts": ["Cl D1", "CH D2", "SiH3 D1"]});
    assert_has(&scratch.rows(&scratch.file("silane.mol", radical.replace("$$$$\n", "")), &[])[0], expected);
}

#[test]
fn a_stated_valence_of_zero_leaves_no_hydrogens() {
    let scratch = Scratch::new();
    let rows = scratch.rows(&scratch.file("m.sdf", sodium_and_carbon("2 0")), &[]);
    assert_has(&rows[0], json!({"node_label_texts": ["Na+ D0", "C D0"]}));
}

#[test]
fn a_bad_molecule_is_a_bad_record() {
    let scratch = Scratch::new();
    for (smiles, cause) in [
        ("C1CC", "unmatched ring closure"),
        ("C(C", "parenthesis"),
        ("[Xx]", "element"),
        ("c1ccnc1", "Kekulé"),
        ("cc", "in no ring"),
        ("CC O", "unexpected character"),
        ("", "missing"),
        (&"C".repeat(70_000), "limit of 65536"),
    ] {
        let table = scratch.file("m.csv", format!("id,smiles\na,CC\nb,{smiles}\nc,C\n"));
        scratch.refuses(&table, &[], &["m.csv, line 3", "graph \"b\"", cause]);
        let (run, output) = scratch.run(&table, &["--skip-bad"]);
        run.ends(3, &["1 record"]);
        assert_eq!(column(&rows(&output), "index"), json!([0, 2]));
        let lines = format!("{{\"smiles\": \"C\"}}\n{}\n", json!({"id": "b", "smiles": smiles}));
        scratch.refuses(&scratch.file("m.jsonl", lines), &[], &["line 2", "graph \"b\"", cause]);
    }
    let null = parquet(vec![("smiles", Arc::new(StringArray::from(vec![Some("C"), None])))]);
    scratch.refuses(&scratch.file("m.parquet", null), &[], &["row 2", "missing"]);
    let numbers = parquet(vec![("smiles", wholes(&[1]))]);
    scratch.refuses(&scratch.file("m.parquet", numbers), &[], &["row 1", "invalid"]);

    let good = ethanol("good", "> <y>\n1.25\n\n");
    for (record, cause) in [
        (sdf("bad", &["C", "Xx"], &[], "M  END\n"), "no element"),
        (sdf("bad", &["C"], &[[1, 2, 1]], "M  END\n"), "atom index"),
        (sdf("bad", &["C", "C"], &[[1, 2, 1], [2, 1, 1]], "M  END\n"), "listed twice"),
        (sodium_and_carbon("2 4000000000000"), "bond"),
        (good[..100].to_owned(), "cut short"),
        (good.replace("5\n\n$$$$\n", ""), "truncated"),
    ] {
        scratch.refuses(&scratch.file("m.sdf", good.clone() + &record), &[], &["m.sdf, line 15", cause]);
    }
    scratch.run(&scratch.file("m.smi", "C[NH]=C"), &[]).0.ends(0, &["more bonds than their element allows"]);
}

#[test]
fn a_pipe_of_molecules_is_answered_as_they_come() {
    let record = ethanol("a", "");
    for (format, text) in [("smi", "CCO a\n"), ("edges", "smiles,id\nCCO,a\n"), ("sdf", &record)] {
        let mut command = entrotree();
        command
            .args(["track", "--epoch-events", "1", "--format", format])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["id"], "a", "{format}");
        assert!(child.wait().unwrap().success());
    }
    let events = "{\"id\": \"m\", \"smiles\": \"CC\"}\n{\"op\": \"insert\", \"id\": \"n\", \"smiles\": \"CC\"}\n";
    assert_eq!(column(&run_piped(&["track"], events.as_bytes()).ok().json_lines(), "entropy"), json!([1.0, 1.0]));
}
