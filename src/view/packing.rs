//! Places for a large graph's nodes: each module is a disc that holds its children's discs.

use std::f64::consts::{PI, TAU};

use super::layout::Point;

/// So many of a module's largest children are fitted into the gaps. The rest go round them in rings.
const FITTED: usize = 48;

#[derive(Clone, Copy, Default)]
pub struct Disc {
    pub centre: Point,
    pub radius: f64,
}

/// A disc for each node of each level, given `children[l][i]`, the children of node `i` of level `l + 1`.
pub fn nest(leaves: usize, children: &[Vec<Vec<usize>>]) -> Vec<Vec<Disc>> {
    let mut levels = vec![vec![Disc { centre: [0.0; 2], radius: 1.0 }; leaves]];
    for modules in children {
        let below = levels.last_mut().expect("the leaves are a level");
        let enclose = |children: &Vec<usize>| {
            let mut order = children.clone();
            order.sort_by(|&a, &b| below[b].radius.total_cmp(&below[a].radius));
            let discs = pack(&order.iter().map(|&child| below[child].radius).collect::<Vec<_>>());
            order.iter().zip(&discs).for_each(|(&child, &disc)| below[child] = disc);
            let margin = if children.len() > 1 { 0.4 } else { 0.0 };
            Disc { centre: [0.0; 2], radius: reach(&discs, [0.0; 2]) + margin }
        };
        let level = modules.iter().map(enclose).collect();
        levels.push(level);
    }
    // So far, centres are measured from the parent's.
    for (level, modules) in children.iter().enumerate().rev() {
        for (module, children) in modules.iter().enumerate() {
            let origin = levels[level + 1][module].centre;
            children.iter().for_each(|&child| shift(&mut levels[level][child], origin));
        }
    }
    levels
}

/// Discs of these descending radii, close around the origin and without overlap.
fn pack(radii: &[f64]) -> Vec<Disc> {
    let mut discs: Vec<Disc> = Vec::with_capacity(radii.len());
    for &radius in radii.iter().take(FITTED) {
        let centre = match discs[..] {
            [] => [0.0; 2],
            [first] => [first.radius + radius, 0.0],
            _ => nearest_gap(&discs, radius),
        };
        discs.push(Disc { centre, radius });
    }
    let middle = middle(&discs);
    discs.iter_mut().for_each(|disc| shift(disc, middle.map(|value| -value)));

    let (mut inner, mut rest) = (reach(&discs, [0.0; 2]), &radii[discs.len()..]);
    while let Some(&widest) = rest.first() {
        let (orbit, mut angle) = (inner + widest, 0.0);
        while let Some((&radius, others)) = rest.split_first() {
            let half = (radius / orbit).asin();
            if angle + 2.0 * half > TAU {
                break;
            }
            let (sine, cosine) = (angle + half - PI / 2.0).sin_cos();
            discs.push(Disc { centre: [orbit * cosine, orbit * sine], radius });
            (angle, rest) = (angle + 2.0 * half, others);
        }
        inner = orbit + widest;
    }
    discs
}

/// Of the free places that touch two discs, the nearest to the middle of all.
fn nearest_gap(discs: &[Disc], radius: f64) -> Point {
    let middle = middle(discs);
    let mut best = [middle[0] + reach(discs, middle) + radius, middle[1]];
    for (a, b) in discs.iter().flat_map(|a| discs.iter().map(move |b| (a, b))) {
        let (from_a, from_b, between) = (a.radius + radius, b.radius + radius, distance(a.centre, b.centre));
        if between == 0.0 || between > from_a + from_b {
            continue;
        }
        let along = (from_a * from_a - from_b * from_b + between * between) / (2.0 * between);
        let across = (from_a * from_a - along * along).max(0.0).sqrt();
        let [x, y] = [0, 1].map(|axis| (b.centre[axis] - a.centre[axis]) / between);
        let place = [a.centre[0] + along * x - across * y, a.centre[1] + along * y + across * x];
        let is_free = || discs.iter().all(|disc| distance(disc.centre, place) > disc.radius + radius - 1e-6);
        if distance(place, middle) < distance(best, middle) && is_free() {
            best = place;
        }
    }
    best
}

/// The centre of the box around the discs.
pub fn middle(discs: &[Disc]) -> Point {
    [0, 1].map(|axis| {
        let end = |side: f64| discs.iter().map(|disc| side * disc.centre[axis] + disc.radius).fold(f64::MIN, f64::max);
        (end(1.0) - end(-1.0)) / 2.0
    })
}

fn reach(discs: &[Disc], from: Point) -> f64 {
    discs.iter().map(|disc| distance(disc.centre, from) + disc.radius).fold(0.0, f64::max)
}

fn shift(disc: &mut Disc, by: Point) {
    disc.centre = [disc.centre[0] + by[0], disc.centre[1] + by[1]];
}

fn distance(a: Point, b: Point) -> f64 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}
