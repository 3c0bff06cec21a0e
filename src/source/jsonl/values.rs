//! Parses the keys of JSON objects, and values that are numbers, text or lists of them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::graph::Rows;
use crate::table::{Fields, Scalar, Summary, Values};

/// The names that mean nothing here.
#[derive(Default)]
pub(super) struct Ignored(pub BTreeSet<String>);

impl Ignored {
    pub fn add(&mut self, name: &str) {
        if !Fields::is_incidental(name) && !self.0.contains(name) {
            self.0.insert(name.to_owned());
        }
    }

    pub fn note(self, summary: &mut Summary) {
        self.0.iter().for_each(|name| summary.note(format!("ignored the field {name:?}")));
    }
}

/// An object's key as it was written.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Key<'_> {
    pub fn lower(&self) -> Cow<'_, str> {
        if self.0.bytes().any(|byte| byte.is_ascii_uppercase()) {
            self.0.to_lowercase().into()
        } else {
            self.0[..].into()
        }
    }
}

/// An object's entries, in order.
pub(super) struct Entries<T>(pub Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// An object's next key, in lower case.
pub(super) fn next_name<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Cow<'de, str>>, A::Error> {
    let lower =
        |Key(key)| if key.bytes().any(|byte| byte.is_ascii_uppercase()) { key.to_lowercase().into() } else { key };
    Ok(map.next_key()?.map(lower))
}

/// Lets a visitor be the seed of a value of any JSON type.
pub(super) struct Any<V>(pub V);

impl<'de, V: Visitor<'de>> DeserializeSeed<'de> for Any<V> {
    type Value = V::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        deserializer.deserialize_any(self.0)
    }
}

/// Any other field's value. Null is as good as absent.
pub(super) struct Value;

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
        let mut column = Column::default();
        while list.next_element_seed(&mut column)?.is_some() {}
        Ok(Some(Scalar::List(column.0)))
    }
}

/// A list in the making. As a seed, it takes one more entry.
pub(super) struct Column(pub Values);

impl Default for Column {
    fn default() -> Self {
        Self(Values::Whole(Rows::with_capacity(32)))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Column {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(Entry { values: &mut self.0, in_row: false })?;
        match &mut self.0 {
            Values::Whole(rows) => rows.end_row(),
            Values::Real(rows) => rows.end_row(),
            Values::Text(_) => {}
        }
        Ok(())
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
