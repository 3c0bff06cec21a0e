//! What a table says of a graph in the columns that have no role: candidates for targets, splits and groups.

use std::fmt;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

/// The most digits of a whole number that a float is sure to keep.
const EXACT_DIGITS: usize = 15;

/// Whether `text` is what R, pandas, databases and spreadsheets write for a missing value. `None` and `Na` may be classes.
pub(crate) fn is_missing(text: &str) -> bool {
    ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "\\N"].contains(&text) || text.eq_ignore_ascii_case("nan")
}

/// A cell of such a column.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Property {
    /// An empty cell, a null, `NA` or `NaN`.
    #[default]
    Missing,
    /// A finite number.
    Number(f64),
    /// Anything else.
    Text(String),
}

impl Property {
    /// What a cell says. Digits that a number would not give back, such as `007` or a long id, stay text.
    ///
    /// ```
    /// # use entrotree::graph::Property;
    /// assert_eq!(Property::parse("-1.50"), Property::Number(-1.5));
    /// assert_eq!(Property::parse("007"), Property::Text("007".into()));
    /// assert_eq!(Property::parse("NA"), Property::Missing);
    /// ```
    pub fn parse(text: &str) -> Self {
        let cell = text.trim_ascii();
        let digits = cell.trim_start_matches(['-', '+']);
        let is_code = digits.bytes().all(|byte| byte.is_ascii_digit())
            && (digits.len() > EXACT_DIGITS || digits.len() > 1 && digits.starts_with('0'));
        match fast_float2::parse::<f64, _>(cell) {
            Ok(number) if number.is_finite() && !is_code => Self::Number(number),
            _ if is_missing(cell) => Self::Missing,
            _ => Self::Text(text.to_owned()),
        }
    }
}

/// The shortest text that [`Property::parse`] reads as the same value.
impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => Ok(()),
            Self::Number(number) if *number == 0.0 || (1e-5..1e15).contains(&number.abs()) => write!(f, "{number}"),
            Self::Number(number) => write!(f, "{number:e}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// One graph's cells, by the names of their columns. No model reads them as features.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties {
    /// Shared by the rows of a table.
    names: Arc<[String]>,
    values: Vec<Property>,
}

impl Properties {
    /// A value for each of `names`. Those that are left out at the end are missing.
    pub fn new(names: Arc<[String]>, mut values: Vec<Property>) -> Self {
        values.resize(names.len(), Property::Missing);
        Self { names, values }
    }

    /// The columns' names, as the source spells them.
    pub fn names(&self) -> &Arc<[String]> {
        &self.names
    }

    /// Each column's name and value, in the source's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property)> {
        self.names.iter().map(String::as_str).zip(&self.values)
    }

    /// The value in the column `name`, if there is one.
    pub fn get(&self, name: &str) -> Option<&Property> {
        self.iter().find_map(|(own, value)| (own == name).then_some(value))
    }

    /// Whether there is no column.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// `names`, where a repeat of `a` is `a.1`, as in pandas.
    pub(crate) fn distinct(names: impl IntoIterator<Item = String>) -> Arc<[String]> {
        let mut names: Vec<_> = names.into_iter().collect();
        if names.iter().collect::<FxHashSet<_>>().len() < names.len() {
            let mut taken: FxHashSet<_> = names.iter().cloned().collect();
            let mut repeats = FxHashMap::default();
            for name in &mut names {
                let count = repeats.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
                if *count > 0 {
                    while !taken.insert(format!("{name}.{count}")) {
                        *count += 1;
                    }
                    *name = format!("{name}.{count}");
                }
            }
        }
        names.into()
    }

    /// Saves memory where both have the same names.
    pub(crate) fn share_names(&mut self, other: &Self) {
        if !self.is_empty() && !Arc::ptr_eq(&self.names, &other.names) && self.names == other.names {
            self.names = other.names.clone();
        }
    }

    /// Adds the columns of `other`, which replace those of the same names.
    pub(crate) fn overlay(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if !other.is_empty() {
            let replaced: FxHashSet<_> = other.names.iter().map(String::as_str).collect();
            let all = self.iter().filter(|(name, _)| !replaced.contains(name)).chain(other.iter());
            *self = all.map(|(name, value)| (name.to_owned(), value.clone())).collect();
        }
    }
}

/// A repeat of the name `a` becomes `a.1`.
impl FromIterator<(String, Property)> for Properties {
    fn from_iter<I: IntoIterator<Item = (String, Property)>>(cells: I) -> Self {
        let (names, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        if names.is_empty() { Self::default() } else { Self { names: Self::distinct(names), values } }
    }
}
