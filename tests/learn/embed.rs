//! `embed` and `similar`.

use std::fs::File;

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;

use crate::support::{Folder, Sample, samples};

fn embeddings(folder: &Folder, table: &str) -> Vec<Vec<f32>> {
    let file = File::open(folder.path(table).join("part-00000000.parquet")).unwrap();
    let mut rows = Vec::new();
    for batch in ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap() {
        let lists = batch.unwrap()["embedding"].as_fixed_size_list().clone();
        rows.extend(lists.iter().map(|row| row.unwrap().as_primitive::<Float32Type>().values().to_vec()));
    }
    rows
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

#[test]
fn later_graphs_fall_in_the_same_space_and_similar_finds_the_nearest() {
    let folder = Folder::with_samples(300, 3);
    folder.write_graphs("queries.jsonl", samples(20, 3, 5).iter().map(Sample::json));
    folder.run("embed data.jsonl -o library --dimensions 24 --workers 1", 0);
    folder.run("embed data.jsonl -o again --dimensions 24 --workers 3", 0);
    folder.run("embed queries.jsonl -o queries --model library/_model", 0);
    let library = embeddings(&folder, "library");
    assert_eq!([library.len(), library[0].len()], [300, 24]);
    assert_eq!(library, embeddings(&folder, "again"));

    let printed = folder.run("similar library queries.jsonl --top 5", 0).0;
    assert_eq!(printed.lines().count(), 20);
    for (line, query) in printed.lines().zip(embeddings(&folder, "queries")) {
        let cosine = |row: &Vec<f32>| dot(row, &query) / (dot(row, row) * dot(&query, &query)).sqrt();
        let mut expected: Vec<f64> = library.iter().map(cosine).collect();
        expected.sort_by(|a, b| b.total_cmp(a));
        let line: Value = serde_json::from_str(line).unwrap();
        assert_eq!(line["similar"].as_array().unwrap().len(), 5);
        for (found, expected) in line["similar"].as_array().unwrap().iter().zip(expected) {
            let row = found["id"].as_str().unwrap().parse::<usize>().unwrap() - 1;
            assert!((found["similarity"].as_f64().unwrap() - expected).abs() < 1e-5);
            assert!((cosine(&library[row]) - expected).abs() < 1e-5);
        }
    }
}

#[test]
fn with_a_dimension_for_each_graph_every_embedding_has_the_length_one() {
    let folder = Folder::with_assays(40);
    folder.run("embed assays.csv -o out --dimensions 64", 0);
    assert!(embeddings(&folder, "out").iter().all(|row| (dot(row, row) - 1.0).abs() < 1e-4 && row[40..] == [0.0; 24]));
}

#[test]
fn what_does_not_go_together_is_refused() {
    let folder = Folder::with_samples(60, 2);
    folder.run("embed data.jsonl -o out", 0);
    folder.fails("embed data.jsonl -o out", "--overwrite");
    folder.run("embed data.jsonl -o other --model out --dimensions 3", 2);
    folder.run("embed -o piped", 2);
    folder.fails("similar out data.jsonl -o out --overwrite", "also the input");
    folder.run("train data.jsonl -o model", 0);
    folder.fails("embed data.jsonl -o other --model model", "train wrote");
    folder.fails("similar model data.jsonl", "run embed first");

    folder.run("embed data.jsonl -o other --dimensions 3", 0);
    std::fs::remove_dir_all(folder.path("out/_model")).unwrap();
    std::fs::rename(folder.path("other/_model"), folder.path("out/_model")).unwrap();
    folder.fails("similar out data.jsonl", "not the one that made its embeddings");
    folder.run("embed data.jsonl -o out --overwrite", 0);
    folder.run("similar out data.jsonl", 0);
    folder.run("verify out", 0);
}
