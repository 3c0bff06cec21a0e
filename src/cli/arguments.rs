//! Arguments that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::cli::choice::choice;
use crate::flow::{Hosts, MAX_SHARD_BYTES};
use crate::graph::Repeats;
use crate::pipeline::{Job, Plan, Running, Sink, Step};
use crate::source::{ColumnRole, Connector, Format, Input, ReadOptions, ThirdColumn};
use crate::tree::{Effort, MAX_HEIGHT, Method, TreeSettings};

/// Where graphs come from.
#[derive(clap::Args, Clone, Debug)]
pub struct InputArgs {
    /// A file or folder, also as s3://bucket/prefix, `tu:NAME` for a TU data set to download, or `-` for standard input [default: -]
    pub input: Option<PathBuf>,
    /// The input's layout, where its path does not tell
    #[arg(long, value_parser = choice::<Format>(), help_heading = "Input")]
    pub format: Option<Format>,
    /// What an edge list's third column holds, where no header says
    #[arg(long, value_parser = choice::<ThirdColumn>(), value_name = "MEANING", help_heading = "Input")]
    pub third_column: Option<ThirdColumn>,
    /// Whether an edge list's first row names its columns, where that is unclear
    #[arg(long, value_name = "BOOL", help_heading = "Input")]
    pub header: Option<bool>,
    /// Give a table's column a role: source, target, weight, time, graph, id, class, label, attribute, smiles or ignore. Repeatable
    #[arg(long, value_name = "ROLE=NAME", help_heading = "Input")]
    pub column: Vec<ColumnRole>,
    /// A table with a row for each node
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub nodes: Option<PathBuf>,
    /// A table with a row for each graph: its class, number of nodes and other properties
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub graphs: Option<PathBuf>,
    /// What the different weights of one edge become [default: error]
    #[arg(long, value_parser = choice::<Repeats>(), value_name = "RULE", help_heading = "Input")]
    pub repeats: Option<Repeats>,
    /// An edge's two ends name different kinds of node, so `1` on the left is not `1` on the right
    #[arg(long, help_heading = "Input")]
    pub bipartite: bool,
}

impl InputArgs {
    pub fn input(&self) -> Input {
        let options = ReadOptions {
            format: self.format,
            third_column: self.third_column,
            header: self.header,
            events: false,
            column: self.column.clone(),
            nodes: self.nodes.clone(),
            graphs: self.graphs.clone(),
            repeats: self.repeats,
            bipartite: self.bipartite,
        };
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
    pub overwrite: bool,
    /// Set bad graphs aside and carry on, with exit status 3. By default the first one fails the command
    #[arg(long)]
    pub skip_bad: bool,
    /// Print the summary as JSON on standard output
    #[arg(long)]
    pub json: bool,
}

impl OutputArgs {
    pub fn folder(&self) -> &std::path::Path {
        &self.output
    }

    /// The plan that writes the table of `step`.
    pub fn plan(&self, input: Input, step: Step, flow: &FlowArgs) -> anyhow::Result<Plan> {
        if self.output == std::path::Path::new("-") {
            return Err(super::Usage("a table is a folder, and cannot go to standard output".to_owned()).into());
        }
        let mut running = Running { reject: self.skip_bad, ..flow.running()? };
        running.policy.overwrite = self.overwrite;
        Ok(Plan { source: Connector::Input(input), job: Job::single(step, Sink::Table(self.output.clone())), running })
    }
}

/// How trees are built.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct TreeArgs {
    /// Levels of the tree above the graph's nodes [default: 3]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_HEIGHT)), help_heading = "Trees")]
    pub height: Option<u32>,
    /// How long to search for a lower entropy [default: default]
    #[arg(long, value_parser = choice::<Effort>(), help_heading = "Trees")]
    pub effort: Option<Effort>,
    /// The algorithm [default: refined]
    #[arg(long, value_parser = choice::<Method>(), help_heading = "Trees")]
    pub method: Option<Method>,
}

impl TreeArgs {
    /// The settings that were given, and for the others those of `input`'s stored trees, or else the defaults.
    pub fn settings(&self, input: &Input) -> TreeSettings {
        self.over(input.stored_settings().unwrap_or_default())
    }

    /// The settings that were given, and for the others those of `base`.
    pub fn over(&self, base: TreeSettings) -> TreeSettings {
        base.with(self.height, self.method, self.effort)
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

/// The processes that share the work.
#[derive(clap::Args, Clone, Debug)]
pub struct ClusterArgs {
    /// A file with each process's host:port, one a line. All need the same storage, and off loopback ENTROTREE_CLUSTER_SECRET
    #[arg(long, value_name = "FILE", requires = "process", help_heading = "Cluster")]
    hosts: Option<PathBuf>,
    /// This process's line in that file, from 0. Process 0 prints the results
    #[arg(long, value_name = "K", requires = "hosts", help_heading = "Cluster")]
    process: Option<usize>,
    /// How long a peer may take to join, or stay silent
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds, help_heading = "Cluster")]
    peer_timeout: Duration,
}

impl ClusterArgs {
    pub fn hosts(&self) -> anyhow::Result<Option<Hosts>> {
        let read = |(path, process): (&PathBuf, _)| Hosts::read(path, process, self.peer_timeout);
        Ok(self.hosts.as_ref().zip(self.process).map(read).transpose()?)
    }
}

/// How a dataflow runs.
#[derive(clap::Args, Clone, Debug)]
pub struct FlowArgs {
    #[command(flatten)]
    workers: WorkerArgs,
    /// Commit the output after this much input, which is then the most that a crash costs [default: 28 MiB]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_SHARD_BYTES))]
    #[arg(help_heading = "Commits")]
    commit_bytes: Option<u64>,
    /// Also commit this long after a graph has come [default: 5 on a stream whose output is published as it goes]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "hosts", help_heading = "Commits")]
    commit_seconds: Option<Duration>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl FlowArgs {
    pub fn running(&self) -> anyhow::Result<Running> {
        let commit_bytes = self.commit_bytes.unwrap_or(MAX_SHARD_BYTES);
        let (commit_time, hosts) = (self.commit_seconds, self.cluster.hosts()?);
        Ok(Running { commit_bytes, commit_time, hosts, ..Running::new(self.workers.count()) })
    }
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0).ok_or("it is not a positive number")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    positive(text).map(|seconds| Duration::from_secs_f64(seconds.clamp(1e-3, 1e9)))
}
