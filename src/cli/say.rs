//! Messages, in which users' text cannot steer the terminal or forge a line of the log.

use std::fmt::Display;
use std::io::{self, Write};

/// Whether a character breaks a line, starts an escape sequence, or turns the direction of the text.
fn steers(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with such characters spelled out, as `\n` or `\u{1b}`.
pub fn one_line(text: impl Display) -> String {
    let mut line = String::new();
    for letter in text.to_string().chars() {
        if steers(letter) { line.extend(letter.escape_default()) } else { line.push(letter) }
    }
    line
}

/// Prints on standard error, with its line breaks and nothing else that steers. Unlike `eprintln!`, it does not panic when
/// nobody reads it.
pub fn note(text: impl Display) {
    let lines: String = text.to_string().split('\n').map(|line| one_line(line) + "\n").collect();
    let _ = io::stderr().lock().write_all(lines.as_bytes());
}
