//! A network with its weights, as a classifier.

use std::sync::Arc;

use super::design::{DESIGN_FILE, Design, GRAPH_FILE};
use super::explain;
use super::features::Sample;
use crate::graph::Graph;
use crate::model::{Attribution, Cause, Classifier, Files, Manifest, Needs, Question, Scorer, Unfit};
use crate::onnx::{Runtime, Session};
use crate::tree::{Tree, TreeSettings};

/// A trained network.
pub struct Trained {
    design: Design,
    files: Files,
}

impl Trained {
    /// `weights` are those of `design`'s network. `records` are further files to keep in the model's folder.
    pub fn new(design: Design, weights: &[f32], records: Files) -> Self {
        let mut files = records;
        files.insert(GRAPH_FILE.into(), design.network().inference_graph(weights));
        files.insert(DESIGN_FILE.into(), serde_json::to_vec(&design).expect("a design is plain data"));
        Self { design, files }
    }
}

pub fn load(manifest: &Manifest, mut files: Files) -> Result<Arc<dyn Classifier>, Cause> {
    let design = Design::read(&files)?;
    if !design.heads.suit(&manifest.task) || !files.contains_key(GRAPH_FILE) {
        return Err("its files do not belong together".into());
    }
    files.retain(|name, _| name == GRAPH_FILE || name == DESIGN_FILE);
    Ok(Arc::new(Trained { design, files }))
}

impl Classifier for Trained {
    fn kind(&self) -> &'static str {
        self.design.architecture.kind()
    }

    fn trees(&self) -> Vec<TreeSettings> {
        self.design.architecture.tree().into_iter().collect()
    }

    fn needs(&self) -> Needs {
        self.design.encoding.needs()
    }

    fn files(&self) -> Result<Files, Cause> {
        Ok(self.files.clone())
    }

    fn format_version(&self) -> u32 {
        self.design.format_version()
    }

    fn attribute(&self, question: Question) -> Result<Attribution, Cause> {
        explain::attribute(&self.design, &self.files[GRAPH_FILE], question)
    }

    fn scorer(self: Arc<Self>) -> Result<Box<dyn Scorer>, Cause> {
        let session = Session::open(Runtime::get()?, &self.files[GRAPH_FILE])?;
        Ok(Box::new(NetworkScorer { trained: self, session }))
    }
}

struct NetworkScorer {
    trained: Arc<Trained>,
    session: Session,
}

impl Scorer for NetworkScorer {
    fn check(&self, graph: &Graph) -> Result<(), Unfit> {
        self.trained.design.check(graph)
    }

    fn score(&mut self, graphs: &[&Graph], trees: &[Vec<&Tree>], scores: &mut [f64]) -> Result<(), Cause> {
        let design = &self.trained.design;
        let sample = |place: usize| design.sample(graphs[place], trees.first().map(|trees| trees[place]));
        let samples: Vec<Sample> = (0..graphs.len()).map(sample).collect();
        let (mut rest, mut scores) = (&samples[..], scores.iter_mut());
        while !rest.is_empty() {
            let batch: Vec<&Sample> = rest[..Design::prediction_batch(rest, self.session.device())].iter().collect();
            rest = &rest[batch.len()..];
            let computed = self.session.scores(&design.batch(&batch, None), None)?;
            computed.into_iter().zip(&mut scores).for_each(|(computed, score)| *score = computed.into());
        }
        Ok(())
    }
}
