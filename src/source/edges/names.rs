//! Numbers an edge list's nodes in order of first appearance.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::graph::text;
use crate::graph::{GraphError, MAX_NODES};
use crate::source::numbers;

/// What R, pandas, databases and spreadsheets write for a missing number.
const MISSING: [&str; 9] = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-"];

pub(super) struct Names {
    pub names: Vec<String>,
    /// For names that are small numbers, one more than the node, or 0. Hashing them would take most of the time.
    by_number: Vec<u32>,
    /// By a 128-bit hash of the name. A key that is in the table itself saves a cache miss.
    by_hash: FxHashMap<[u64; 2], u32>,
}

fn key(name: &[u8]) -> [u64; 2] {
    bytemuck::cast(xxh3_128(name))
}

impl Names {
    /// For a file of `bytes` bytes.
    pub fn new(bytes: usize) -> Self {
        Self { names: Vec::new(), by_number: vec![0; bytes.min(1 << 26)], by_hash: FxHashMap::default() }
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
        if let Some(&node) = self.by_hash.get(&key(name)) {
            return Ok(node);
        }
        let node = match numbers::without_point(name) {
            Some(number) => self.node(number.as_bytes())?,
            None => self.add(name)?,
        };
        self.by_hash.insert(key(name), node);
        Ok(node)
    }

    /// The nodes of many names, in order. Looking them all up first lets their cache misses overlap.
    pub fn nodes(&mut self, names: &[&[u8]]) -> impl Iterator<Item = Result<u32, String>> {
        let keys: Vec<_> = names.iter().map(|name| key(name)).collect();
        let known: Vec<_> = keys.iter().map(|key| self.by_hash.get(key).copied()).collect();
        known.into_iter().zip(names).map(|(known, name)| known.map_or_else(|| self.node(name), Ok))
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
