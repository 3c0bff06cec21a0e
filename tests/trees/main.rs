//! Encoding trees, against brute force, Equation 1 written out, and renumbered copies.

#[path = "../common/mod.rs"]
mod common;
mod invariance;
mod large;
mod minimum;
mod oracle;
mod real_data;
mod shapes;

use entrotree::tree::{Effort, Method, TreeSettings};
use proptest::test_runner::{Config, RngSeed};

fn settings(height: u32, effort: Effort) -> TreeSettings {
    TreeSettings { height, method: Method::Refined, effort }
}

/// Each effort of the refined method, then the baseline.
fn all_settings(height: u32) -> [TreeSettings; 4] {
    let [fast, default, best] = [Effort::Fast, Effort::Default, Effort::Best].map(|effort| settings(height, effort));
    [fast, default, best, TreeSettings { method: Method::Hcse, ..default }]
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
