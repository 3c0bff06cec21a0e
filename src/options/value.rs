//! Options as they were typed, and the bridge from that text to serde.
//!
//! Every single value is text, so that a number may come from a command line or from a variable. The type that is asked
//! for decides how it is read. No message repeats a value, which may be a secret.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};
use serde::forward_to_deserialize_any;

use super::error::OptionError;

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Text(String),
    List(Vec<Value>),
    Table(Vec<Entry>),
}

/// A key and its value.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    /// Where it stands, if it is in a file.
    pub line: usize,
    pub value: Value,
}

impl Value {
    /// The value as it would be typed on a command line. `None` for a table.
    pub fn spelled(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::List(items) => Some(items.iter().map(Self::spelled).collect::<Option<Vec<_>>>()?.join(",")),
            Self::Table(_) => None,
        }
    }

    fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    fn parse<T: FromStr>(&self, what: &str) -> Result<T, Misread> {
        self.text().and_then(|text| text.trim().parse().ok()).ok_or_else(|| Misread::expected(what))
    }
}

/// Reads the struct `T` from those of `entries` that are its fields, and adds the names of its fields to `known`.
pub(crate) fn read<T: DeserializeOwned>(entries: &[Entry], known: &mut Vec<&'static str>) -> Result<T, OptionError> {
    serde_path_to_error::deserialize(Fields { entries, known }).map_err(|error| {
        let option = error.path().iter().next().map(ToString::to_string).unwrap_or_default();
        match error.into_inner() {
            Misread::Invalid(cause) => OptionError::Invalid { option, cause },
            Misread::Missing(option) => OptionError::Missing { option: option.into() },
        }
    })
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Misread {
    #[error("{0}")]
    Invalid(String),
    #[error("`{0}` is needed")]
    Missing(&'static str),
}

impl Misread {
    fn expected(what: impl Display) -> Self {
        Self::Invalid(format!("expected {what}"))
    }
}

impl de::Error for Misread {
    fn custom<T: Display>(message: T) -> Self {
        Self::Invalid(message.to_string())
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::expected(expected)
    }

    fn invalid_value(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::expected(expected)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }
}

/// Gives a struct its own fields alone, so that several structs can share one list of entries.
struct Fields<'a> {
    entries: &'a [Entry],
    known: &'a mut Vec<&'static str>,
}

impl<'de> Deserializer<'de> for Fields<'_> {
    type Error = Misread;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        Err(Misread::expected(&visitor as &dyn Expected))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misread> {
        self.known.extend(fields);
        let own = self.entries.iter().filter(|entry| fields.contains(&entry.key.as_str()));
        visitor.visit_map(MapDeserializer::new(own.map(|entry| (entry.key.as_str(), entry.value.clone()))))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Misread> for Value {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Methods of a deserialiser that parse the text as the type that the visitor's method takes.
macro_rules! parsed {
    ($visit:ident, $what:literal: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
            visitor.$visit(self.parse($what)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Value {
    type Error = Misread;

    /// For a type that takes either a number or a name.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        match self {
            Self::Text(text) => match (text.trim().parse(), text.trim().parse()) {
                (Ok(whole), _) => visitor.visit_u64(whole),
                (_, Ok(number)) => visitor.visit_f64(number),
                _ => visitor.visit_string(text),
            },
            Self::List(items) => visitor.visit_seq(SeqDeserializer::new(items.into_iter())),
            Self::Table(_) => Err(Misread::expected("a value or a list")),
        }
    }

    parsed!(visit_bool, "true or false": deserialize_bool);
    parsed!(visit_i64, "a whole number": deserialize_i32 deserialize_i64);
    parsed!(visit_u64, "a whole number that is not negative": deserialize_u16 deserialize_u32 deserialize_u64);
    parsed!(visit_f64, "a number": deserialize_f64);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        let text = self.text().filter(|text| !text.is_empty());
        visitor.visit_str(text.ok_or_else(|| Misread::expected("one text that is not empty"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        visitor.visit_some(self)
    }

    /// One text is a list too, with commas between its items.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misread> {
        let Self::Text(text) = self else { return self.deserialize_any(visitor) };
        visitor.visit_seq(SeqDeserializer::new(text.split(',').map(|item| Self::Text(item.trim().into()))))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misread> {
        let text = self.text().unwrap_or_default();
        match variants.iter().find(|variant| variant.eq_ignore_ascii_case(text)) {
            Some(&variant) => visitor.visit_enum(variant.into_deserializer()),
            None => Err(Misread::expected(format_args!("one of {}", variants.join(", ")))),
        }
    }

    forward_to_deserialize_any! {
        i8 i16 u8 f32 char bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct map struct identifier
        ignored_any
    }
}
