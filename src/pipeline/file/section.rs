//! One `[kind.name]` table of a pipeline file, whose keys are taken one by one. What is left over is a mistake.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use crate::choice::Choice;
use toml::de::{DeTable, DeValue};

use super::Mistake;

/// A TOML value, with `${NAME}` in its texts replaced from the environment.
#[derive(Clone, Debug)]
pub enum Value {
    Text(String),
    Number(String),
    Flag(bool),
    List(Vec<Value>),
    Table(Vec<Entry>),
}

/// A key and its value.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Value,
}

impl Value {
    /// The value as it would be typed on a command line. `None` for a table.
    pub fn spelled(&self) -> Option<String> {
        match self {
            Self::Text(text) | Self::Number(text) => Some(text.clone()),
            Self::Flag(flag) => Some(flag.to_string()),
            Self::List(items) => Some(items.iter().map(Self::spelled).collect::<Option<Vec<_>>>()?.join(",")),
            Self::Table(_) => None,
        }
    }
}

/// Replaces `${NAME}` and `${NAME:-default}`. `$${` stands for `${`.
fn expand(mut text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            (expanded, text) = (expanded + before + "${", rest);
            continue;
        }
        let (inside, after) =
            rest.split_once('}').ok_or("`${` has no closing brace; write `$${` for the signs alone")?;
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let value = std::env::var(name).ok().filter(|value| default.is_none() || !value.is_empty());
        let value = value.as_deref().or(default).ok_or(format!("the environment variable {name} is not set"))?;
        (expanded, text) = (expanded + before + value, after);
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
            Value::Number(number.map_err(|error| Mistake::new(line, error))?.to_string())
        }
        DeValue::Float(number) => Value::Number(number.as_str().to_owned()),
        DeValue::Boolean(flag) => Value::Flag(*flag),
        DeValue::Datetime(time) => Value::Text(time.to_string()),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| convert(item.get_ref(), line, line_of)).collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => Value::Table(entries(table, line_of)?),
    })
}

pub struct Section {
    /// Such as `sinks.table`.
    pub title: String,
    pub name: String,
    pub line: usize,
    entries: Vec<Entry>,
    /// The keys that have been asked for, and the lines of those that were there.
    known: Vec<(&'static str, Option<usize>)>,
}

impl Section {
    pub fn new(kind: &str, Entry { key: name, line, value }: Entry) -> Result<Self, Mistake> {
        let Value::Table(entries) = value else {
            return Err(Mistake::new(line, format!("`{name}` needs a named section: write [{kind}.NAME] above it")));
        };
        if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter)) {
            return Err(Mistake::new(line, format!("the name {name:?} may hold only letters, digits, `_` and `-`")));
        }
        Ok(Self { title: format!("{kind}.{name}"), name, line, entries, known: Vec::new() })
    }

    /// The line of a key that has been taken, or else that of the section.
    pub fn line_of(&self, key: &str) -> usize {
        self.known.iter().find_map(|&(known, line)| line.filter(|_| known == key)).unwrap_or(self.line)
    }

    pub fn wrong(&self, key: &str, cause: impl std::fmt::Display) -> Mistake {
        Mistake::new(self.line_of(key), format!("`{key}` in [{}]: {cause}", self.title))
    }

    pub fn take(&mut self, key: &'static str) -> Option<Value> {
        let entry = self.entries.iter().position(|entry| entry.key == key).map(|at| self.entries.remove(at));
        self.known.push((key, entry.as_ref().map(|entry| entry.line)));
        entry.map(|entry| entry.value)
    }

    /// Reads a single value from its spelling, so that a number or a flag may come from the environment.
    fn read<T>(
        &mut self,
        key: &'static str,
        what: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Mistake> {
        let Some(value) = self.take(key) else { return Ok(None) };
        let spelled = value.spelled().filter(|_| !matches!(value, Value::List(_)));
        spelled.and_then(|text| parse(&text)).map(Some).ok_or_else(|| self.wrong(key, format!("expected {what}")))
    }

    /// Turns the lack of `key` into a mistake, on the line of a key that looks like a slip for it if there is one.
    pub fn need<T>(&self, key: &str, value: Option<T>) -> Result<T, Mistake> {
        let is_slip = |entry: &&Entry| strsim::damerau_levenshtein(&entry.key.to_lowercase(), key) <= 1 + key.len() / 5;
        value.ok_or_else(|| match self.entries.iter().find(is_slip) {
            Some(slip) => {
                Mistake::new(slip.line, format!("[{}] has no key `{}`, and needs `{key}`", self.title, slip.key))
            }
            None => Mistake::new(self.line, format!("[{}] needs `{key}`", self.title)),
        })
    }

    pub fn text(&mut self, key: &'static str) -> Result<Option<String>, Mistake> {
        self.read(key, "one text that is not empty", |text| Some(text.to_owned()).filter(|text| !text.is_empty()))
    }

    pub fn needed_text(&mut self, key: &'static str) -> Result<String, Mistake> {
        self.text(key).and_then(|text| self.need(key, text))
    }

    pub fn path(&mut self, key: &'static str) -> Result<Option<PathBuf>, Mistake> {
        Ok(self.text(key)?.map(PathBuf::from))
    }

    pub fn flag(&mut self, key: &'static str) -> Result<Option<bool>, Mistake> {
        self.read(key, "true or false", |text| text.parse().ok())
    }

    pub fn whole(&mut self, key: &'static str, range: RangeInclusive<u64>) -> Result<Option<u64>, Mistake> {
        let what = format!("a whole number from {} to {}", range.start(), range.end());
        self.read(key, &what, |text| text.parse().ok().filter(|number| range.contains(number)))
    }

    pub fn positive(&mut self, key: &'static str) -> Result<Option<f64>, Mistake> {
        self.read(key, "a positive number", |text| {
            text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0)
        })
    }

    pub fn seconds(&mut self, key: &'static str) -> Result<Option<Duration>, Mistake> {
        Ok(self.positive(key)?.map(|seconds| Duration::from_secs_f64(seconds.min(1e9))))
    }

    pub fn choice<T: Choice>(&mut self, key: &'static str) -> Result<Option<T>, Mistake> {
        self.read(key, &format!("one of {}", T::names().join(", ")), T::named)
    }

    /// The keys that have not been taken.
    pub fn rest(&mut self) -> Vec<Entry> {
        std::mem::take(&mut self.entries)
    }

    pub fn finish(&self) -> Result<(), Mistake> {
        let Some(Entry { key, line, .. }) = self.entries.first() else { return Ok(()) };
        let known: Vec<_> = self.known.iter().map(|known| known.0).collect();
        Err(Mistake::new(*line, format!("[{}] has no key `{key}`; it takes {}", self.title, known.join(", "))))
    }
}
