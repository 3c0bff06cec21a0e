//! Arrow schemas and batches, and the manifest of a table on disk.

mod columns;
pub mod counts;
mod fields;
mod lists;
mod manifest;
pub mod predictions;
pub mod rejections;
pub mod staging;
mod summary;
pub mod trees;

pub(crate) use columns::Columns;
pub(crate) use fields::{EdgeFields, Fields, Scalar, Values, node_number};
pub use manifest::{Kind, MANIFEST, Manifest, ManifestError, Shard, Stamp};
pub use summary::Summary;
