//! Parses a line that changes a graph.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;

use super::values::Key;
use crate::graph::{Edit, Label, NodeName};
use crate::source::error::quote;
use crate::source::event::Action;
use crate::source::values;

const OPERATIONS: &str = "insert, delete, add_edge, remove_edge, set_weight, set_node, remove_node and save";

/// A line's fields, as yet unparsed. Each is taken out when it is read.
pub(super) struct Object<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Object<'a> {
    /// `None` for a line that is a plain graph, or no JSON object: the graphs' parser words those faults.
    pub fn of(row: &'a [u8]) -> Option<Self> {
        let is_key = |key: &[u8], at: usize| row[at..].get(..key.len()).is_some_and(|it| it.eq_ignore_ascii_case(key));
        memchr::memchr_iter(b'"', row).find(|&at| is_key(b"\"op\"", at) || is_key(b"\"time\"", at))?;
        let fields: BTreeMap<Key, &RawValue> = serde_json::from_slice(row).ok()?;
        Some(Self(fields.into_iter().filter(|field| field.1.get() != "null").map(|(key, raw)| (key.0, raw)).collect()))
    }

    fn take(&mut self, name: &str) -> Option<&'a str> {
        let at = self.0.iter().position(|field| field.0.eq_ignore_ascii_case(name))?;
        Some(self.0.swap_remove(at).1.get())
    }

    /// A string, or a whole number as its digits.
    pub fn word(&mut self, name: &str) -> Result<Option<String>, String> {
        let word = |raw| text(raw).or_else(|| whole(raw).map(|number| number.to_string()));
        self.parsed(name, "a string or a whole number", word)
    }

    fn parsed<T>(&mut self, name: &str, kind: &str, parse: impl Fn(&'a str) -> Option<T>) -> Result<Option<T>, String> {
        let wrong = |raw: &str| format!("`{name}` is {}, not {kind}", quote(raw.as_bytes()));
        self.take(name).map(|raw| parse(raw).ok_or_else(|| wrong(raw))).transpose()
    }

    fn node(&mut self, name: &str) -> Result<NodeName, String> {
        let number = |raw| Some(NodeName::Number(whole(raw)?.try_into().ok()?));
        let node = self.parsed(name, "a node's number or name", |raw| number(raw).or(text(raw).map(NodeName::Text)))?;
        node.ok_or_else(|| format!("the event needs `{name}`"))
    }

    fn ends(&mut self) -> Result<[NodeName; 2], String> {
        Ok([self.node("source")?, self.node("target")?])
    }

    fn weight(&mut self) -> Result<Option<f64>, String> {
        self.parsed("weight", "a number", |raw| raw.parse().ok())
    }

    pub fn time(&mut self) -> Result<Option<f64>, String> {
        // Only as text is `20240131` a date.
        let time = |raw: &str| match text(raw) {
            Some(text) => values::compact_date(text.as_bytes()).map_or_else(|| values::time(text.as_bytes()), Ok),
            None => values::time(raw.as_bytes()),
        };
        self.take("time").map(time).transpose()
    }

    /// `None` for an insert. Fields that mean nothing to the event are added to `ignored`.
    pub fn action(mut self, ignored: &mut BTreeSet<String>) -> Result<Option<Action>, String> {
        let action = match self.word("op")?.map(|op| op.to_ascii_lowercase()).as_deref() {
            None | Some("insert") => return Ok(None),
            Some("delete") => Action::Delete,
            Some("save") => Action::Save,
            Some("add_edge") => Action::Edit(Edit::AddEdge { ends: self.ends()?, weight: self.weight()? }),
            Some("remove_edge") => Action::Edit(Edit::RemoveEdge { ends: self.ends()? }),
            Some("set_weight") => Action::Edit(Edit::SetWeight {
                ends: self.ends()?,
                weight: self.weight()?.ok_or("the event needs `weight`")?,
            }),
            Some("set_node") => Action::Edit(Edit::SetNode {
                node: self.node("node")?,
                label: self.parsed("label", "a string, a whole number or a list of whole numbers", label)?,
                attributes: self.parsed("attributes", "a list of numbers", attributes)?,
            }),
            Some("remove_node") => Action::Edit(Edit::RemoveNode { node: self.node("node")? }),
            Some(other) => return Err(format!("there is no op {}; there are {OPERATIONS}", quote(other.as_bytes()))),
        };
        ignored.extend(self.0.into_iter().map(|field| field.0.into_owned()));
        Ok(Some(action))
    }
}

fn text(raw: &str) -> Option<String> {
    raw.starts_with('"').then(|| serde_json::from_str(raw).ok())?
}

/// `2.0` is 2. Hashes that serve as labels keep their bits, as in a whole graph.
fn whole(raw: &str) -> Option<i128> {
    raw.parse().ok().or_else(|| raw.parse().ok().filter(|real: &f64| real.fract() == 0.0).map(|real| real as i128))
}

fn label(raw: &str) -> Option<Label> {
    let row = serde_json::from_str::<Vec<&RawValue>>(raw)
        .map_or(vec![raw], |row| row.into_iter().map(RawValue::get).collect());
    let numbers = row.into_iter().map(|raw| whole(raw).map(|number| number as i64)).collect::<Option<_>>();
    numbers.map(Label::Numbers).or_else(|| text(raw).map(Label::Text))
}

fn attributes(raw: &str) -> Option<Vec<f64>> {
    let row = serde_json::from_str::<Vec<Option<f64>>>(raw).ok().or_else(|| Some(vec![Some(raw.parse().ok()?)]))?;
    Some(row.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect())
}
