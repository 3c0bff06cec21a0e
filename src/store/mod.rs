//! Where everything that lasts is kept: reading, listing, atomic writes, locks and checksums.

pub mod checksum;
mod draft;
mod folder;
mod lock;
mod paths;
mod swap;

pub use draft::Draft;
pub use folder::Store;
pub use lock::Lock;
pub use paths::{if_present, parent};
pub use swap::DraftFolder;
