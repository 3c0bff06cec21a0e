//! Arguments that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::sink::Destination;
use crate::source::{Format, Input, ReadOptions, ThirdColumn};
use crate::tree::{Effort, MAX_HEIGHT, Method, TreeSettings};

/// Where graphs come from.
#[derive(clap::Args, Clone, Debug)]
pub struct InputArgs {
    /// A file, a folder, `tu:NAME` for a TU data set to download, or `-` for standard input [default: -]
    pub input: Option<PathBuf>,
    /// The input's layout, where its path does not tell
    #[arg(long, value_enum, help_heading = "Input")]
    pub format: Option<Format>,
    /// What an edge list's third column holds, where no header says
    #[arg(long, value_enum, value_name = "MEANING", help_heading = "Input")]
    pub third_column: Option<ThirdColumn>,
    /// Whether an edge list's first row names its columns, where that is unclear
    #[arg(long, value_name = "BOOL", help_heading = "Input")]
    pub header: Option<bool>,
}

impl InputArgs {
    pub fn input(&self) -> Input {
        let options =
            ReadOptions { format: self.format, third_column: self.third_column, header: self.header, events: false };
        Input::new(self.input.clone().unwrap_or_else(|| "-".into())).with_options(options)
    }
}

/// Where a table goes.
#[derive(clap::Args, Clone, Debug)]
pub struct OutputArgs {
    /// The folder to write Parquet shards to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace finished output. Files that entrotree did not write stay
    #[arg(long)]
    overwrite: bool,
    /// Set bad graphs aside and carry on, with exit status 3. By default the first one fails the command
    #[arg(long)]
    pub skip_bad: bool,
    /// Print the summary as JSON on standard output
    #[arg(long)]
    pub json: bool,
}

impl OutputArgs {
    pub fn destination(&self) -> Destination {
        Destination { path: self.output.clone(), overwrite: self.overwrite }
    }
}

/// How trees are built.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct TreeArgs {
    /// Levels of the tree above the graph's nodes [default: 3]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_HEIGHT)), help_heading = "Trees")]
    pub height: Option<u32>,
    /// How long to search for a lower entropy [default: default]
    #[arg(long, value_enum, help_heading = "Trees")]
    pub effort: Option<Effort>,
    /// The algorithm [default: refined]
    #[arg(long, value_enum, help_heading = "Trees")]
    pub method: Option<Method>,
}

impl TreeArgs {
    /// The settings that were given, and for the others those of `input`'s stored trees, or else the defaults.
    pub fn settings(&self, input: &Input) -> TreeSettings {
        self.over(input.stored_settings().unwrap_or_default())
    }

    /// The settings that were given, and for the others those of `base`.
    pub fn over(&self, base: TreeSettings) -> TreeSettings {
        TreeSettings {
            height: self.height.unwrap_or(base.height),
            method: self.method.unwrap_or(base.method),
            effort: self.effort.unwrap_or(base.effort),
        }
    }
}

/// How many threads work.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct WorkerArgs {
    /// Worker threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    workers: Option<u16>,
}

impl WorkerArgs {
    pub fn count(&self) -> usize {
        self.workers.map_or_else(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get), usize::from)
    }
}
