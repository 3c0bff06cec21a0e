//! Charts of lines and dots, as inline SVG.

use std::fmt::Write;

use super::markup::{clip, escape};

const HEIGHT: f64 = 300.0;
/// The room around the plot.
const LEFT: f64 = 58.0;
const RIGHT: f64 = 18.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = 44.0;

/// About how many ticks an axis has.
const TICKS: f64 = 5.0;

pub const BLUE: &str = "#2b7bba";

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    /// Shares, with ticks in percent.
    Percent,
    /// Positive numbers, with ticks at powers of two.
    Doubling,
}

pub struct Axis<'a> {
    pub label: &'a str,
    pub scale: Scale,
}

#[derive(Clone, Copy)]
pub enum Style {
    /// One of many lines.
    Faint,
    Line,
    /// A line with a dot at each point.
    Marked,
    Bold,
    /// A line to compare with.
    Dashed,
    Dots,
}

pub struct Series<'a> {
    pub points: Vec<Point>,
    pub style: Style,
    pub colour: &'a str,
}

/// The axes cover all points of all series.
pub struct Chart<'a> {
    pub title: &'a str,
    pub width: f64,
    pub x: Axis<'a>,
    pub y: Axis<'a>,
    pub series: Vec<Series<'a>>,
}

/// An axis as it is laid out. `low`, `high` and `step` are after its scale.
struct Ruler {
    scale: Scale,
    low: f64,
    high: f64,
    step: f64,
    /// Where `low` and `high` are drawn.
    ends: [f64; 2],
}

impl Scale {
    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Percent => 100.0 * value,
            Self::Doubling => value.log2(),
        }
    }
}

impl Ruler {
    fn new(scale: Scale, values: impl Iterator<Item = f64> + Clone, ends: [f64; 2]) -> Self {
        let values = values.map(|value| scale.apply(value)).filter(|value| value.is_finite());
        let low = values.clone().reduce(f64::min).unwrap_or(0.0);
        let high = values.reduce(f64::max).unwrap_or(1.0);
        let span = if high - low > 1e-9 * high.abs() { high - low } else { high.abs().max(1.0) / 10.0 };
        let power = 10.0_f64.powf((span / TICKS).log10().floor());
        let round = [1.0, 2.0, 5.0].into_iter().find(|round| span <= (TICKS + 1.0) * round * power).unwrap_or(10.0);
        let step = if scale == Scale::Doubling { (round * power).max(1.0) } else { round * power };
        // Rounding errors are not to add a tick.
        let low = (low / step + 1e-9).floor() * step;
        let high = ((high / step - 1e-9).ceil() * step).max(low + step);
        Self { scale, low, high, step, ends }
    }

    fn place(&self, value: f64) -> f64 {
        self.place_scaled(self.scale.apply(value))
    }

    fn place_scaled(&self, scaled: f64) -> f64 {
        let [start, end] = self.ends;
        start + (end - start) * (scaled - self.low) / (self.high - self.low)
    }

    /// Each tick's place and text.
    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let count = ((self.high - self.low) / self.step).round() as u32;
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        (0..=count).map(move |tick| {
            let value = ((self.low / self.step).round() + f64::from(tick)) * self.step + 0.0;
            let text = match self.scale {
                Scale::Doubling if value < -3.0 => format!("{:.0e}", value.exp2()),
                Scale::Doubling => value.exp2().to_string(),
                Scale::Percent => format!("{value:.decimals$}%"),
                Scale::Linear if decimals > 4 || self.step >= 1e5 => format!("{value:.1e}"),
                Scale::Linear => format!("{value:.decimals$}"),
            };
            (self.place_scaled(value), text)
        })
    }
}

impl Chart<'_> {
    pub fn draw(&self) -> String {
        let mut svg = String::new();
        self.write(&mut svg).expect("a string takes any text");
        svg
    }

    fn write(&self, svg: &mut String) -> std::fmt::Result {
        let width = self.width;
        let right = width - RIGHT;
        let bottom = HEIGHT - BOTTOM;
        let points = || self.series.iter().flat_map(|series| &series.points);
        let across = Ruler::new(self.x.scale, points().map(|point| point.x), [LEFT, right]);
        let up = Ruler::new(self.y.scale, points().map(|point| point.y), [bottom, TOP]);

        writeln!(
            svg,
            r##"<svg viewBox="0 0 {width} {HEIGHT}" width="{width}" font-size="12" fill="#444" role="img">"##
        )?;
        let title = clip(self.title, (width / 8.0) as usize);
        writeln!(svg, r#"<text y="14" font-size="13" font-weight="bold">{title}</text>"#)?;
        let centred = r#"text-anchor="middle""#;
        let middle = (LEFT + right) / 2.0;
        writeln!(svg, r#"<text x="{middle}" y="{}" {centred}>{}</text>"#, HEIGHT - 8.0, escape(self.x.label))?;
        let turned = format!("translate(12 {}) rotate(-90)", (TOP + bottom) / 2.0);
        writeln!(svg, r#"<text transform="{turned}" {centred}>{}</text>"#, escape(self.y.label))?;
        for (y, text) in up.ticks() {
            writeln!(svg, r##"<path d="M{LEFT} {y:.1}H{right}" stroke="#e4e4e4"/>"##)?;
            writeln!(svg, r#"<text x="{}" y="{y:.1}" dy=".35em" text-anchor="end">{text}</text>"#, LEFT - 6.0)?;
        }
        for (x, text) in across.ticks() {
            writeln!(svg, r#"<text x="{x:.1}" y="{}" {centred}>{text}</text>"#, bottom + 17.0)?;
        }
        for Series { points, style, colour } in &self.series {
            let place = |point: &Point| format!("{:.1},{:.1}", across.place(point.x), up.place(point.y));
            let mut places: Vec<String> = points.iter().map(place).collect();
            places.dedup();
            let (line, dots) = match style {
                Style::Faint => (Some(r#"stroke-opacity=".35""#), None),
                Style::Line => (Some(r#"stroke-width="1.5""#), None),
                Style::Marked => (Some(r#"stroke-opacity=".6""#), Some(1.0)),
                Style::Bold => (Some(r#"stroke-width="3""#), None),
                Style::Dashed => (Some(r#"stroke-dasharray="4 3""#), None),
                Style::Dots => (None, Some(0.45)),
            };
            if let Some(line) = line {
                writeln!(svg, r#"<polyline points="{}" fill="none" stroke="{colour}" {line}/>"#, places.join(" "))?;
            }
            if let Some(opacity) = dots {
                let path: String = places.iter().map(|place| format!("M{place}h0")).collect();
                let round = r#"stroke-width="4.5" stroke-linecap="round""#;
                writeln!(svg, r#"<path d="{path}" stroke="{colour}" stroke-opacity="{opacity}" {round}/>"#)?;
            }
        }
        writeln!(svg, "</svg>")
    }
}
