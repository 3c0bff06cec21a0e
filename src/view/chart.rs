//! Line charts of accuracy.

use super::markup::escape;

const WIDTH: f64 = 500.0;
const HEIGHT: f64 = 290.0;
/// The plot's left, right, top and bottom.
const PLOT: [f64; 4] = [48.0, WIDTH - 24.0, 30.0, HEIGHT - 44.0];

/// Points of a positive number and an accuracy.
pub type Line = Vec<(f64, f64)>;

/// Draws each fold's line thinly, and `mean` over them if it has points.
pub fn chart(title: &str, axis: &str, logarithmic: bool, folds: &[Line], mean: &Line) -> String {
    let [left, right, top, bottom] = PLOT;
    let scale = |x: f64| if logarithmic { x.log2() } else { x };
    let points = || folds.iter().flatten().chain(mean);
    let range = |value: &dyn Fn(&(f64, f64)) -> f64| {
        points().map(value).fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
    };
    let ([first, last], [low, high]) = (range(&|point| scale(point.0)), range(&|point| 100.0 * point.1));
    let step = [1.0, 2.0, 5.0, 10.0].into_iter().find(|step| high - low <= 6.0 * step).unwrap_or(20.0);
    let high = ((high / step).ceil() * step).max(step);
    let low = ((low / step).floor() * step).min(high - step);
    let x = |value: f64| left + (right - left) * (scale(value) - first) / (last - first).max(1e-9);
    let y = |percent: f64| bottom - (bottom - top) * (percent - low) / (high - low);

    let mut svg = format!(
        "<svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" width=\"{WIDTH}\" font-size=\"12\" fill=\"#444\" role=\"img\">\n\
         <text y=\"14\" font-size=\"13\" font-weight=\"bold\">{}</text>\n\
         <text x=\"{}\" y=\"{}\" text-anchor=\"middle\">{}</text>\n",
        escape(title),
        (left + right) / 2.0,
        HEIGHT - 6.0,
        escape(axis)
    );
    for percent in (0..).map(|tick| low + step * f64::from(tick)).take_while(|&percent| percent <= high) {
        let (y, end) = (y(percent), left - 6.0);
        svg += &format!("<path d=\"M{left} {y:.1}H{right}\" stroke=\"#e4e4e4\"/>");
        svg += &format!("<text x=\"{end}\" y=\"{y:.1}\" dy=\".35em\" text-anchor=\"end\">{percent}%</text>\n");
    }
    let longest = folds.iter().chain([mean]).max_by_key(|line| line.len()).unwrap_or(mean);
    for &(value, _) in longest.iter().step_by(longest.len().div_ceil(7).max(1)) {
        let text = if value < 0.1 { format!("{value:.0e}") } else { format!("{}", (value * 100.0).round() / 100.0) };
        svg += &format!("<text x=\"{:.1}\" y=\"{}\" text-anchor=\"middle\">{text}</text>\n", x(value), bottom + 17.0);
    }
    let thin = if mean.is_empty() { "stroke-opacity=\".55\"" } else { "stroke-opacity=\".25\"" };
    for (line, style) in folds.iter().map(|line| (line, thin)).chain([(mean, "stroke-width=\"3\"")]) {
        let points: String = line.iter().map(|point| format!("{:.1},{:.1} ", x(point.0), y(100.0 * point.1))).collect();
        svg += &format!("<polyline points=\"{points}\" fill=\"none\" stroke=\"#2b7bba\" {style}/>\n");
    }
    svg + "</svg>\n"
}
