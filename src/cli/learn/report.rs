//! An evaluation as text.

use std::io::{self, Write};

use crate::model::{Metric, describe};
use crate::train::Report;
use crate::view::Figure;

pub fn print(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let figures = Figure::all_of(report);
    for (label, text) in lines(report, &figures) {
        // A label too long for the margin is still followed by a space.
        writeln!(out, "{label:<15} {text}")?;
    }
    if report.targets.len() > 1 {
        writeln!(out)?;
        print_targets(report, &figures, out)?;
    }

    let first = figures[0];
    writeln!(out, "\nfold  {:>8}  selected", first.label)?;
    let width = first.label.len().max(8);
    for (fold, number) in report.folds.iter().zip(1..) {
        writeln!(out, "{number:>4}  {:>width$}  {}", first.show(&fold.metrics), describe(&fold.selected))?;
    }

    if !report.confusion.is_empty() {
        writeln!(out, "\nconfusion (a row for each true class, a column for each predicted one)")?;
        print_confusion(report, out)?;
    }
    Ok(())
}

/// The head of the report: labels, and what follows them.
fn lines(report: &Report, figures: &[Figure]) -> Vec<(&'static str, String)> {
    let first = figures[0];
    let folds = report.folds.len();
    let mut lines = vec![match report.optimistic {
        true => ("protocol", format!("paper: {}", Report::OPTIMISTIC)),
        false => ("protocol", format!("nested: {}", Report::FAIR)),
    }];
    let mut headline = first.with_spread(&report.metrics, &report.metrics_std, folds);
    headline += &if folds == 1 { " on one split".into() } else { format!(" over {folds} folds") };
    if report.targets.len() > 1 {
        headline += ", as a mean over the targets";
    }
    lines.push((first.label, headline));
    if let Some(peak) = report.peak_accuracy {
        let peak = Metric::Accuracy.show(peak);
        lines.push(("peak accuracy", format!("{peak} if each test fold also chose its own epoch or C")));
    }
    lines.extend(figures[1..].iter().map(|figure| (figure.label, figure.show(&report.metrics))));
    lines.push(match report.majority_rate {
        Some(rate) => ("majority class", Metric::Accuracy.show(rate)),
        None => ("always the mean", format!("{} {}", first.label, first.show(&report.metrics_of_prior))),
    });

    let mut twins =
        format!("{} of {} test graphs have an isomorphic twin in training", report.twins, report.test_graphs);
    if report.twins > 0 && first.of(&report.metrics_without_twins).is_some() {
        twins += &format!("; {} on the others is {}", first.label, first.show(&report.metrics_without_twins));
    }
    lines.push(("twins", twins));
    for (place, baseline) in report.baselines.iter().enumerate() {
        let value = first.with_spread(&baseline.metrics, &baseline.metrics_std, folds);
        lines.push((if place == 0 { "baselines" } else { "" }, format!("{value}: {}", baseline.description)));
    }
    lines
}

fn print_targets(report: &Report, figures: &[Figure], out: &mut impl Write) -> io::Result<()> {
    let mut rows = vec![("target".into(), figures.iter().map(|figure| figure.label.into()).collect())];
    for target in &report.targets {
        let cells = figures.iter().map(|figure| figure.show(&target.metrics)).collect();
        rows.push((target.name.escape_debug().to_string(), cells));
    }
    print_table(&rows, out)
}

fn print_confusion(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let names: Vec<String> = report.classes.iter().map(|name| name.escape_debug().to_string()).collect();
    let mut rows = vec![(String::new(), names.clone())];
    let counts = report.confusion.iter().map(|row| row.iter().map(usize::to_string).collect());
    rows.extend(names.into_iter().zip(counts));
    print_table(&rows, out)
}

/// Rows of a title and its cells, all aligned to the right.
fn print_table(rows: &[(String, Vec<String>)], out: &mut impl Write) -> io::Result<()> {
    let margin = rows.iter().map(|(title, _)| title.chars().count()).max().unwrap_or(0);
    let width = |column: usize| rows.iter().map(|(_, cells)| cells[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].1.len()).map(width).collect();
    for (title, cells) in rows {
        write!(out, "{title:>margin$}")?;
        for (cell, width) in cells.iter().zip(&widths) {
            write!(out, "  {cell:>width$}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}
