//! What to do next, after an error whose own words do not say.

use std::io::{self, ErrorKind};

use crate::model::ModelError;
use crate::source;
use crate::table::ManifestError;

/// Which way a command has to go on past a bad graph.
#[derive(Clone, Copy)]
pub enum Skipping {
    Flag,
    Key,
    None,
}

const RESTORE: &str =
    "Restore it from a copy, or make it again with --overwrite. `entrotree verify` lists all that is damaged.";

fn for_system(error: &io::Error) -> Option<&'static str> {
    Some(match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => {
            "Check the path. One that is not absolute starts at the current folder."
        }
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "Change its permissions, or choose another path."
        }
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "Free some space, and run the same command again.",
        ErrorKind::AddrInUse => "Choose another port, or stop the program that has this one.",
        _ => return None,
    })
}

fn for_input(error: &source::Error, skipping: Skipping) -> Option<&'static str> {
    match (error, skipping) {
        (source::Error::Rejected(_), Skipping::Flag) => Some("Correct it, or pass --skip-bad to set bad graphs aside."),
        (source::Error::Rejected(_), Skipping::Key) => Some("Correct it, or give the source `skip_bad = true`."),
        (source::Error::Rejected(_), Skipping::None) => {
            Some("Correct it, or set bad graphs aside first, with `entrotree convert --skip-bad`.")
        }
        (
            source::Error::Table(ManifestError::Damaged(..) | ManifestError::Checksum(_) | ManifestError::Shard(_)),
            _,
        ) => Some(RESTORE),
        _ => None,
    }
}

pub fn advice(error: &anyhow::Error, skipping: Skipping) -> Option<&'static str> {
    use crate::flow::Error as Flow;
    use crate::train::TrainError;
    // An error that is passed on as it is does not show among the causes.
    error.chain().find_map(|cause| {
        let flow = match cause.downcast_ref() {
            Some(TrainError::Input(flow)) => Some(flow),
            _ => cause.downcast_ref::<Flow>(),
        };
        match (flow, cause.downcast_ref::<ModelError>()) {
            (Some(Flow::Source(error)), _) => for_input(error, skipping),
            (Some(Flow::Sink(crate::sink::Error::Busy(_))), _) | (_, Some(ModelError::Busy(_))) => {
                Some("Wait for it to end, or choose another output.")
            }
            (Some(Flow::Cluster(_)), _) => {
                Some("Put that right, and start all the processes again. They go on from the last commit.")
            }
            (_, Some(ModelError::Damaged { .. })) => Some(RESTORE),
            _ => for_system(cause.downcast_ref()?),
        }
    })
}
