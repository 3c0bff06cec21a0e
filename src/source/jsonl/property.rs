//! Parses the value of a field that has no meaning of its own.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::values::Entries;
use crate::graph::Property;

pub(super) enum Extra {
    Cell(Property),
    /// An object's entries that are cells.
    Object(Vec<(String, Property)>),
    List,
}

impl<'de> Deserialize<'de> for Extra {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Extra;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Extra, E> {
        Ok(Extra::Cell(Property::Missing))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Extra, E> {
        Ok(Extra::Cell(Property::Text(value.to_string())))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Extra, E> {
        Ok(Extra::Cell(Property::parse(&value.to_string())))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Extra, E> {
        Ok(Extra::Cell(Property::parse(&value.to_string())))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Extra, E> {
        Ok(Extra::Cell(Property::Number(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Extra, E> {
        Ok(Extra::Cell(Property::parse(value)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Extra, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Extra::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Extra, A::Error> {
        let Entries(entries) = Entries(Vec::new()).visit_map(map)?;
        let cell = |(name, value)| if let Extra::Cell(cell) = value { Some((name, cell)) } else { None };
        Ok(Extra::Object(entries.into_iter().filter_map(cell).collect()))
    }
}
