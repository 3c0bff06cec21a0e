//! Graphs from Python's objects, from Arrow and from files.

use std::path::PathBuf;

use arrow_array::RecordBatchReader;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use entrotree::bindings;
use entrotree::graph::Record;
use entrotree::source::Input;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyString, PyTuple};
use rayon::prelude::*;

use crate::graph::Graph;
use crate::work::{Means, options, raise};
use crate::{lists, networkx};

/// Fewer molecules than this are not worth starting threads for.
const FEW: usize = 256;

/// An object, as far as it can be converted while the interpreter's lock is held.
enum Item {
    Ready(Graph),
    Smiles { text: String, order: Option<Vec<u32>> },
}

fn placed(record: Record, index: usize) -> Graph {
    Record { id: index.to_string(), index: index as u64, ..record }.into()
}

impl Item {
    fn new(object: &Bound<PyAny>, index: usize, keys: &networkx::Keys) -> PyResult<Self> {
        if let Ok(graph) = object.cast::<Graph>() {
            return Ok(Self::Ready(graph.get().clone()));
        } else if object.is_instance_of::<PyString>() {
            return Ok(Self::Smiles { text: object.extract()?, order: None });
        } else if object.is_instance_of::<PyTuple>() {
            let (text, order) = object.extract()?;
            return Ok(Self::Smiles { text, order });
        }
        let mut num_nodes = None;
        let mut all = Vec::new();
        if let Ok(fields) = object.cast::<PyDict>() {
            for (name, list) in fields {
                match name.extract::<String>()? {
                    name if name == "num_nodes" => num_nodes = list.extract()?,
                    name => all.push((name.clone(), lists::values(&name, &list)?)),
                }
            }
        } else {
            let (nodes, lists) = networkx::lists(object, keys)?;
            num_nodes = Some(nodes);
            all = lists;
        }
        Ok(Self::Ready(placed(bindings::from_lists(num_nodes, all).map_err(raise)?, index)))
    }

    fn finish((index, item): (usize, Self)) -> PyResult<Graph> {
        match item {
            Self::Ready(graph) => Ok(graph),
            Self::Smiles { text, order } => match bindings::from_smiles(&text, order.as_deref()) {
                Ok(record) => Ok(placed(record, index)),
                Err(cause) => Err(PyValueError::new_err(format!("graph {index}: {cause}"))),
            },
        }
    }
}

/// Each object is a `Graph`, SMILES, SMILES with the order of its atoms, a dictionary of lists, or a NetworkX graph.
#[pyfunction]
pub fn convert(py: Python, objects: Vec<Bound<PyAny>>, keys: networkx::Keys, means: Means) -> PyResult<Vec<Graph>> {
    let item = |(index, object)| {
        py.check_signals()?;
        Item::new(object, index, &keys)
            .map_err(|error| PyErr::from_type(error.get_type(py), format!("graph {index}: {}", error.value(py))))
    };
    let items = objects.iter().enumerate().map(item).collect::<PyResult<Vec<_>>>()?;
    if items.iter().filter(|item| matches!(item, Item::Smiles { .. })).count() < FEW {
        return items.into_iter().enumerate().map(Item::finish).collect();
    }
    means.run(|context| {
        // All are kept until the end, so that it is the first bad one that is named.
        let graphs: Vec<_> = context.install(|| items.into_par_iter().enumerate().map(Item::finish).collect());
        graphs.into_iter().collect()
    })
}

fn read_all(input: Input, reading: &str, means: &Means) -> PyResult<Vec<Graph>> {
    let input = input.with_options(options(reading)?);
    means.run(move |context| Ok(bindings::read(&input, context).map_err(raise)?.into_iter().map(Graph::from).collect()))
}

/// `reading` has the options, as JSON.
#[pyfunction]
pub fn read(path: PathBuf, reading: &str, means: Means) -> PyResult<Vec<Graph>> {
    read_all(Input::new(path), reading, &means)
}

/// `stream` is what a table's `__arrow_c_stream__` gave.
#[pyfunction]
pub fn read_table(stream: &Bound<PyCapsule>, reading: &str, means: Means) -> PyResult<Vec<Graph>> {
    let pointer = stream.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of that name holds a stream, which this moves out and marks as released.
    let reader = unsafe { RecordBatchStreamReader::from_raw(pointer.as_ptr().cast()) }.map_err(raise)?;
    let schema = reader.schema();
    let batches = stream.py().detach(|| reader.collect::<Result<_, _>>()).map_err(raise)?;
    read_all(Input::from_batches("the table", schema, batches), reading, &means)
}
