//! The page of `evaluate --report`.

use super::chart::{Line, chart};
use super::markup::{bar, clip, escape, page, percent, table};
use crate::model::describe;
use crate::train::{FoldReport, Report};

/// One self-contained HTML page about `model` on the data called `data`.
pub fn report_page(report: &Report, model: &str, data: &str) -> String {
    let mut body = match report.optimistic {
        true => format!("<p class=\"warning\">Protocol <b>paper</b>: {}.</p>\n", Report::OPTIMISTIC),
        false => format!("<p>Protocol <b>nested</b>: {}.</p>\n", Report::FAIR),
    };
    let spread = |std: f64| if report.folds.len() > 1 { format!(" ± {:.1}", 100.0 * std) } else { String::new() };
    let figures = vec![
        format!("<b>{}</b>{}", percent(report.accuracy), spread(report.std)),
        format!("{:.3}", report.macro_f1),
        area(report.roc_auc),
        report.test_graphs.to_string(),
        report.twins.to_string(),
        report.accuracy_without_twins.map_or("undefined".into(), percent),
    ];
    let header =
        ["Accuracy", "Macro F1", "ROC AUC", "Test graphs", "With a twin in training", "Accuracy on the others"];
    body += &table(&header, [figures]);

    let row = |name: &str, accuracy: f64, spread: String, colour| {
        vec![escape(name), percent(accuracy) + &spread, bar(accuracy, colour)]
    };
    let mut rows = vec![row(model, report.accuracy, spread(report.std), "#2b7bba")];
    rows.extend(report.baselines.iter().map(|one| row(one.description, one.accuracy, spread(one.std), "#aaa")));
    rows.push(row("Always the commonest class", report.majority_rate, String::new(), "#aaa"));
    body += &format!("<h2>Baselines on the same folds</h2>\n{}", table(&["Model", "Accuracy", ""], rows));

    body += &format!("<h2>Learning curves</h2>\n{}", curves(report));
    body += &format!("<h2>Confusion matrix</h2>\n{}", confusion(report));
    let fold = |(fold, number): (&FoldReport, usize)| {
        let validation = fold.validation.map_or("none".into(), |validation| percent(validation.accuracy));
        let (f1, selected) = (format!("{:.3}", fold.macro_f1), escape(&describe(&fold.selected)));
        vec![number.to_string(), percent(fold.accuracy), validation, f1, area(fold.roc_auc), selected]
    };
    let header = ["Fold", "Accuracy", "Validation", "F1", "AUC", "Selected"];
    body += &format!("<h2>Folds</h2>\n{}", table(&header, report.folds.iter().zip(1..).map(fold)));
    page(&format!("{model} on {data}"), &body)
}

fn area(roc_auc: Option<f64>) -> String {
    roc_auc.map_or("undefined".into(), |area| format!("{area:.3}"))
}

fn curves(report: &Report) -> String {
    let mut charts = String::new();
    if report.learning_curve.len() > 1 {
        let points = || report.learning_curve.iter();
        let line = |fold: usize| points().map(|point| (point.graphs as f64, point.folds[fold])).collect();
        let folds: Vec<Line> = (0..report.folds.len()).map(line).collect();
        let mean = points().map(|point| (point.graphs as f64, point.accuracy)).collect();
        charts += &chart("Test accuracy: each fold, and their mean", "training graphs", true, &folds, &mean);
    }
    let curves: Vec<_> = report.folds.iter().filter_map(|fold| fold.curve.as_ref()).collect();
    if let Some(first) = curves.first() {
        let title = if report.optimistic { "Mean test accuracy" } else { "Validation accuracy of each fold's choice" };
        let folds: Vec<Line> = curves.iter().map(|curve| curve.points.clone()).collect();
        charts += &chart(title, &first.setting, first.setting == "c", &folds, &Line::new());
    }
    if charts.is_empty() { "<p class=\"note\">There are too few graphs for a curve.</p>\n".into() } else { charts }
}

fn confusion(report: &Report) -> String {
    let heading = |name: &String| format!("<th>{}</th>", clip(name, 24));
    let mut rows = format!("<tr><th></th>{}</tr>\n", report.classes.iter().map(heading).collect::<String>());
    for (name, counts) in report.classes.iter().zip(&report.confusion) {
        let total = counts.iter().sum::<usize>().max(1) as f64;
        let cell = |&count: &usize| match count {
            0 => "<td class=\"note\">0</td>".into(),
            _ => {
                format!("<td style=\"background:hsl(206,62%,{:.0}%)\">{count}</td>", 98.0 - 36.0 * count as f64 / total)
            }
        };
        rows += &format!("<tr>{}{}</tr>\n", heading(name), counts.iter().map(cell).collect::<String>());
    }
    format!(
        "<p class=\"note\">A row for each true class, and a column for each predicted one, over all folds.</p>\n\
         <div class=\"wide\"><table class=\"confusion\">\n{rows}</table></div>\n"
    )
}
