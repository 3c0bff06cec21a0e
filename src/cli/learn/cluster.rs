//! Joining the processes that share the folds of an evaluation, or the graphs of a training run.

use crate::cli::{Usage, note};
use crate::flow::{Cluster, Hosts, Terms};
use crate::pipeline::{Learning, digest};
use crate::source::Connector;
use crate::train::{Evaluation, Protocol};

/// Joins the other processes. From then on, a peer's failure ends this process at once, since training cannot be paused.
pub fn join(hosts: &Hosts, learning: &Learning, evaluation: Option<&Evaluation>) -> anyhow::Result<Cluster> {
    let input = &learning.input;
    if evaluation.is_some_and(|evaluation| evaluation.protocol == Some(Protocol::Paper)) {
        return Err(Usage("--protocol paper chooses over all folds together, and so runs on one machine".into()).into());
    } else if Connector::Input(input.clone()).is_pipe() {
        return Err(Usage("a cluster reads files on shared storage, and this input is a stream".into()).into());
    }
    let input = digest(format!("{:?}", input.open()?.fingerprint()));
    let cluster = Cluster::join(hosts, Terms { workers: 1, settings: digest(learning.identity(evaluation)), input })?;
    let watched = cluster.clone();
    std::thread::spawn(move || {
        if let Some(failure) = watched.failure() {
            note(format_args!("error: {failure}"));
            std::process::exit(1);
        }
    });
    Ok(cluster)
}
