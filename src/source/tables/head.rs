//! The top of a table: the names of its columns and its first rows, and which row of a text is its header.

use super::cells::{Cells, Row};
use super::words::{self, has_any, word};
use crate::molecule::from_smiles;
use crate::source::error::quote;
use crate::source::numbers;
use crate::source::options::{ColumnRole, ReadOptions, Role};

/// The rows that decide what the columns hold.
pub(super) const SAMPLE: usize = 100;

/// The most rows that may stand above a header.
const TITLE_ROWS: usize = 5;

/// So many numbers under a word show that the word names their column.
const TELLING_ROWS: usize = 3;

/// What each row of a table is about.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::source) enum Subject {
    /// An edge, or a graph with its edges in a cell.
    Edges,
    Nodes,
    Graphs,
}

#[derive(Default)]
pub(in crate::source) struct Head {
    /// One for each column, and empty where it has none.
    pub names: Vec<String>,
    pub has_header: bool,
    /// How many of the first columns are the keys of Hive partitions.
    pub keys: usize,
    /// The first rows below the header.
    pub sample: Cells,
    /// Whether the first row could as well be a header in words unknown here.
    pub may_be_header: bool,
    /// What a file of the KONECT collection says of itself.
    pub konect: Option<Konect>,
}

#[derive(Clone, Copy)]
pub(in crate::source) struct Konect {
    pub is_bipartite: bool,
    pub has_weights: bool,
}

impl Konect {
    /// Reads a first line such as `% bip unweighted`.
    pub fn of(text: &[u8]) -> Option<Self> {
        let line = str::from_utf8(numbers::line_at(text.trim_ascii_start().strip_prefix(b"%")?, 0)).ok()?;
        let line = line.to_ascii_lowercase();
        let mut words = line.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
        let structure = words.next().filter(|word| ["bip", "sym", "asym"].contains(word))?;
        let has_weights = words.next().is_some_and(|word| ["positive", "posweighted"].contains(&word));
        Some(Self { is_bipartite: structure == "bip", has_weights })
    }
}

impl Head {
    pub fn has_name(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.to_lowercase() == name.to_lowercase())
    }

    /// Whether the table may have `rows` rows, as far as its sample tells.
    pub fn may_have_rows(&self, rows: usize) -> bool {
        self.sample.len() == rows || (SAMPLE - 1..rows).contains(&self.sample.len())
    }

    pub fn holds_smiles(&self, column: usize) -> bool {
        are_smiles(self.sample.column(column))
    }

    pub fn words(&self) -> Vec<String> {
        self.names.iter().map(|name| word(name)).collect()
    }

    /// The column that the user calls `name`: by its name in any letter case, or by its number in the file.
    pub fn find(&self, name: &str) -> Option<usize> {
        let exact = self.names.iter().position(|own| own == name && !name.is_empty());
        let alike = || self.names.iter().position(|own| own.to_lowercase() == name.to_lowercase() && !name.is_empty());
        let numbered = || name.parse::<usize>().ok()?.checked_sub(1)?.checked_add(self.keys);
        exact.or_else(alike).or_else(|| numbered().filter(|&column| column < self.names.len()))
    }

    /// A column as `--column` names it.
    pub fn name(&self, column: usize) -> String {
        match self.names.get(column).filter(|name| !name.is_empty()) {
            Some(name) if name.len() <= 40 && name.chars().all(|one| one.is_alphanumeric() || "_-.".contains(one)) => {
                name.clone()
            }
            Some(name) => quote(name.as_bytes()),
            None => (column + 1 - self.keys).to_string(),
        }
    }

    /// The columns, for a message.
    pub fn listed(&self) -> String {
        const SHOWN: usize = 20;
        let names = (0..self.names.len().min(SHOWN)).map(|column| self.name(column));
        names.chain((self.names.len() > SHOWN).then(|| "...".to_owned())).collect::<Vec<_>>().join(", ")
    }

    /// The cause for an option that names no column here.
    pub fn lacks(&self, wanted: &ColumnRole) -> String {
        format!("--column {wanted} names no column: the columns are {}", self.listed())
    }
}

pub(super) fn names_of(row: Row) -> Vec<String> {
    row.cells().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()
}

pub(super) fn is_number(cell: &[u8]) -> bool {
    numbers::real(cell).is_ok()
}

/// Whether `row` has the names that the header of a table about `subject` is known by.
fn has_known_names(row: Row, subject: Subject, options: &ReadOptions) -> bool {
    let words: Vec<_> = names_of(row).iter().map(|name| word(name)).collect();
    let is_wanted = |wanted: &ColumnRole| {
        !is_number(wanted.name.as_bytes()) && row.cells().any(|cell| cell.eq_ignore_ascii_case(wanted.name.as_bytes()))
    };
    let is_known = match subject {
        Subject::Edges => words::name_ends(&words) || has_any(&words, &["smiles"]),
        Subject::Nodes => has_any(&words, words::NODE_IDS),
        Subject::Graphs => {
            let has_ids = has_any(&words, &["graph", "id"]) && !row.cells().any(is_number);
            has_ids || has_any(&words, words::CLASSES) || has_any(&words, words::NODE_COUNTS)
        }
    };
    (is_known || options.column.iter().any(is_wanted)) && (row.len() > 1 || subject == Subject::Nodes)
}

/// Whether `row`, as a header, names a column of SMILES.
pub(super) fn names_smiles(row: Row, options: &ReadOptions) -> bool {
    let names = names_of(row);
    match options.column.iter().find(|option| option.role == Role::Smiles) {
        Some(option) => {
            !is_number(option.name.as_bytes()) && names.iter().any(|name| name.eq_ignore_ascii_case(&option.name))
        }
        None => words::smiles_column(names.iter().map(String::as_str)).is_some(),
    }
}

/// Whether the cells are all SMILES, and not just names such as `B`, `C` and `NO`.
fn are_smiles<'a>(mut cells: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    let is_smiles = |cell: &[u8]| {
        let may_be = cell.first().is_some_and(|&first| first == b'[' || first.is_ascii_alphabetic());
        may_be && str::from_utf8(cell).is_ok_and(|text| from_smiles(text).is_ok())
    };
    cells.clone().all(is_smiles) && cells.any(|cell| cell.iter().any(|byte| b"(=1".contains(byte)))
}

/// Which of the first rows of a text names its columns.
pub(super) fn find_header(sample: &Cells, subject: Subject, options: &ReadOptions) -> Option<usize> {
    let first = sample.get(0)?;
    if subject != Subject::Edges {
        return sample.rows().take(TITLE_ROWS + 1).position(|row| has_known_names(row, subject, options));
    }
    if let Some(header) = options.header {
        return header.then_some(0);
    }
    // A title may speak of SMILES too, but is narrower than the table.
    let width = sample.rows().next_back().map_or(0, Row::len);
    let heads_molecules = |row: Row| row.len() >= width && names_smiles(row, options);
    if let Some(header) = sample.rows().take(TITLE_ROWS + 1).position(heads_molecules)
        && sample.rows().take(header).all(|title| title.len() < width)
    {
        return Some(header);
    }
    // pandas heads its row numbers with nothing, and other columns with numbers if they have no names.
    let is_counted = |(cell, number): (&[u8], i64)| numbers::whole(cell) == Ok(number);
    if first.len() > 2 && first.cell(0).is_empty() && first.cells().skip(1).zip(0..).all(is_counted) {
        return Some(0);
    }
    let candidate = |at| Candidate { sample, at, row: sample.get(at).expect("it is in the sample") };
    let starts_with_numbers = |row: Row| row.len() > 1 && is_number(row.cell(0)) && is_number(row.cell(1));
    let first_numbers =
        sample.rows().position(|row| starts_with_numbers(row) && !row.cell(0).is_empty() && !row.cell(1).is_empty());
    let mut candidates = (0..first_numbers.unwrap_or(sample.len()).min(TITLE_ROWS + 1)).map(candidate);
    let known = candidates.find(|candidate| {
        let is_title = |row: Row| row.len() < 2 || (candidate.is_over_numbers(0) && candidate.is_over_numbers(1));
        (has_known_names(candidate.row, subject, options) || candidate.is_over_edges())
            && !candidate.recurs()
            && sample.rows().take(candidate.at).all(is_title)
    });
    let by_values = || (first_numbers != Some(0) && first.len() > 1 && candidate(0).stands_out()).then_some(0);
    known.map(|candidate| candidate.at).or_else(by_values)
}

/// A row that may be the header of an edge table.
struct Candidate<'a> {
    sample: &'a Cells,
    at: usize,
    row: Row<'a>,
}

impl Candidate<'_> {
    /// Files that were joined repeat their header.
    fn below(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        self.sample.rows().skip(self.at + 1).filter(|row| !row.cells().eq(self.row.cells()))
    }

    /// Whether one of its first two names is a node's further down.
    fn recurs(&self) -> bool {
        let recurs = |name| self.below().any(|row| row.cells().take(2).any(|end| end == name));
        self.row.cells().take(2).filter(|name| !name.is_empty()).any(recurs)
    }

    fn is_over_numbers(&self, column: usize) -> bool {
        let mut values = self.below().filter(|row| column < row.len()).peekable();
        values.peek().is_some() && values.all(|row| self.sample.real(row.cell(column)).is_ok())
    }

    /// Whether it has a column `edges` over lists.
    fn is_over_edges(&self) -> bool {
        let holds_lists = |column| self.below().any(|row| row.cell(column).starts_with(b"["));
        let names = names_of(self.row);
        names.iter().enumerate().any(|(column, name)| words::EDGE_LISTS.contains(&&*word(name)) && holds_lists(column))
    }

    /// Whether it is words over numbers or molecules, or the names along the top of a matrix.
    fn stands_out(&self) -> bool {
        let is_word = |column| !is_number(self.row.cell(column));
        let is_word_over_numbers = |column| is_word(column) && self.is_over_numbers(column);
        let is_word_over_smiles = |column| {
            are_smiles(self.below().map(|row| row.cell(column)))
                && !are_smiles(self.below().chain([self.row]).map(|row| row.cell(column)))
        };
        let has_names = is_word(1) && (is_word(0) || self.row.cell(0).is_empty());
        // In a few rows of named nodes, one end may be a number by chance.
        let first_telling = if self.below().count() >= TELLING_ROWS { 0 } else { 2 };
        !self.recurs() && is_word_over_numbers(0) && is_word_over_numbers(1)
            || has_names
                && (self.row.cell(0).is_empty() || !self.recurs())
                && ((first_telling..self.row.len()).any(is_word_over_numbers)
                    || (0..self.row.len()).any(is_word_over_smiles))
    }
}
