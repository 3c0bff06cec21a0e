//! Reads runs of lines that have their digits in the same places, which is nearly all of a TU data set's edges.
//!
//! Elsewhere a number's end must be found before the next number can be read. Here every place is known beforehand, so
//! the processor works on several lines at once.

pub(super) const ONES: u64 = u64::MAX / 255;

/// The number whose digits, from 0 to 9, are the bytes of `word`, lowest byte first.
#[inline]
pub(super) fn eight_digits(word: u64) -> u32 {
    let twos = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

/// Room for two numbers of eight digits, `, ` and `\r\n`.
const WORDS: usize = 3;

/// Given a line with numbers at `first` and `second` that ends at `end`, adds the pairs on the next lines that are laid
/// out alike, and says where those end.
pub(super) fn read_like(
    text: &[u8],
    [first, second]: [std::ops::Range<usize>; 2],
    end: usize,
    pairs: &mut Vec<[u32; 2]>,
) -> usize {
    // After the `xor`, adding `bias` sets a byte's top bit unless it is a digit where one is due, or else the same byte.
    let (mut xor, mut bias, mut top) = ([0; 8 * WORDS], [0; 8 * WORDS], [0; 8 * WORDS]);
    for (at, &byte) in text[first.start..end].iter().enumerate() {
        (xor[at], bias[at], top[at]) = if byte.is_ascii_digit() { (b'0', 0x76, 0x80) } else { (byte, 0x7f, 0x80) };
    }
    let word = |bytes: &[u8; 8 * WORDS], at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().expect("it fits"));
    let [xor, bias, top] = [xor, bias, top].map(|bytes| std::array::from_fn::<_, WORDS, _>(|at| word(&bytes, 8 * at)));
    let (length, offset) = (end - first.start, (second.start - first.start).min(8 * WORDS - 8));
    let shifts = [first, second].map(|digits| 64 - 8 * digits.len() as u32);
    let mut rest = &text[end..];
    while let Some(line) = rest.first_chunk() {
        let wrong = |at: usize| {
            let plain = word(line, 8 * at) ^ xor[at];
            (plain | plain.wrapping_add(bias[at])) & top[at]
        };
        if wrong(0) | wrong(1) | wrong(2) != 0 {
            break;
        }
        let number = |at, shift| eight_digits((word(line, at) ^ (0x30 * ONES)).wrapping_shl(shift));
        pairs.push([number(0, shifts[0]), number(offset, shifts[1])]);
        rest = &rest[length..];
    }
    text.len() - rest.len()
}
