//! What prediction asks of every kind of model.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::error::{Cause, Unfit};
use super::explain::{Attribution, Question};
use super::manifest::Needs;
use crate::graph::Graph;
use crate::tree::{Tree, TreeSettings};

/// A model's own files, by name.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// One of the `files`, which the model cannot do without.
pub(super) fn required_file<'a>(files: &'a Files, name: &str) -> Result<&'a [u8], String> {
    files.get(name).map(Vec::as_slice).ok_or_else(|| format!("it is damaged: model.json does not list {name}"))
}

/// How near a graph is to the training graphs in one view.
pub(crate) struct Nearest {
    pub weight: f64,
    /// From 0 to 1.
    pub similarity: f64,
}

/// A trained classifier, shared by all workers.
pub(crate) trait Classifier: Any + Send + Sync {
    /// The name that `Model::load` knows it by.
    fn kind(&self) -> &'static str;

    /// The trees that it reads for each graph.
    fn trees(&self) -> Vec<TreeSettings>;

    fn needs(&self) -> Needs;

    /// All that it takes to load the classifier again.
    fn files(&self) -> Result<Files, Cause>;

    /// The first version of the model folder whose readers all understand those files.
    fn format_version(&self) -> u32 {
        1
    }

    /// A scorer for one worker.
    fn scorer(self: Arc<Self>) -> Result<Box<dyn Scorer>, Cause>;

    /// For each of its views that can say so: the view's weight, and how like the nearest stored training graph this is.
    fn similarities(&self, _graph: &Graph, _tree: Option<&Tree>) -> Vec<Nearest> {
        Vec::new()
    }

    /// Takes one of a graph's scores apart.
    fn attribute(&self, _question: Question) -> Result<Attribution, Cause> {
        Err(format!("a model of the kind {} cannot be explained", self.kind()).into())
    }
}

/// One worker's means of running a [`Classifier`].
pub(crate) trait Scorer: Send {
    /// Refuses a graph that meets the classifier's needs, and yet cannot be scored.
    fn check(&self, _graph: &Graph) -> Result<(), Unfit> {
        Ok(())
    }

    /// Fills `scores` with a row for each graph, as [`Task`](super::Task) lays it out.
    ///
    /// There is at least one graph, and all meet the classifier's needs. `trees[k][i]` is the tree of graph `i` under
    /// the `k`th of the classifier's tree settings.
    fn score(&mut self, graphs: &[&Graph], trees: &[Vec<&Tree>], scores: &mut [f64]) -> Result<(), Cause>;
}
