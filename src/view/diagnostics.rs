//! Charts of a report's answers against the truth, over all folds together.

use super::chart::{Axis, BLUE, Chart, Point, Scale, Series, Style};
use super::markup::clip;
use crate::train::{Marked, Report, TargetReport, Threshold, mean, totals};

/// One for each curve of a chart.
const COLOURS: [&str; 18] = [
    BLUE, "#e8710a", "#1e8e3e", "#d93025", "#9334e6", "#8c564b", "#e52592", "#5f6368", "#a8a20c", "#12b5cb", "#1a237e",
    "#f9ab00", "#00695c", "#f28b82", "#b39ddb", "#3e2723", "#81c995", "#8ab4f8",
];
const GREY: &str = "#999";
const WIDTH: f64 = 340.0;

/// The most points of a curve, dots of a chart, and charts of numbers, which keep the page small.
const POINTS: usize = 400;
const DOTS: usize = 2000;
const CHARTS: usize = 12;

/// The ranges of probability in a chart of calibration, and the least graphs that make a point of one.
const BINS: usize = 10;
const BIN_GRAPHS: usize = 5;

/// One class against the rest of its target.
struct Sought<'a> {
    name: String,
    marked: &'a Marked,
    class: usize,
    thresholds: Vec<Threshold>,
    all: Threshold,
}

/// ROC curves, precision-recall curves and calibration, if there are classes.
pub fn of_classes(report: &Report) -> String {
    let mut sought = Vec::new();
    for TargetReport { name, classes, positive, marked, .. } in &report.targets {
        for class in marked.sought(*positive).take(classes.len()) {
            let thresholds = marked.thresholds(class);
            let name = format!("{name} = {}", classes[class]);
            sought.extend(totals(&thresholds).map(|all| Sought { name, marked, class, thresholds, all }));
        }
    }
    if sought.is_empty() {
        return String::new();
    }
    let chart = |title, x, y, style, curve: fn(&Sought) -> Vec<Point>, guide: [f64; 2]| {
        let mut series = vec![line([0.0, 1.0], guide)];
        series.extend(sought.iter().zip(COLOURS).map(|(one, colour)| Series { points: curve(one), style, colour }));
        // Without any length, this only makes the axes run from 0 to 1.
        series.extend([0.0, 1.0].map(|end| Series { style: Style::Faint, ..line([end; 2], [end; 2]) }));
        let axis = |label| Axis { label, scale: Scale::Linear };
        Chart { title, width: WIDTH, x: axis(x), y: axis(y), series }.draw()
    };
    let chance = mean(sought.iter().map(|one| one.all.hits / one.marked.truth.len() as f64)).unwrap_or(0.0);
    let key = |(one, colour): (&Sought, &str)| {
        format!("<span class=\"key\"><i style=\"background:{colour}\"></i>{}</span> ", clip(&one.name, 40))
    };
    [
        "<h2>Ranking and calibration</h2>\n".into(),
        chart("ROC curve", "false positive rate", "true positive rate", Style::Line, roc, [0.0, 1.0]),
        chart("Precision and recall", "recall", "precision", Style::Line, precision_recall, [chance; 2]),
        chart("Calibration", "predicted probability", "observed share", Style::Marked, calibration, [0.0, 1.0]),
        format!("<p>{}</p>\n", sought.iter().zip(COLOURS).map(key).collect::<String>()),
        note("The dashed lines are chance, chance, and perfect calibration.", sought.len(), COLOURS.len()),
    ]
    .concat()
}

/// Predicted against measured values, if there are numbers.
pub fn of_numbers(report: &Report) -> String {
    let is_measured = |target: &&TargetReport| target.classes.is_empty() && !target.marked.truth.is_empty();
    let targets: Vec<&TargetReport> = report.targets.iter().filter(is_measured).collect();
    if targets.is_empty() {
        return String::new();
    }
    let width = if targets.len() == 1 { 500.0 } else { WIDTH };
    let charts: String = targets.iter().take(CHARTS).map(|target| scatter(target, width)).collect();
    let about = "A graph between the outer lines is within its 90% interval, at the folds' mean width.";
    format!("<h2>Predicted against measured</h2>\n{charts}{}", note(about, targets.len(), CHARTS))
}

fn note(about: &str, found: usize, most: usize) -> String {
    let cut = if found > most { format!(" Only the first {most} of {found} are drawn.") } else { String::new() };
    format!("<p class=\"note\">The test graphs of all folds together. {about}{cut}</p>\n")
}

fn scatter(TargetReport { name, metrics, marked, .. }: &TargetReport, width: f64) -> String {
    let graphs = marked.graphs().step_by(marked.truth.len().div_ceil(DOTS));
    let points = graphs.map(|(x, scores)| Point { x, y: scores[0] }).collect();
    let range = [f64::min, f64::max].map(|end| marked.truth.iter().copied().fold(marked.truth[0], end));
    let mut series = vec![Series { points, style: Style::Dots, colour: BLUE }, line(range, range)];
    for shift in metrics.get("interval_width").into_iter().flat_map(|width| [-width / 2.0, width / 2.0]) {
        series.push(Series { style: Style::Faint, colour: "#444", ..line(range, range.map(|end| end + shift)) });
    }
    let axis = |label| Axis { label, scale: Scale::Linear };
    Chart { title: name, width, x: axis("measured"), y: axis("predicted"), series }.draw()
}

fn line(xs: [f64; 2], ys: [f64; 2]) -> Series<'static> {
    let points = xs.into_iter().zip(ys).map(|(x, y)| Point { x, y }).collect();
    Series { points, style: Style::Dashed, colour: GREY }
}

fn roc(Sought { thresholds, all, .. }: &Sought) -> Vec<Point> {
    let point = |one: &Threshold| Point { x: one.false_alarms / all.false_alarms, y: one.hits / all.hits };
    thinned(thresholds.iter().map(point))
}

fn precision_recall(Sought { thresholds, all, .. }: &Sought) -> Vec<Point> {
    // The steps whose area is the average precision.
    let step = |[before, one]: &[Threshold; 2]| {
        let y = one.hits / (one.hits + one.false_alarms);
        [before, one].map(|end| Point { x: end.hits / all.hits, y })
    };
    thinned(thresholds.array_windows().filter(|[before, one]| one.hits > before.hits).flat_map(step))
}

/// The curve without the points that are too near the one before them to be seen.
fn thinned(points: impl Iterator<Item = Point>) -> Vec<Point> {
    let mut points: Vec<Point> = points.collect();
    let last = points.last().copied();
    points.dedup_by(|next, kept| (next.x - kept.x).abs() + (next.y - kept.y).abs() < 2.0 / POINTS as f64);
    points.extend(last);
    points
}

fn calibration(Sought { marked, class, .. }: &Sought) -> Vec<Point> {
    let mut bins: [Vec<Point>; BINS] = Default::default();
    for (truth, scores) in marked.graphs() {
        let point = Point { x: scores[*class], y: f64::from(truth as usize == *class) };
        bins[((point.x * BINS as f64) as usize).min(BINS - 1)].push(point);
    }
    let centre = |bin: &Vec<Point>| {
        Some(Point { x: mean(bin.iter().map(|point| point.x))?, y: mean(bin.iter().map(|point| point.y))? })
    };
    bins.iter().filter(|bin| bin.len() >= BIN_GRAPHS).filter_map(centre).collect()
}
