//! Writers, and the commit of what they have written.

mod apart;
mod appender;
mod encoding;
mod error;
mod file;
mod folder;
pub(crate) mod frames;
mod journal;
#[cfg(feature = "kafka")]
mod kafka;
mod matrix;
mod merge;
mod messages;
mod output;
mod printer;
mod record;
mod shard;
mod state;
pub(crate) mod text;
mod verify;

pub use apart::check_apart;
pub use appender::Appender;
pub use encoding::Encoding;
pub use error::Error;
pub use file::WholeFile;
pub use folder::Folder;
pub use journal::{Journal, Past, Policy};
#[cfg(feature = "kafka")]
pub use kafka::KafkaSink;
pub use matrix::{write_gram, write_svmlight};
pub use messages::{Messages, Refusal};
pub use output::{Outlet, Output, beside, lock};
pub use printer::Printer;
pub use record::{Checkpoint, Identity};
pub use shard::ShardWriter;
pub use state::{StateFile, StateFolder};
pub use verify::{verify_folder, verify_shard};
