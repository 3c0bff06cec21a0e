//! A trained model.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use entrotree::bindings;
use entrotree::model::{self, Input, Predictor};
use entrotree::tree::TreeBuilder;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::graph::Graph;
use crate::numbers::Numbers;
use crate::work::{Means, raise};

/// The graphs that a predictor is given at a time.
const BATCH: usize = 128;

/// Graphs with no more nodes and edges than this, in all, are not worth starting threads for.
const SMALL: usize = 4096;

#[pyclass(frozen, module = "entrotree._native")]
pub struct Model(Arc<Shared>);

struct Shared {
    model: model::Model,
    /// A network's predictor takes long to make.
    idle: Mutex<Vec<Predictor>>,
}

impl From<model::Model> for Model {
    fn from(model: model::Model) -> Self {
        Self(Arc::new(Shared { model, idle: Mutex::default() }))
    }
}

impl Shared {
    /// A row for each graph: its scores, and then its similarity to the training graphs if that is asked for.
    fn rows(&self, graphs: &[Graph], similarity: bool) -> PyResult<Vec<f64>> {
        let settings = self.model.manifest().trees.first().copied();
        let mut builder = TreeBuilder::default();
        let trees: Vec<_> = graphs.iter().map(|graph| settings.map(|own| builder.build(&graph.0.graph, own))).collect();
        let inputs: Vec<_> = (graphs.iter().zip(&trees))
            .map(|(graph, tree)| Input { graph: &graph.0.graph, tree: settings.zip(tree.as_ref()) })
            .collect();
        // This never waits, since the lock may have been held when the process forked.
        let idle = self.idle.try_lock().ok().and_then(|mut idle| idle.pop());
        let mut predictor = idle.map_or_else(|| self.model.predictor(), Ok).map_err(raise)?;
        let answers = predictor.predict(&inputs).map_err(raise)?;
        if let Ok(mut idle) = self.idle.try_lock() {
            idle.push(predictor);
        }
        let mut rows = Vec::new();
        for ((answer, Graph(record)), tree) in answers.into_iter().zip(graphs).zip(&trees) {
            rows.extend(answer.map_err(|cause| PyValueError::new_err(format!("graph {}: {cause}", record.id)))?.scores);
            rows.extend(similarity.then(|| self.model.similarity(&record.graph, tree.as_ref()).unwrap_or(f64::NAN)));
        }
        Ok(rows)
    }

    fn start(&self, means: &Means) -> PyResult<()> {
        means.runtime()?.start_for(self.model.is_neural(), &|_| {}).map_err(raise)
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(py.detach(|| bindings::load_within(&path)).map_err(raise)?.into())
    }

    fn save(&self, py: Python, path: PathBuf, overwrite: bool) -> PyResult<()> {
        py.detach(|| self.0.model.save(&path, overwrite)).map_err(raise)
    }

    /// What `model.json` says of it.
    fn manifest(&self) -> PyResult<String> {
        serde_json::to_string(self.0.model.manifest()).map_err(raise)
    }

    #[getter]
    fn is_neural(&self) -> bool {
        self.0.model.is_neural()
    }

    #[getter]
    fn has_similarity(&self) -> bool {
        self.0.model.has_similarity()
    }

    /// A row of scores for each graph, and with `similarity` one more number in each.
    fn scores(&self, py: Python, graphs: Vec<Graph>, similarity: bool, means: Means) -> PyResult<Numbers> {
        let shared = self.0.clone();
        shared.start(&means)?;
        let size: usize = graphs.iter().map(|graph| 1 + graph.0.graph.num_nodes() + graph.0.graph.edges().len()).sum();
        if size <= SMALL {
            return py.detach(|| shared.rows(&graphs, similarity)).map(Numbers);
        }
        means.run(move |context| {
            let rows = |graphs| context.check_stop().map_err(raise).and_then(|()| shared.rows(graphs, similarity));
            let batches: Vec<_> = context.install(|| graphs.par_chunks(BATCH).map(rows).collect());
            Ok(Numbers(batches.into_iter().collect::<PyResult<Vec<_>>>()?.concat()))
        })
    }

    /// The explanation as JSON, and as a page.
    fn explain(
        &self,
        graph: Graph,
        target: Option<String>,
        label: Option<String>,
        means: Means,
    ) -> PyResult<(String, String)> {
        let shared = self.0.clone();
        shared.start(&means)?;
        means.run(move |_| {
            let told =
                bindings::explain(&shared.model, &graph.0, target.as_deref(), label.as_deref()).map_err(raise)?;
            Ok((told.json, told.page))
        })
    }
}
