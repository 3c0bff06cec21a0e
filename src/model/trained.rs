//! A trained model of any kind.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use super::calibration::Calibration;
use super::classifier::{Classifier, Files};
use super::error::{Cause, ModelError};
use super::explain::{Explanation, Question};
use super::folder;
use super::manifest::{Manifest, Training};
use super::prediction::{Prediction, predicted_class};
use super::predictor::Predictor;
use super::task::{Column, Task};
use crate::graph::Graph;
use crate::tree::Tree;

/// The kind of a model whose numbers are a graph's embedding.
pub(crate) const EMBEDDING: &str = "embedding";

/// A classifier with its task and the record of its training. Clones share the classifier.
#[derive(Clone)]
pub struct Model {
    manifest: Arc<Manifest>,
    classifier: Arc<dyn Classifier>,
}

impl Model {
    pub(crate) fn new(
        classifier: Arc<dyn Classifier>,
        task: Task,
        calibration: Vec<Calibration>,
        training: Training,
    ) -> Self {
        let manifest = Manifest {
            model: classifier.kind().into(),
            classes: task.classes().unwrap_or_default().to_vec(),
            task,
            calibration,
            trees: classifier.trees(),
            needs: classifier.needs(),
            training,
        };
        Self { manifest: Arc::new(manifest), classifier }
    }

    /// Reads a model folder. `load` makes the classifier of its files, unless it does not know their kind.
    pub(crate) fn read(
        path: &Path,
        load: impl FnOnce(&Manifest, Files) -> Option<Result<Arc<dyn Classifier>, Cause>>,
    ) -> Result<Self, ModelError> {
        let (manifest, files) = folder::read(path)?;
        let Some(loaded) = load(&manifest, files) else {
            let cause = format!("this version has no model of the kind {:?}", manifest.model);
            return Err(ModelError::Newer { path: path.into(), cause });
        };
        let classifier = loaded.map_err(|source| ModelError::Load { path: path.into(), source })?;
        Ok(Self { manifest: Arc::new(manifest), classifier })
    }

    /// Writes the model folder. Whenever this stops, `path` holds the whole of the old model or of the new one.
    pub fn save(&self, path: &Path, overwrite: bool) -> Result<(), ModelError> {
        let version = self.manifest.format_version().max(self.classifier.format_version());
        folder::write(path, &self.manifest, &self.files()?, version, overwrite)
    }

    /// The classifier's own files, by name.
    pub(crate) fn files(&self) -> Result<Files, ModelError> {
        self.classifier.files().map_err(ModelError::Run)
    }

    /// What `model.json` says of it.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The classes, in the order of a prediction's scores. Empty unless the task is a single column of them.
    pub fn classes(&self) -> &[String] {
        &self.manifest.classes
    }

    /// Whether [`embedding`](crate::train::embedding) made it, so that a prediction's scores are the graph's embedding.
    pub fn is_embedding(&self) -> bool {
        self.manifest.model == EMBEDDING
    }

    /// The classifier, if it is a `T`.
    pub(crate) fn classifier<T: Classifier>(&self) -> Option<&T> {
        (&*self.classifier as &dyn Any).downcast_ref()
    }

    /// How like the nearest of the training graphs that the model keeps a graph is, from 0 to 1. The graph is one that
    /// the model can predict, with its tree if the model reads one. Networks and WL-ET's classifier cannot say.
    pub fn similarity(&self, graph: &Graph, tree: Option<&Tree>) -> Option<f64> {
        let views = self.classifier.similarities(graph, tree);
        let total: f64 = views.iter().map(|view| view.weight).sum();
        (total > 0.0).then(|| views.iter().map(|view| view.weight * view.similarity).sum::<f64>() / total)
    }

    /// Whether [`Self::similarity`] has answers.
    pub fn has_similarity(&self) -> bool {
        self.similarity(&Graph::default(), None).is_some()
    }

    /// Explains a target's score for `class`, or its value, given the graph's `prediction`, and its tree if the model
    /// reads one.
    pub(crate) fn explain(
        &self,
        graph: &Graph,
        tree: Option<&Tree>,
        prediction: &Prediction,
        column: &Column,
        class: usize,
    ) -> Result<Explanation, ModelError> {
        let first = column.scores.start;
        let mut subject = column.name.to_owned();
        let mut rival = None;
        if let Some(classes) = column.classes {
            let mut others = prediction.scores[column.scores.clone()].to_vec();
            others[class] = f64::NEG_INFINITY;
            let other = predicted_class(&others);
            subject = format!("{} against {}", classes[class], classes[other]);
            rival = Some(first + other);
        }
        let question = Question { graph, tree, output: first + class, rival, subject: &subject };
        Ok(Explanation::new(self.classifier.attribute(question).map_err(ModelError::Run)?, tree))
    }

    /// A predictor for one worker.
    pub fn predictor(&self) -> Result<Predictor, ModelError> {
        Predictor::new(self.classifier.clone(), self.manifest.task.clone(), self.manifest.calibration.clone())
    }
}

impl Manifest {
    /// Reads a model folder's manifest and checks its files, without loading the model.
    pub(crate) fn read(path: &Path) -> Result<Self, ModelError> {
        Ok(folder::read(path)?.0)
    }
}
