//! Structs whose fields are options, with a table that describes them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::OptionError;
use crate::choice::Choice;

/// One option, as front ends show and check it.
#[derive(Clone, Copy)]
pub(crate) struct OptionInfo {
    pub name: &'static str,
    pub help: &'static str,
    pub shape: Shape,
    /// The heading that it is listed under.
    pub group: Option<&'static str>,
    /// What stands for its value in the help.
    pub value: &'static str,
    /// In words, since it may depend on the model and the data.
    pub default: &'static str,
    pub range: Option<Range>,
    /// The names that it takes, each with its help.
    pub choices: fn() -> Vec<(&'static str, &'static str)>,
}

impl OptionInfo {
    pub const PLAIN: Self = Self {
        name: "",
        help: "",
        shape: Shape::One,
        group: None,
        value: "",
        default: "",
        range: None,
        choices: Vec::new,
    };
}

pub(crate) fn names_of<T: Choice>() -> Vec<(&'static str, &'static str)> {
    T::VARIANTS.iter().map(|variant| (variant.name(), variant.get_documentation().unwrap_or_default())).collect()
}

/// How many values an option takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Flag,
    One,
    List,
}

/// A type whose default means that the option was not given.
pub(crate) trait OptionType {
    const SHAPE: Shape;
}

impl OptionType for bool {
    const SHAPE: Shape = Shape::Flag;
}

impl<T> OptionType for Option<T> {
    const SHAPE: Shape = Shape::One;
}

impl<T> OptionType for Vec<T> {
    const SHAPE: Shape = Shape::List;
}

/// The numbers that an option takes, bounds included.
#[derive(Clone, Copy)]
pub(crate) enum Range {
    Whole(u64, u64),
    AtLeast(u64),
    Real { least: f64, most: f64, in_words: &'static str },
}

impl Range {
    pub fn contains(self, number: f64) -> bool {
        match self {
            Self::Whole(least, most) => (least as f64..=most as f64).contains(&number),
            Self::AtLeast(least) => number >= least as f64,
            Self::Real { least, most, .. } => (least..=most).contains(&number),
        }
    }

    /// What to tell of a number outside it.
    pub fn expected(self) -> String {
        match self {
            Self::Whole(least, most) => format!("expected a whole number from {least} to {most}"),
            Self::AtLeast(least) => format!("expected a whole number of at least {least}"),
            Self::Real { in_words, .. } => format!("expected {in_words}"),
        }
    }

    /// Names such as `dense` pass. A number that is not finite is serialised as null.
    fn allows(self, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().all(|item| self.allows(item)),
            Value::String(_) => true,
            other => other.as_f64().is_some_and(|number| self.contains(number)),
        }
    }
}

/// A struct that [`options!`] declared.
pub(crate) trait Options: Default + Serialize + DeserializeOwned {
    const ALL: &[OptionInfo];

    fn check_ranges(&self) -> Result<(), OptionError> {
        let values = fields(self);
        for option in Self::ALL {
            if let Some((range, value)) = option.range.zip(values.get(option.name))
                && !range.allows(value)
            {
                return Err(OptionError::invalid(option.name, range.expected()));
            }
        }
        Ok(())
    }
}

/// A struct's fields by name, as they are serialised.
pub(crate) fn fields(options: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(options) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

/// The fields that differ from their defaults. A field that is added later does not change this.
pub(crate) fn given<T: Default + Serialize>(options: &T) -> Map<String, Value> {
    let defaults = fields(&T::default());
    fields(options).into_iter().filter(|(name, value)| defaults.get(name) != Some(value)).collect()
}

/// Declares a struct of options. Each field has a line of help, and in braces any other fields of its [`OptionInfo`].
/// Options that are not given are left out of the serialised form.
macro_rules! options {
    (
        $(#[$about:meta])*
        pub struct $name:ident {
            $(
                #[doc = $help:literal]
                $field:ident: $type:ty { $($key:ident: $value:expr),* $(,)? }
            )*
        }
    ) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $(
                #[doc = $help]
                #[serde(skip_serializing_if = "is_unset")]
                pub $field: $type,
            )*
        }

        fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
            *value == T::default()
        }

        impl $crate::options::Options for $name {
            const ALL: &[$crate::options::OptionInfo] = &[$(
                $crate::options::OptionInfo {
                    name: stringify!($field),
                    help: $help.trim_ascii(),
                    shape: <$type as $crate::options::OptionType>::SHAPE,
                    $($key: $value,)*
                    ..$crate::options::OptionInfo::PLAIN
                },
            )*];
        }
    };
}

pub(crate) use options;
