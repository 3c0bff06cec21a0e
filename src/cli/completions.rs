//! `entrotree completions`.

use std::io::{self, Write};

use clap_complete::Shell;

use super::Outcome;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree completions bash > ~/.local/share/bash-completion/completions/entrotree")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut program: clap::Command) -> anyhow::Result<Outcome> {
        // The generator panics if it cannot write, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "entrotree", &mut script);
        io::stdout().lock().write_all(&script)?;
        Ok(Outcome::Done)
    }
}
