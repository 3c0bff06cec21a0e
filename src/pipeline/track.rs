//! Runs tracking into its tables, or onto standard output.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::session::Session;
use super::{Error, Plan, Report, Running, Watcher};
use crate::flow::track::{self, Log, Logs, Tables, Tracking};
use crate::sink::{Output, Policy};
use crate::table::{Kind, Stamp};

/// Events take many times their text's size in memory, and need no long run-up.
const READ_AHEAD: u64 = 1 << 20;

pub(super) fn run(
    plan: &Plan,
    (tracking, model_id): (&Tracking, Option<&str>),
    output: Option<&Path>,
    watcher: Arc<dyn Watcher>,
) -> Result<Report, Error> {
    let (source, mut tracking) = (plan.source.with_events(), tracking.clone());
    tracking.epochs.wait = tracking.epochs.wait.filter(|_| source.files().is_none());
    let running =
        Running { reject: true, policy: Policy { live: true, ..plan.running.policy }, ..plan.running.clone() };
    let Tracking { trees, leaves, epochs, window, similar, .. } = &tracking;
    let settings = format!("{trees:?} {leaves:?} {epochs:?} {window:?} {similar:?} {model_id:?} {}", output.is_some());
    Session::with((&source, &running), &settings, watcher, |mut session| {
        (session.reads_whole, session.may_be_empty, session.options.read_ahead) = (true, true, Some(READ_AHEAD));
        session.forbid_resuming();
        let logs = match output {
            None => Logs::Printed(session.printer(Vec::new(), true)?),
            Some(output) => {
                let mut logs = Vec::new();
                for log in Log::ALL.into_iter().filter(|log| log.is_kept(&tracking)) {
                    let settings = json!({"log": log.name(), "trees": tracking.trees, "leaves": tracking.leaves});
                    logs.push((
                        log,
                        session.table(&output.join(log.name()), Stamp::new(Kind::Changes, None, settings))?,
                    ));
                }
                let stamp = Stamp::new(Kind::Trees, Some(tracking.trees), ().into());
                let graphs = session.folder(&output.join("graphs"), stamp)?;
                running.leads().then(|| graphs.check("", running.policy.overwrite)).transpose()?;
                Logs::Tables(Tables { logs, graphs })
            }
        };
        session.run(move |graphs, run| track::track(graphs, run, &tracking, &logs))
    })
}
