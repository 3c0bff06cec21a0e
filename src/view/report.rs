//! The page of `evaluate --report`.

use super::chart::{Axis, BLUE, Chart, Point, Scale, Series, Style};
use super::diagnostics;
use super::figures::{Figure, Unit};
use super::markup::{bar, clip, escape, page, table};
use crate::model::describe;
use crate::train::{Curve, FoldReport, Metrics, Report, TargetReport};

/// One self-contained HTML page about `model` on the data called `data`.
pub fn report_page(report: &Report, model: &str, data: &str) -> String {
    let mut body = match report.optimistic {
        true => format!("<p class=\"warning\">Protocol <b>paper</b>: {}.</p>\n", Report::OPTIMISTIC),
        false => format!("<p>Protocol <b>nested</b>: {}.</p>\n", Report::FAIR),
    };
    let figures = Figure::all_of(report);
    body += &summary(report, &figures);
    body += &format!("<h2>Baselines on the same folds</h2>\n{}", baselines(report, model));
    if report.targets.len() > 1 {
        body += &format!("<h2>Targets</h2>\n{}", targets(report, &figures));
    }
    body += &diagnostics::of_classes(report);
    body += &diagnostics::of_numbers(report);
    body += &format!("<h2>Learning curves</h2>\n{}", curves(report));
    if !report.confusion.is_empty() {
        body += &format!("<h2>Confusion matrix</h2>\n{}", confusion(report));
    }
    body += &format!("<h2>Folds</h2>\n{}", folds(report, &figures));
    page(&format!("{model} on {data}"), &body)
}

/// The figures' headings, between others.
fn header(before: &[&str], figures: &[Figure], after: &[&str]) -> Vec<String> {
    let headings: Vec<String> = figures.iter().map(|figure| figure.heading()).collect();
    let headings = headings.iter().map(String::as_str);
    before.iter().copied().chain(headings).chain(after.iter().copied()).map(Into::into).collect()
}

fn cells(figures: &[Figure], metrics: &Metrics) -> Vec<String> {
    figures.iter().map(|figure| figure.show(metrics)).collect()
}

fn summary(report: &Report, figures: &[Figure]) -> String {
    let mut all = cells(figures, &report.metrics);
    all[0] = format!("<b>{}</b>", figures[0].with_spread(&report.metrics, &report.metrics_std, report.folds.len()));
    let mut rows = vec![[vec![format!("All {}", report.test_graphs)], all].concat()];
    if report.twins > 0 {
        let title = format!("The {} with no twin in training", report.test_graphs - report.twins);
        rows.push([vec![title], cells(figures, &report.metrics_without_twins)].concat());
    }
    table(&header(&["Test graphs"], figures, &[]), rows)
}

fn baselines(report: &Report, model: &str) -> String {
    let figure = Figure::from(report.metric);
    let all = report.baselines.iter().map(|one| &one.metrics).chain([&report.metrics, &report.metrics_of_prior]);
    let worst = all.filter_map(|metrics| figure.of(metrics)).fold(f64::MIN_POSITIVE, f64::max);
    let whole = if report.metric.is_loss() { worst } else { 1.0 };
    let row = |name: &str, metrics: &Metrics, text: String, colour| {
        vec![escape(name), text, bar(figure.of(metrics).unwrap_or(0.0) / whole, colour)]
    };
    let spread = |metrics, spreads| figure.with_spread(metrics, spreads, report.folds.len());
    let mut rows = vec![row(model, &report.metrics, spread(&report.metrics, &report.metrics_std), BLUE)];
    for one in &report.baselines {
        rows.push(row(one.description, &one.metrics, spread(&one.metrics, &one.metrics_std), "#aaa"));
    }
    let prior = if figure.unit == Unit::Own { "Always the mean" } else { "Always the commonest class" };
    rows.push(row(prior, &report.metrics_of_prior, figure.show(&report.metrics_of_prior), "#aaa"));
    table(&header(&["Model"], &[figure], &[if report.metric.is_loss() { "Less is better" } else { "" }]), rows)
}

fn targets(report: &Report, figures: &[Figure]) -> String {
    let row = |TargetReport { name, classes, metrics, positive, marked }: &TargetReport| {
        let positives = marked.truth.iter().filter(|&&class| class as usize == *positive).count();
        let positives = if classes.len() == 2 { positives.to_string() } else { "–".into() };
        [vec![clip(name, 48), marked.truth.len().to_string(), positives], cells(figures, metrics)].concat()
    };
    table(&header(&["Target", "Test graphs", "Positive"], figures, &[]), report.targets.iter().map(row))
}

fn folds(report: &Report, figures: &[Figure]) -> String {
    let figures = &figures[..figures.len().min(3)];
    let row = |(fold, number): (&FoldReport, usize)| {
        let validation = fold.validation.map_or("none".into(), |one| format!("{} {}", one.metric.label(), one.shown()));
        let after = vec![validation, escape(&describe(&fold.selected))];
        [vec![number.to_string()], cells(figures, &fold.metrics), after].concat()
    };
    table(&header(&["Fold"], figures, &["Validation", "Selected"]), report.folds.iter().zip(1..).map(row))
}

fn curves(report: &Report) -> String {
    let mut charts = String::new();
    if report.learning_curve.len() > 1 {
        charts += &learning_curve(report);
    }
    let curves: Vec<&Curve> = report.folds.iter().filter_map(|fold| fold.curve.as_ref()).collect();
    if let Some(Curve { setting, metric, .. }) = curves.first() {
        let style = if curves.len() == 1 { Style::Line } else { Style::Faint };
        let line = |curve: &&Curve| Series {
            points: curve.points.iter().map(|&(x, y)| Point { x, y }).collect(),
            style,
            colour: BLUE,
        };
        let title = if report.optimistic { "The mean on the test folds" } else { "Validation of each fold's choice" };
        let x = Axis { label: setting, scale: if setting == "epoch" { Scale::Linear } else { Scale::Doubling } };
        let series = curves.iter().filter(|curve| curve.metric == *metric).map(line).collect();
        charts += &Chart { title, width: 500.0, x, y: axis((*metric).into()), series }.draw();
    }
    if charts.is_empty() { "<p class=\"note\">There are too few graphs for a curve.</p>\n".into() } else { charts }
}

fn learning_curve(report: &Report) -> String {
    let figure = Figure::from(report.metric);
    let line = |fold: Option<usize>, style| {
        let points = report.learning_curve.iter().filter_map(|point| {
            let metrics = fold.map_or(&point.metrics, |fold| &point.fold_metrics[fold]);
            Some(Point { x: point.graphs as f64, y: figure.of(metrics)? })
        });
        Series { points: points.collect(), style, colour: BLUE }
    };
    let folds = (0..report.folds.len()).map(|fold| line(Some(fold), Style::Faint));
    Chart {
        title: "On the test graphs: each fold, and their mean",
        width: 500.0,
        x: Axis { label: "training graphs", scale: Scale::Doubling },
        y: axis(figure),
        series: folds.chain([line(None, Style::Bold)]).collect(),
    }
    .draw()
}

fn axis(figure: Figure) -> Axis<'static> {
    Axis { label: figure.label, scale: if figure.unit == Unit::Percent { Scale::Percent } else { Scale::Linear } }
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
