//! From what a source says of its graphs to their targets, groups and sides.
//!
//! No column becomes a target by accident: unless `predict` names it, it must be the only one that could be meant.

use std::collections::HashMap;
use std::str::FromStr;

use rayon::prelude::*;
use wildmatch::WildMatch;

use super::cells::{Cell, Cells};
use super::column::{TargetColumn, Typed};
use super::columns::{Columns, SCAFFOLD};
use super::graph_set::GraphSet;
use super::targets::{Side, Targets, seen};
use crate::graph::{Property, Record};
use crate::model::{CLASS, Target, Task};
use crate::molecule;
use crate::train::context::{Context, Event};
use crate::train::error::{ColumnFault, SplitError, TrainError};

/// The names under which a source may have given a graph's own class or number, which it does not keep.
const OWN_NAMES: [&str; 6] = ["class", "label", "y", "target", "targets", "category"];

const EXPECTED_SIDES: &str = "expected train, valid, test or a fold's number";

impl Targets {
    /// The graphs' own classes, or else their own numbers, or else the only column that could be meant.
    pub fn read(graphs: &GraphSet, context: &Context) -> Result<Self, TrainError> {
        Self::read_columns(graphs, &Columns::default(), context)
    }

    /// The targets, groups and sides that `columns` chooses, in one pass.
    pub fn read_columns(graphs: &GraphSet, columns: &Columns, context: &Context) -> Result<Self, TrainError> {
        let mut found = Found::read(graphs, columns, context)?;
        let sides = found.sides()?;
        let groups = found.groups()?;
        let typed = found.into_typed(sides.as_deref(), context)?;
        let targets = Self::new(typed, sides)?;
        match groups {
            Some(groups) => targets.with_groups(groups),
            None => Ok(targets),
        }
    }

    /// The targets of a `task` that is settled, with the sides that `columns` chooses.
    pub(in crate::train) fn read_task(
        graphs: &GraphSet,
        task: &Task,
        columns: &Columns,
        context: &Context,
    ) -> Result<Self, TrainError> {
        let predict = task.targets().iter().map(|target| target.name.clone()).collect();
        let columns = Columns { predict, split_column: columns.split_column.clone(), ..Columns::default() };
        let mut found = Found::read(graphs, &columns, context)?;
        let sides = found.sides()?;
        let chosen = found.by_patterns()?;
        let typed = |target: &Target| {
            let name = target.name.clone();
            let by_name = chosen.iter().find(|one| one.column.name == name);
            let missing = || TrainError::NoColumn { option: "update", name: name.clone(), known: names(&chosen) };
            let column = &by_name.or_else(|| chosen.iter().find(|one| one.is_own)).ok_or_else(missing)?.column;
            column.typed_as(target).map_err(|fault| TrainError::Column { name, fault })
        };
        Self::new(task.targets().iter().map(typed).collect::<Result<_, _>>()?, sides)
    }
}

/// What graphs of one group have in common.
#[derive(PartialEq, Eq, Hash)]
enum GroupKey {
    Name(String),
    Scaffold(u128),
    /// The row of a graph whose cell is empty.
    Alone(usize),
}

/// A column with no role, by name.
struct Named {
    name: String,
    /// Whether the options could ask for it. The others' cells are not kept.
    is_wanted: bool,
    cells: Cells,
}

/// All that the records so far have said.
struct Found<'a> {
    options: &'a Columns,
    patterns: Vec<Pattern<'a>>,
    rows: usize,
    classes: Cells,
    /// The columns of [`Record::targets`].
    numbers: Vec<Cells>,
    /// The class, or a single whole number in its place, while every record has been so.
    implied_classes: Option<Cells>,
    named: Vec<Named>,
    places: HashMap<String, usize>,
    scaffolds: Vec<GroupKey>,
}

struct Pattern<'a> {
    text: &'a str,
    glob: WildMatch,
}

/// A column that `predict` could choose.
struct Candidate {
    column: TargetColumn,
    /// Whether the source gave it as the graph's class or its only number.
    is_own: bool,
    /// Whether it must be usable, since it was not merely caught by a wildcard.
    is_needed: bool,
}

impl<'a> Found<'a> {
    fn read(graphs: &GraphSet, options: &'a Columns, context: &Context) -> Result<Self, TrainError> {
        let mut found = Self {
            options,
            patterns: options.predict.iter().map(|text| Pattern { text, glob: WildMatch::new(text) }).collect(),
            rows: 0,
            classes: Cells::default(),
            numbers: Vec::new(),
            implied_classes: Some(Cells::default()),
            named: Vec::new(),
            places: HashMap::new(),
            scaffolds: Vec::new(),
        };
        graphs.pass(None, context, |batch| found.add(batch.records))?;
        if found.rows == 0 { Err(TrainError::NoGraphs) } else { Ok(found) }
    }

    fn add(&mut self, records: &[Record]) -> Result<(), TrainError> {
        for record in records {
            self.add_own(record);
            for (name, property) in record.properties.iter() {
                self.add_property(name, property);
            }
            self.rows += 1;
        }
        // A column of that name is taken instead.
        if self.options.groups.as_deref() == Some(SCAFFOLD) && !self.places.contains_key(SCAFFOLD) {
            let scaffolds: Vec<_> = records.par_iter().map(|record| molecule::scaffold(&record.graph)).collect();
            for (scaffold, record) in scaffolds.into_iter().zip(records) {
                let scaffold = scaffold.ok_or_else(|| TrainError::NoScaffold { id: record.id.clone() })?;
                self.scaffolds.push(GroupKey::Scaffold(scaffold));
            }
        }
        Ok(())
    }

    fn add_own(&mut self, record: &Record) {
        self.classes.set(self.rows, record.class.as_deref().map_or(Cell::Missing, Cell::Text));
        match (&mut self.implied_classes, record.implied_class()) {
            (Some(cells), Some(class)) => cells.set(self.rows, class.as_deref().map_or(Cell::Missing, Cell::Text)),
            _ => self.implied_classes = None,
        }
        let numbers = record.targets.as_deref().unwrap_or_default();
        if numbers.len() > self.numbers.len() {
            self.numbers.resize_with(numbers.len(), Cells::default);
        }
        for (cells, &number) in self.numbers.iter_mut().zip(numbers) {
            cells.set(self.rows, Cell::Number(number));
        }
    }

    fn add_property(&mut self, name: &str, property: &Property) {
        let place = self.places.get(name).copied().unwrap_or_else(|| {
            let is_matched = self.patterns.is_empty() || self.patterns.iter().any(|pattern| pattern.glob.matches(name));
            let is_wanted = is_matched || self.divides(name);
            self.named.push(Named { name: name.into(), is_wanted, cells: Cells::default() });
            self.places.insert(name.into(), self.named.len() - 1);
            self.named.len() - 1
        });
        let column = &mut self.named[place];
        match property {
            Property::Number(number) if column.is_wanted => column.cells.set(self.rows, Cell::Number(*number)),
            Property::Text(text) if column.is_wanted => column.cells.set(self.rows, Cell::Text(text)),
            _ => {}
        }
    }

    /// Whether a column gives the sides or the groups.
    fn divides(&self, name: &str) -> bool {
        [&self.options.split_column, &self.options.groups].iter().any(|option| option.as_deref() == Some(name))
    }

    fn column(&self, option: &'static str, name: &str) -> Result<&Cells, TrainError> {
        let known = || self.named.iter().map(|column| column.name.clone()).collect();
        let missing = || TrainError::NoColumn { option, name: name.into(), known: known() };
        Ok(&self.named[*self.places.get(name).ok_or_else(missing)?].cells)
    }

    fn sides(&self) -> Result<Option<Vec<Side>>, TrainError> {
        let Some(name) = &self.options.split_column else { return Ok(None) };
        let cells = self.column("split_column", name)?;
        let read = |row: usize| {
            let found = || cells.get(row).name().map_or("nothing".into(), |name| format!("{name:?}"));
            let fault = || format!("has {} for graph {}; {EXPECTED_SIDES}", found(), row + 1);
            side(cells.get(row)).ok_or_else(|| SplitError::Sides(fault()))
        };
        Ok(Some((0..self.rows).map(read).collect::<Result<_, _>>()?))
    }

    fn groups(&mut self) -> Result<Option<Vec<GroupKey>>, TrainError> {
        let Some(name) = &self.options.groups else { return Ok(None) };
        if self.scaffolds.len() == self.rows {
            return Ok(Some(std::mem::take(&mut self.scaffolds)));
        }
        let cells = self.column("groups", name)?;
        let key = |row| cells.get(row).name().map_or(GroupKey::Alone(row), GroupKey::Name);
        Ok(Some((0..self.rows).map(key).collect()))
    }

    /// The columns to learn.
    fn into_typed(mut self, sides: Option<&[Side]>, context: &Context) -> Result<Vec<Typed>, TrainError> {
        let is_seen = seen(sides);
        let chosen = if self.patterns.is_empty() { self.by_default(&is_seen, context)? } else { self.by_patterns()? };
        let results: Vec<_> = context.install(|| {
            chosen.into_par_iter().map(|one| (one.column.typed(&is_seen), one.column.name, one.is_needed)).collect()
        });
        let has_usable = results.iter().any(|(typed, ..)| typed.is_ok());
        let mut columns = Vec::new();
        for (typed, name, is_needed) in results {
            match typed {
                Ok(typed) => columns.push(typed),
                Err(fault) if has_usable && !is_needed && fault.leaves_nothing_to_learn() => {
                    context.tell(Event::Warning(&format!("the column {name:?} is left out: it {fault}")));
                }
                Err(fault) => return Err(TrainError::Column { name, fault }),
            }
        }
        for Typed { target, .. } in columns.iter().filter(|column| column.is_doubtful) {
            let taken = if target.classes().is_some() { "classes" } else { "amounts" };
            let note = format!("the whole numbers in {:?} are taken as {taken}; `task` decides that", target.name);
            context.tell(Event::Note(&note));
        }
        Ok(columns)
    }

    fn candidate(&self, name: &str, cells: Cells) -> Candidate {
        let column =
            TargetColumn { name: name.into(), cells, rows: self.rows, kind: self.options.task, is_class: false };
        Candidate { column, is_own: false, is_needed: false }
    }

    /// The graphs' class, if they have one, and then their numbers.
    fn take_own(&mut self) -> Vec<Candidate> {
        let numbers = if self.implied_classes.is_some() { Vec::new() } else { std::mem::take(&mut self.numbers) };
        let classes = self.implied_classes.take().unwrap_or_else(|| std::mem::take(&mut self.classes));
        let mut own = Vec::new();
        if !classes.is_empty() {
            own.push(Candidate { is_own: true, ..self.candidate(CLASS, classes) });
            own[0].column.is_class = true;
        }
        let is_own = own.is_empty() && numbers.len() == 1;
        for (place, cells) in numbers.into_iter().enumerate() {
            let name = if is_own { "target".into() } else { format!("targets[{place}]") };
            own.push(Candidate { is_own, ..self.candidate(&name, cells) });
        }
        // A table keeps the column that gave the class under its own name too. The two are one target.
        if let Some(first) = own.first_mut().filter(|first| first.is_own)
            && let Some(place) = self.named.iter().position(|column| column.cells.says_the_same(&first.column.cells))
        {
            first.column.name = self.named.remove(place).name;
        }
        own
    }

    /// The other columns, but for those that divide the graphs or plainly could.
    fn take_named(&mut self) -> Vec<Candidate> {
        let is_split = |cells: &Cells| {
            !cells.is_empty() && cells.present().all(|(_, cell)| side(cell).is_some() && cell.number().is_none())
        };
        let named = std::mem::take(&mut self.named).into_iter();
        let free = named.filter(|column| !self.divides(&column.name) && !is_split(&column.cells));
        free.map(|column| self.candidate(&column.name, column.cells)).collect()
    }

    fn by_default(&mut self, is_seen: &dyn Fn(usize) -> bool, context: &Context) -> Result<Vec<Candidate>, TrainError> {
        let mut own = self.take_own();
        if let Some(first) = own.first() {
            own.truncate(if first.column.is_class { 1 } else { own.len() });
            return Ok(own);
        }
        let mut named = self.take_named();
        named.retain(|one| !matches!(one.column.typed(is_seen), Err(ColumnFault::Empty | ColumnFault::Names { .. })));
        match &named[..] {
            [] => return Err(TrainError::NoTargets),
            [only] => context.tell(Event::Note(&format!("learning {:?}, the only candidate", only.column.name))),
            _ => return Err(TrainError::Candidates(names(&named))),
        }
        Ok(named)
    }

    /// In the input's order. A pattern that is a column's very name matches only that.
    fn by_patterns(&mut self) -> Result<Vec<Candidate>, TrainError> {
        let mut all = self.take_own();
        all.extend(self.take_named());
        let mut is_chosen = vec![false; all.len()];
        for Pattern { text, glob } in &self.patterns {
            let means_own = OWN_NAMES.contains(&text.to_lowercase().as_str());
            let exact = all.iter().rposition(|one| one.column.name == *text);
            if let Some(place) = exact.or_else(|| all.iter().position(|one| one.is_own && means_own)) {
                all[place].is_needed = true;
                is_chosen[place] = true;
                continue;
            }
            let is_match = |one: &Candidate| {
                glob.matches(&one.column.name) || (means_own && one.column.name.starts_with("targets["))
            };
            if !all.iter().any(is_match) {
                return Err(TrainError::NoColumn { option: "predict", name: (*text).into(), known: names(&all) });
            }
            is_chosen.iter_mut().zip(&all).for_each(|(is_chosen, one)| *is_chosen |= is_match(one));
        }
        Ok(all.into_iter().zip(is_chosen).filter_map(|(one, is_chosen)| is_chosen.then_some(one)).collect())
    }
}

fn names(candidates: &[Candidate]) -> Vec<String> {
    candidates.iter().map(|one| one.column.name.clone()).collect()
}

impl FromStr for Side {
    type Err = SplitError;

    fn from_str(text: &str) -> Result<Self, SplitError> {
        side(Cell::Text(text)).ok_or_else(|| SplitError::Sides(format!("has {text:?}; {EXPECTED_SIDES}")))
    }
}

fn side(cell: Cell) -> Option<Side> {
    if let Some(number) = cell.number() {
        return (number.fract() == 0.0).then_some(Side::Fold(number as i64));
    }
    match cell.name()?.trim().to_lowercase().as_str() {
        "train" | "training" => Some(Side::Train),
        "valid" | "validation" | "val" | "dev" => Some(Side::Valid),
        "test" | "testing" => Some(Side::Test),
        _ => None,
    }
}
