//! From TOML to entries with their lines, with `${NAME}` in texts replaced from the environment.

use toml::de::{DeTable, DeValue};

use super::mistake::Mistake;
use crate::options::{Entry, Value};

/// Replaces `${NAME}` and `${NAME:-default}`. `$${` stands for `${`.
fn expand(mut text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded = expanded + before + "${";
            text = rest;
            continue;
        }
        let (inside, after) =
            rest.split_once('}').ok_or("`${` has no closing brace; write `$${` for the signs alone")?;
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let value = std::env::var(name).ok().filter(|value| default.is_none() || !value.is_empty());
        let value = value.as_deref().or(default).ok_or(format!("the environment variable {name} is not set"))?;
        expanded = expanded + before + value;
        text = after;
    }
    Ok(expanded + text)
}

/// The top-level entries of a TOML document, in the order in which they stand.
pub fn parse(text: &str) -> Result<Vec<Entry>, Mistake> {
    let ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_of = |at: usize| ends.partition_point(|&end| end < at) + 1;
    // Only the message is shown, because the line that the parser would quote may hold a secret.
    let invalid =
        |error: toml::de::Error| Mistake::new(error.span().map_or(1, |span| line_of(span.start)), error.message());
    entries(DeTable::parse(text).map_err(invalid)?.get_ref(), &line_of)
}

fn entries(table: &DeTable, line_of: &dyn Fn(usize) -> usize) -> Result<Vec<Entry>, Mistake> {
    let mut pairs = Vec::from_iter(table);
    pairs.sort_by_key(|(key, _)| key.span().start);
    let entry = |(key, value): (&toml::Spanned<toml::de::DeString>, &toml::Spanned<DeValue>)| {
        let line = line_of(key.span().start);
        Ok(Entry { key: key.get_ref().to_string(), line, value: convert(value.get_ref(), line, line_of)? })
    };
    pairs.into_iter().map(entry).collect()
}

fn convert(value: &DeValue, line: usize, line_of: &dyn Fn(usize) -> usize) -> Result<Value, Mistake> {
    Ok(match value {
        DeValue::String(text) => Value::Text(expand(text).map_err(|cause| Mistake::new(line, cause))?),
        DeValue::Integer(number) => {
            let number = i64::from_str_radix(number.as_str(), number.radix());
            Value::Text(number.map_err(|error| Mistake::new(line, error))?.to_string())
        }
        DeValue::Float(number) => Value::Text(number.as_str().to_owned()),
        DeValue::Boolean(flag) => Value::Text(flag.to_string()),
        DeValue::Datetime(time) => Value::Text(time.to_string()),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| convert(item.get_ref(), line, line_of)).collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => Value::Table(entries(table, line_of)?),
    })
}
