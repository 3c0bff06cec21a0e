//! Runs tracking into its tables, or onto standard output.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::session::{Session, Settings};
use super::{Error, Plan, Report, Running, Sink, Watcher, version_1};
use crate::flow::track::{self, Log, Logs, Tables, Tracking};
use crate::sink::{Encoding, Policy, StateFolder, beside};
use crate::table::{Kind, Stamp};

/// Events take many times their text's size in memory, and need no long run-up.
const READ_AHEAD: u64 = 1 << 20;

/// The folder of snapshots, which goes when the job is finished.
const STATE: &str = "_state";

const ONE_SINK: &str = "tracking takes one sink of Parquet or JSON Lines, and then one for dead letters";

pub(super) fn run(
    plan: &Plan,
    (tracking, model_id): (&Tracking, Option<&str>),
    sinks: &[Sink],
    watcher: Arc<dyn Watcher>,
) -> Result<Report, Error> {
    let (source, mut tracking) = (plan.source.with_events(), tracking.clone());
    tracking.epochs.wait = tracking.epochs.wait.filter(|_| source.files().is_none());
    let running =
        Running { reject: true, policy: Policy { live: true, ..plan.running.policy }, ..plan.running.clone() };
    let spec = json!({
        "step": "track",
        "trees": tracking.trees,
        "leaves": tracking.leaves,
        "epochs": tracking.epochs,
        "window": tracking.window,
        "similar": tracking.similar,
        "model": model_id,
        "sinks": Vec::from_iter(sinks.iter().map(Sink::describe)),
    });
    let settings = Settings { spec, version_1: version_1::tracking(&tracking, model_id, sinks) };
    let (sink, letters) = match sinks {
        [sink] => (sink, None),
        [sink, Sink::DeadLetters(letters)] => (sink, Some(letters)),
        _ => return Err(Error::Unsupported(ONE_SINK)),
    };
    Session::with(&source, &running, settings, watcher, |mut session| {
        (session.reads_whole, session.may_be_empty, session.options.read_ahead) = (true, true, Some(READ_AHEAD));
        let state_in = |home: Option<&Path>| home.map(|home| StateFolder::new(home.join(STATE), None));
        let given = running.state.as_deref();
        let (logs, state) = match sink {
            Sink::Table(output) => {
                let tables = claim(&mut session, &running, &tracking, output)?;
                let state = StateFolder::new(output.join(STATE), Some(tables.graphs.clone()));
                (Logs::Tables(tables), Some(state))
            }
            Sink::File(path, Encoding::Jsonl) => {
                (Logs::Printed(session.file(path, Vec::new())?), state_in(Some(&beside(path))))
            }
            Sink::StandardOutput(Encoding::Jsonl) => {
                (Logs::Printed(session.printer(Vec::new(), true)?), state_in(given))
            }
            Sink::Kafka(topic) => (Logs::Sent(session.kafka(topic)?), state_in(given)),
            _ => return Err(Error::Unsupported(ONE_SINK)),
        };
        if state.is_none() {
            session.forbid_resuming();
        }
        let letters =
            letters.map(|path| session.table(path, Stamp::new(Kind::Rejections, None, ().into()))).transpose()?;
        let state = state.map(Arc::new).inspect(|state| session.add(state.clone())).filter(|_| !source.is_pipe());
        session.run(move |graphs, run| track::track(graphs, run, &tracking, (&logs, letters.clone()), state.as_ref()))
    })
}

fn claim(session: &mut Session, running: &Running, tracking: &Tracking, output: &Path) -> Result<Tables, Error> {
    let mut logs = Vec::new();
    for log in Log::ALL {
        let settings = json!({"log": log.name(), "trees": tracking.trees, "leaves": tracking.leaves});
        let (path, stamp) = (output.join(log.name()), Stamp::new(Kind::Changes, None, settings));
        if log.is_kept(tracking) {
            logs.push((log, session.table(&path, stamp)?));
        } else if running.leads() && crate::store::is_folder(&path) {
            // An earlier job's log would be taken for this one's, so it is replaced by nothing.
            session.add(session.folder(&path, stamp)?);
        }
    }
    let graphs = session.folder(&output.join("graphs"), Stamp::new(Kind::Trees, Some(tracking.trees), ().into()))?;
    Ok(Tables { logs, graphs })
}
