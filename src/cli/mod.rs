//! Arguments and printing.

mod advice;
mod arguments;
mod choice;
mod classify;
mod command;
mod completions;
mod convert;
mod embed;
mod features;
mod generate;
mod inspect;
mod learn;
mod network;
mod outcome;
mod picture;
mod progress;
mod run;
mod say;
mod serve;
mod signals;
mod summary;
mod table;
mod track;
mod verify;

pub use command::main;
use outcome::{Outcome, Usage};
use say::{note, one_line};
