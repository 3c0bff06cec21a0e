//! `entrotree verify`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::json;

use super::progress::Progress;
use super::summary::counted;
use super::{Outcome, one_line};
use crate::pipeline::verify;
use crate::store::checksum::Finding;

/// Check tables, models and the state of jobs against their checksums
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree verify out")]
pub struct Verify {
    /// A shard, or a folder with anything that entrotree wrote in it or below it
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let name = self.path.display();
        let verdicts =
            Progress::during("checking", || verify(&self.path)).with_context(|| format!("cannot read {name}"))?;
        ensure!(!verdicts.is_empty(), "{name} holds nothing that entrotree wrote");
        let with = |finding| verdicts.iter().filter(move |verdict| verdict.finding == finding);
        let [sound, unchecked, damaged] =
            [Finding::Sound, Finding::Unchecked, Finding::Damaged].map(|finding| with(finding).count() as u64);

        let mut out = io::stdout().lock();
        if self.json {
            let faults = with(Finding::Damaged).map(|it| json!({"file": it.path.to_string_lossy(), "cause": it.cause}));
            writeln!(out, "{}", json!({"sound": sound, "unchecked": unchecked, "damaged": Vec::from_iter(faults)}))?;
        } else {
            for verdict in with(Finding::Damaged) {
                writeln!(out, "{}", one_line(format!("damaged: {}: {}", verdict.path.display(), verdict.cause)))?;
            }
            writeln!(out, "{}: {} sound", one_line(&name), counted(sound, "file"))?;
            if unchecked > 0 {
                writeln!(out, "  {} without a checksum, from an earlier release", counted(unchecked, "file"))?;
            }
        }
        ensure!(damaged == 0, "{name} has {}", counted(damaged, "damaged file"));
        Ok(Outcome::Done)
    }
}
