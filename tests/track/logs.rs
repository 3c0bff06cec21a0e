//! Reads change logs, and adds them up.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use arrow_cast::display::array_value_to_string;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

/// A row's values as text, with nothing for null.
pub type Row = Vec<String>;

pub fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths
}

pub fn rows(folder: &Path, columns: &[&str]) -> Vec<Row> {
    let mut rows = Vec::new();
    for path in files(folder, "parquet") {
        for batch in ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap().build().unwrap() {
            let batch = batch.unwrap();
            let row = |at| columns.iter().map(|name| array_value_to_string(&batch[name], at).unwrap()).collect();
            rows.extend((0..batch.num_rows()).map(row));
        }
    }
    rows
}

pub struct Log {
    /// In reverse.
    unread: Vec<Row>,
    sums: BTreeMap<Row, i64>,
}

impl Log {
    pub fn open(folder: &Path, columns: &[&str]) -> Self {
        let mut unread = rows(folder, &[columns, &["diff", "epoch"]].concat());
        unread.reverse();
        Self { unread, sums: BTreeMap::new() }
    }

    /// The rows that are present after `epoch`, and how many changes the epoch has.
    pub fn advance(&mut self, epoch: usize) -> (Vec<Row>, usize) {
        let mut changes = BTreeMap::new();
        while let Some(mut row) = self.unread.pop_if(|row| row[row.len() - 1] == epoch.to_string()) {
            let diff: i64 = row.split_off(row.len() - 2)[0].parse().unwrap();
            assert_eq!(changes.insert(row.clone(), diff), None, "epoch {epoch} has {row:?} twice");
            *self.sums.entry(row).or_default() += diff;
        }
        self.sums.retain(|_, sum| *sum != 0);
        assert!(self.sums.values().all(|&sum| sum == 1), "a row is not there once in epoch {epoch}");
        (self.sums.keys().cloned().collect(), changes.len())
    }

    pub fn is_finished(&self) -> bool {
        self.unread.is_empty()
    }
}

pub const TREES: [&str; 6] = ["id", "level", "node", "parent", "name", "entropy"];

/// The parents and entropy that the rows of `id` give, for leaves in the order of `names`. Modules keep their order.
pub fn tree(rows: &[Row], id: &str, names: &[String]) -> (Vec<Vec<u32>>, f64) {
    let number = |text: &String| text.parse::<u32>().unwrap();
    let rows: Vec<_> = rows.iter().filter(|row| row[0] == id).collect();
    let [root] = rows.iter().filter(|row| row[3].is_empty()).collect::<Vec<_>>()[..] else {
        panic!("{id} has no one root")
    };
    let places: BTreeMap<&String, u32> = names.iter().zip(0..).collect();
    let mut levels = vec![BTreeMap::new(); number(&root[1]) as usize];
    for row in rows.iter().filter(|row| !row[3].is_empty()) {
        let node = if row[1] == "0" { places[&row[if row[4].is_empty() { 2 } else { 4 }]] } else { number(&row[2]) };
        assert_eq!(levels[number(&row[1]) as usize].insert(node, number(&row[3])), None);
    }
    levels.push(BTreeMap::from([(number(&root[2]), 0)]));
    let parents = levels.windows(2).map(|pair| {
        let above: Vec<_> = pair[1].keys().collect();
        pair[0].values().map(|parent| above.binary_search(&parent).unwrap() as u32).collect()
    });
    (parents.collect(), root[5].parse().unwrap())
}
