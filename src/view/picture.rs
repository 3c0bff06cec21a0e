//! A graph beside its tree, as SVG.
//!
//! A small graph is drawn with all its edges, and its tree with all its branches. A large one is drawn as nested discs,
//! with the edges between two modules as one line, and its tree as stacked bars. What is too small to see is left out,
//! which bounds the file's size.

use std::collections::BTreeMap;

use super::canvas::{Fit, MARGIN, SIDE, TOP, caption, frame, heat, hue, line};
use super::markup::{clip, escape};
use super::packing::{self, Disc};
use super::{layout, molecule};
use crate::graph::Record;
use crate::kernel::views::label_text;
use crate::molecule::{Atom, atoms};
use crate::tree::Tree;

/// The most nodes of a graph that is laid out by its edges.
const SMALL_GRAPH: usize = 300;
/// The most leaves of a tree that is drawn with branches.
const SMALL_TREE: usize = 70;
/// The most lines between the modules of a large graph.
const BUNDLES: usize = 400;

/// In pixels: the tree's width, a bond's greatest length, and the least at which atoms show their numbers.
const TREE_WIDTH: f64 = 380.0;
const LONGEST_BOND: f64 = 70.0;
const NUMBERED_BOND: f64 = 40.0;
const THINNEST_BAR: f64 = 0.5;

/// What the colours show.
#[derive(Clone, Copy)]
pub enum Paint<'a> {
    /// A hue for each module below the root, and shades of it for the modules within.
    Modules,
    /// A hue for each node's cluster.
    Clusters(&'a [u32]),
    /// Each level's scores, orange above 0 and blue below, and a path to mark from a leaf up to the root.
    Scores { levels: &'a [Vec<f64>], path: &'a [usize] },
}

struct Scene<'a> {
    record: &'a Record,
    tree: Option<&'a Tree>,
    paint: Paint<'a>,
    /// `children[l][i]` are the children of node `i` of level `l + 1`.
    children: Vec<Vec<Vec<usize>>>,
    /// For each level, each node's first place and its number of places in a row of all leaves.
    spans: Vec<Vec<(usize, usize)>>,
    colours: Vec<Vec<String>>,
}

/// The picture of `record`. Without a tree, it is of the graph alone.
pub fn picture(record: &Record, tree: Option<&Tree>, paint: Paint) -> String {
    let graph = &record.graph;
    let mut facts = format!("{} nodes, {} edges", graph.num_nodes(), graph.edges().len());
    if let Some(tree) = tree {
        facts += &format!(", entropy {:.3} bits at height {}", tree.entropy(), tree.height());
    }
    if let Some(class) = &record.class {
        facts += &format!(", class {}", clip(class, 24));
    }
    let mut body = String::new();
    if graph.num_nodes() > 0 {
        let scene = Scene::new(record, tree, paint);
        body += &match atoms(graph) {
            _ if graph.num_nodes() > SMALL_GRAPH => scene.large_graph(),
            Some(atoms) => scene.molecule(&atoms),
            None => scene.small_graph(),
        };
        if tree.is_some() {
            body += &if graph.num_nodes() <= SMALL_TREE { scene.branches() } else { scene.bars() };
        }
    }
    frame(&format!("Graph {}", clip(&record.id, 50)), &facts, &body, tree.map_or(0.0, |_| TREE_WIDTH))
}

/// A node's name in the source, or else its number, and its label if it has one.
pub(super) fn node_name(record: &Record, node: usize) -> String {
    let name = record.node_names.as_ref().map_or_else(|| node.to_string(), |names| names[node].clone());
    match record.graph.node_labels() {
        Some(labels) => format!("{name} ({})", label_text(labels, node)),
        None => name,
    }
}

/// The score that gets the strongest colour. Among thousands, the greatest few would leave all the others white.
fn full_heat(scores: &[f64]) -> f64 {
    let mut sizes: Vec<f64> = scores.iter().map(|score| score.abs()).filter(|&size| size > 0.0).collect();
    sizes.sort_unstable_by(|a, b| b.total_cmp(a));
    let outliers = if sizes.len() > SMALL_GRAPH { sizes.len() / 50 } else { 0 };
    sizes.get(outliers).copied().unwrap_or(1.0)
}

impl<'a> Scene<'a> {
    fn new(record: &'a Record, tree: Option<&'a Tree>, paint: Paint<'a>) -> Self {
        let nodes = record.graph.num_nodes();
        let stand_in = match (tree, paint) {
            (Some(_), _) => Vec::new(),
            (None, Paint::Clusters(clusters)) => {
                let mut numbers = BTreeMap::new();
                let mut number = |cluster: &u32| {
                    let next = numbers.len() as u32;
                    *numbers.entry(*cluster).or_insert(next)
                };
                vec![clusters.iter().map(&mut number).collect(), vec![0; numbers.len()]]
            }
            (None, _) => vec![vec![0; nodes]],
        };
        let mut spans = vec![vec![(0, 1); nodes]];
        let mut children = Vec::new();
        for parents in tree.map_or(&stand_in[..], Tree::parents) {
            let mut modules = vec![Vec::new(); parents.iter().max().map_or(0, |&last| last as usize + 1)];
            parents.iter().enumerate().for_each(|(child, &parent)| modules[parent as usize].push(child));
            let size = |&child: &usize| spans[spans.len() - 1][child].1;
            modules.iter_mut().for_each(|module| module.sort_by_key(|child| std::cmp::Reverse(size(child))));
            let level = modules.iter().map(|module| (0, module.iter().map(size).sum())).collect();
            spans.push(level);
            children.push(modules);
        }
        // Hues are handed out where the tree first branches, and shades further down.
        let mut tones: Vec<Vec<Option<[f64; 2]>>> = spans.iter().map(|level| vec![None; level.len()]).collect();
        let mut hues = (0..).map(hue);
        for (level, modules) in children.iter().enumerate().rev() {
            for (module, children) in modules.iter().enumerate() {
                let ((mut start, size), tone) = (spans[level + 1][module], tones[level + 1][module]);
                for (rank, &child) in children.iter().enumerate() {
                    spans[level][child].0 = start;
                    start += spans[level][child].1;
                    let is_most = level > 1 && 10 * spans[level][child].1 > 8 * nodes;
                    tones[level][child] = match tone {
                        Some(tone) if level == 0 || spans[level][child].1 == size => Some(tone),
                        Some([hue, _]) => {
                            Some([hue + [0.0, 12.0, -12.0][rank % 3], [46.0, 66.0, 56.0, 74.0][rank % 4]])
                        }
                        None if is_most || level == 0 => None,
                        None => hues.next().map(|hue| [hue, 55.0]),
                    };
                }
            }
        }
        let shade = |tone: &Option<[f64; 2]>| tone.map_or("#aaa".into(), |[h, l]| format!("hsl({h:.0},62%,{l}%)"));
        let mut colours: Vec<Vec<String>> = tones.iter().map(|level| level.iter().map(shade).collect()).collect();
        match paint {
            Paint::Modules => {}
            Paint::Clusters(all) => colours[0] = all.iter().map(|&one| shade(&Some([hue(one), 55.0]))).collect(),
            Paint::Scores { levels, .. } => {
                for (colours, scores) in colours.iter_mut().zip(levels) {
                    let full = full_heat(scores);
                    *colours = scores.iter().map(|score| heat((score / full).clamp(-1.0, 1.0))).collect();
                }
            }
        }
        Self { record, tree, paint, children, spans, colours }
    }

    fn small_graph(&self) -> String {
        let graph = &self.record.graph;
        let points = layout::spread(graph, self.tree);
        let mut discs: Vec<Disc> = points.into_iter().map(|centre| Disc { centre, radius: 0.4 }).collect();
        let scale = Fit::around(&discs);
        let radius = (0.27 * scale.factor).min(75.0 / (discs.len() as f64).sqrt()).clamp(2.5, 13.0);
        discs.iter_mut().for_each(|disc| *disc = Disc { radius, ..scale.apply(*disc) });

        let opacity = (14.0 / (graph.edges().len() as f64).sqrt()).clamp(0.1, 1.0);
        let mut svg = format!("<g stroke-opacity=\"{opacity:.2}\">\n");
        for edge in graph.edges() {
            let [a, b] = edge.map(|end| end as usize);
            let together = self.tree.is_some_and(|tree| tree.parents()[0][a] == tree.parents()[0][b]);
            let (colour, width) = match self.paint {
                Paint::Modules if together => (&*self.colours[0][a], (radius / 3.0).max(1.0)),
                _ => ("#999", 1.0),
            };
            svg += &line(discs[a].centre, discs[b].centre, colour, width);
        }
        svg += "</g>\n";
        for (node, disc) in discs.iter().enumerate() {
            svg += &self.circle(0, node, *disc, "stroke=\"#555\" stroke-width=\".6\"");
            if radius >= 7.0 {
                let name = self.record.node_names.as_ref().map_or(node.to_string(), |names| clip(&names[node], 12));
                svg += &caption(disc.centre, &name, radius - 0.5, "#222");
            }
        }
        svg
    }

    /// Each atom's formula stands on a disc that has the colour of its module or its score.
    fn molecule(&self, atoms: &[Atom]) -> String {
        let points = molecule::place(&self.record.graph);
        let discs: Vec<Disc> = points.into_iter().map(|centre| Disc { centre, radius: 0.5 }).collect();
        let fit = Fit::around(&discs).at_most(LONGEST_BOND);
        let centre = |atom: u32| fit.apply(discs[atom as usize]).centre;
        let bond = |&[a, b]: &[u32; 2]| line(centre(a), centre(b), "#333", (fit.factor / 30.0).max(1.0));
        let mut svg: String = self.record.graph.edges().iter().map(bond).collect();
        for (node, &atom) in (0..).zip(atoms) {
            let disc = Disc { centre: centre(node), radius: 0.33 * fit.factor };
            let [x, y] = disc.centre;
            // The highlight is pale, and the bonds must not show through it.
            svg += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{:.1}\" fill=\"#fff\"/>\n", disc.radius);
            let opacity = if let Paint::Scores { .. } = self.paint { 0.85 } else { 0.4 };
            svg += &self.circle(0, node as usize, disc, &format!("fill-opacity=\"{opacity}\""));
            svg += &caption(disc.centre, &molecule::formula(atom), 0.28 * fit.factor, molecule::colour(atom));
            if fit.factor >= NUMBERED_BOND {
                let number =
                    self.record.node_names.as_ref().map_or(node.to_string(), |names| clip(&names[node as usize], 4));
                svg += &caption([x, y + 0.225 * fit.factor], &number, 0.16 * fit.factor, "#555");
            }
        }
        svg
    }

    fn large_graph(&self) -> String {
        let mut discs = packing::nest(self.spans[0].len(), &self.children);
        let root = discs.pop().expect("there is a root");
        let scale = Fit::around(if discs.len() > 1 { &discs[discs.len() - 1] } else { &root });
        discs.iter_mut().flatten().for_each(|disc| *disc = scale.apply(*disc));
        let shows_leaves = scale.factor >= 0.9;
        let mut svg = String::new();
        for (level, discs) in discs.iter().enumerate().skip(1).rev() {
            let opacity = if level == 1 && !shows_leaves { 0.9 } else { 0.16 };
            for (module, disc) in discs.iter().enumerate().filter(|(_, disc)| disc.radius >= 0.9) {
                // Around a lone child, the disc would be the child's own.
                if self.children[level - 1][module].len() > 1 || (level == 1 && !shows_leaves) {
                    svg += &self.circle(level, module, *disc, &format!("fill-opacity=\"{opacity}\""));
                }
            }
        }
        svg += &self.bundles(&discs);
        for (node, disc) in discs[0].iter().enumerate().filter(|_| shows_leaves) {
            svg += &self.circle(0, node, Disc { radius: 0.85 * disc.radius, ..*disc }, "");
        }
        svg
    }

    /// The strongest ties between the lowest modules, wider for more edges.
    fn bundles(&self, discs: &[Vec<Disc>]) -> String {
        let Some(modules) = discs.get(1) else { return String::new() };
        let mut module_of = vec![0; discs[0].len()];
        for (module, leaves) in self.children[0].iter().enumerate() {
            leaves.iter().for_each(|&leaf| module_of[leaf] = module);
        }
        let ends = self.record.graph.edges().iter().map(|edge| edge.map(|end| module_of[end as usize]));
        let mut ends: Vec<_> = ends.filter(|[a, b]| a != b).map(|[a, b]| [a.min(b), a.max(b)]).collect();
        ends.sort_unstable();
        let mut bundles: Vec<_> = ends.chunk_by(|a, b| a == b).collect();
        bundles.sort_by_key(|bundle| std::cmp::Reverse(bundle.len()));
        let draw = |bundle: &&[[usize; 2]]| {
            let width = 0.4 + 2.6 * (bundle.len() as f64 / bundles[0].len().max(30) as f64).sqrt();
            line(modules[bundle[0][0]].centre, modules[bundle[0][1]].centre, "#444", width)
        };
        format!("<g stroke-opacity=\".2\">\n{}</g>\n", bundles.iter().take(BUNDLES).map(draw).collect::<String>())
    }

    /// The tree from left to right, with the leaves' names.
    fn branches(&self) -> String {
        let (height, leaves) = (self.children.len(), self.spans[0].len() as f64);
        let row = (SIDE / leaves).min(26.0);
        let place = |level: usize, node: usize| {
            let (start, size) = self.spans[level][node];
            let x = SIDE + 3.0 * MARGIN + (TREE_WIDTH - 160.0) * (height - level) as f64 / height as f64;
            [x, TOP + SIDE / 2.0 + row * (start as f64 + size as f64 / 2.0 - leaves / 2.0)]
        };
        let mut svg = String::new();
        for (level, modules) in self.children.iter().enumerate() {
            for (module, children) in modules.iter().enumerate() {
                for &child in children {
                    let (colour, width) = match self.paint {
                        Paint::Scores { path, .. } if path[level] == child => ("#222", 2.5),
                        Paint::Modules => (&*self.colours[level][child], 1.5),
                        _ => ("#bbb", 1.0),
                    };
                    svg += &line(place(level + 1, module), place(level, child), colour, width);
                }
            }
        }
        for (level, spans) in self.spans.iter().enumerate() {
            for node in 0..spans.len() {
                let disc = Disc { centre: place(level, node), radius: (0.4 * row).min(6.0) + f64::from(level > 0) };
                svg += &self.circle(level, node, disc, "stroke=\"#555\" stroke-width=\".6\"");
            }
        }
        for leaf in 0..self.spans[0].len() {
            let ([x, y], name) = (place(0, leaf), clip(&node_name(self.record, leaf), 17));
            let (x, size) = (x + 11.0, row.min(12.0));
            svg += &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" dy=\".36em\" font-size=\"{size:.0}\">{name}</text>\n");
        }
        svg
    }

    /// The tree from left to right, with a bar as tall as its leaves are many for each module.
    fn bars(&self) -> String {
        let (height, row) = (self.children.len(), SIDE / self.spans[0].len() as f64);
        let (left, width) = (SIDE + 3.0 * MARGIN, (TREE_WIDTH - 3.0 * MARGIN) / (height - 1).max(1) as f64);
        let root = self.tooltip(height, 0);
        let mut svg = format!(
            "<rect x=\"{left}\" y=\"{TOP}\" width=\"14\" height=\"{SIDE}\" fill=\"#aaa\"><title>{root}</title></rect>\n"
        );
        for level in 1..height {
            let (x, spans) = (left + MARGIN + width * (height - 1 - level) as f64, &self.spans[level]);
            if width > 70.0 {
                let is_blank = spans.iter().all(|span| row * (span.1 as f64) < THINNEST_BAR);
                let heading = format!("{} modules{}", spans.len(), if is_blank { ", too thin" } else { "" });
                svg += &format!("<text x=\"{x:.0}\" y=\"{}\" font-size=\"11\">{heading}</text>\n", TOP - 4.0);
            }
            let column = format!("x=\"{x:.1}\" width=\"{:.1}\"", 0.96 * width);
            svg += &format!("<rect {column} y=\"{TOP}\" height=\"{SIDE}\" fill=\"#eee\"/>\n");
            for (module, &(start, size)) in
                spans.iter().enumerate().filter(|(_, span)| row * span.1 as f64 >= THINNEST_BAR)
            {
                let (y, tall) = (TOP + row * start as f64, row * size as f64);
                let on_path = matches!(self.paint, Paint::Scores { path, .. } if path[level] == module);
                svg += &format!(
                    "<rect {column} y=\"{y:.2}\" height=\"{:.2}\" fill=\"{}\"{}><title>{}</title></rect>\n",
                    tall - (tall / 8.0).min(1.0),
                    self.colours[level][module],
                    if on_path { " stroke=\"#222\"" } else { "" },
                    self.tooltip(level, module)
                );
            }
        }
        svg
    }

    fn circle(&self, level: usize, node: usize, Disc { centre: [x, y], radius }: Disc, style: &str) -> String {
        let (colour, tooltip) = (&self.colours[level][node], self.tooltip(level, node));
        let shape = format!("cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\"");
        format!("<circle {shape} fill=\"{colour}\" {style}><title>{tooltip}</title></circle>\n")
    }

    fn tooltip(&self, level: usize, node: usize) -> String {
        let what = match level {
            0 => escape(&node_name(self.record, node)),
            _ => format!("level {level}, module {node}: {} nodes", self.spans[level][node].1),
        };
        match self.paint {
            Paint::Scores { levels, .. } if level < levels.len() => format!("{what}: {:+.4}", levels[level][node]),
            Paint::Clusters(clusters) if level == 0 => format!("{what}: cluster {}", clusters[node]),
            _ => what,
        }
    }
}
