//! Turns the rows of a timed edge list into edits, and lets edges expire.
//!
//! The clock is the latest time seen. With a window, the graph holds the edges whose latest listing is less than the
//! window before the clock, and the nodes that they touch: what `convert` would make of those rows.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use crate::graph::{Edit, NodeName};

type Ends = [Rc<str>; 2];

/// A time as a number that sorts as it does, and a serial number.
type Turn = (i64, u64);

fn sortable(time: f64) -> i64 {
    let bits = (time + 0.0).to_bits() as i64;
    bits ^ ((bits >> 63) & i64::MAX)
}

pub(super) struct Window {
    length: Option<f64>,
    /// The present edges, with the turn and the weight of their latest listing.
    edges: HashMap<Ends, (Turn, Option<f64>)>,
    turns: BTreeMap<Turn, Ends>,
    degrees: HashMap<Rc<str>, u32>,
    serial: u64,
}

impl Window {
    pub fn new(length: Option<f64>) -> Self {
        Self { length, edges: HashMap::new(), turns: BTreeMap::new(), degrees: HashMap::new(), serial: 0 }
    }

    /// Adds the edits that a row brings about. `clock` already counts the row's `time`.
    pub fn list(
        &mut self,
        ends: [String; 2],
        weight: Option<f64>,
        time: f64,
        clock: f64,
        edits: &mut Vec<Edit>,
    ) -> Result<(), String> {
        let horizon = self.length.map_or(f64::NEG_INFINITY, |length| clock - length);
        if time < clock && time <= horizon {
            return Err(format!("its time, {time}, is before the window, which the time {clock} has moved on"));
        }
        let turn = (sortable(time), self.serial);
        self.serial += 1;
        let [a, b] = ends.map(Rc::<str>::from);
        let key = if a <= b { [a.clone(), b.clone()] } else { [b.clone(), a.clone()] };
        match self.edges.entry(key.clone()) {
            Entry::Occupied(present) if present.get().0 > turn => return Ok(()),
            Entry::Occupied(mut present) => {
                let (earlier, old) = present.insert((turn, weight));
                self.turns.remove(&earlier);
                edits.extend(
                    weight.filter(|_| weight != old).map(|weight| Edit::SetWeight { ends: names(&key), weight }),
                );
            }
            Entry::Vacant(absent) => {
                absent.insert((turn, weight));
                edits.push(Edit::AddEdge { ends: names(&[a, b]), weight });
                key.iter().for_each(|end| *self.degrees.entry(end.clone()).or_default() += 1);
            }
        }
        if self.length.is_some() {
            self.expire(sortable(horizon), edits);
            self.turns.insert(turn, key);
        }
        Ok(())
    }

    fn expire(&mut self, horizon: i64, edits: &mut Vec<Edit>) {
        while let Some(oldest) = self.turns.first_entry().filter(|oldest| oldest.key().0 <= horizon) {
            let ends = oldest.remove();
            self.edges.remove(&ends);
            edits.push(Edit::RemoveEdge { ends: names(&ends) });
            for end in ends {
                if let Entry::Occupied(degree) = self.degrees.entry(end).and_modify(|degree| *degree -= 1)
                    && *degree.get() == 0
                {
                    edits.push(Edit::RemoveNode { node: NodeName::Text(degree.remove_entry().0.to_string()) });
                }
            }
        }
    }
}

fn names(ends: &Ends) -> [NodeName; 2] {
    ends.each_ref().map(|end| NodeName::Text(end.to_string()))
}
