//! The neural models: an input encoding and an [`Architecture`], run by ONNX Runtime.
//!
//! A new model is a file that implements `Forward`, and a variant of [`Architecture`]. Gradients, training,
//! checkpoints and evaluation then come without further work.

mod backbone;
mod census;
mod crf;
mod design;
mod encoding;
mod etl;
mod explain;
mod features;
mod forward;
mod gin;
mod heads;
mod structpool;
#[cfg(test)]
mod tests;
mod tiles;
mod trained;

pub use backbone::Backbone;
pub use census::{Census, CensusError};
pub use crf::Attention;
pub use design::{Architecture, DESIGN_FILE, Design, GRAPH_FILE};
pub use encoding::Encoding;
pub use etl::{Etl, Pooling};
pub use features::Sample;
pub use gin::Gin;
pub use heads::Heads;
pub use structpool::{Assignments, DEFAULT_CLUSTERS, MAX_CLUSTERS, MIN_CLUSTERS, StructPool};
pub use trained::{Trained, load};
