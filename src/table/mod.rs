//! Arrow schemas and batches, and the manifest of a table on disk.

mod columns;
pub mod counts;
pub mod embeddings;
mod fields;
pub(crate) mod groups;
mod lists;
mod manifest;
pub mod predictions;
mod properties;
pub mod rejections;
mod rules;
pub mod staging;
mod summary;
mod text;
pub mod trees;

pub(crate) use columns::Columns;
pub use fields::Values;
pub(crate) use fields::{EdgeFields, Fields, Scalar, node_number};
pub use manifest::{Kind, MANIFEST, Manifest, ManifestError, Shard, Stamp};
pub(crate) use rules::Rules;
pub use summary::Summary;
pub(crate) use text::as_text;
