//! Whether a training run is faster on the GPU.

use super::recipe::Recipe;
use crate::onnx::{Runtime, RuntimeError};
use crate::train::context::Event;
use crate::train::study::Study;

/// The size of a run.
pub(super) struct Load<'a> {
    pub recipe: &'a Recipe,
    /// The training graphs, and all their nodes.
    pub graphs: usize,
    pub nodes: usize,
}

impl Load<'_> {
    /// The runtime that the user named, or else the one that should finish sooner.
    pub fn runtime(&self, study: Study) -> Result<&'static Runtime, RuntimeError> {
        Runtime::for_training(self.nodes > self.graphs * self.recipe.batch_size, &|line| {
            study.context.tell(Event::Note(line))
        })
    }
}
