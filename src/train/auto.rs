//! The default model in one call.

use super::{Approach, ClassWeight, Dataset, EnsembleOptions, Search, TrainError};
use crate::graph::Record;
use crate::model::{EnsembleKind, Model};

/// The most that one worker keeps of the Gram matrix by default, in MiB.
pub(crate) const CACHE_MIB: u32 = 512;

/// Trains the model that `entrotree train` gives by default, on `workers` threads. Records without a class are left out.
pub fn auto(records: Vec<Record>, workers: usize) -> Result<Model, TrainError> {
    let (data, classes) = Dataset::new(records, workers.max(1))?;
    let (trees, leaves) = Default::default();
    let cache_bytes = (CACHE_MIB as usize) << 20;
    let options = EnsembleOptions { kind: EnsembleKind::Auto, trees, leaves, attributes: true, cache_bytes };
    let search = Search {
        approach: &Approach::Ensemble(options),
        data: &data,
        class_weight: &ClassWeight::default(),
        inner_folds: None,
        seed: 0,
        progress: &|_, _| {},
    };
    search.train(&classes.part(0..data.graphs().len()), "records")
}
