//! A folder to write inputs to, convert them in, and read the rows back from.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Value, json};

use crate::common::{Run, run, text};

/// The names and contents of a folder's files.
pub type Files = Vec<(String, Vec<u8>)>;

pub struct Scratch {
    folder: tempfile::TempDir,
    names: Cell<usize>,
}

impl Scratch {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), names: Cell::new(0) }
    }

    /// A path that ends in `name`, in a folder that holds nothing yet.
    pub fn path(&self, name: &str) -> PathBuf {
        let folder = self.folder.path().join(format!("case {} ü", self.names.replace(self.names.get() + 1)));
        fs::create_dir(&folder).unwrap();
        folder.join(name)
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::write(&path, content).unwrap();
        path
    }

    pub fn folder(&self, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> PathBuf {
        let folder = self.path("set");
        for (name, content) in files {
            let path = folder.join(name.as_ref());
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        folder
    }

    /// Converts `input` to a new folder.
    pub fn run(&self, input: &Path, options: &[&str]) -> (Run, PathBuf) {
        let output = self.path("out");
        (convert(input, &output, options), output)
    }

    #[track_caller]
    pub fn rows(&self, input: &Path, options: &[&str]) -> Vec<Value> {
        let (run, output) = self.run(input, options);
        run.ok();
        rows(&output)
    }

    /// Asserts that `input` is refused with all of `words`, and that nothing is left of the output.
    #[track_caller]
    pub fn refuses(&self, input: &Path, options: &[&str], words: &[&str]) {
        let (run, output) = self.run(input, options);
        run.ends(1, words);
        assert!(!output.exists(), "{} is left", output.display());
    }
}

pub fn convert(input: &Path, output: &Path, options: &[&str]) -> Run {
    run(&[&["convert", text(input), "-o", text(output)], options].concat())
}

/// An archive of `files`, each under `prefix`.
pub fn zip(prefix: &str, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(format!("{prefix}{}", name.as_ref()), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The names in `folder`, in order.
pub fn listing(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}

/// The files directly in `folder`.
pub fn contents(folder: &Path) -> Files {
    listing(folder).into_iter().filter_map(|name| Some((name.clone(), fs::read(folder.join(name)).ok()?))).collect()
}

/// A table's rows, read without the product.
pub fn rows(folder: &Path) -> Vec<Value> {
    let mut rows = Vec::new();
    for shard in listing(folder).iter().filter(|name| name.ends_with(".parquet")) {
        let file = File::open(folder.join(shard)).unwrap();
        for batch in ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap() {
            let (batch, first) = (batch.unwrap(), rows.len());
            rows.resize(first + batch.num_rows(), json!({}));
            for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
                (0..batch.num_rows()).for_each(|row| rows[first + row][field.name()] = value(column, row));
            }
        }
    }
    rows
}

fn value(array: &dyn Array, at: usize) -> Value {
    match array.data_type() {
        _ if array.is_null(at) => Value::Null,
        DataType::Utf8 => array.as_string::<i32>().value(at).into(),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(at).into(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(at).into(),
        DataType::Float64 => array.as_primitive::<Float64Type>().value(at).into(),
        DataType::Map(..) => {
            let entries = array.as_map().value(at);
            let entry = |at| (entries.column(0).as_string::<i32>().value(at).to_owned(), value(entries.column(1), at));
            Value::Object((0..entries.len()).map(entry).collect())
        }
        _ => {
            let list = array.as_list::<i32>().value(at);
            (0..list.len()).map(|at| value(&list, at)).collect()
        }
    }
}

/// One column of `rows`, as a list.
pub fn column(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row.get(name).unwrap().clone()).collect()
}

/// Asserts that `row` has each of the values in `expected`.
#[track_caller]
pub fn assert_has(row: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(row.get(name), Some(value), "`{name}` in {row}");
    }
}

/// Like `assert_eq!`, but shows only the first row that differs.
#[track_caller]
pub fn assert_same(rows: &[Value], expected: &[Value], case: &str) {
    assert_eq!(rows.len(), expected.len(), "{case}");
    rows.iter().zip(expected).for_each(|(row, expected)| assert_eq!(row, expected, "{case}"));
}
