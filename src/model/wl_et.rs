//! WL-ET: a support vector classifier on the label counts of one tree.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::classifier::required_file;
use super::shares::Voice;
use super::{Attribution, Cause, Classifier, Files, Manifest, Needs, Question, Scorer, shares};
use crate::graph::Graph;
use crate::kernel::svm::{Scratch, Svc};
use crate::kernel::views::{Reading, Scale, Subject, View};
use crate::kernel::{Kernel, LabelCounter, Leaves};
use crate::tree::{Tree, TreeSettings};

pub(crate) const KIND: &str = "wl-et";
const KERNEL_FILE: &str = "kernel.json";
const SVM_FILE: &str = "svm.bin";

pub(crate) struct WlEt {
    pub trees: TreeSettings,
    pub similarity: Similarity,
    pub svc: Svc,
}

/// How two trees are compared.
#[derive(Serialize, Deserialize)]
pub(crate) struct Similarity {
    /// `Degree` if the training graphs had no node labels, so that those of later graphs are ignored.
    pub leaves: Leaves,
    #[serde(flatten)]
    pub kernel: Kernel,
}

pub(crate) fn load(manifest: &Manifest, files: Files) -> Result<Arc<dyn Classifier>, Cause> {
    let similarity: Similarity = serde_json::from_slice(required_file(&files, KERNEL_FILE)?)?;
    let svc = Svc::from_bytes(required_file(&files, SVM_FILE)?, similarity.kernel)?;
    match manifest.trees[..] {
        [trees] if svc.num_classes() == manifest.classes.len() => Ok(Arc::new(WlEt { trees, similarity, svc })),
        _ => Err(format!("it is damaged: the classes or trees in model.json do not fit {SVM_FILE}").into()),
    }
}

impl Classifier for WlEt {
    fn kind(&self) -> &'static str {
        KIND
    }

    fn trees(&self) -> Vec<TreeSettings> {
        vec![self.trees]
    }

    fn needs(&self) -> Needs {
        Needs::new(self.similarity.leaves, 0)
    }

    fn files(&self) -> Result<Files, Cause> {
        Ok([(KERNEL_FILE.into(), serde_json::to_vec(&self.similarity)?), (SVM_FILE.into(), self.svc.to_bytes())].into())
    }

    fn scorer(self: Arc<Self>) -> Result<Box<dyn Scorer>, Cause> {
        Ok(Box::new(WlEtScorer { model: self, counter: LabelCounter::default(), scratch: Scratch::default() }))
    }

    fn attribute(&self, question: Question) -> Result<Attribution, Cause> {
        let reading = Reading { leaves: self.similarity.leaves, ..Reading::default() };
        let subject = Subject::new(question.graph, question.tree, reading);
        let scale = Scale::default();
        let voice = Voice::of_classifier(&self.svc, question, View::Tree, 1.0, subject.counts(View::Tree, &scale));
        Ok(shares::attribute(question, &subject, &scale, [voice]))
    }
}

struct WlEtScorer {
    model: Arc<WlEt>,
    counter: LabelCounter,
    scratch: Scratch,
}

impl Scorer for WlEtScorer {
    fn score(&mut self, graphs: &[&Graph], trees: &[Vec<&Tree>], scores: &mut [f64]) -> Result<(), Cause> {
        let WlEt { similarity, svc, .. } = &*self.model;
        for ((graph, tree), scores) in graphs.iter().zip(&trees[0]).zip(scores.chunks_mut(svc.num_classes())) {
            svc.score(self.counter.count(graph, tree, similarity.leaves), &mut self.scratch, scores);
        }
        Ok(())
    }
}
