//! `convert`, `inspect` and `generate`, and every file format, through the real binary.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod commands;
mod costs;
mod docs;
mod download;
mod fuzz;
mod molecules;
mod output;
mod properties;
mod rdkit;
mod real_data;
mod sample;
mod saved;
mod scratch;
mod sources;
mod tables;
mod typed;
