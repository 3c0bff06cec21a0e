//! Numbers in text files.

use super::error::{Error, quote};
use super::fields::Fields;
use super::lines::Block;
use super::runs::{ONES, eight_digits, read_like};
use crate::graph::{Rows, is_missing};

/// The number of up to eight digits that starts at `at`, and where it ends. This is the fast path of every text
/// format; it declines within eight bytes of the end, and the general path reads those.
#[inline]
pub(super) fn digits(text: &[u8], at: usize) -> Option<(u32, usize)> {
    let word = u64::from_le_bytes(*text.get(at..)?.first_chunk()?) ^ (0x30 * ONES);
    let length = ((word | word.wrapping_add(0x76 * ONES)) & (0x80 * ONES)).trailing_zeros() as usize / 8;
    if length == 0 {
        return None;
    }
    Some((eight_digits(word << (64 - 8 * length)), at + length))
}

/// The number that the first `length` bytes of `text` spell, if they are up to eight digits without a leading zero.
#[inline(always)]
pub(super) fn plain_digits(text: &[u8], length: usize) -> Option<u32> {
    if !(1..=8).contains(&length) || (length > 1 && text[0] == b'0') {
        return None;
    }
    let padded = || std::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
    let word = u64::from_le_bytes(text.first_chunk().copied().unwrap_or_else(padded)) ^ (0x30 * ONES);
    let word = word << (64 - 8 * length);
    ((word | word.wrapping_add(0x76 * ONES)) & (0x80 * ONES) == 0).then(|| eight_digits(word))
}

/// Where the next line starts, if a line ends at `at`.
#[inline]
pub(super) fn line_end(text: &[u8], at: usize) -> Option<usize> {
    let at = at + usize::from(*text.get(at)? == b'\r');
    (*text.get(at)? == b'\n').then_some(at + 1)
}

/// The line that starts at `at`, without its `\n`.
pub(super) fn line_at(text: &[u8], at: usize) -> &[u8] {
    &text[at..memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)]
}

/// A whole number, also as a float that is one, such as `1.0`.
pub(super) fn whole(field: &[u8]) -> Result<i64, String> {
    let exact = str::from_utf8(field).ok().and_then(|text| text.parse().ok());
    let float = || real(field).ok().filter(|value| value.fract() == 0.0 && value.abs() < 9e15);
    exact.or_else(|| Some(float()? as i64)).ok_or_else(|| format!("{} is not a whole number", quote(field)))
}

/// The whole number that `name` spells as a float, as pandas and NumPy do. `1E10` alone is as likely a name.
pub(super) fn without_point(name: &[u8]) -> Option<String> {
    let is_decimal = matches!(name, [b'0', b'.' | b'e' | b'E', ..] | [b'1'..=b'9', ..])
        && name.iter().any(|byte| b".+".contains(byte));
    is_decimal.then(|| whole(name).ok())?.map(|number| number.to_string())
}

/// A number. An empty field is a missing one, and gives NaN.
pub(super) fn real(field: &[u8]) -> Result<f64, String> {
    match field {
        [] => Ok(f64::NAN),
        _ => fast_float2::parse(field).map_err(|_| format!("{} is not a number", quote(field))),
    }
}

pub(super) fn count(field: &[u8]) -> Result<usize, String> {
    usize::try_from(whole(field)?).map_err(|_| format!("{} is negative", quote(field)))
}

/// A class as users know it: `+1` and `1.0` are `1`, and text is itself.
pub(super) fn class(field: &[u8]) -> Result<Option<String>, String> {
    match (whole(field), str::from_utf8(field)) {
        (Ok(number), _) => Ok(Some(number.to_string())),
        (_, Ok(text)) => Ok((!is_missing(text)).then(|| text.to_owned())),
        (_, Err(_)) => Err(format!("{} is not UTF-8 text", quote(field))),
    }
}

/// Calls `general` on each row of `block` that `fast` declines. Given where a line starts, `fast` reads whole lines and
/// says where they end.
fn each_row<T>(
    block: &Block,
    into: &mut T,
    fast: impl Fn(&mut T, &[u8], usize) -> Option<usize>,
    mut general: impl FnMut(&mut T, &[u8]) -> Result<(), String>,
) -> Result<(), Error> {
    let (text, mut at) = (block.text.as_slice(), 0);
    let line = |at| block.first_line + memchr::memchr_iter(b'\n', &text[..at]).count() as u64;
    while at < text.len() {
        at = match fast(into, text, at) {
            Some(next) => next,
            None => {
                let row = line_at(text, at);
                if !row.trim_ascii().is_empty() {
                    general(into, row.trim_ascii()).map_err(|cause| block.invalid(line(at), cause))?;
                }
                at + row.len() + 1
            }
        };
    }
    Ok(())
}

fn number(field: &[u8]) -> Result<u32, String> {
    u32::try_from(whole(field)?).map_err(|_| format!("{} is out of range", quote(field)))
}

/// The two node numbers of a row.
pub(super) fn pair(row: &[u8], fields: &mut Fields) -> Result<[u32; 2], String> {
    let mut fields = fields.of(row).filter(|field| !field.is_empty());
    match [fields.next(), fields.next(), fields.next()] {
        [Some(a), Some(b), None] => Ok([number(a)?, number(b)?]),
        _ => Err(format!("an edge is two node numbers, not {}", quote(row))),
    }
}

/// Appends the block's rows, which are pairs of node numbers.
pub(super) fn read_pairs(block: &Block, pairs: &mut Vec<[u32; 2]>) -> Result<(), Error> {
    let fast = |pairs: &mut Vec<_>, text: &[u8], start| {
        let (a, a_end) = digits(text, start)?;
        let b_start = match text.get(a_end..)? {
            [b',', b' ', ..] => a_end + 2,
            [b',' | b' ' | b'\t', ..] => a_end + 1,
            _ => return None,
        };
        let (b, b_end) = digits(text, b_start)?;
        let end = line_end(text, b_end)?;
        pairs.push([a, b]);
        // Only large numbers that are close together keep their lengths for long.
        let is_run = a >= 1000 && a.abs_diff(b) < a / 8;
        Some(if is_run { read_like(text, [start..a_end, b_start..b_end], end, pairs) } else { end })
    };
    pairs.reserve(block.text.len() / 10);
    let mut fields = Fields::default();
    each_row(block, pairs, fast, |pairs, row| pair(row, &mut fields).map(|pair| pairs.push(pair)))
}

/// Appends the block's rows, which are single numbers from 0 up.
pub(super) fn read_column(block: &Block, column: &mut Vec<u32>) -> Result<(), Error> {
    let fast = |column: &mut Vec<_>, text: &[u8], start: usize| {
        let (value, at) = digits(text, start)?;
        let mut end = line_end(text, at)?;
        column.push(value);
        // A graph indicator repeats each line for all of the graph's nodes.
        let (length, word) = (end - start, |at: usize| Some(u128::from_le_bytes(*text[at..].first_chunk()?)));
        let (line, mask) = (word(start).unwrap_or(0), (1 << (8 * length)) - 1);
        while word(end).is_some_and(|next| (next ^ line) & mask == 0) {
            column.push(value);
            end += length;
        }
        Some(end)
    };
    let mut fields = Fields::default();
    each_row(block, column, fast, |column, row| number(single(row, &mut fields)?).map(|value| column.push(value)))
}

/// The only field of a row.
pub(super) fn single<'a>(row: &[u8], fields: &'a mut Fields) -> Result<&'a [u8], String> {
    let mut fields = fields.of(row).filter(|field| !field.is_empty());
    match (fields.next(), fields.next()) {
        (field, None) => Ok(field.unwrap_or_default()),
        _ => Err(format!("the row needs one value, not {}", quote(row))),
    }
}

/// Adds the line at `at` to `rows` if it is values that `parse` reads, between commas. Says where the next line starts.
#[inline]
fn comma_row<T>(
    rows: &mut Rows<T>,
    text: &[u8],
    mut at: usize,
    parse: impl Fn(&[u8], usize) -> Option<(T, usize)>,
) -> Option<usize> {
    loop {
        while text.get(at) == Some(&b' ') {
            at += 1;
        }
        let Some((value, end)) = parse(text, at) else { break };
        rows.push_value(value);
        if let Some(next) = line_end(text, end) {
            rows.end_row();
            return Some(next);
        } else if text.get(end) != Some(&b',') {
            break;
        }
        at = end + 1;
    }
    rows.drop_open_row();
    None
}

/// The block's rows of whole numbers.
pub(super) fn read_wholes(block: &Block) -> Result<Rows<i64>, Error> {
    let mut rows = Rows::default();
    let parse = |text: &[u8], at| digits(text, at).map(|(value, end)| (value.into(), end));
    let mut fields = Fields::default();
    let general = |rows: &mut Rows<i64>, row: &[u8]| {
        let mut values = fields.of(row).filter(|field| !field.is_empty());
        values.try_for_each(|field| whole(field).map(|value| rows.push_value(value))).map(|()| rows.end_row())
    };
    each_row(block, &mut rows, |rows, text, at| comma_row(rows, text, at, parse), general).map(|()| rows)
}

/// The block's rows of numbers.
pub(super) fn read_reals(block: &Block) -> Result<Rows<f64>, Error> {
    let mut rows = Rows::default();
    let parse =
        |text: &[u8], at| fast_float2::parse_partial(&text[at..]).ok().map(|(value, length)| (value, at + length));
    let mut fields = Fields::default();
    let general = |rows: &mut Rows<f64>, row: &[u8]| {
        fields.of(row).try_for_each(|field| real(field).map(|value| rows.push_value(value))).map(|()| rows.end_row())
    };
    each_row(block, &mut rows, |rows, text, at| comma_row(rows, text, at, parse), general).map(|()| rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_path_agrees_with_the_standard_parser() {
        for value in (0..2000).chain([99_999, 1_000_000, 9_999_999, 12_345_678, 99_999_999]) {
            for after in [b',', b'\n', b'/', b':', 0xb0, 0xff, 0] {
                let text = [value.to_string().as_bytes(), &[after], b"12345678"].concat();
                assert_eq!(digits(&text, 0), Some((value, value.to_string().len())));
            }
        }
        assert_eq!(digits(b"-1234567", 0), None);
        assert_eq!(digits(b"1234567", 0), None);
    }
}
