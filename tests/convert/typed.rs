//! Parquet and Arrow as other tools write them.

use std::sync::Arc;

use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, Decimal128Array, DictionaryArray, FixedSizeBinaryArray, Float32Array, Int64Array, ListArray,
    RecordBatch, StringArray, StructArray, TimestampSecondArray, UInt64Array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::json;

use crate::scratch::{Scratch, assert_has, assert_same, column};
use crate::tables::named_edges;

pub fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_compression(Compression::BROTLI(Default::default())).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn arrow(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn wholes(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

pub fn texts(values: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

/// One list of all `values`.
fn list(values: ArrayRef) -> ArrayRef {
    let element = Arc::new(Field::new("element", values.data_type().clone(), true));
    Arc::new(ListArray::new(element, OffsetBuffer::from_lengths([values.len()]), values, None))
}

pub fn one_edge() -> ArrayRef {
    list(Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>([Some([Some(0), Some(1)])])))
}

#[test]
fn an_edge_table_means_what_it_would_as_text() {
    let scratch = Scratch::new();
    let text = "graph_id,src,dst,weight,time\ng,18446744073709551615,1,0.1,1970-01-01T00:00:01\n\
                h,1,2,2,1970-01-01T00:00:02\ng,2,1,3,1970-01-01T00:00:03\n";
    let expected = scratch.rows(&scratch.file("g.csv", text), &[]);
    let columns: Vec<(_, ArrayRef)> = vec![
        ("graph_id", Arc::new(DictionaryArray::<Int32Type>::from_iter(["g", "h", "g"]))),
        ("src", Arc::new(UInt64Array::from(vec![u64::MAX, 1, 2]))),
        ("dst", Arc::new(Decimal128Array::from(vec![100, 200, 100]).with_precision_and_scale(20, 2).unwrap())),
        ("weight", Arc::new(Float32Array::from(vec![0.1, 2.0, 3.0]))),
        ("time", Arc::new(TimestampSecondArray::from(vec![1, 2, 3]).with_timezone("Europe/Zurich"))),
    ];
    assert_same(&scratch.rows(&scratch.file("g.parquet", parquet(columns.clone())), &[]), &expected, "Parquet");
    assert_same(&scratch.rows(&scratch.file("g.arrow", arrow(columns)), &[]), &expected, "Arrow");

    let with_null = parquet(vec![("src", wholes(&[0, 1])), ("dst", Arc::new(Int64Array::from(vec![Some(1), None])))]);
    scratch.refuses(&scratch.file("g.parquet", with_null), &[], &["g.parquet, row 2", "two nodes"]);
    let unclear = parquet(["a", "who", "whom"].map(|name| (name, wholes(&[0]))).into());
    scratch.refuses(&scratch.file("g.parquet", unclear), &[], &["a, who, whom", "--column source=NAME"]);
}

#[test]
fn ids_of_any_type_keep_their_digits() {
    let scratch = Scratch::new();
    let uuid = FixedSizeBinaryArray::try_from_iter([std::array::from_fn::<u8, 16, _>(|at| 0xf0 + at as u8)].iter());
    let ids: [(ArrayRef, _); 3] = [
        (Arc::new(UInt64Array::from(vec![u64::MAX])), "18446744073709551615"),
        (
            Arc::new(Decimal128Array::from(vec![10i128.pow(25) + 1]).with_precision_and_scale(38, 0).unwrap()),
            "10000000000000000000000001",
        ),
        (Arc::new(uuid.unwrap()), "f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff"),
    ];
    for (id, spelled) in ids {
        let as_row = parquet(vec![("id", id.clone()), ("edges", one_edge())]);
        let as_edge = parquet(vec![("graph", id), ("u", wholes(&[0])), ("v", wholes(&[1]))]);
        for file in [as_row, as_edge] {
            assert_has(&scratch.rows(&scratch.file("g.parquet", file), &[])[0], json!({"id": spelled, "num_edges": 1}));
        }
    }
}

#[test]
fn edges_may_be_structs_and_labels_a_dictionary() {
    let scratch = Scratch::new();
    let edges = StructArray::try_from(vec![
        ("src", texts(&["a", "b"])),
        ("dst", texts(&["b", "c"])),
        ("weight", wholes(&[2, 3])),
    ]);
    let labels = DictionaryArray::<Int32Type>::new(vec![1, 1, 0].into(), wholes(&[8, 6]));
    let columns = vec![
        ("edges", list(Arc::new(edges.unwrap()))),
        ("nodes", list(texts(&["c", "b", "a"]))),
        ("node_labels", list(Arc::new(labels))),
    ];
    let rows = scratch.rows(&scratch.file("g.arrow", arrow(columns)), &[]);
    assert_eq!(named_edges(&rows), json!(["a-b b-c"]));
    assert_has(&rows[0], json!({"node_labels": [[6], [6], [8]], "edge_weights": [3.0, 2.0]}));
}

#[test]
fn folders_of_parquet() {
    let scratch = Scratch::new();
    let graph = || parquet(vec![("edges", one_edge())]);
    let partitions = scratch.folder(&[("toxic=no/part-0.parquet", graph()), ("toxic=yes/part-0.parquet", graph())]);
    assert_eq!(column(&scratch.rows(&partitions, &["--column", "class=toxic"]), "class"), json!(["no", "yes"]));

    let edges = |from: &str, to: &str| parquet(vec![("src", texts(&[from])), ("dst", texts(&[to]))]);
    let files = scratch.folder(&[("g1.parquet", edges("a", "b")), ("g2.parquet", edges("b", "c"))]);
    assert_eq!(named_edges(&scratch.rows(&files, &[])), json!(["a-b", "b-c"]));
    let graph_frame = scratch.folder(&[
        ("edges/part-00000.parquet", edges("a", "b")),
        ("edges/part-00001.parquet", edges("b", "c")),
        ("vertices/part-00000.parquet", parquet(vec![("id", texts(&["d", "c", "b", "a"]))])),
    ]);
    let rows = scratch.rows(&graph_frame, &[]);
    assert_eq!(named_edges(&rows), json!(["a-b b-c"]));
    assert_has(&rows[0], json!({"num_nodes": 4}));
}
