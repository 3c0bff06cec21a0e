//! The readers of delimited text, and the fields of one row of numbers.

use std::cell::RefCell;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

/// In order of precedence. A space stands for any run of white space.
pub(super) const SEPARATORS: [u8; 5] = *b"\t;,| ";

thread_local! {
    /// Building a reader takes longer than reading a small file, of which a folder may hold a million.
    static READERS: [RefCell<Option<Reader>>; SEPARATORS.len()] = Default::default();
}

/// Lends a fresh reader for one of the [`SEPARATORS`].
#[inline]
pub(super) fn with_reader<T>(separator: u8, read: impl FnOnce(&mut Reader) -> T) -> T {
    let at = SEPARATORS.iter().position(|&known| known == separator).expect("it is one of the separators");
    READERS.with(|readers| {
        let build = || ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        let mut reader = readers[at].borrow_mut();
        let reader = reader.get_or_insert_with(build);
        reader.reset();
        read(reader)
    })
}

/// Splits the rows of TU and OGB files, reusing its space.
#[derive(Default)]
pub(super) struct Fields {
    text: Vec<u8>,
    spans: Vec<std::ops::Range<usize>>,
}

impl Fields {
    /// The fields of `row`, separated by semicolons, tabs, commas or spaces: the first of these that it has.
    pub fn of(&mut self, mut row: &[u8]) -> impl Iterator<Item = &[u8]> {
        let separator = b";\t,".iter().copied().find(|separator| row.contains(separator)).unwrap_or(b' ');
        self.text.resize(row.len() + 1, 0);
        self.spans.clear();
        with_reader(separator, |reader| {
            let mut field = 0..0;
            loop {
                let (result, read, written) = reader.read_field(row, &mut self.text[field.end..]);
                row = &row[read..];
                field.end += written;
                match result {
                    // Being asked again with nothing tells the reader that the row has ended.
                    ReadFieldResult::InputEmpty => {}
                    ReadFieldResult::Field { .. } => {
                        let next = field.end..field.end;
                        self.spans.push(std::mem::replace(&mut field, next));
                    }
                    ReadFieldResult::End | ReadFieldResult::OutputFull => break,
                }
            }
        });
        let spans = self.spans.iter().filter(move |span| separator != b' ' || !span.is_empty());
        spans.map(|span| match self.text[span.clone()].trim_ascii() {
            // After `, ` a quote is not at the start of its field, where CSV expects it.
            [b'"', inner @ .., b'"'] => inner.trim_ascii(),
            [inner @ .., b','] => inner,
            field => field,
        })
    }
}
