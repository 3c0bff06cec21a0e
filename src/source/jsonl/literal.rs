//! Puts what Python writes as JSON: `NaN` from its `json` module, and tuples and single quotes from `repr`.

/// Adds `text` to `json`. What is JSON already stays as it is, and keeps its lines.
pub(in crate::source) fn write_literal(text: &[u8], json: &mut Vec<u8>) {
    const WORDS: [(&str, &str); 5] =
        [("NaN", "null"), ("nan", "null"), ("None", "null"), ("True", "true"), ("False", "false")];
    let mut rest = text;
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'"' | b'\'' => write_string(byte, &mut rest, json),
            b'(' => json.push(b'['),
            b')' => json.push(b']'),
            _ if byte.is_ascii_alphabetic() => {
                let is_here = |word: &str| word.as_bytes()[0] == byte && rest.starts_with(&word.as_bytes()[1..]);
                let (word, meaning) = WORDS.into_iter().find(|(word, _)| is_here(word)).unzip();
                rest = &rest[word.map_or(0, |word| word.len() - 1)..];
                json.extend(meaning.map_or(&[byte][..], str::as_bytes));
            }
            _ => json.push(byte),
        }
    }
}

/// Takes the rest of a string that `quote` has opened.
fn write_string(quote: u8, rest: &mut &[u8], json: &mut Vec<u8>) {
    json.push(b'"');
    while let Some(&byte) = rest.split_off_first() {
        match (byte, rest.first()) {
            _ if byte == quote => return json.push(b'"'),
            (b'\\', Some(&escaped)) => {
                json.extend((escaped != b'\'').then_some(b'\\').into_iter().chain([escaped]));
                *rest = &rest[1..];
            }
            (b'"', _) => json.extend(b"\\\""),
            _ => json.push(byte),
        }
    }
}

/// `text` with its `NaN` as null, if it has any.
pub(super) fn without_nan(text: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(text, b"NaN")?;
    let mut json = Vec::with_capacity(text.len());
    write_literal(text, &mut json);
    Some(json)
}
