//! Numbers an edge list's nodes in order of first appearance.

use rustc_hash::FxHashMap;

use super::graph::text;
use crate::graph::{GraphError, MAX_NODES};
use crate::source::numbers;

/// What R, pandas, databases and spreadsheets write for a missing number.
const MISSING: [&str; 9] = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-"];

pub(super) struct Names {
    pub names: Vec<String>,
    /// For names that are small numbers, one more than the node, or 0. Hashing them would take most of the time.
    by_number: Vec<u32>,
    /// Names of up to 15 bytes, and their length. A key that is in the table itself saves a cache miss.
    by_short: FxHashMap<[u64; 2], u32>,
    by_long: FxHashMap<Box<[u8]>, u32>,
}

impl Names {
    /// For a file of `bytes` bytes.
    pub fn new(bytes: usize) -> Self {
        let (by_short, by_long) = Default::default();
        Self { names: Vec::new(), by_number: vec![0; bytes.min(1 << 26)], by_short, by_long }
    }

    #[inline(always)]
    pub fn of_number(&mut self, number: u32, name: &[u8]) -> Result<u32, String> {
        match self.by_number.get(number as usize) {
            _ if name.len() > 1 && name[0] == b'0' => self.of_text(name),
            None => self.of_text(name),
            Some(0) => {
                self.by_number[number as usize] = self.names.len() as u32 + 1;
                self.add(name)
            }
            Some(next) => Ok(next - 1),
        }
    }

    #[inline(never)]
    fn of_text(&mut self, name: &[u8]) -> Result<u32, String> {
        let short = (name.len() < 16).then(|| {
            let mut key = [name.len() as u8; 16];
            key[..name.len()].copy_from_slice(name);
            bytemuck::cast(key)
        });
        if let Some(&node) = short.map_or_else(|| self.by_long.get(name), |key| self.by_short.get(&key)) {
            return Ok(node);
        }
        let node = match numbers::without_point(name) {
            Some(number) => self.node(number.as_bytes())?,
            None => self.add(name)?,
        };
        match short {
            Some(key) => self.by_short.insert(key, node),
            None => self.by_long.insert(name.into(), node),
        };
        Ok(node)
    }

    pub fn node(&mut self, name: &[u8]) -> Result<u32, String> {
        if name.len() <= 8 && !name.is_empty() && name.iter().all(u8::is_ascii_digit) {
            self.of_number(name.iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0')), name)
        } else {
            self.of_text(name)
        }
    }

    #[cold]
    fn add(&mut self, name: &[u8]) -> Result<u32, String> {
        if name.is_empty() || self.names.len() == MAX_NODES {
            let too_many = GraphError::TooManyNodes(MAX_NODES + 1).to_string();
            return Err(if name.is_empty() { "a node has no name".to_owned() } else { too_many });
        }
        self.names.push(text(name)?.to_owned());
        Ok(self.names.len() as u32 - 1)
    }

    /// The first node whose name marks a missing value, if all others are numbers.
    pub fn missing(&self) -> Option<u32> {
        let is_word = |name: &&String| !name.as_bytes()[0].is_ascii_digit();
        let mut words = self.names.iter().filter(is_word);
        let is_marker = |word: &String| MISSING.iter().any(|marker| word.eq_ignore_ascii_case(marker));
        let first = self.names.iter().position(|name| is_word(&name)).filter(|_| words.all(is_marker));
        first.filter(|_| !self.names.iter().all(|name| is_word(&name))).map(|node| node as u32)
    }
}
