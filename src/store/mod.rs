//! Where everything that lasts is kept, on disk or in a bucket: reading, listing, atomic writes, locks and checksums.
//!
//! A path that starts with `s3://` is in a bucket. Code above this module passes it on like any other.

mod blocks;
mod bucket;
pub mod checksum;
mod draft;
mod facts;
mod folder;
mod lock;
mod new_file;
mod paths;
mod reader;
mod swap;
mod watched;

pub use blocks::{Blocks, Failure};
pub use bucket::side_by_side;
pub use draft::Draft;
pub use facts::{Facts, exists, is_file, is_folder, list_bucket};
pub use folder::Store;
pub use lock::Lock;
pub use new_file::NewFile;
pub use paths::{absolute, comparable, if_present, is_in_bucket, parent, resolve};
pub use reader::{Reader, read};
pub use swap::DraftFolder;
pub use watched::Watched;
