//! Encoding trees, of graphs that stay and of one that changes.

use std::sync::{Mutex, MutexGuard};

use entrotree::bindings;
use entrotree::graph::Record;
use entrotree::tree::{self, TreeBuilder};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::graph::Graph;
use crate::work::{Means, raise};

#[pyclass(frozen, module = "entrotree._native")]
pub struct Tree {
    #[pyo3(get)]
    graph: Graph,
    tree: tree::Tree,
}

#[pymethods]
impl Tree {
    /// For pickle.
    #[new]
    fn new(graph: Graph, parents: Vec<Vec<u32>>, entropy: f64) -> PyResult<Self> {
        let tree = tree::Tree::try_new(graph.0.graph.num_nodes(), parents, entropy).map_err(raise)?;
        Ok(Self { graph, tree })
    }

    fn __getnewargs__(&self) -> (Graph, Vec<Vec<u32>>, f64) {
        (self.graph.clone(), self.parents(), self.entropy())
    }

    #[getter]
    fn entropy(&self) -> f64 {
        self.tree.entropy()
    }

    #[getter]
    fn parents(&self) -> Vec<Vec<u32>> {
        self.tree.parents().to_vec()
    }

    fn svg(&self, py: Python) -> String {
        py.detach(|| bindings::picture(&self.graph.0, &self.tree))
    }
}

#[pyfunction]
pub fn build_trees(graphs: Vec<Graph>, settings: &str, means: Means) -> PyResult<Vec<Tree>> {
    let settings = bindings::tree_settings(settings).map_err(raise)?;
    means.run(move |context| {
        let build = |builder: &mut TreeBuilder, graph: Graph| {
            context.check_stop().map_err(raise)?;
            Ok(Tree { tree: builder.build(&graph.0.graph, settings), graph })
        };
        context.install(|| graphs.into_par_iter().map_init(TreeBuilder::default, build).collect())
    })
}

#[pyclass(frozen, module = "entrotree._native")]
pub struct Tracker(Mutex<bindings::Tracker>);

impl Tracker {
    fn lock(&self) -> PyResult<MutexGuard<'_, bindings::Tracker>> {
        self.0.lock().map_err(|_| PyRuntimeError::new_err("the tracker is lost to an earlier internal error"))
    }
}

#[pymethods]
impl Tracker {
    #[new]
    fn new(graph: Graph, settings: &str) -> PyResult<Self> {
        let settings = bindings::tree_settings(settings).map_err(raise)?;
        Ok(Self(bindings::Tracker::new(Record::clone(&graph.0), settings).into()))
    }

    /// `event` is a line that `track` would read.
    fn apply(&self, py: Python, event: &str) -> PyResult<()> {
        py.detach(|| self.lock()?.apply(event).map_err(raise))
    }

    fn entropy(&self, py: Python) -> PyResult<f64> {
        py.detach(|| Ok(self.lock()?.entropy()))
    }

    fn tree(&self, py: Python) -> PyResult<Tree> {
        let (record, tree) = py.detach(|| self.lock().map(|mut tracker| tracker.present()))?;
        Ok(Tree { graph: record.into(), tree })
    }
}
