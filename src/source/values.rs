//! What a cell of text stands for: a name, a class, a time.

use std::borrow::Cow;

use arrow_cast::parse::string_to_timestamp_nanos;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::error::quote;
use super::numbers;
use crate::graph::Labels;

/// Text that may run over several lines.
pub(super) fn prose(cell: &[u8]) -> Result<&str, String> {
    str::from_utf8(cell).map_err(|_| format!("{} is not UTF-8 text: save the file as UTF-8", quote(cell)))
}

/// Text on one line.
pub(super) fn text(cell: &[u8]) -> Result<&str, String> {
    let text = prose(cell)?;
    match cell.iter().any(|&byte| byte < b' ' && byte != b'\t') {
        true => Err(format!("{} holds a control character", quote(cell))),
        false => Ok(text),
    }
}

/// The one spelling of names that differ only in Unicode composition, as those from macOS and from Windows do.
pub(super) fn composed(name: &str) -> Cow<'_, str> {
    match name.is_ascii() || is_nfc_quick(name.chars()) == IsNormalized::Yes {
        true => name.into(),
        false => name.nfc().collect::<String>().into(),
    }
}

/// A node's or a graph's name, in which `7.0` is `7`.
pub(super) fn name(cell: &[u8]) -> Result<String, String> {
    match numbers::without_point(cell) {
        Some(number) => Ok(number),
        None => Ok(composed(text(cell)?).into_owned()),
    }
}

/// A number in any unit, or a date as seconds since 1970.
pub(super) fn time(cell: &[u8]) -> Result<f64, String> {
    let number = numbers::real(cell).ok().filter(|time| time.is_finite());
    number.or_else(|| date(str::from_utf8(cell).ok()?)).ok_or_else(|| {
        format!(
            "the time {} is neither a number nor a date with the year first, such as 2024-05-31 or 2024/05/31 08:00",
            quote(cell)
        )
    })
}

/// A date with the year first. With the year last, the day cannot be told from the month.
fn date(text: &str) -> Option<f64> {
    let text = ["UTC", "GMT", "utc"].iter().find_map(|zone| text.strip_suffix(zone)).unwrap_or(text).trim_end();
    let (day, clock) = text.split_once([' ', 'T', 't']).unwrap_or((text, "00:00"));
    let [year, month, day] = day.split(['-', '/', '.']).collect::<Vec<_>>().try_into().ok()?;
    let (hour, rest) = match clock.trim_start().split_once(':') {
        Some(parts) => parts,
        None => return seconds(&format!("{year}-{month:0>2}-{day:0>2}T{clock}")),
    };
    let (minute, rest) = rest.split_at_checked(2)?;
    let no_seconds = if rest.starts_with(':') { "" } else { ":00" };
    seconds(&format!("{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute}{no_seconds}{rest}"))
}

/// The date `20240131`, or `20240131235959`, as seconds since 1970.
pub(super) fn compact_date(cell: &[u8]) -> Option<f64> {
    let is_date = matches!(cell.len(), 8 | 14) && matches!(cell, [b'1', b'9', ..] | [b'2', b'0', ..]);
    let digits = str::from_utf8(cell).ok().filter(|_| is_date && cell.iter().all(u8::is_ascii_digit))?;
    seconds(&format!("{}-{}-{}T{:0<6}", &digits[..4], &digits[4..6], &digits[6..8], &digits[8..]))
}

fn seconds(iso: &str) -> Option<f64> {
    Some(string_to_timestamp_nanos(iso).ok()? as f64 / 1e9)
}

/// The label that the cells of one or more columns make together.
pub(super) fn label<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Result<String, String> {
    let mut label = String::new();
    for (at, cell) in cells.enumerate() {
        label.extend((at > 0).then_some(','));
        label += prose(cell)?;
    }
    Ok(label)
}

/// `None` if all are empty. Whole numbers are the labels that they are in any other format.
pub(super) fn as_labels(texts: Vec<String>) -> Option<Labels> {
    let row =
        |text: &String| text.split(',').map(|part| numbers::whole(part.as_bytes()).ok()).collect::<Option<Vec<_>>>();
    let has_any = texts.iter().any(|text| !text.is_empty());
    has_any.then(|| texts.iter().map(row).collect::<Option<_>>().map_or(Labels::Text(texts), Labels::Numbers))
}
