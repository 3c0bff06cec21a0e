//! The columns that have no role are kept by name, through shards too.

use std::sync::Arc;

use arrow_array::{BooleanArray, Float32Array};
use entrotree::graph::Property;
use entrotree::source::Input;
use serde_json::json;

use crate::common::text;
use crate::scratch::{Scratch, assert_has, assert_same, column, rows};
use crate::typed::{one_edge, parquet, texts};

#[test]
fn other_columns_are_kept_whatever_holds_the_graphs() {
    let scratch = Scratch::new();
    let expected = json!({"class": null, "targets": null, "node_attributes": null,
        "properties": {"Site": "007", "dose": "0.1", "ok": "true", "note": null}});
    let columns = vec![
        ("Site", texts(&["007"])),
        ("edges", one_edge()),
        ("dose", Arc::new(Float32Array::from(vec![0.1]))),
        ("ok", Arc::new(BooleanArray::from(vec![true]))),
        ("note", Arc::new(Float32Array::from(vec![None]))),
    ];
    let side = ("graphs.csv", "graph,Site,dose,ok,note\ng,007,0.1,true,\n");
    let line = r#"{"Site": "007", "edges": [[0, 1]], "dose": 0.1, "ok": true, "note": null, "tags": [1]}"#;
    for input in [
        scratch.file("g.jsonl", line),
        scratch.file("g.jsonl", json!({"edges": [], "properties": expected["properties"]}).to_string()),
        scratch.file("g.csv", ",Site,edges,dose,ok,note\n0,007,\"[[0,1]]\",1e-1,true,NA\n"),
        scratch.file("g.parquet", parquet(columns)),
        scratch.folder(&[("edges.csv", "graph,u,v\ng,0,1\n"), side]),
        scratch.folder(&[("Site=007/part-0.jsonl", r#"{"edges": [], "dose": 0.1, "ok": true, "note": ""}"#)]),
    ] {
        assert_has(&scratch.rows(&input, &[])[0], expected.clone());
    }
    let (run, output) = scratch.run(&scratch.file("g.jsonl", line), &["--column", "ignore=dose"]);
    run.ends(0, &["kept the field \"Site\"", "ignored the field \"tags\""]);
    assert_eq!(rows(&output)[0]["properties"], json!({"Site": "007", "ok": "true", "note": null}));
}

#[test]
fn shards_give_back_names_that_clash_and_types_that_change() {
    let scratch = Scratch::new();
    let numbers = "CC,1.5,12345678901234567890,1e300,,x\n".repeat(3000);
    let table = format!("smiles,entropy,index,a,a,properties\n{numbers}C,high,-0.25,,2,\"y\nz\"\n");
    let (run, output) = scratch.run(&scratch.file("m.csv", table), &[]);
    run.ok();
    let stored = rows(&output);
    let first =
        json!({"entropy": "1.5", "index": "12345678901234567890", "a": "1e300", "a.1": null, "properties": "x"});
    assert_has(&stored[0], json!({"entropy": 1.0, "index": 0, "properties": first}));
    assert_same(&scratch.rows(&output, &[]), &stored, "converted again");

    let mut source = Input::new(&output).open().unwrap();
    let chunks = std::iter::from_fn(|| source.next_chunk().unwrap());
    let last = chunks.flat_map(|chunk| chunk.decode().unwrap().records).last().unwrap();
    let expected = [
        ("entropy", &Property::Text("high".into())),
        ("index", &Property::Number(-0.25)),
        ("a", &Property::Missing),
        ("a.1", &Property::Number(2.0)),
        ("properties", &Property::Text("y\nz".into())),
    ];
    assert_eq!(last.properties.iter().collect::<Vec<_>>(), expected);
}

#[test]
fn a_table_of_graphs_adds_to_their_own_properties() {
    let scratch = Scratch::new();
    let molecules = scratch.file("m.csv", "cid,smiles,split,year\n7,C,train,1999\n8,CC,train,2001\n");
    let side = scratch.file("t.csv", "cid,split,Label\n8,test,1\n7,valid,0\n");
    let rows = scratch.rows(&molecules, &["--graphs", text(&side), "--column", "id=cid"]);
    assert_eq!(column(&rows, "class"), json!(["0", "1"]));
    assert_has(&rows[1], json!({"id": "8", "properties": {"year": "2001", "split": "test", "Label": "1"}}));
}
