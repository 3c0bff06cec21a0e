//! The folds of an evaluation, shared among the processes of a cluster.

use crate::cli::{Usage, note};
use crate::flow::{Cluster, Hosts, Terms};
use crate::pipeline::digest;
use crate::source::{Connector, Input};
use crate::train::{Answers, Protocol, Report, Search, Split};

/// Joins the other processes. From then on, a peer's failure ends this process at once, since training cannot be paused.
pub fn join(hosts: &Hosts, input: &Input, protocol: Protocol) -> anyhow::Result<Cluster> {
    if protocol == Protocol::Paper {
        return Err(Usage("--protocol paper chooses over all folds together, and so runs on one machine".into()).into());
    } else if Connector::Input(input.clone()).is_pipe() {
        return Err(Usage("a cluster reads files on shared storage, and this input is a stream".into()).into());
    }
    // All must have the same command line, but for these.
    let (mut words, mut settings) = (std::env::args_os().skip(1), Vec::new());
    while let Some(word) = words.next() {
        match ["--process", "--workers"].iter().find(|own| word.to_string_lossy().starts_with(**own)) {
            Some(own) if word == *own => drop(words.next()),
            Some(_) => {}
            None => settings.push(word),
        }
    }
    let input = digest(format!("{:?}", input.open()?.fingerprint()));
    let cluster = Cluster::join(hosts, Terms { workers: 1, settings: digest(format!("{settings:?}")), input })?;
    let watched = cluster.clone();
    std::thread::spawn(move || {
        if let Some(failure) = watched.failure() {
            note(format_args!("error: {failure}"));
            std::process::exit(1);
        }
    });
    Ok(cluster)
}

/// Runs every n-th fold, and makes the report of all of them.
pub fn evaluate(cluster: &Cluster, search: &Search, splits: &[Split]) -> anyhow::Result<Report> {
    let (process, processes) = (cluster.hosts().process(), cluster.hosts().processes());
    let own: Vec<_> = splits.iter().skip(process).step_by(processes).cloned().collect();
    let answers = if own.is_empty() { Vec::new() } else { search.answer(&own, Protocol::Nested)? };
    let mut shares = Vec::new();
    for share in cluster.share(serde_json::to_string(&answers)?)? {
        shares.push(serde_json::from_str::<Vec<Answers>>(&share)?.into_iter());
    }
    cluster.leave()?;
    let answers: Option<Vec<_>> = (0..splits.len()).map(|fold| shares[fold % processes].next()).collect();
    Ok(search.report(
        Protocol::Nested,
        splits,
        answers.ok_or_else(|| anyhow::anyhow!("the processes have read different splits"))?,
    ))
}
