//! Tables that Spark, Hive, DuckDB and pyarrow write as many files: parts, in folders named `key=value`.

use percent_encoding::percent_decode_str;

use super::files::{Member, stem};

/// A column whose value is in the name of a folder.
#[derive(Clone)]
pub(super) struct Key {
    pub name: String,
    pub value: String,
}

/// The keys in the folders between the input and `file`.
pub(super) fn keys(file: &Member) -> Vec<Key> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders = file.inner.parent().into_iter().flatten();
    let pairs = folders.filter_map(|folder| folder.to_str()?.split_once('=').filter(|(name, _)| !name.is_empty()));
    let key = |(name, value)| {
        let value = if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value };
        Key { name: decoded(name), value: decoded(value) }
    };
    pairs.map(key).collect()
}

/// Whether `file` is named as a part of a table. Elsewhere than in a partition, `part-1` may be a graph's name.
pub(super) fn is_part(file: &Member) -> bool {
    let stem = stem(&file.inner).to_ascii_lowercase();
    let number = ["part-r-", "part-m-", "part-", "part.", "data_"].iter().find_map(|start| stem.strip_prefix(start));
    let digits = number.map_or(0, |number| number.bytes().take_while(u8::is_ascii_digit).count());
    // pyarrow and polars name a partition's files by hexadecimal numbers, and Hive by `000000_0`.
    let is_nameless = stem.len() >= 8 && stem.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-_".contains(&byte));
    match keys(file).is_empty() {
        true => digits >= 5 && stem.starts_with("part") || digits > 0 && stem.starts_with("part."),
        false => digits > 0 || is_nameless,
    }
}
