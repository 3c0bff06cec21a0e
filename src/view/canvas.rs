//! What all pictures share: their frame, their square, lines and colours.

use super::layout::Point;
use super::packing::{self, Disc};

/// In pixels: the side of the square, the height of the heading, and the margin.
pub const SIDE: f64 = 600.0;
pub const TOP: f64 = 56.0;
pub const MARGIN: f64 = 20.0;

/// A whole picture, with room of the width `beside` next to its square. All three texts are markup.
pub fn frame(title: &str, facts: &str, body: &str, beside: f64) -> String {
    let (width, height) = (SIDE + 2.0 * MARGIN + beside, TOP + SIDE + MARGIN);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" font-family="sans-serif" fill="#222">
<rect width="{width}" height="{height}" fill="#fff"/>
<text x="{MARGIN}" y="24" font-size="16" font-weight="bold">{title}</text>
<text x="{MARGIN}" y="43" font-size="13" fill="#666">{facts}</text>
{body}</svg>
"##
    )
}

/// Markup that is centred on a point, and lets the pointer through to what is below.
pub fn caption([x, y]: Point, text: &str, size: f64, colour: &str) -> String {
    let style = format!("font-size=\"{size:.0}\" fill=\"{colour}\" text-anchor=\"middle\" pointer-events=\"none\"");
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" dy=\".36em\" {style}>{text}</text>\n")
}

/// The move and the scale that bring some discs into the square.
pub struct Fit {
    middle: Point,
    pub factor: f64,
}

impl Fit {
    pub fn around(discs: &[Disc]) -> Self {
        let middle = packing::middle(discs);
        let reach =
            |disc: &Disc| (disc.centre[0] - middle[0]).abs().max((disc.centre[1] - middle[1]).abs()) + disc.radius;
        Self { middle, factor: SIDE / 2.0 / discs.iter().map(reach).fold(1.2, f64::max) }
    }

    pub fn at_most(self, factor: f64) -> Self {
        Self { factor: self.factor.min(factor), ..self }
    }

    pub fn apply(&self, Disc { centre, radius }: Disc) -> Disc {
        let place = |axis: usize| [MARGIN, TOP][axis] + SIDE / 2.0 + self.factor * (centre[axis] - self.middle[axis]);
        Disc { centre: [place(0), place(1)], radius: self.factor * radius }
    }
}

pub fn line([x1, y1]: Point, [x2, y2]: Point, colour: &str, width: f64) -> String {
    format!("<path d=\"M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}\" stroke=\"{colour}\" stroke-width=\"{width:.1}\"/>\n")
}

/// Steps of the golden angle keep any few successive hues far apart.
pub fn hue(number: u32) -> f64 {
    (205.0 + 137.508 * f64::from(number)) % 360.0
}

/// From blue at −1 through white to orange at 1.
pub fn heat(share: f64) -> String {
    format!("hsl({},85%,{:.0}%)", if share < 0.0 { 210 } else { 22 }, 98.0 - 44.0 * share.abs())
}
