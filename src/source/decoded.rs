//! The graphs of a chunk, and the limits that hold for those of every source.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::error::{Error, Place, Rejection};
use super::event::{Action, Event, EventOrigin};
use crate::graph::{Listed, MAX_ID_BYTES, MAX_UNLISTED_NODES, Record, check_id};
use crate::table::Summary;
use crate::tree::{Tree, TreeBuilder, TreeSettings};

pub(super) const TOO_MANY_UNLISTED: &str =
    "with the graphs just before it, it has over 2,000,000 nodes that no edge or list names: list them, as in `nodes`";

/// The graphs of a chunk.
#[derive(Default)]
pub struct Decoded {
    /// The good graphs, in order.
    pub records: Vec<Record>,
    /// A tree for each record, where the source stores them.
    pub(crate) trees: Option<(TreeSettings, Vec<Tree>)>,
    /// The bad ones.
    pub rejected: Vec<Rejection>,
    pub(crate) summary: Summary,
    /// The changes, where they were asked for.
    pub(super) events: Vec<Event>,
    pub(super) origin: Origin,
}

/// Where a chunk's records came from, for when one is rejected later.
#[derive(Default)]
pub(super) struct Origin {
    pub file: String,
    /// Each record's line, where the format has one.
    pub lines: Vec<u64>,
    /// Each record's Kafka offset, likewise.
    pub offsets: Vec<u64>,
    /// Each record's row, likewise.
    pub rows: Vec<u64>,
    /// Each record's place, where they lie in several files.
    pub places: Vec<Place>,
    /// Each record's part of `text`, where it has one.
    pub spans: Vec<Range<usize>>,
    pub text: Vec<u8>,
}

/// Whether two names would be one but for their letter case, which may be a slip.
fn differ_only_in_case(names: &[String]) -> bool {
    let has_capital = |name: &String| match name.is_ascii() {
        true => name.bytes().any(|byte| byte.is_ascii_uppercase()),
        false => name.chars().any(char::is_uppercase),
    };
    names.iter().any(has_capital) && {
        let hashes = |name: &String| (xxh3_64(name.to_lowercase().as_bytes()), xxh3_64(name.as_bytes()));
        let mut hashes: Vec<_> = names.iter().map(hashes).collect();
        hashes.sort_unstable();
        hashes.array_windows().any(|[a, b]| a.0 == b.0 && a.1 != b.1)
    }
}

/// The nodes of a graph that take memory though they took no room in its source.
fn unlisted_nodes(Record { graph, node_names, .. }: &Record) -> usize {
    let is_listed = node_names.is_some() || graph.node_labels().is_some() || graph.node_attributes().is_some();
    if is_listed { 0 } else { graph.num_nodes().saturating_sub(4 * graph.edges().len()) }
}

/// Enough of an id that is too long to find it by.
fn shorten(id: &mut String) {
    if id.len() > MAX_ID_BYTES {
        *id = format!("{}...", &id[..id.floor_char_boundary(40)]);
    }
}

/// Drops the entries of a column that is either empty or as long as `is_kept`.
fn keep<T>(column: &mut Vec<T>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    column.retain(|_| is_kept.next() != Some(&false));
}

impl Decoded {
    pub(super) fn new(file: &str) -> Self {
        Self { origin: Origin { file: file.to_owned(), ..Origin::default() }, ..Self::default() }
    }

    /// Adds a graph, with what the source `listed` of its edges.
    pub(super) fn push(&mut self, mut record: Record, listed: impl Into<Listed>) {
        let Listed { edges, zero_weights, has_excess_bonds } = listed.into();
        self.summary.count(&record, edges - zero_weights);
        self.summary.zero_weights += zero_weights as u64;
        if record.node_names.as_deref().is_some_and(differ_only_in_case) {
            self.summary.note("some node names differ only in letter case, and are different nodes".to_owned());
        }
        if has_excess_bonds {
            self.summary
                .note("some atoms have more bonds than their element allows, and are read as written".to_owned());
        }
        if let Some(last) = self.records.last() {
            record.properties.share_names(&last.properties);
        }
        self.records.push(record);
    }

    /// Has the summary name the properties of graphs that each name their own, so that a misspelt `kind` of field shows.
    pub(super) fn note_properties(&mut self, kind: &str) {
        const SHOWN: usize = 12;
        let runs = self.records.chunk_by(|a, b| Arc::ptr_eq(a.properties.names(), b.properties.names()));
        let names: BTreeSet<_> = runs.flat_map(|run| run[0].properties.names().iter()).collect();
        for name in names.into_iter().take(SHOWN) {
            self.summary.note(format!("kept the {kind} {name:?} as a property"));
        }
    }

    /// Adds the graph that was `read`, or its rejection under the id and index that were `known` before.
    pub(super) fn add(&mut self, known: Record, read: Result<(Record, Listed), Error>) -> Result<(), Error> {
        read.map(|(record, listed)| self.push(record, listed))
            .or_else(|error| self.reject(known.index, Some(known.id), error))
    }

    /// Turns a fault that is confined to the graph at `index` into its rejection.
    pub(super) fn reject(&mut self, index: u64, id: Option<String>, error: Error) -> Result<(), Error> {
        let Error::Invalid { place, cause } = error else { return Err(error) };
        self.rejected.push(Rejection { place, index, id, cause, text: None });
        Ok(())
    }

    /// Lets `change` alter each record, or reject it with a cause.
    pub(super) fn amend(&mut self, mut change: impl FnMut(&mut Record) -> Result<(), String>) {
        let mut is_kept = Vec::new();
        self.summary.classes.clear();
        for at in 0..self.records.len() {
            let record = &mut self.records[at];
            let nodes = record.graph.num_nodes();
            self.summary.uncount(record);
            let changed = change(record);
            is_kept.push(changed.is_ok());
            // A stored tree has the nodes that its graph had.
            self.trees.take_if(|_| record.graph.num_nodes() != nodes);
            match changed {
                Ok(()) => self.summary.count(record, record.graph.edges().len() + record.graph.self_loops()),
                Err(cause) => self.rejected.push(self.rejection(at, cause)),
            }
        }
        let Origin { lines, rows, offsets, places, spans, .. } = &mut self.origin;
        [lines, rows, offsets].into_iter().for_each(|column| keep(column, &is_kept));
        keep(places, &is_kept);
        keep(spans, &is_kept);
        keep(&mut self.records, &is_kept);
        self.trees.iter_mut().for_each(|(_, trees)| keep(trees, &is_kept));
        self.rejected.sort_by_key(|rejection| rejection.index);
    }

    /// Rejects what would cost far more than the `bytes` that the chunk had in its source.
    pub(super) fn enforce_limits(&mut self, bytes: usize) {
        let mut room = 2 * MAX_UNLISTED_NODES + bytes;
        let is_within = self.records.iter().all(|record| check_id(&record.id).is_ok())
            && self.records.iter().map(unlisted_nodes).sum::<usize>() <= room;
        // A converted table has a tree for each graph, so it holds all that it costs.
        if !is_within && self.trees.is_none() {
            self.amend(|record| {
                check_id(&record.id)?;
                room = room.checked_sub(unlisted_nodes(record)).ok_or(TOO_MANY_UNLISTED)?;
                Ok(())
            });
        }
        for event in &mut self.events {
            if let Err(cause) = check_id(&event.id) {
                event.action = Action::Invalid(cause);
                shorten(&mut event.id);
            }
        }
        self.rejected.iter_mut().filter_map(|rejection| rejection.id.as_mut()).for_each(shorten);
    }

    /// The index of each record, rejection and event, to renumber them.
    pub(super) fn indices(&mut self) -> impl Iterator<Item = &mut u64> {
        let records = self.records.iter_mut().map(|record| &mut record.index);
        let rejected = self.rejected.iter_mut().map(|rejection| &mut rejection.index);
        records.chain(rejected).chain(self.events.iter_mut().map(|event| &mut event.origin.index))
    }

    /// A tree for each record: the stored ones if they have these settings, or else new ones.
    pub(crate) fn take_trees(&mut self, settings: TreeSettings, builder: &mut TreeBuilder) -> Vec<Tree> {
        match self.trees.take_if(|(stored, _)| *stored == settings) {
            Some((_, trees)) => trees,
            None => self.records.iter().map(|record| builder.build(&record.graph, settings)).collect(),
        }
    }

    /// The rejection of `records[at]`, for a cause that a later step found.
    pub(crate) fn rejection(&self, at: usize, cause: String) -> Rejection {
        let Origin { file, lines, rows, offsets, places, spans, text } = &self.origin;
        let record = &self.records[at];
        let place = places.get(at).cloned().unwrap_or_else(|| Place {
            file: file.clone(),
            line: lines.get(at).copied(),
            row: rows.get(at).copied(),
            offset: offsets.get(at).copied(),
        });
        let text = spans.get(at).map(|span| text[span.clone()].to_vec());
        Rejection { place, index: record.index, id: Some(record.id.clone()), cause, text }
    }

    /// The chunk's events, its graphs as inserts and what was `rejected` of it, in source order.
    pub(crate) fn into_events(mut self, rejected: Vec<Rejection>) -> Vec<Event> {
        let event = |Rejection { place, index, id, text, .. }, action| Event {
            id: id.unwrap_or_default(),
            time: None,
            action,
            origin: EventOrigin { place, index, text },
        };
        let origins: Vec<_> = (0..self.records.len()).map(|at| self.rejection(at, String::new())).collect();
        for (origin, record) in origins.into_iter().zip(self.records) {
            self.events.push(event(origin, Action::Insert(Box::new(record))));
        }
        for mut rejection in rejected {
            let action = Action::Invalid(std::mem::take(&mut rejection.cause));
            self.events.push(event(rejection, action));
        }
        self.events.sort_by_key(|event| event.origin.index);
        self.events
    }
}
