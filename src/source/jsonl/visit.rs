//! Parses a JSON object straight into a graph's fields.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::graph::Rows;
use crate::table::{EdgeFields, Fields, Scalar, Values, node_number};

/// Lets a visitor be the seed of a value of any JSON type.
struct Any<V>(V);

impl<'de, V: Visitor<'de>> DeserializeSeed<'de> for Any<V> {
    type Value = V::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        deserializer.deserialize_any(self.0)
    }
}

/// One line.
pub(super) struct Line<'a> {
    pub fields: &'a mut Fields,
    /// The names that mean nothing here.
    pub ignored: &'a mut BTreeSet<String>,
}

impl<'de> DeserializeSeed<'de> for Line<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Line<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("one graph as a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some(Key(key)) = map.next_key()? {
            let name = if key.bytes().any(|byte| byte.is_ascii_uppercase()) { key.to_lowercase().into() } else { key };
            if name == "edges" {
                self.fields.edges.set(map.next_value_seed(Any(Edges))?);
            } else if Fields::SCALARS.contains(&&*name) {
                if let Some(value) = map.next_value_seed(Any(Value))? {
                    self.fields.set_scalar(&name, value).map_err(A::Error::custom)?;
                }
            } else if Fields::LISTS.contains(&&*name) {
                match map.next_value_seed(Any(Value))? {
                    Some(Scalar::List(values)) => self.fields.set_list(&name, values).map_err(A::Error::custom)?,
                    Some(_) => return Err(A::Error::custom(format!("`{name}` is not a list"))),
                    None => {}
                }
            } else {
                map.next_value::<IgnoredAny>()?;
                if !Fields::DERIVED.contains(&&*name) && !self.ignored.contains(&*name) {
                    self.ignored.insert(name.into_owned());
                }
            }
        }
        Ok(())
    }
}

/// The list `edges`, which is most of a line and so has a parser of its own.
struct Edges;

impl<'de> Visitor<'de> for Edges {
    type Value = EdgeFields;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of edges")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<EdgeFields, A::Error> {
        let mut edges = EdgeFields::default();
        edges.pairs = Some(Vec::with_capacity(64));
        while let Some((pair, weight)) = list.next_element_seed(Any(Edge))? {
            edges.push(pair, weight);
        }
        Ok(edges)
    }
}

struct Edge;

impl<'de> Visitor<'de> for Edge {
    type Value = ([u32; 2], Option<f64>);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an edge, as [u, v] or [u, v, weight]")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let shape = || A::Error::custom("an edge is [u, v] or [u, v, weight]");
        let a = list.next_element_seed(Any(Node))?.ok_or_else(shape)?;
        let b = list.next_element_seed(Any(Node))?.ok_or_else(shape)?;
        let weight = list.next_element::<Option<f64>>()?.map(|weight| weight.unwrap_or(f64::NAN));
        if weight.is_some() && list.next_element::<IgnoredAny>()?.is_some() {
            return Err(shape());
        }
        Ok(([a, b], weight))
    }
}

struct Node;

impl Visitor<'_> for Node {
    type Value = u32;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a node's number")
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<u32, E> {
        self.visit_i64(value.try_into().unwrap_or(i64::MAX))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<u32, E> {
        node_number(value).map_err(E::custom)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<u32, E> {
        match value.fract() == 0.0 {
            true => self.visit_i64(value as i64),
            false => Err(E::custom(format!("node {value} is not a whole number"))),
        }
    }
}

/// Any other field's value. Null is as good as absent.
struct Value;

impl<'de> Visitor<'de> for Value {
    type Value = Option<Scalar>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, a string or a list")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Some(Scalar::Name(value.to_string())))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok(Some(Scalar::Name(value.to_string())))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(Some(Scalar::Name(value.to_string())))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Some(Scalar::Real(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Self::Value, E> {
        Ok(Some(Scalar::Name(value.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut values = Values::Whole(Rows::with_capacity(32));
        while list.next_element_seed(Any(Entry { values: &mut values, in_row: false }))?.is_some() {
            match &mut values {
                Values::Whole(rows) => rows.end_row(),
                Values::Real(rows) => rows.end_row(),
                Values::Text(_) => {}
            }
        }
        Ok(Some(Scalar::List(values)))
    }
}

/// What a list has for one node or edge: a value, or a row of numbers. Whole numbers become reals beside one that is not.
struct Entry<'a> {
    values: &'a mut Values,
    in_row: bool,
}

const MIXED: &str = "a list holds numbers, lists of numbers or strings, but not a mixture";

impl<'de> Visitor<'de> for Entry<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, a string or a list of numbers")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.visit_f64(f64::NAN)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.visit_i64(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        // Hashes that serve as labels keep their bits.
        self.visit_i64(value as i64)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        match self.values {
            Values::Whole(rows) => rows.push_value(value),
            Values::Real(rows) => rows.push_value(value as f64),
            Values::Text(_) => return Err(E::custom(MIXED)),
        }
        Ok(())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        if let Values::Whole(rows) = self.values {
            *self.values = Values::Real(std::mem::take(rows).map(|whole| whole as f64));
        }
        let Values::Real(rows) = self.values else { return Err(E::custom(MIXED)) };
        rows.push_value(value);
        Ok(())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<(), E> {
        match self.values {
            Values::Text(texts) if !self.in_row => texts.push(value.to_owned()),
            Values::Whole(rows) if rows.is_empty() && !self.in_row => {
                *self.values = Values::Text(vec![value.to_owned()])
            }
            _ => return Err(E::custom(MIXED)),
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut row: A) -> Result<(), A::Error> {
        if self.in_row || matches!(self.values, Values::Text(_)) {
            return Err(A::Error::custom(MIXED));
        }
        while row.next_element_seed(Any(Entry { values: self.values, in_row: true }))?.is_some() {}
        Ok(())
    }
}
