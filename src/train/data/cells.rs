//! A column as it was read, before anything is known of its meaning.

use std::collections::HashMap;

/// What a column has for one graph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell<'a> {
    Missing,
    Number(f64),
    Text(&'a str),
}

impl Cell<'_> {
    /// Its value, if it is a finite number or spells one.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Missing => None,
            Self::Number(number) => Some(number),
            Self::Text(text) => text.parse().ok(),
        }
        .filter(|number: &f64| number.is_finite())
    }

    /// As the name of a class or a group.
    pub fn name(self) -> Option<String> {
        match self {
            Self::Missing => None,
            // Adding zero makes 0 of -0.
            Self::Number(number) => Some((number + 0.0).to_string()),
            Self::Text(text) => Some(text.into()),
        }
    }
}

/// A cell for each graph, in nine bytes. Those beyond the last that was set are missing.
#[derive(Clone, Debug, Default)]
pub(super) struct Cells {
    /// A number, NaN for a missing cell, or a place in `texts`.
    values: Vec<f64>,
    is_text: Vec<bool>,
    texts: Vec<String>,
    places: HashMap<String, usize>,
}

impl Cells {
    /// Rows are set in ascending order.
    pub fn set(&mut self, row: usize, cell: Cell) {
        let value = match cell {
            Cell::Missing => return,
            Cell::Number(number) if number.is_nan() => return,
            Cell::Number(number) => number,
            Cell::Text(text) => self.place(text) as f64,
        };
        self.values.resize(row, f64::NAN);
        self.values.push(value);
        self.is_text.resize(row, false);
        self.is_text.push(matches!(cell, Cell::Text(_)));
    }

    pub fn get(&self, row: usize) -> Cell<'_> {
        match self.values.get(row) {
            Some(&place) if self.is_text[row] => Cell::Text(&self.texts[place as usize]),
            Some(&number) if !number.is_nan() => Cell::Number(number),
            _ => Cell::Missing,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The cells that are not missing, each after its row.
    pub fn present(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        (0..self.values.len()).map(|row| (row, self.get(row))).filter(|&(_, cell)| cell != Cell::Missing)
    }

    /// Whether every cell has the same text or number as the `other` column's.
    pub fn says_the_same(&self, other: &Self) -> bool {
        let is_same = |row| {
            let [own, other] = [self, other].map(|cells| cells.get(row));
            own == other || (own.number().is_some() && own.number() == other.number())
        };
        self.values.len() == other.values.len() && (0..self.values.len()).all(is_same)
    }

    fn place(&mut self, text: &str) -> usize {
        if let Some(&place) = self.places.get(text) {
            return place;
        }
        self.places.insert(text.into(), self.texts.len());
        self.texts.push(text.into());
        self.texts.len() - 1
    }
}
