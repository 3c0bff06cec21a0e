//! An evaluation as text.

use std::io::{self, Write};

use crate::model::describe;
use crate::train::Report;

pub fn print(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let percent = |rate: f64| format!("{:.1}%", 100.0 * rate);
    if report.optimistic {
        writeln!(out, "protocol        paper: {}", Report::OPTIMISTIC)?;
    } else {
        writeln!(out, "protocol        nested: {}", Report::FAIR)?;
    }
    match report.folds.len() {
        1 => writeln!(out, "accuracy        {} on one split", percent(report.accuracy))?,
        folds => writeln!(
            out,
            "accuracy        {} ± {:.1} over {folds} folds",
            percent(report.accuracy),
            100.0 * report.std
        )?,
    }
    if let Some(peak) = report.peak_accuracy {
        writeln!(out, "peak accuracy   {} if each test fold also chose its own epoch or C", percent(peak))?;
    }
    writeln!(out, "majority class  {}", percent(report.majority_rate))?;
    writeln!(out, "macro F1        {:.3}", report.macro_f1)?;
    writeln!(out, "ROC AUC         {}", report.roc_auc.map_or("undefined".into(), |area| format!("{area:.3}")))?;
    write!(
        out,
        "twins           {} of {} test graphs have an isomorphic twin in training",
        report.twins, report.test_graphs
    )?;
    match report.accuracy_without_twins {
        Some(accuracy) if report.twins > 0 => writeln!(out, "; accuracy on the others is {}", percent(accuracy))?,
        _ => writeln!(out)?,
    }

    for (at, baseline) in report.baselines.iter().enumerate() {
        let (heading, accuracy) = (if at == 0 { "baselines" } else { "" }, percent(baseline.accuracy));
        writeln!(out, "{heading:<16}{accuracy} ± {:.1}: {}", 100.0 * baseline.std, baseline.description)?;
    }

    writeln!(out, "\nfold  accuracy  selected")?;
    for (fold, number) in report.folds.iter().zip(1..) {
        writeln!(out, "{number:>4}  {:>8}  {}", percent(fold.accuracy), describe(&fold.selected))?;
    }

    writeln!(out, "\nconfusion (a row for each true class, a column for each predicted one)")?;
    let names: Vec<String> = report.classes.iter().map(|name| name.escape_debug().to_string()).collect();
    let margin = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let digits = report.confusion.iter().flatten().max().map_or(1, |most| most.to_string().len());
    let counts = report.confusion.iter().map(|row| row.iter().map(usize::to_string).collect());
    for (title, cells) in [("", names.clone())].into_iter().chain(names.iter().map(String::as_str).zip(counts)) {
        write!(out, "{title:>margin$}")?;
        for (cell, name) in cells.iter().zip(&names) {
            write!(out, "  {cell:>0$}", name.chars().count().max(digits))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
