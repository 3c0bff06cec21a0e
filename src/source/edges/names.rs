//! Numbers the names of nodes or of graphs in order of first appearance.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use crate::source::tables::Cells;
use crate::source::{numbers, values};

/// What R, pandas, databases and spreadsheets write for a missing number.
const MISSING: [&str; 9] = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-"];

/// Stands for a name that has no number.
pub(super) const NONE: u32 = u32::MAX;

pub(super) struct Names {
    /// Each as it was first spelled.
    pub names: Vec<String>,
    /// For names that are numbers below `small`, or else [`NONE`]. Hashing them would take most of the time.
    by_number: Vec<u32>,
    small: u32,
    /// By a 128-bit hash of the name. A key that is in the table itself saves a cache miss.
    by_hash: FxHashMap<Key, u32>,
    /// The memory that the names take.
    pub bytes: usize,
}

type Key = [u64; 2];

fn key(name: &[u8]) -> Key {
    bytemuck::cast(xxh3_128(name))
}

impl Names {
    /// For a table of about `size` bytes.
    pub fn new(size: Option<u64>) -> Self {
        let small = size.map_or(1 << 22, |size| size.saturating_mul(4).min(1 << 25) as u32);
        Self { names: Vec::new(), by_number: Vec::new(), small, by_hash: FxHashMap::default(), bytes: 0 }
    }

    /// The numbers of the names in `columns`, row by row. Those of names that are no good are [`NONE`], and `fail` is
    /// told their row and the cause.
    pub fn of_columns<const N: usize>(
        &mut self,
        cells: &Cells,
        columns: [usize; N],
        numbers: &mut Vec<[u32; N]>,
        mut fail: impl FnMut(usize, String),
    ) {
        // Looking all names up before adding any lets their cache misses overlap.
        let start = numbers.len();
        let mut keys = Vec::new();
        numbers.resize(start + cells.len(), [NONE; N]);
        let numbers = &mut numbers[start..];
        for (row, numbers) in cells.rows().zip(&mut *numbers) {
            for (number, column) in numbers.iter_mut().zip(columns) {
                *number = row.small_number(column).unwrap_or(NONE);
            }
        }
        for number in numbers.as_flattened_mut() {
            *number = self.by_number.get(*number as usize).copied().unwrap_or(NONE);
        }
        let unknown = |numbers: &[[u32; N]]| -> Vec<usize> {
            numbers.as_flattened().iter().enumerate().filter(|(_, number)| **number == NONE).map(|(at, _)| at).collect()
        };
        let row = |at: usize| cells.get(at / N).expect("each row has its numbers");
        let places = unknown(numbers);
        if !self.by_hash.is_empty() {
            keys.extend(places.iter().map(|&at| key(row(at).cell(columns[at % N]))));
        }
        let numbers = numbers.as_flattened_mut();
        for (&at, key) in places.iter().zip(&keys) {
            numbers[at] = self.by_hash.get(key).copied().unwrap_or(NONE);
        }
        for at in places {
            if numbers[at] == NONE {
                match self.number(row(at).cell(columns[at % N])) {
                    Ok(number) => numbers[at] = number,
                    Err(cause) => fail(at / N, cause),
                }
            }
        }
    }

    pub fn number(&mut self, name: &[u8]) -> Result<u32, String> {
        if let Some(small) = numbers::plain_digits(name, name.len()).filter(|&number| number < self.small) {
            let small = small as usize;
            if small >= self.by_number.len() {
                self.by_number.resize((small + 1).next_power_of_two().max(64), NONE);
            }
            if self.by_number[small] == NONE {
                self.by_number[small] = self.add(values::text(name)?);
            }
            return Ok(self.by_number[small]);
        }
        let own = key(name);
        if let Some(&number) = self.by_hash.get(&own) {
            return Ok(number);
        }
        if name.is_empty() {
            return Err("a node has no name".to_owned());
        }
        let text = values::text(name)?;
        let number = match (numbers::without_point(name), values::composed(text)) {
            (Some(whole), _) => self.number(whole.as_bytes())?,
            (None, Cow::Owned(composed)) => match self.by_hash.get(&key(composed.as_bytes())) {
                Some(&number) => number,
                None => {
                    let number = self.add(text);
                    self.by_hash.insert(key(composed.as_bytes()), number);
                    number
                }
            },
            (None, Cow::Borrowed(_)) => self.add(text),
        };
        self.by_hash.insert(own, number);
        Ok(number)
    }

    fn add(&mut self, name: &str) -> u32 {
        self.bytes += name.len() + size_of::<String>();
        self.names.push(name.to_owned());
        self.names.len() as u32 - 1
    }
}

/// The first of `names` that marks a missing value, if all others are numbers.
pub(super) fn missing(names: &[String]) -> Option<usize> {
    let is_word = |name: &&String| !name.as_bytes()[0].is_ascii_digit();
    let is_marker = |word: &String| MISSING.iter().any(|marker| word.eq_ignore_ascii_case(marker));
    let first = names.iter().position(|name| is_word(&name))?;
    (names[first..].iter().filter(is_word).all(is_marker) && !names.iter().all(|name| is_word(&name))).then_some(first)
}

/// The number of the graph that `cell` names.
pub(super) fn graph(ids: &mut Names, cell: &[u8]) -> Result<u32, String> {
    if cell.is_empty() { Err("the row names no graph".to_owned()) } else { ids.number(cell) }
}
