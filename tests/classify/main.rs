//! `classify` and `features`, through the binary.

#[path = "../common/mod.rs"]
mod common;
mod features;
mod predictions;
mod rejections;
#[path = "../common/streams.rs"]
mod streams;
