//! One `[kind.name]` table of a pipeline file. Structs take their fields from it, and what is left over is a mistake.

use serde::de::DeserializeOwned;

use super::mistake::Mistake;
use crate::options::{self, Entry, OptionError, Value};

pub struct Section {
    /// Such as `sinks.table`.
    pub title: String,
    pub name: String,
    pub line: usize,
    entries: Vec<Entry>,
    /// The keys that have been asked for.
    known: Vec<&'static str>,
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

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Lets keys be written as on the command line too, such as `C` and `batch-size`.
    pub fn ignore_spelling(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.key = entry.key.to_lowercase().replace('-', "_"));
    }

    /// Reads the keys that are fields of `T`.
    pub fn read<T: DeserializeOwned>(&mut self) -> Result<T, Mistake> {
        options::read(&self.entries, &mut self.known).map_err(|error| self.mistake(error))
    }

    /// A key's value as it stands, for one whose own keys are not ours.
    pub fn raw(&mut self, key: &'static str) -> Option<Value> {
        self.known.push(key);
        self.entries.iter().find(|entry| entry.key == key).map(|entry| entry.value.clone())
    }

    /// Makes a field that has been read a mistake after all.
    pub fn forbid(&mut self, key: &str) {
        self.known.retain(|known| *known != key);
    }

    pub fn finish(&self) -> Result<(), Mistake> {
        let Some(Entry { key, line, .. }) = self.unknown().next() else { return Ok(()) };
        Err(Mistake::new(*line, format!("[{}] has no key `{key}`; it takes {}", self.title, self.known.join(", "))))
    }

    pub fn wrong(&self, key: &str, cause: impl std::fmt::Display) -> Mistake {
        Mistake::new(self.line_of(key), format!("`{key}` in [{}]: {cause}", self.title))
    }

    /// Puts an error on its line. That of a missing key is the line of a key that looks like a slip for it.
    pub fn mistake(&self, error: OptionError) -> Mistake {
        let title = &self.title;
        match &error {
            OptionError::Invalid { option, cause } => self.wrong(option, cause),
            OptionError::Misplaced { option, .. } => Mistake::new(self.line_of(option), format!("[{title}]: {error}")),
            OptionError::Missing { option } => {
                let distance = |entry: &Entry| strsim::damerau_levenshtein(&entry.key.to_lowercase(), option);
                match self.unknown().find(|entry| distance(entry) <= 1 + option.len() / 5) {
                    Some(Entry { key, line, .. }) => {
                        Mistake::new(*line, format!("[{title}] has no key `{key}`, and needs `{option}`"))
                    }
                    None => Mistake::new(self.line, format!("[{title}] needs `{option}`")),
                }
            }
        }
    }

    fn unknown(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !self.known.contains(&entry.key.as_str()))
    }

    /// The line of a key, or else that of the section.
    fn line_of(&self, key: &str) -> usize {
        self.entries.iter().find(|entry| entry.key == key).map_or(self.line, |entry| entry.line)
    }
}
