//! Parses a JSON object straight into a graph's fields.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor};

use super::edges::List;
use super::names::Names;
use super::property::Extra;
use super::values::{Any, Ignored, Key, Value};
use crate::table::{Fields, Rules, Scalar};

/// One line.
pub(super) struct Line<'a> {
    pub rules: &'a Rules,
    pub fields: &'a mut Fields,
    pub names: &'a mut Names,
    pub ignored: &'a mut Ignored,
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
        let Self { rules, fields, names, ignored } = self;
        while let Some(key) = map.next_key::<Key>()? {
            let written = key.lower();
            let name = rules.field(&written).unwrap_or_default();
            if matches!(name, "edges" | "links" | "nodes") {
                map.next_value_seed(Any(List { of_edges: name != "nodes", fields, names, ignored }))?;
            } else if name == "graph" {
                match map.next_value()? {
                    inner @ serde_json::Value::Object(_) => {
                        Line { rules, fields, names, ignored }.deserialize(inner).map_err(A::Error::custom)?
                    }
                    _ => ignored.add(&written),
                }
            } else if Fields::SCALARS.contains(&name) {
                if let Some(value) = map.next_value_seed(Any(Value))? {
                    fields.set_scalar(name, value).map_err(A::Error::custom)?;
                }
            } else if Fields::LISTS.contains(&name) {
                match map.next_value_seed(Any(Value))? {
                    Some(Scalar::List(values)) => fields.set_list(name, values).map_err(A::Error::custom)?,
                    Some(_) => return Err(A::Error::custom(format!("`{name}` is not a list"))),
                    None => {}
                }
            } else if rules.ignores(&written) || Fields::is_incidental(name) {
                map.next_value::<IgnoredAny>()?;
            } else {
                match map.next_value()? {
                    Extra::Cell(value) => fields.properties.push((key.0.to_string(), value)),
                    Extra::Object(cells) if name == Fields::PROPERTIES => fields.properties.extend(cells),
                    _ => ignored.add(&written),
                }
            }
        }
        Ok(())
    }
}
