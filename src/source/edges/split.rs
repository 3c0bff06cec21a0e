//! Splits an edge list's rows into fields.

use csv_core::{Reader, ReaderBuilder, Terminator};

pub(super) struct Splitter {
    /// A space stands for any run of white space.
    pub separator: u8,
    /// For rows with quotes. Built when first needed, since that takes longer than reading a small file.
    quoted: Option<Reader>,
    unquoted: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    /// The splitter for the first separator that most of the first `rows` have.
    pub fn fitting<'a>(rows: impl Iterator<Item = &'a [u8]>) -> Self {
        // What is in quotes or in NetworkX's braces separates nothing.
        let has = |row: &[u8], separator: &u8| {
            let row = row.split(|&byte| byte == b'{').next().unwrap_or_default();
            row.split(|&byte| byte == b'"').step_by(2).any(|bare| bare.contains(separator))
        };
        let rows: Vec<_> = rows.take(20).collect();
        let is_common = |separator: &u8| 2 * rows.iter().filter(|row| has(row, separator)).count() >= rows.len();
        Self::new([b'\t', b';', b',', b'|'].into_iter().find(is_common).unwrap_or(b' '))
    }

    pub fn new(separator: u8) -> Self {
        Self { separator, quoted: None, unquoted: Vec::new(), ends: Vec::new() }
    }

    /// The trimmed fields, without empty ones at the end.
    pub fn split<'a>(&'a mut self, row: &'a [u8]) -> Vec<&'a [u8]> {
        let mut fields = Vec::with_capacity(4);
        let (row, braces) = match memchr::memchr(b'{', row) {
            Some(at) if at > 0 && row.ends_with(b"}") => (&row[..at - 1], Some(&row[at..])),
            _ => (row, None),
        };
        if row.contains(&b'"') {
            let build = || ReaderBuilder::new().delimiter(self.separator).terminator(Terminator::Any(b'\n')).build();
            let reader = self.quoted.get_or_insert_with(build);
            self.unquoted.resize(row.len() + 1, 0);
            self.ends.resize(row.len() + 2, 0);
            reader.reset();
            let (_, _, written, ended) = reader.read_record(row, &mut self.unquoted, &mut self.ends);
            let (_, _, _, last) = reader.read_record(&[], &mut self.unquoted[written..], &mut self.ends[ended..]);
            let mut start = 0;
            let unquoted = &self.unquoted;
            fields.extend(
                self.ends[..ended + last].iter().map(|&end| &unquoted[std::mem::replace(&mut start, end)..end]),
            );
        } else if self.separator == b' ' {
            fields.extend(row.split(u8::is_ascii_whitespace));
        } else {
            fields.extend(row.split(|&byte| byte == self.separator));
        }
        fields.extend(braces);
        for field in &mut fields {
            // After `, ` a quote is not at the start of its field, where CSV expects it.
            *field = match field.trim_ascii() {
                [b'"', inner @ .., b'"'] if field.starts_with(b" ") => inner,
                trimmed => trimmed,
            };
        }
        if self.separator == b' ' {
            fields.retain(|field| !field.is_empty());
        }
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        fields
    }
}
