//! Turns the rows of a timed edge list into edits, and lets edges expire.
//!
//! The clock is the latest time seen. With a window, the graph holds the edges whose latest listing is less than the
//! window before the clock, and the nodes that they touch: what `convert` would make of those rows.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::graph::{Edit, NodeName};

type Ends = [Box<str>; 2];

/// A time as a number that sorts as it does, and a serial number.
type Turn = (i64, u64);

fn sortable(time: f64) -> i64 {
    let bits = (time + 0.0).to_bits() as i64;
    bits ^ ((bits >> 63) & i64::MAX)
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Window {
    /// The present edges, with the turn and the weight of their latest listing.
    edges: HashMap<Ends, (Turn, Option<f64>)>,
    turns: BTreeMap<Turn, Ends>,
    degrees: HashMap<Box<str>, u32>,
    serial: u64,
}

impl Window {
    /// Adds the edits that a row brings about. `clock` already counts the row's `time`, and edges no later than the
    /// `horizon` expire.
    pub fn list(
        &mut self,
        ends: [String; 2],
        weight: Option<f64>,
        [time, clock]: [f64; 2],
        horizon: Option<f64>,
        edits: &mut Vec<Edit>,
    ) -> Result<(), String> {
        if time < clock && horizon.is_some_and(|horizon| time <= horizon) {
            return Err(format!("its time, {time}, is before the window, which the time {clock} has moved on"));
        }
        let turn = (sortable(time), self.serial);
        self.serial += 1;
        let [a, b] = ends.map(String::into_boxed_str);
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
        if let Some(horizon) = horizon {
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
