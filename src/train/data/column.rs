//! From a column's cells to a target: whether they are classes or numbers, and which.

use std::collections::{BTreeSet, HashMap};

use super::cells::{Cell, Cells};
use super::columns::TaskKind;
use crate::model::{Target, TargetKind};
use crate::train::error::ColumnFault;

/// Work and memory for pairs of classes grow with the square of this.
const MAX_CLASSES: usize = 256;

/// Numbers with more different values than this are seldom classes.
const FEW: usize = 20;

/// A column to learn, with a value or none for each graph of a set, in its order.
#[derive(Clone, Debug)]
pub struct TargetColumn {
    pub(super) name: String,
    pub(super) cells: Cells,
    pub(super) rows: usize,
    /// `None` leaves it to the values.
    pub(super) kind: Option<TaskKind>,
    /// Whether the source calls it a class.
    pub(super) is_class: bool,
}

/// A column whose meaning is settled.
pub(super) struct Typed {
    pub target: Target,
    /// For each graph: its number, the place of its class, or NaN.
    pub values: Vec<f64>,
    /// The classes that only test graphs have. Their places follow the others'.
    pub unseen: Vec<String>,
    /// Whether its whole numbers could have been meant the other way.
    pub is_doubtful: bool,
}

impl TargetColumn {
    /// A column of classes.
    pub fn classes(name: &str, classes: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Self {
        let mut column = Self::empty(name, TaskKind::Classify);
        for class in classes {
            column.push(class.as_ref().map_or(Cell::Missing, |class| Cell::Text(class.as_ref())));
        }
        column
    }

    /// A column of numbers. `None` and NaN are both missing values.
    pub fn numbers(name: &str, numbers: impl IntoIterator<Item = impl Into<Option<f64>>>) -> Self {
        let mut column = Self::empty(name, TaskKind::Regress);
        for number in numbers {
            column.push(number.into().map_or(Cell::Missing, Cell::Number));
        }
        column
    }

    fn empty(name: &str, kind: TaskKind) -> Self {
        Self { name: name.into(), cells: Cells::default(), rows: 0, kind: Some(kind), is_class: false }
    }

    fn push(&mut self, cell: Cell) {
        self.cells.set(self.rows, cell);
        self.rows += 1;
    }

    /// Only the rows that `is_seen` decide its kind and its classes, so that test graphs cannot steer a model.
    pub(super) fn typed(&self, is_seen: &dyn Fn(usize) -> bool) -> Result<Typed, ColumnFault> {
        let census = Census::of(self.cells.present().filter(|&(row, _)| is_seen(row)).map(|(_, cell)| cell));
        if census.cells == 0 {
            return Err(ColumnFault::Empty);
        }
        let kind = match self.kind {
            Some(kind) => kind,
            None if self.is_class => census.kind_of_class(),
            None => census.kind()?,
        };
        let is_doubtful = self.kind.is_none() && !self.is_class && census.are_whole() && census.distinct() > 2;
        match kind {
            TaskKind::Classify => self.as_classes(census.names()?, is_doubtful),
            TaskKind::Regress => self.as_numbers(is_doubtful),
        }
    }

    /// The column as a `target` that a model has already.
    pub(super) fn typed_as(&self, target: &Target) -> Result<Typed, ColumnFault> {
        let typed = match target.classes() {
            Some(names) => self.as_classes(names.to_vec(), false)?,
            None => self.as_numbers(false)?,
        };
        match typed.unseen.first() {
            Some(class) => Err(ColumnFault::NewClass(class.clone())),
            None => Ok(Typed { target: target.clone(), ..typed }),
        }
    }

    fn as_numbers(&self, is_doubtful: bool) -> Result<Typed, ColumnFault> {
        let mut values = vec![f64::NAN; self.rows];
        for (row, cell) in self.cells.present() {
            // Squares of greater numbers overflow the single precision of kernels and networks.
            let number = cell.number().filter(|number| number.abs() <= 1e18);
            values[row] =
                number.ok_or_else(|| ColumnFault::NotANumber { row, text: cell.name().unwrap_or_default() })?;
        }
        let target = Target { name: self.name.clone(), kind: TargetKind::Numbers };
        Ok(Typed { target, values, unseen: Vec::new(), is_doubtful })
    }

    fn as_classes(&self, names: Vec<String>, is_doubtful: bool) -> Result<Typed, ColumnFault> {
        let mut places: HashMap<String, usize> = names.iter().cloned().zip(0..).collect();
        let mut unseen = Vec::new();
        let mut values = vec![f64::NAN; self.rows];
        for (row, cell) in self.cells.present() {
            let place = places.entry(cell.name().unwrap_or_default()).or_insert_with_key(|name| {
                unseen.push(name.clone());
                names.len() + unseen.len() - 1
            });
            values[row] = *place as f64;
        }
        if unseen.len() > MAX_CLASSES {
            return Err(ColumnFault::TooManyClasses { found: places.len(), most: MAX_CLASSES });
        }
        let target = Target { name: self.name.clone(), kind: TargetKind::Classes(names) };
        Ok(Typed { target, values, unseen, is_doubtful })
    }
}

/// The different values in a column.
struct Census {
    cells: usize,
    /// Of all the values, in alphabetical order.
    names: BTreeSet<String>,
    /// Those of them that are numbers, in ascending order.
    numbers: Vec<f64>,
}

impl Census {
    fn of<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        let mut count = 0;
        let names: BTreeSet<String> = cells.inspect(|_| count += 1).filter_map(Cell::name).collect();
        let mut numbers: Vec<f64> = names.iter().filter_map(|name| Cell::Text(name).number()).collect();
        numbers.sort_by(f64::total_cmp);
        Self { cells: count, names, numbers }
    }

    fn distinct(&self) -> usize {
        self.names.len()
    }

    fn are_numbers(&self) -> bool {
        self.numbers.len() == self.distinct()
    }

    fn are_whole(&self) -> bool {
        self.are_numbers() && self.numbers.iter().all(|number| number.fract() == 0.0)
    }

    /// Whether the values hardly repeat.
    fn is_sparse(&self) -> bool {
        2 * self.distinct() > self.cells
    }

    /// What a source calls a class is one, as a few well-filled grades such as 0.5, 1 and 1.5 are, unless it is
    /// plainly a measurement.
    fn kind_of_class(&self) -> TaskKind {
        let is_many = self.distinct() > FEW;
        let is_measured = if self.are_whole() { is_many && self.is_sparse() } else { is_many || self.is_sparse() };
        if self.are_numbers() && is_measured { TaskKind::Regress } else { TaskKind::Classify }
    }

    fn kind(&self) -> Result<TaskKind, ColumnFault> {
        let distinct = self.distinct();
        if self.are_numbers() && !self.are_whole() {
            return Ok(TaskKind::Regress);
        } else if distinct <= 2 {
            return Ok(TaskKind::Classify);
        }
        if !self.are_numbers() {
            // Measurements with a stray such as `>10` among them are then refused for it.
            let has_fractions = self.numbers.iter().any(|number| number.fract() != 0.0);
            return match 2 * self.numbers.len() > distinct && (has_fractions || distinct > FEW) {
                true => Ok(TaskKind::Regress),
                false if self.is_sparse() && distinct > FEW => Err(ColumnFault::Names { distinct }),
                false => Ok(TaskKind::Classify),
            };
        }
        let has_no_gaps = self.numbers[distinct - 1] - self.numbers[0] == (distinct - 1) as f64;
        match distinct {
            ..=FEW if !self.is_sparse() => Ok(TaskKind::Classify),
            ..=FEW => Err(ColumnFault::Unclear { distinct }),
            ..=MAX_CLASSES if has_no_gaps && !self.is_sparse() => Err(ColumnFault::Unclear { distinct }),
            _ => Ok(TaskKind::Regress),
        }
    }

    /// The values as classes, in order.
    fn names(self) -> Result<Vec<String>, ColumnFault> {
        let are_numbers = self.are_numbers();
        let mut names = Vec::from_iter(self.names);
        if are_numbers {
            let number = |name: &String| Cell::Text(name).number().unwrap_or_default() + 0.0;
            names.sort_by(|a, b| number(a).total_cmp(&number(b)));
        }
        match names.len() {
            1 => Err(ColumnFault::OneClass(names.remove(0))),
            ..=MAX_CLASSES => Ok(names),
            found => Err(ColumnFault::TooManyClasses { found, most: MAX_CLASSES }),
        }
    }
}
