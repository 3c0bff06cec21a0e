//! The library's choices as clap takes them.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::choice::Choice;

/// Parses the name of one of `T`'s variants, and lists them in the help.
pub fn choice<T: Choice>() -> impl TypedValueParser<Value = T> {
    let described = |variant: &T| PossibleValue::new(variant.name()).help(variant.get_documentation());
    PossibleValuesParser::new(T::VARIANTS.iter().map(described))
        .map(|name| T::named(&name).expect("clap has checked the name"))
}
