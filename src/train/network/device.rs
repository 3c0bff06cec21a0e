//! Whether a training run is faster on the GPU.

use super::recipe::Recipe;
use crate::model::network::Architecture;
use crate::onnx::{Runtime, RuntimeError};
use crate::train::context::Event;
use crate::train::study::Study;

/// The multiplications of a step's forward pass that keep a CPU busy for as long as any replayed step takes a GPU.
const LEAST_STEP: f64 = 2e7;

/// Those of a whole run that keep it busy for as long as CUDA takes to start.
const LEAST_RUN: f64 = 2e10;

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
        Runtime::for_training(self.suits_gpu(), &|line| study.context.tell(Event::Note(line)))
    }

    fn suits_gpu(&self) -> bool {
        let Recipe { architecture, batch_size, schedule, .. } = self.recipe;
        let for_each_node = match architecture {
            // The levels above the leaves have about half as many nodes in all.
            Architecture::Etl(etl) => etl.hidden.pow(2),
            Architecture::Gin(gin) => gin.layers * gin.hidden.pow(2),
            Architecture::StructPool(pool) => (pool.layers + 3) * pool.hidden.pow(2),
        };
        let epoch = self.nodes as f64 * for_each_node as f64;
        let step = epoch / self.graphs.div_ceil(*batch_size).max(1) as f64;
        step >= LEAST_STEP && epoch * schedule.epochs as f64 >= LEAST_RUN
    }
}
