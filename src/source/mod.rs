//! Readers, one file a format. `formats.rs` lists them, and `tables/` reads what is a table for them.
//!
//! Reading has two halves. A [`Source`] cuts its bytes into [`Chunk`]s of whole graphs, in order, while parsing as little
//! as it can. Any worker then decodes a chunk, which is where the time goes. A fault in one graph becomes a
//! [`Rejection`]; a fault that leaves the rest unreadable is an [`Error`].

mod arrow;
mod batches;
mod catalogue;
mod chunk;
mod connector;
mod context;
mod decoded;
mod dgcnn;
mod download;
mod edges;
mod error;
mod event;
mod fields;
mod files;
mod folder;
mod footer;
mod formats;
mod generate;
mod graph_rows;
mod graph_table;
mod graphml;
mod groups;
mod guard;
mod hive;
mod input;
mod jsonl;
#[cfg(feature = "kafka")]
mod kafka;
mod layout;
mod lines;
mod matrix_market;
mod meter;
mod molecules;
mod numbers;
mod ogb;
mod options;
mod parquet;
mod parts;
mod peers;
mod requests;
mod runs;
mod shards;
mod sides;
mod tables;
mod tu;
mod values;
mod watch;

pub(crate) use catalogue::read_catalogue;
pub(crate) use chunk::Cursor;
pub use chunk::{Chunk, Source};
pub(crate) use connector::{Connector, Subscription};
pub use decoded::Decoded;
pub use error::{Error, Place, Rejection};
pub(crate) use event::{Action, Event};
pub(crate) use generate::{Generator, Shape};
pub(crate) use guard::silence_reader_panics;
pub use input::Input;
pub(crate) use jsonl::read_event;
pub use options::{ColumnRole, Format, ReadOptions, Role, ThirdColumn};
pub(crate) use peers::Peers;
pub(crate) use requests::{Piece, requests, sdf_as_lines};
pub(crate) use shards::Shards;
pub(crate) use watch::Watch;
