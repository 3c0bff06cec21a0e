//! Runs tracking into its tables, or onto standard output.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::{Error, Report};
use crate::flow::track::{self, Log, Tables, Tracking};
use crate::flow::{self, Options};
use crate::sink::{Destination, Folder};
use crate::source::{Input, ReadOptions};
use crate::table::{Kind, Stamp};

/// Events take many times their text's size in memory, and need no long run-up.
const READ_AHEAD: u64 = 1 << 20;

pub(super) fn run(
    input: &Input,
    tracking: &Tracking,
    output: Option<&Destination>,
    options: Options,
) -> Result<Report, Error> {
    let input = input.clone().with_options(ReadOptions { events: true, ..input.options() });
    let source = input.open_unsorted()?;
    let (mut tracking, is_pipe) = (tracking.clone(), source.fingerprint().is_none());
    tracking.epochs.wait = tracking.epochs.wait.filter(|_| is_pipe);
    let name = input.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
    let claim = |output: &Destination| -> Result<Tables, Error> {
        let claim =
            |name: &str, stamp| Folder::claim(&Destination { path: output.path.join(name), ..output.clone() }, stamp);
        let mut logs = Vec::new();
        for log in Log::ALL.into_iter().filter(|log| log.is_kept(&tracking)) {
            let stamp = Stamp::new(
                Kind::Changes,
                None,
                json!({"log": log.name(), "trees": tracking.trees, "leaves": tracking.leaves}),
            );
            let mut folder = claim(log.name(), stamp)?;
            folder.stage(None)?;
            if is_pipe {
                folder.go_live()?;
            }
            logs.push((log, Arc::new(folder)));
        }
        let graphs = Arc::new(claim("graphs", Stamp::new(Kind::Trees, Some(tracking.trees), ().into()))?);
        Ok(Tables { logs, graphs, source: name.clone() })
    };
    let tables = output.map(claim).transpose()?;
    let shard_age = (is_pipe && tables.is_some()).then_some(Duration::from_secs(5));
    let (options, written) =
        (Options { reject: true, shard_age, read_ahead: Some(READ_AHEAD), ..options }, tables.clone());
    let run =
        flow::execute(source, options, move |graphs, run| track::track(graphs, run, &tracking, written.as_ref()))?;
    for (_, folder) in tables.iter().flat_map(|tables| &tables.logs) {
        folder.publish(&folder.manifest(name.clone())?)?;
    }
    Ok(Report { summary: run.summary(), tree_time: run.tree_time(), shards_kept: 0 })
}
