//! What decides a graph's tree.

use serde::{Deserialize, Serialize};

/// The greatest height that can be asked for.
pub const MAX_HEIGHT: u32 = 64;

/// How trees are built. Equal settings give equal trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TreeSettings {
    /// The number of levels above the graph's nodes, from 1 to [`MAX_HEIGHT`].
    pub height: u32,
    /// The algorithm.
    pub method: Method,
    /// How long to search for a lower entropy.
    pub effort: Effort,
}

impl TreeSettings {
    /// These settings, but for those that are given.
    pub(crate) fn with(self, height: Option<u32>, method: Option<Method>, effort: Option<Effort>) -> Self {
        let (height, method) = (height.unwrap_or(self.height), method.unwrap_or(self.method));
        Self { height, method, effort: effort.unwrap_or(self.effort) }
    }
}

impl Default for TreeSettings {
    fn default() -> Self {
        Self { height: 3, method: Method::Refined, effort: Effort::Default }
    }
}

/// The algorithm that builds the trees.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Search for the least entropy
    Refined,
    /// The published baseline: stretch, compress, insert the sparsest level
    Hcse,
}

/// How long the refined method searches.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// About 1.5 times as fast, for up to 2% more entropy
    Fast,
    /// Within about 1% of the best effort
    Default,
    /// About 50 times as slow, and nearly always the minimum on small graphs
    Best,
}
