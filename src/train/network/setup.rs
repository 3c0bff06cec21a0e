//! What stays the same throughout a run, and the batches that follow from it.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::error::NetworkError;
use super::examples::{self, Example, Examples};
use super::recipe::Recipe;
use super::targets::{Loss, Truth};
use crate::model::network::Design;
use crate::onnx::{Batch, Runtime};
use crate::train::splits::Holdout;
use crate::train::study::Study;

#[derive(Clone, Copy)]
pub(super) struct Setup<'a> {
    pub study: Study<'a>,
    pub recipe: &'a Recipe,
    pub design: &'a Design,
    pub runtime: &'static Runtime,
    /// The graphs that the examples were made of.
    pub holdout: &'a Holdout,
    pub training: &'a dyn Examples,
    /// Scored after every epoch. It may be empty.
    pub held_out: &'a dyn Examples,
    /// Whether the held-out graphs choose the best epoch and may end the run. Otherwise the last epoch is the best.
    pub validating: bool,
    /// Whether another thread may make the batches.
    pub may_prefetch: bool,
}

/// The input of one training step.
pub(super) struct Step {
    /// One, or several for threads to share.
    pub parts: Vec<Batch>,
    /// Of the graphs in all the parts, in order.
    pub truths: Vec<Truth>,
}

/// Which of a run's batches to make.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub epoch: usize,
    /// The epoch's first batches, which are left out.
    pub done: u64,
    pub in_parts: bool,
    /// The weight in the loss of each place in a row of scores.
    pub weights: &'a [f64],
}

impl Setup<'_> {
    /// The generator for one purpose: 0 for the first weights, and an epoch's number for its order and its batches.
    pub fn random(&self, epoch: usize, batch: Option<u64>) -> ChaCha8Rng {
        let key = [self.study.context.seed, epoch as u64, batch.map_or(0, |batch| batch + 1), 0];
        ChaCha8Rng::from_seed(bytemuck::cast(key.map(u64::to_le)))
    }

    /// Checks, before any is allocated, that the mask of every batch that could be drawn fits in memory.
    pub fn check_masks(&self) -> Result<(), NetworkError> {
        let Some(share) = self.design.mask_share() else { return Ok(()) };
        let mut shares = Vec::new();
        for place in 0..self.training.blocks() {
            shares.extend(self.training.block(place)?.iter().map(|example| share(&example.sample)));
        }
        shares.sort_by(|a, b| b.total_cmp(a));
        // The graphs that are left over join the last batch.
        let times: f64 = shares.iter().take(self.recipe.batch_size * 3 / 2).sum();
        if times > 1.0 { Err(NetworkError::Mask { times }) } else { Ok(()) }
    }

    /// Makes batches, and hands each on.
    pub fn batches(
        &self,
        order: Order,
        mut hand_on: impl FnMut(Step) -> Result<(), NetworkError>,
    ) -> Result<(), NetworkError> {
        let mut count = 0;
        examples::shuffled(self.training, self.recipe.batch_size, &mut self.random(order.epoch, None), |examples| {
            count += 1;
            if count <= order.done {
                return Ok(());
            }
            let parts = if order.in_parts { examples::parts(examples, self.design) } else { vec![examples.into()] };
            let loss = Loss::new(&self.design.heads, order.weights, examples.iter().map(|example| &example.truth));
            let mut random = self.random(order.epoch, Some(count));
            let batch = |part: &Vec<&Example>| {
                let mut batch = self.design.batch(&examples::samples(part), Some(&mut random));
                loss.fill(&mut batch, part.iter().map(|example| &example.truth));
                batch
            };
            let truths = parts.iter().flatten().map(|example| example.truth.clone()).collect();
            hand_on(Step { parts: parts.iter().map(batch).collect(), truths })
        })
    }
}
