//! Readers, one file a format.

mod input;

pub use input::{Format, Input, ReadOptions, ThirdColumn};
