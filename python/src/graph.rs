//! One graph as a Python object.

use std::sync::Arc;

use entrotree::bindings;
use entrotree::graph::{Property, Record};
use entrotree::train::GraphSet;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};

/// A graph that has been read or converted. It cannot be changed.
#[pyclass(frozen, from_py_object, module = "entrotree._native")]
#[derive(Clone)]
pub struct Graph(pub Arc<Record>);

impl From<Record> for Graph {
    fn from(record: Record) -> Self {
        Self(Arc::new(record))
    }
}

/// Copies of `graphs` to learn from, with only as much as a model reads unless their `columns` are wanted.
pub fn set(graphs: &[Graph], columns: bool) -> GraphSet {
    let record = |Graph(record): &Graph| match columns {
        true => Record::clone(record),
        false => Record { id: record.id.clone(), graph: record.graph.clone(), ..Record::default() },
    };
    GraphSet::from(graphs.iter().map(record).collect::<Vec<_>>())
}

#[pymethods]
impl Graph {
    /// For pickle.
    #[new]
    fn new(state: &[u8]) -> PyResult<Self> {
        let unreadable = || PyValueError::new_err("the pickled graph is damaged, or needs a newer entrotree");
        bindings::from_bytes(state).map(Self::from).ok_or_else(unreadable)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Vec<u8>,)) {
        (py.get_type::<Self>(), (bindings::to_bytes(&self.0),))
    }

    fn __repr__(&self) -> String {
        format!("<Graph {:?}: {} nodes, {} edges>", self.0.id, self.num_nodes(), self.0.graph.edges().len())
    }

    /// Its id in its source, or its position among the objects that were converted.
    #[getter]
    fn id(&self) -> &str {
        &self.0.id
    }

    #[getter]
    fn num_nodes(&self) -> usize {
        self.0.graph.num_nodes()
    }

    /// Each edge once, as the positions of its two ends.
    #[getter]
    fn edges(&self) -> Vec<(u32, u32)> {
        self.0.graph.edges().iter().map(|&[a, b]| (a, b)).collect()
    }

    /// Each node's name, if the source named them.
    #[getter]
    fn node_names(&self) -> Option<Vec<String>> {
        self.0.node_names.clone()
    }

    /// Its source's other columns, by name.
    #[getter]
    fn properties<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let properties = PyDict::new(py);
        for (name, value) in self.0.properties.iter() {
            match value {
                Property::Missing => properties.set_item(name, py.None()),
                Property::Number(number) => properties.set_item(name, number),
                Property::Text(text) => properties.set_item(name, text),
            }?;
        }
        Ok(properties)
    }

    /// The same graph with these names for its nodes.
    fn named(&self, names: Vec<String>) -> PyResult<Self> {
        if names.len() != self.num_nodes() {
            return Err(PyValueError::new_err(format!(
                "there are {} names for {} nodes",
                names.len(),
                self.num_nodes()
            )));
        }
        Ok(Record { node_names: Some(names), ..Record::clone(&self.0) }.into())
    }
}
