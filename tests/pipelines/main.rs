//! Pipeline files, recovery, clusters, connectors and the server, through the binary.

mod bucket;
mod cluster;
#[path = "../common/mod.rs"]
mod common;
#[cfg(target_os = "linux")]
mod damage;
mod examples;
mod files;
mod housekeeping;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(target_os = "linux")]
mod kills;
#[cfg(target_os = "linux")]
mod memory;
mod molecules;
mod ownership;
#[path = "../common/place.rs"]
mod place;
#[cfg(target_os = "linux")]
mod restarts;
mod serve;
mod servers;
#[path = "../common/streams.rs"]
mod streams;
mod watch;
