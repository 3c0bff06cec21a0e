//! Nodes that a JSON graph names instead of numbering, as NetworkX does.

use rustc_hash::FxHashMap;

use crate::graph::MAX_NODES;
use crate::source::values::composed;
use crate::table::{Fields, Values, node_number};

/// Until all of a graph is read, an edge's end is a number as written, or this plus a position in [`Names::texts`].
const NAMED: u32 = MAX_NODES as u32;

#[derive(Default)]
pub(super) struct Names {
    ends: FxHashMap<String, u32>,
    texts: Vec<String>,
    /// Whether any end is no whole number.
    has_words: bool,
    /// The ends that the list `nodes` has, in its order.
    pub listed: Option<Vec<u32>>,
    /// The `name` of those that have no `id`. D3 links such nodes by their places, or else by these.
    pub called: Vec<String>,
}

impl Names {
    #[inline]
    pub fn of_number(&mut self, number: i128) -> u32 {
        if (0..i128::from(NAMED)).contains(&number) { number as u32 } else { self.intern(&number.to_string()) }
    }

    /// `"7"` is the same node as `7`.
    pub fn of_text(&mut self, text: &str) -> u32 {
        match text.parse() {
            Ok(number @ ..NAMED) if number.to_string() == text => number,
            _ => {
                self.has_words = true;
                self.intern(text)
            }
        }
    }

    #[inline(never)]
    fn intern(&mut self, text: &str) -> u32 {
        let key = composed(text);
        self.ends.get(&*key).copied().unwrap_or_else(|| {
            let end = NAMED + self.texts.len() as u32;
            self.ends.insert(key.into_owned(), end);
            self.texts.push(text.to_owned());
            end
        })
    }

    fn text(&self, end: u32) -> String {
        end.checked_sub(NAMED).map_or_else(|| end.to_string(), |at| self.texts[at as usize].clone())
    }

    /// Numbers the ends of the edges in `fields`: by the list of nodes, or else in order of first appearance.
    pub fn resolve(mut self, fields: &mut Fields) -> Result<(), String> {
        if self.listed.is_none() && !self.has_words {
            let too_far = self.texts.first().map(|number| node_number(number.parse().unwrap_or(i64::MAX)));
            return too_far.transpose().map(drop);
        }
        if self.listed.is_none() {
            self.listed = fields.node_names.take().map(|names| names.iter().map(|name| self.of_text(name)).collect());
        }
        let is_counted = |order: &[u32]| order.iter().copied().eq(0..order.len() as u32);
        if self.has_words
            && self.listed.as_ref().is_some_and(|nodes| nodes.len() == self.called.len() && is_counted(nodes))
        {
            self.listed = Some(std::mem::take(&mut self.called).iter().map(|name| self.of_text(name)).collect());
        }
        let (is_complete, mut order) = (self.listed.is_some(), self.listed.take().unwrap_or_default());
        if !is_complete && fields.describes_nodes() {
            return Err("the edges name their nodes, so labels and attributes need `nodes` to give the order".into());
        }
        let ends = fields.edges.pairs.as_deref_mut().unwrap_or_default().as_flattened_mut();
        if !is_counted(&order) || ends.iter().any(|&end| end as usize >= order.len()) {
            let mut nodes = FxHashMap::with_capacity_and_hasher(order.len(), Default::default());
            if let Some((_, &end)) = (0..).zip(&order).find(|&(node, &end)| nodes.insert(end, node).is_some()) {
                return Err(format!("the node {:?} is listed twice", self.text(end)));
            }
            for end in ends {
                *end = match nodes.get(end) {
                    Some(&node) => node,
                    None if is_complete => return Err(format!("the node {:?} is not in `nodes`", self.text(*end))),
                    None => {
                        order.push(*end);
                        *nodes.entry(*end).or_insert(order.len() as u32 - 1)
                    }
                };
            }
        }
        fields.num_nodes.get_or_insert(order.len());
        match is_counted(&order) {
            true => Ok(()),
            false => fields.set_list("node_names", Values::Text(order.iter().map(|&end| self.text(end)).collect())),
        }
    }
}
