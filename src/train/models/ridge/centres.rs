//! Which training graphs become the centres.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::model::ridge::Response;
use crate::train::data::Part;

/// Up to so many training graphs are all centres. Time grows with their cube.
pub(super) const MOST_EXACT: usize = 4096;

/// The number of centres beyond that.
pub(super) const CENTRES: usize = 3072;

/// So many graphs of `part`, drawn so that a rare class gets about as many as a common one.
///
/// The solution leans on the graphs that differ from their neighbours, and those are mostly of the rare classes.
pub(super) fn sample(part: &Part, responses: &[Response], size: usize, seed: u64) -> Part {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let surprise = |response: &Response, row: &[f64]| match response.class {
        Some(_) => response.of(row).map_or(0.0, f64::abs),
        None => 1.0,
    };
    // The least of these keys are a weighted sample without replacement (Efraimidis and Spirakis 2006).
    let key = |place: usize| {
        let weight: f64 = responses.iter().map(|response| surprise(response, part.row(place))).sum();
        -libm::log(1.0 - random.random::<f64>()) / weight.max(f64::MIN_POSITIVE)
    };
    let keys: Vec<f64> = (0..part.len()).map(key).collect();
    let mut places: Vec<usize> = (0..part.len()).collect();
    places.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    places.truncate(size);
    part.select(&places)
}

/// The same graphs in the order of their set.
pub(super) fn in_order(part: &Part) -> Part {
    let mut places: Vec<usize> = (0..part.len()).collect();
    places.sort_unstable_by_key(|&place| part.indices[place]);
    part.select(&places)
}
