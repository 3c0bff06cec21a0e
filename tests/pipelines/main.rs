//! Pipeline files, recovery, clusters, connectors and the server, through the binary.

mod cluster;
#[path = "../common/mod.rs"]
mod common;
mod examples;
mod files;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(target_os = "linux")]
mod kills;
mod place;
#[cfg(target_os = "linux")]
mod restarts;
mod serve;
#[path = "../common/streams.rs"]
mod streams;
mod watch;
