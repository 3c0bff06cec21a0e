//! Trained classifiers: a [`Model`] is loaded from its folder, and a [`Predictor`] runs it.
//!
//! Everything that predicts goes through a predictor, so training, evaluation and streams cannot disagree.

// A kind of model implements `Classifier` and `Scorer`, and has a line in `Model::load`.
pub(crate) mod ensemble;
mod explain;
mod folder;
mod manifest;
pub(crate) mod network;
mod predictor;
mod shares;
pub(crate) mod wl_et;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use ensemble::EnsembleKind;
pub(crate) use explain::{Attribution, Explanation, Measure, Question};
pub(crate) use folder::{check_destination, is_model};
pub(crate) use manifest::describe;
pub use manifest::{Manifest, Needs, Settings, Training, Validation};
pub(crate) use predictor::predicted_class;
pub use predictor::{Input, Prediction, Predictor, Unfit};

use crate::graph::Graph;
use crate::tree::{Tree, TreeSettings};

/// A model's own files, by name.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// An error of one kind of model.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a model cannot be read, written or run.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum ModelError {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{} is not a model folder: it has no model.json", .0.display())]
    NotAModel(PathBuf),
    #[error("the model {} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the model {} needs a newer entrotree: {cause}", path.display())]
    Newer { path: PathBuf, cause: String },
    #[error("{} already holds a model; pass --overwrite to replace it", .0.display())]
    Exists(PathBuf),
    #[error("{} exists and is neither a model nor an empty folder; choose another path", .0.display())]
    Occupied(PathBuf),
    #[error("cannot load the model {}", path.display())]
    Load { path: PathBuf, source: Cause },
    #[error(transparent)]
    Run(Cause),
}

/// A trained classifier, shared by all workers.
pub(crate) trait Classifier: Send + Sync {
    /// The name that [`Model::load`] knows it by.
    fn kind(&self) -> &'static str;

    /// The trees that it reads for each graph.
    fn trees(&self) -> Vec<TreeSettings>;

    fn needs(&self) -> Needs;

    /// All that it takes to load the classifier again.
    fn files(&self) -> Result<Files, Cause>;

    /// A scorer for one worker.
    fn scorer(self: Arc<Self>) -> Result<Box<dyn Scorer>, Cause>;

    /// Takes one graph's score for a class apart.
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

    /// Fills `scores` with a row of class probabilities for each graph. The first greatest is the predicted class.
    ///
    /// There is at least one graph, and all meet the classifier's needs. `trees[k][i]` is the tree of graph `i` under
    /// the `k`th of the classifier's tree settings.
    fn score(&mut self, graphs: &[&Graph], trees: &[Vec<&Tree>], scores: &mut [f64]) -> Result<(), Cause>;
}

/// A classifier with its classes and the record of its training. Clones share the classifier.
#[derive(Clone)]
pub struct Model {
    manifest: Arc<Manifest>,
    classifier: Arc<dyn Classifier>,
}

impl Model {
    /// `classes` names the classifier's scores, in order.
    pub(crate) fn new(classifier: Arc<dyn Classifier>, classes: Vec<String>, training: Training) -> Self {
        let manifest = Manifest {
            model: classifier.kind().into(),
            classes,
            trees: classifier.trees(),
            needs: classifier.needs(),
            training,
        };
        Self { manifest: Arc::new(manifest), classifier }
    }

    /// Reads a model folder, and checks every file against its recorded hash.
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        let (manifest, files) = folder::read(path)?;
        let loaded = match manifest.model.as_str() {
            "auto" | "wl" | "blind" => ensemble::load(&manifest, files),
            wl_et::KIND => wl_et::load(&manifest, files),
            "etl" | "structpool" | "gin" => network::load(&manifest, files),
            other => {
                let cause = format!("this version has no model of the kind {other:?}");
                return Err(ModelError::Newer { path: path.into(), cause });
            }
        };
        let classifier = loaded.map_err(|source| ModelError::Load { path: path.into(), source })?;
        Ok(Self { manifest: Arc::new(manifest), classifier })
    }

    /// Writes the model folder. Whenever this stops, `path` holds the whole of the old model or of the new one.
    pub fn save(&self, path: &Path, overwrite: bool) -> Result<(), ModelError> {
        folder::write(path, &self.manifest, &self.files()?, overwrite)
    }

    /// The classifier's own files, by name.
    pub(crate) fn files(&self) -> Result<Files, ModelError> {
        self.classifier.files().map_err(ModelError::Run)
    }

    /// What `model.json` says of it.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The classes, in the order of a prediction's scores.
    pub fn classes(&self) -> &[String] {
        &self.manifest.classes
    }

    /// Explains the score of `class`, given the graph's `prediction`, and its tree if the model reads one.
    pub(crate) fn explain(
        &self,
        graph: &Graph,
        tree: Option<&Tree>,
        prediction: &Prediction,
        class: usize,
    ) -> Result<Explanation, ModelError> {
        let mut others = prediction.scores.clone();
        others[class] = f64::NEG_INFINITY;
        let question = Question { graph, tree, class, rival: predicted_class(&others), classes: self.classes() };
        Ok(Explanation::new(self.classifier.attribute(question).map_err(ModelError::Run)?, tree))
    }

    /// A predictor for one worker.
    pub fn predictor(&self) -> Result<Predictor, ModelError> {
        Predictor::new(self.classifier.clone(), self.classes().len())
    }
}
