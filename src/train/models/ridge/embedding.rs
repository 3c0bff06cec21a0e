//! Embeddings without labels: the leading principal components of `auto`'s views, under the min-max kernel.
//!
//! A component is a weighted sum of a graph's kernel values with the centres, so an embedding is a ridge model with a
//! number for each dimension. The components are not centred, so that the product of two embeddings is near their kernel value.

use std::sync::Arc;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::design::{self, Terms};
use crate::kernel::Leaves;
use crate::kernel::ridge::Components;
use crate::model::ridge::{Readout, Response, Ridge};
use crate::model::{EMBEDDING, EnsembleKind, Model, Settings, Target, TargetKind, Task, Training};
use crate::options::{Options, Range, names_of, options};
use crate::train::context::Context;
use crate::train::data::GraphSet;
use crate::train::error::TrainError;
use crate::train::spec::ModelSpec;
use crate::train::study::Study;
use crate::tree::{Effort, MAX_HEIGHT, Method};

const DIMENSIONS: usize = 128;

/// The fewest centres. There are at least two for each dimension.
const CENTRES: usize = 1024;

/// A component whose eigenvalue is less than this share of the first's is rounding, and stays 0.
const LEAST_EIGENVALUE: f64 = 1e-9;

const TREES: Option<&str> = Some("Trees");

options! {
    /// How graphs are embedded.
    pub struct EmbeddingSpec {
        /// The numbers in each embedding
        dimensions: Option<usize> { value: "N", default: "128", range: Some(Range::Whole(1, 2048)) }
        /// Leave out the continuous attributes
        no_attributes: bool {}
        /// The height of the trees
        height: Option<u32> {
            group: TREES,
            default: "3, or a converted folder's",
            range: Some(Range::Whole(1, MAX_HEIGHT as u64)),
        }
        /// How long to search for a lower entropy
        effort: Option<Effort> { group: TREES, default: "default", choices: names_of::<Effort> }
        /// The algorithm
        method: Option<Method> { group: TREES, default: "refined", choices: names_of::<Method> }
        /// What a leaf's label is made of
        leaves: Option<Leaves> { group: TREES, default: "both", choices: names_of::<Leaves> }
    }
}

/// A model whose scores for a graph are its embedding, fitted to a sample of `graphs`. It reads no class or target.
pub fn embedding(spec: &EmbeddingSpec, graphs: &GraphSet, context: &Context) -> Result<Model, TrainError> {
    spec.check_ranges()?;
    if graphs.num_graphs() == 0 {
        return Err(TrainError::NoGraphs);
    }
    let EmbeddingSpec { dimensions, no_attributes, height, effort, method, leaves } = *spec;
    let spec =
        &ModelSpec { no_attributes, height: Vec::from_iter(height), effort, method, leaves, ..ModelSpec::default() };
    let target = |dimension: usize| Target { name: dimension.to_string(), kind: TargetKind::Numbers };
    let task = &Task::new((0..dimensions.unwrap_or(DIMENSIONS)).map(target).collect());
    context.install(|| fit(Study { spec, graphs, task, is_weighted: false, context }))
}

fn fit(study: Study) -> Result<Model, TrainError> {
    let Study { graphs, task, context, .. } = study;
    let dimensions = task.outputs();
    let size = CENTRES.max(2 * dimensions).min(graphs.num_graphs());
    let mut random = ChaCha8Rng::seed_from_u64(context.seed);
    let mut centres = rand::seq::index::sample(&mut random, graphs.num_graphs(), size).into_vec();
    centres.sort_unstable();
    let sample = graphs.subset(&centres, None, context)?;
    let comparison = design::without_targets(study, &Terms::of_ensemble(study, EnsembleKind::Auto), &sample)?;

    let Components { values, vectors } = Components::leading(&comparison.basis.gram(), dimensions, &mut random)
        .ok_or_else(|| TrainError::Learner("the principal components did not converge".into()))?;
    let mut coefficients = vec![0.0; dimensions * size];
    let leading = (0..values.len()).rev().take_while(|&at| values[at] > LEAST_EIGENVALUE * values[values.len() - 1]);
    for (own, at) in coefficients.chunks_mut(size).zip(leading) {
        let vector = vectors.col(at);
        // An eigenvector's sign is arbitrary, so its greatest entry is made positive.
        let greatest = vector.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(1.0);
        let factor = greatest.signum() / values[at].sqrt();
        own.iter_mut().zip(vector.iter()).for_each(|(coefficient, entry)| *coefficient = factor * entry);
    }

    let response = |target| Response { target, class: None, mean: 0.0, deviation: 1.0 };
    let readout = Readout { responses: (0..dimensions).map(response).collect(), scalings: vec![None; dimensions] };
    let training = Training {
        data: graphs.name().into(),
        graphs: graphs.num_graphs(),
        seed: context.seed,
        settings: Settings::from_iter([("centres".into(), size.into()), ("dimensions".into(), dimensions.into())]),
        ..Training::default()
    };
    let model =
        Ridge { kind: EMBEDDING, task: task.clone(), comparison, readout, coefficients, ridge: None, factor: None };
    Ok(Model::new(Arc::new(model), task.clone(), Vec::new(), training))
}
