//! Turns the rows of a timed edge table into edits, and lets edges expire.
//!
//! The clock is the latest time seen, in whichever graph. With a window, a graph holds the edges whose latest listing is
//! less than the window before the clock, and the nodes that they touch: what `convert` would make of those rows.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::graph::{Edit, NodeName};

/// A node's name, after its graph's number and a zero byte, which no name has. Those of graph 0 have only the name.
type Node = Box<str>;

type Ends = [Node; 2];

/// A time as a number that sorts as it does, and a serial number.
type Turn = (i64, u64);

/// The weight of a row that removes its edge.
const REMOVED: Option<f64> = Some(0.0);

fn sortable(time: f64) -> i64 {
    let bits = (time + 0.0).to_bits() as i64;
    bits ^ ((bits >> 63) & i64::MAX)
}

fn node(graph: usize, name: String) -> Node {
    if graph == 0 { name.into() } else { format!("{graph}\0{name}").into() }
}

/// A node's graph and its name there.
fn parts(node: &str) -> (usize, NodeName) {
    let (graph, name) = node.split_once('\0').unwrap_or(("0", node));
    (graph.parse().unwrap_or_default(), NodeName::Text(name.to_owned()))
}

/// A row of a timed edge table.
pub(super) struct Row {
    pub graph: usize,
    pub ends: [String; 2],
    pub weight: Option<f64>,
    pub time: f64,
}

/// An edit, with the number of its graph.
pub(super) type GraphEdit = (usize, Edit);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Window {
    /// The turn and the weight of each edge's latest listing. A removed edge stays until it would have expired, so that
    /// a late row does not bring it back.
    edges: HashMap<Ends, (Turn, Option<f64>)>,
    turns: BTreeMap<Turn, Ends>,
    degrees: HashMap<Node, u32>,
    serial: u64,
}

impl Window {
    /// The edits that a row brings about. `clock` already counts its time, and edges no later than the `horizon` expire.
    pub fn list(&mut self, row: Row, clock: f64, horizon: Option<f64>) -> Result<Vec<GraphEdit>, String> {
        let Row { graph, ends, weight, time } = row;
        if time < clock && horizon.is_some_and(|horizon| time <= horizon) {
            return Err(format!("its time, {time}, is before the window, which the time {clock} has moved on"));
        }
        let turn = (sortable(time), self.serial);
        self.serial += 1;
        let ends = ends.map(|name| node(graph, name));
        let mut key = ends.clone();
        key.sort();
        let mut edits = Vec::new();
        let before = match self.edges.entry(key.clone()) {
            Entry::Occupied(latest) if latest.get().0 > turn => return Ok(edits),
            Entry::Occupied(mut latest) => {
                let (earlier, before) = latest.insert((turn, weight));
                self.turns.remove(&earlier);
                before
            }
            Entry::Vacant(absent) => {
                absent.insert((turn, weight));
                REMOVED
            }
        };
        match (before, weight) {
            _ if before == weight => {}
            (REMOVED, _) => {
                edits.push((graph, Edit::AddEdge { ends: names(&ends), weight }));
                key.iter().for_each(|end| *self.degrees.entry(end.clone()).or_default() += 1);
            }
            (_, REMOVED) => self.remove(key.clone(), &mut edits),
            (_, Some(weight)) => edits.push((graph, Edit::SetWeight { ends: names(&key), weight })),
            (_, None) => {}
        }
        if let Some(horizon) = horizon.map(sortable) {
            while let Some(oldest) = self.turns.first_entry().filter(|oldest| oldest.key().0 <= horizon) {
                let ends = oldest.remove();
                if self.edges.remove(&ends).is_some_and(|(_, weight)| weight != REMOVED) {
                    self.remove(ends, &mut edits);
                }
            }
            self.turns.insert(turn, key);
        }
        Ok(edits)
    }

    fn remove(&mut self, ends: Ends, edits: &mut Vec<GraphEdit>) {
        let (graph, _) = parts(&ends[0]);
        edits.push((graph, Edit::RemoveEdge { ends: names(&ends) }));
        for end in ends {
            if let Entry::Occupied(degree) = self.degrees.entry(end).and_modify(|degree| *degree -= 1)
                && *degree.get() == 0
            {
                edits.push((graph, Edit::RemoveNode { node: parts(&degree.remove_entry().0).1 }));
            }
        }
    }
}

fn names(ends: &Ends) -> [NodeName; 2] {
    ends.each_ref().map(|end| parts(end).1)
}

/// The graphs that rows have named, numbered in that order.
#[derive(Default)]
pub(super) struct ListedGraphs {
    ids: Vec<String>,
    numbers: HashMap<String, usize>,
    /// Snapshots from when a table held one graph say only that it is there. The next row names it.
    has_unnamed: bool,
}

impl ListedGraphs {
    /// A snapshot has 0 or 1 for whether there is an unnamed graph, or else this and the ids.
    const IDS_FOLLOW: u8 = 2;

    /// The graph's number, and whether it is new.
    pub fn number(&mut self, id: &str) -> (usize, bool) {
        if let Some(&number) = self.numbers.get(id) {
            return (number, false);
        }
        self.numbers.insert(id.to_owned(), self.ids.len());
        self.ids.push(id.to_owned());
        (self.ids.len() - 1, !std::mem::take(&mut self.has_unnamed))
    }

    pub fn id(&self, number: usize) -> &str {
        &self.ids[number]
    }
}

impl Serialize for ListedGraphs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.ids.is_empty() {
            true => (u8::from(self.has_unnamed),).serialize(serializer),
            false => (Self::IDS_FOLLOW, &self.ids).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for ListedGraphs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple(2, Self::default())
    }
}

impl<'de> Visitor<'de> for ListedGraphs {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the graphs of a timed edge table")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut stored: A) -> Result<Self, A::Error> {
        let missing = || A::Error::custom("the graphs of a timed edge table are missing");
        match stored.next_element()?.ok_or_else(missing)? {
            Self::IDS_FOLLOW => {
                let ids: Vec<String> = stored.next_element()?.ok_or_else(missing)?;
                ids.iter().for_each(|id| _ = self.number(id));
            }
            count => self.has_unnamed = count > 0,
        }
        Ok(self)
    }
}
