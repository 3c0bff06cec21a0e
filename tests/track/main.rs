//! `track` through the binary, against batch runs on the graphs as they are after each epoch.

#[path = "../common/mod.rs"]
mod common;
mod events;
mod logs;
mod random;
mod restart;
mod timed;
mod world;
