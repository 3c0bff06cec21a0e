//! The page of `explain`.

use serde::Serialize;

use super::markup::{bar, clip, escape, page, percent, table};
use super::picture::{Paint, heat, node_name, picture};
use crate::graph::Record;
use crate::model::{Explanation, Prediction};
use crate::tree::Tree;

/// The most rows of a ranking.
const ROWS: usize = 10;

/// A graph, a model's answer and the reasons for it. It serialises as `explain --json` prints it.
pub struct Explained<'a> {
    pub record: &'a Record,
    pub tree: Option<&'a Tree>,
    pub classes: &'a [String],
    pub prediction: &'a Prediction,
    /// The class whose score is explained.
    pub class: usize,
    pub explanation: &'a Explanation,
}

impl Serialize for Explained<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            id: &'a str,
            class: &'a str,
            scores: std::collections::BTreeMap<&'a String, &'a f64>,
            explained_class: &'a str,
            #[serde(flatten)]
            explanation: &'a Explanation,
            parents: Option<&'a [Vec<u32>]>,
            node_names: Option<&'a [String]>,
        }
        let fields = Fields {
            id: &self.record.id,
            class: &self.classes[self.prediction.class],
            scores: self.classes.iter().zip(&self.prediction.scores).collect(),
            explained_class: &self.classes[self.class],
            explanation: self.explanation,
            parents: self.tree.map(Tree::parents),
            node_names: self.record.node_names.as_deref(),
        };
        fields.serialize(serializer)
    }
}

/// A titled list of the things with the greatest shares, in plain text.
pub struct Ranking {
    pub title: &'static str,
    pub rows: Vec<(String, f64)>,
}

impl Explained<'_> {
    /// The answer, and how its score adds up, in plain text.
    pub fn summary(&self) -> [String; 2] {
        let (parts, Prediction { class, scores }) = (&self.explanation.attribution, self.prediction);
        let mut sum = format!("{:+.3} from the nodes", parts.nodes.iter().sum::<f64>() + 0.0);
        if !parts.measures.is_empty() {
            sum += &format!(", {:+.3} from measures", parts.measures.iter().map(|one| one.score).sum::<f64>());
        }
        [
            format!("The class is {}, with probability {}.", self.classes[*class], percent(scores[*class])),
            format!(
                "The score is {}: {:+.3}, of which {sum} and {:+.3} is bias.",
                parts.quantity, parts.score, parts.bias
            ),
        ]
    }

    /// The rankings that have any rows.
    pub fn rankings(&self) -> Vec<Ranking> {
        let Explanation { attribution, levels, path, subtrees } = self.explanation;
        let members = |nodes: &[u32]| {
            let names: Vec<_> = nodes.iter().take(8).map(|&node| node_name(self.record, node as usize)).collect();
            names.join(", ") + &if nodes.len() > 8 { format!(" and {} more", nodes.len() - 8) } else { String::new() }
        };
        let strongest = |mut rows: Vec<(String, f64)>| {
            rows.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            rows.into_iter().take(ROWS).filter(|row| row.1 != 0.0).collect()
        };
        let mut clusters = std::collections::BTreeMap::<u32, Vec<u32>>::new();
        (0..)
            .zip(attribution.clusters.iter().flatten())
            .for_each(|(node, &one)| clusters.entry(one).or_default().push(node));
        let clusters = clusters.iter().map(|(cluster, nodes)| {
            let score = nodes.iter().map(|&node| attribution.nodes[node as usize]).sum();
            (format!("cluster {cluster}: {}", members(nodes)), score)
        });
        let subtrees = subtrees.iter().map(|one| (format!("level {}: {}", one.level, members(&one.nodes)), one.score));
        let nodes = attribution.nodes.iter().enumerate().map(|(node, &score)| (node_name(self.record, node), score));
        let measures =
            attribution.measures.iter().map(|one| (format!("{}: {}", one.name, round(one.value)), one.score));
        let step = |(level, &node): (usize, &usize)| match level {
            0 => (format!("node {}", node_name(self.record, node)), levels[0][node]),
            _ => (format!("level {level}, module {node}"), levels[level][node]),
        };
        let path = path.iter().enumerate().rev().filter(|_| self.tree.is_some()).map(step);
        let rankings = [
            Ranking { title: "Subtrees that weigh most", rows: strongest(subtrees.collect()) },
            Ranking { title: "Clusters that weigh most", rows: strongest(clusters.collect()) },
            Ranking { title: "Nodes that weigh most", rows: strongest(nodes.collect()) },
            Ranking { title: "Measures that weigh most", rows: strongest(measures.collect()) },
            Ranking { title: "The most important path, from the root", rows: path.collect() },
        ];
        rankings.into_iter().filter(|ranking| !ranking.rows.is_empty()).collect()
    }
}

/// One self-contained HTML page.
pub fn explanation_page(explained: &Explained) -> String {
    let Explained { record, tree, explanation, .. } = *explained;
    let mut body: String = explained.summary().iter().map(|line| format!("<p>{}</p>\n", escape(line))).collect();
    body += &picture(record, tree, Paint::Scores { levels: &explanation.levels, path: &explanation.path });
    body += &format!(
        "<p class=\"note\">Orange speaks for the class {} and blue against, on a scale for each level.{}</p>\n",
        escape(&explained.classes[explained.class]),
        if tree.is_some() { " Black marks the most important path." } else { "" }
    );
    if let Some(clusters) = &explanation.attribution.clusters {
        body += &format!("<h2>Clusters</h2>\n{}", picture(record, None, Paint::Clusters(clusters)));
    }
    for Ranking { title, rows } in explained.rankings() {
        let greatest = rows.iter().fold(f64::MIN_POSITIVE, |most, row| row.1.abs().max(most));
        let row = |(what, score): &(String, f64)| {
            vec![format!("{score:+.3}"), bar(score.abs() / greatest, &heat(score.signum())), clip(what, 160)]
        };
        body += &format!("<h2>{title}</h2>\n{}", table(&["Score", "", ""], rows.iter().map(row)));
    }
    page(&format!("Why graph {} gets the class {}", record.id, explained.classes[explained.prediction.class]), &body)
}

/// The value to four significant digits.
fn round(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}
