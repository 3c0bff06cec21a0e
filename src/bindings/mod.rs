//! What the Python package needs beside the documented library. It may change in any release.

mod graphs;
mod kernel;
mod options;
mod views;

pub use graphs::{from_bytes, from_lists, from_smiles, read, to_bytes};
pub use kernel::{FittedKernel, KernelSpec};
pub use options::{model_options, options, tree_settings};
pub use views::{Explanation, explain, picture};

pub use crate::flow::track::Tracker;
pub use crate::table::Values;
pub use crate::view::report_page;

pub use crate::pipeline::load_within;

/// An error with its causes, as one line.
pub fn in_words(error: &(dyn std::error::Error + 'static)) -> String {
    crate::flow::in_words(error)
}
