//! `entrotree convert`.

use super::arguments::{FlowArgs, InputArgs, OutputArgs, TreeArgs};
use super::{Outcome, summary};
use crate::pipeline::Step;

/// Build each graph's encoding tree, and write both as Parquet
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree convert data/SHAPES -o out/shapes --height 3")]
pub struct Convert {
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    flow: FlowArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    trees: TreeArgs,
}

impl Convert {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let input = self.input.input();
        let settings = self.trees.settings(&input);
        let plan = self.output.plan(input, Step::Trees(settings), &self.flow)?;
        summary::run(&plan, "Converted", Some(settings), self.output.json)
    }
}
