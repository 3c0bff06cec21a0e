//! Parses the lists of edges and of nodes, in this program's spelling and in NetworkX's.

use std::fmt;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::names::Names;
use super::values::{Any, Column, Ignored, next_name};
use crate::source::tables::words;
use crate::table::{EdgeFields, Fields};

/// What the objects in a list say about their nodes or edges.
#[derive(Default)]
struct Described {
    labels: Option<Column>,
    attributes: Option<Column>,
}

impl Described {
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, map: &mut A, ignored: &mut Ignored) -> Result<(), A::Error> {
        match name {
            "label" => map.next_value_seed(self.labels.get_or_insert_default()),
            "attributes" | "features" => map.next_value_seed(self.attributes.get_or_insert_default()),
            _ => match map.next_value()? {
                // A single number `x` is a coordinate in a drawing.
                row @ serde_json::Value::Array(_) if name == "x" => {
                    self.attributes.get_or_insert_default().deserialize(row).map_err(A::Error::custom)
                }
                _ => {
                    ignored.add(name);
                    Ok(())
                }
            },
        }
    }

    fn finish<E: Error>(self, names: [&str; 2], fields: &mut Fields) -> Result<(), E> {
        for (name, column) in names.into_iter().zip([self.labels, self.attributes]) {
            column.map(|column| fields.set_list(name, column.0)).transpose().map_err(E::custom)?;
        }
        Ok(())
    }
}

/// The list `edges`, or else `nodes`.
pub(super) struct List<'a> {
    pub of_edges: bool,
    pub fields: &'a mut Fields,
    pub names: &'a mut Names,
    pub ignored: &'a mut Ignored,
}

impl<'de> Visitor<'de> for List<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.of_edges { "a list of edges" } else { "a list of nodes" })
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E: Error>(self, count: u64) -> Result<(), E> {
        if self.of_edges {
            return Err(E::invalid_type(serde::de::Unexpected::Unsigned(count), &self));
        }
        self.fields.num_nodes = Some(count as usize);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let mut item = Item { names: self.names, ignored: self.ignored, described: Described::default() };
        if self.of_edges {
            let mut edges = EdgeFields::default();
            edges.pairs = Some(Vec::with_capacity(64));
            while let Some((pair, weight)) = list.next_element_seed(Any(Edge(&mut item)))? {
                edges.push(pair, weight);
            }
            self.fields.edges.set(edges);
            item.described.finish(["edge_labels", "edge_attributes"], self.fields)
        } else {
            let mut nodes = Vec::new();
            while let Some(node) = list.next_element_seed(Any(Node { item: &mut item, place: Some(nodes.len()) }))? {
                nodes.push(node);
            }
            self.fields.listed_nodes = Some(nodes.len());
            item.names.listed = Some(nodes);
            item.described.finish(["node_labels", "node_attributes"], self.fields)
        }
    }
}

type Ends = [Option<u32>; 2];

/// What parsing a list's items adds to.
struct Item<'a> {
    names: &'a mut Names,
    ignored: &'a mut Ignored,
    described: Described,
}

impl<'a> Item<'a> {
    fn end(&mut self) -> Any<Node<'_, 'a>> {
        Any(Node { item: self, place: None })
    }

    /// The ends and the weight in an edge's object.
    fn edge<'de, A: MapAccess<'de>>(&mut self, mut map: A) -> Result<(Ends, Option<f64>), A::Error> {
        let mut ends = [None; 2];
        let mut others = [None, None];
        let mut weight = None;
        while let Some(name) = next_name(&mut map)? {
            // Other names of the ends count only where these are missing. Spark and DuckDB number a tuple's fields.
            let other_end = || match &*name {
                "_1" | "f0" | "0" => Some(0),
                "_2" | "f1" | "1" => Some(1),
                name => words::end(&words::word(name)),
            };
            match &*name {
                "source" | "from" => ends[0] = Some(map.next_value_seed(self.end())?),
                "target" | "to" => ends[1] = Some(map.next_value_seed(self.end())?),
                "weight" => weight = map.next_value_seed(Any(Weight(self)))?,
                _ if let Some(side) = other_end().filter(|&side| ends[side].is_none()) => {
                    others[side] = Some(map.next_value::<serde_json::Value>()?);
                }
                "w" if others[1].is_some() => weight = map.next_value_seed(Any(Weight(self)))?,
                _ => self.described.read(&name, &mut map, self.ignored)?,
            }
        }
        for (end, other) in ends.iter_mut().zip(others) {
            if let Some(other) = other.filter(|_| end.is_none()) {
                *end = Some(self.end().deserialize(other).map_err(A::Error::custom)?);
            }
        }
        Ok((ends, weight))
    }
}

struct Edge<'a, 'b>(&'a mut Item<'b>);

impl<'de> Visitor<'de> for Edge<'_, '_> {
    type Value = ([u32; 2], Option<f64>);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an edge, as [u, v] or [u, v, weight]")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let shape = || A::Error::custom("an edge is [u, v] or [u, v, weight]");
        let a = list.next_element_seed(self.0.end())?.ok_or_else(shape)?;
        let b = list.next_element_seed(self.0.end())?.ok_or_else(shape)?;
        let weight = list.next_element_seed(Any(Weight(self.0)))?;
        if weight.is_some() && list.next_element::<IgnoredAny>()?.is_some() {
            return Err(shape());
        }
        Ok(([a, b], weight.flatten()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        match self.0.edge(map)? {
            ([Some(a), Some(b)], weight) => Ok(([a, b], weight)),
            _ => Err(A::Error::custom("an edge's object needs `source` and `target`")),
        }
    }
}

/// A number, or an object that may hold one, as in NetworkX's `edges(data=True)`.
struct Weight<'a, 'b>(&'a mut Item<'b>);

impl<'de> Visitor<'de> for Weight<'_, '_> {
    type Value = Option<f64>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a weight")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Some(f64::NAN))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok(Some(value as f64))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(Some(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Some(value))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Ok(self.0.edge(map)?.1)
    }
}

/// A node's number or name. In the list of nodes, where it has a `place`, it may be an object.
struct Node<'a, 'b> {
    item: &'a mut Item<'b>,
    place: Option<usize>,
}

impl<'de> Visitor<'de> for Node<'_, '_> {
    type Value = u32;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a node's number or name")
    }

    #[inline]
    fn visit_u64<E>(self, value: u64) -> Result<u32, E> {
        Ok(self.item.names.of_number(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<u32, E> {
        Ok(self.item.names.of_number(value.into()))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<u32, E> {
        match value.fract() == 0.0 {
            true => Ok(self.item.names.of_number(value as i128)),
            false => Err(E::custom(format!("node {value} is not a whole number"))),
        }
    }

    fn visit_str<E>(self, name: &str) -> Result<u32, E> {
        Ok(self.item.names.of_text(name))
    }

    /// NetworkX names a grid's nodes by tuples.
    #[cold]
    fn visit_seq<A: SeqAccess<'de>>(self, mut tuple: A) -> Result<u32, A::Error> {
        let parts = std::iter::from_fn(|| tuple.next_element::<serde_json::Value>().transpose());
        Ok(self.item.names.of_text(&parts.collect::<Result<serde_json::Value, _>>()?.to_string()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<u32, A::Error> {
        let place = self.place.ok_or_else(|| A::Error::invalid_type(serde::de::Unexpected::Map, &self))?;
        let mut id = None;
        while let Some(name) = next_name(&mut map)? {
            match &*name {
                "id" => id = Some(map.next_value_seed(self.item.end())?),
                "name" if id.is_none() => match map.next_value()? {
                    serde_json::Value::String(name) => self.item.names.called.push(name),
                    _ => self.item.ignored.add(&name),
                },
                _ => self.item.described.read(&name, &mut map, self.item.ignored)?,
            }
        }
        Ok(id.unwrap_or_else(|| self.item.names.of_number(place as i128)))
    }
}
