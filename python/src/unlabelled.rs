//! What needs no labels: kernels, embeddings and the search among them.

use std::sync::Arc;

use entrotree::bindings::{self, FittedKernel};
use entrotree::model::Library;
use entrotree::{graph as core, train};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::graph::{self, Graph};
use crate::model::Model;
use crate::numbers::Numbers;
use crate::work::{Means, options, raise};

/// The queries that share one pass over a library.
const QUERIES: usize = 64;

#[pyclass(frozen, module = "entrotree._native")]
pub struct Kernel(Arc<FittedKernel>);

fn bare(graphs: &[Graph]) -> Vec<&core::Graph> {
    graphs.iter().map(|graph| &graph.0.graph).collect()
}

#[pymethods]
impl Kernel {
    #[new]
    fn new(spec: &str, settings: &str, graphs: Vec<Graph>, means: Means) -> PyResult<Self> {
        let spec = options(spec)?;
        let trees = bindings::tree_settings(settings).map_err(raise)?;
        means.run(move |context| {
            Ok(Self(FittedKernel::new(spec, trees, &bare(&graphs), context).map_err(raise)?.into()))
        })
    }

    fn gram(&self, means: Means) -> PyResult<Numbers> {
        let kernel = self.0.clone();
        means.run(move |context| kernel.gram(context).map(Numbers).map_err(raise))
    }

    fn compare(&self, graphs: Vec<Graph>, means: Means) -> PyResult<Numbers> {
        let kernel = self.0.clone();
        means.run(move |context| kernel.compare(&bare(&graphs), context).map(Numbers).map_err(raise))
    }
}

#[pyfunction]
pub fn embedding(spec: &str, graphs: Vec<Graph>, means: Means) -> PyResult<Model> {
    let spec = options(spec)?;
    means.run(move |context| Ok(train::embedding(&spec, &graph::set(&graphs, false), context).map_err(raise)?.into()))
}

/// For each query, the index and the similarity of each of the `top` rows of `library`. Both are matrices.
#[pyfunction]
pub fn search(
    py: Python,
    library: PyBuffer<f32>,
    queries: PyBuffer<f32>,
    top: usize,
    means: Means,
) -> PyResult<Numbers> {
    let dimensions = library.shape().last().map_or(1, |&width| width.max(1));
    let rows = library.to_vec(py)?;
    let queries = queries.to_vec(py)?;
    means.run(move |context| {
        let mut library = Library::new(dimensions);
        library.extend(&rows);
        drop(rows);
        let search = |queries| context.check_stop().map(|()| library.search(queries, top));
        let found: Result<Vec<_>, _> =
            context.install(|| queries.par_chunks(QUERIES * dimensions).map(search).collect());
        let found = found.map_err(raise)?.into_iter().flatten().flatten();
        Ok(Numbers(found.flat_map(|one| [one.index as f64, one.similarity.into()]).collect()))
    })
}
