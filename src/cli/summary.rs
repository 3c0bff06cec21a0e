//! Runs a plan for a command, and words its summary.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

use indicatif::HumanCount;
use serde_json::{Value, json};

use super::progress::Progress;
use super::{Outcome, note, one_line, signals};
use crate::choice::Choice;
use crate::flow::Hosts;
use crate::pipeline::{Plan, Report, Running, Then};
use crate::table::Summary;
use crate::tree::TreeSettings;

/// The most classes that a summary in words lists.
const CLASSES_SHOWN: usize = 12;

/// Runs `plan` under a progress bar, then says what it has `done`.
pub fn run(plan: &Plan, done: &str, trees: Option<TreeSettings>, as_json: bool) -> anyhow::Result<Outcome> {
    run_then(plan, &mut || Ok(()), (done, trees), as_json)
}

/// The same, with work to do before the output is finished.
pub fn run_then(
    plan: &Plan,
    then: Then,
    (done, trees): (&str, Option<TreeSettings>),
    as_json: bool,
) -> anyhow::Result<Outcome> {
    let (start, progress) = (Instant::now(), Arc::new(Progress::of(plan, true)?));
    let report = plan.run_then(progress.clone(), then);
    signals::release();
    progress.clear();
    tell(plan, &report?, start, (done, trees), as_json)
}

/// Says what a plan that began at `start` has `done`.
pub fn tell(
    plan: &Plan,
    report: &Report,
    start: Instant,
    (done, trees): (&str, Option<TreeSettings>),
    as_json: bool,
) -> anyhow::Result<Outcome> {
    let (seconds, Running { workers, hosts, .. }) = (start.elapsed().as_secs_f64(), &plan.running);
    let workers = workers * hosts.as_ref().map_or(1, Hosts::processes);
    if as_json {
        let mut facts = if plan.running.leads() { to_json(&report.summary, trees) } else { json!({}) };
        facts["seconds"] = seconds.into();
        facts["tree_seconds"] = report.tree_time.as_secs_f64().into();
        facts["serial_seconds"] = report.cut_time.as_secs_f64().into();
        facts["workers"] = workers.into();
        facts["bytes_sent"] = report.bytes_sent.into();
        facts["shards_kept"] = report.shards_kept.into();
        writeln!(io::stdout().lock(), "{facts}")?;
    } else if plan.running.leads() {
        let (graphs, workers) = (counted(report.summary.graphs, "graph"), counted(workers as u64, "worker"));
        let mut lines = lines(&report.summary, trees);
        if report.shards_kept > 0 {
            lines.push(("resumed", format!("after {} of an earlier run", counted(report.shards_kept, "commit"))));
        }
        note(format_args!("{done} {graphs} in {seconds:.2} s on {workers}{}", table(&lines)));
    } else {
        note(format_args!("Done in {seconds:.2} s; process 0 has the summary"));
    }
    Ok(if report.summary.rejected > 0 && plan.running.leads() { Outcome::Rejected } else { Outcome::Done })
}

pub fn to_json(summary: &Summary, trees: Option<TreeSettings>) -> Value {
    let mut facts = json!(summary);
    if let Some(TreeSettings { height, method, effort }) = trees {
        facts["mean_entropy"] = summary.mean(summary.total_entropy).into();
        (facts["height"], facts["method"], facts["effort"]) = (height.into(), json!(method), json!(effort));
    }
    facts
}

/// `1 graph`, `1,200 graphs`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Headings and their texts, each on a new, indented line.
pub fn table(lines: &[(&str, String)]) -> String {
    lines.iter().map(|(heading, text)| format!("\n  {heading:<10}{}", one_line(text))).collect()
}

/// Such as `height 3, method refined, effort default`.
pub fn describe_trees(TreeSettings { height, method, effort }: TreeSettings) -> String {
    format!("height {height}, method {}, effort {}", method.name(), effort.name())
}

/// What is worth saying about the graphs.
pub fn lines(summary: &Summary, trees: Option<TreeSettings>) -> Vec<(&'static str, String)> {
    let size = |total: u64| format!("{} ({:.2} a graph)", HumanCount(total), summary.mean(total as f64));
    let mut lines = vec![("nodes", size(summary.nodes)), ("edges", size(summary.edges))];
    if summary.events > 0 {
        let events = format!("{} in {}", HumanCount(summary.events), counted(summary.epochs, "epoch"));
        lines = vec![("events", events), ("present", counted(summary.graphs.saturating_sub(summary.deleted), "graph"))];
    }
    if let Some(trees) = trees {
        let mean = summary.mean(summary.total_entropy);
        lines.push(("entropy", format!("{mean:.4} bits a graph ({})", describe_trees(trees))));
    }
    let mut classes: Vec<_> = summary.classes.iter().collect();
    classes.sort_by_key(|(class, _)| class.parse::<i64>().ok());
    let shown = classes.iter().take(CLASSES_SHOWN);
    let mut classes: Vec<_> =
        shown.map(|(class, graphs)| format!("{} ({})", class.escape_debug(), HumanCount(**graphs))).collect();
    classes.extend((summary.classes.len() > CLASSES_SHOWN).then(|| "...".to_owned()));
    let some = |counts: &[(u64, &str)]| -> Vec<String> {
        let each = |&(graphs, what): &(u64, &str)| match graphs == summary.graphs {
            true => what.to_owned(),
            false => format!("{what} ({})", counted(graphs, "graph")),
        };
        counts.iter().filter(|(graphs, _)| *graphs > 0).map(each).collect()
    };
    let any = |count: u64, noun: &str| Vec::from_iter((count > 0).then(|| counted(count, noun)));
    let with = [
        (summary.graphs_with_weights, "weights"),
        (summary.graphs_with_node_labels, "node labels"),
        (summary.graphs_with_node_attributes, "node attributes"),
        (summary.graphs_with_targets, "numeric targets"),
    ];
    for (heading, parts) in [
        ("classes", classes),
        ("with", some(&with)),
        ("without", some(&[(summary.graphs_without_nodes, "nodes"), (summary.graphs_without_edges, "edges")])),
        ("merged", any(summary.merged_edges, "repeated or reversed edge")),
        ("set aside", any(summary.self_loops, "self loop")),
        ("no edge", any(summary.zero_weights, "zero weight")),
        ("late", any(summary.late, "row")),
        ("rejected", any(summary.rejected, "record")),
    ] {
        lines.extend((!parts.is_empty()).then(|| (heading, parts.join(", "))));
    }
    lines.extend(summary.columns.iter().map(|roles| ("columns", roles.clone())));
    lines.extend(summary.notes.iter().map(|note| ("note", note.clone())));
    lines
}
