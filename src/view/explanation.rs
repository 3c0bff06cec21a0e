//! The page of `explain`.

use serde::Serialize;

use super::canvas::heat;
use super::markup::{bar, clip, escape, page, percent, table};
use super::picture::{Paint, node_name, picture};
use crate::graph::Record;
use crate::model::{
    Answer, ByName, Column, Explanation, Input, Manifest, Model, ModelError, Prediction, Task, Unfit, predicted_class,
    significant,
};
use crate::molecule;
use crate::tree::Tree;

/// The most rows of a ranking.
const ROWS: usize = 10;

/// A graph, a model's answer and the reasons for it. It serialises as `explain --json` prints it.
pub struct Explained<'a> {
    pub record: &'a Record,
    pub tree: Option<&'a Tree>,
    pub manifest: &'a Manifest,
    pub prediction: Prediction,
    /// The target that is explained.
    pub column: Column<'a>,
    /// The place of its class whose score is explained, if it has classes.
    pub class: usize,
    pub explanation: Explanation,
}

/// Why there is no explanation.
#[derive(Debug, thiserror::Error)]
pub enum ExplainError {
    /// The model has no such target or class.
    #[error("{0}")]
    Choice(String),
    #[error("graph {id:?} cannot be classified")]
    Unfit { id: String, source: Unfit },
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl<'a> Explained<'a> {
    /// Explains the model's only target or the one named `target`, for the predicted class or for `class`. `tree` is the
    /// graph's under the model's settings, if the model reads one.
    pub fn new(
        model: &'a Model,
        record: &'a Record,
        tree: Option<&'a Tree>,
        target: Option<&str>,
        class: Option<&str>,
    ) -> Result<Self, ExplainError> {
        let manifest = model.manifest();
        let column = find_column(&manifest.task, target).map_err(ExplainError::Choice)?;
        let class = class.map(|name| find_class(&column, name)).transpose().map_err(ExplainError::Choice)?;
        let input = Input { graph: &record.graph, tree: manifest.trees.first().copied().zip(tree) };
        let answer = model.predictor()?.predict(&[input])?.remove(0);
        let prediction = answer.map_err(|source| ExplainError::Unfit { id: record.id.clone(), source })?;
        let class = class.unwrap_or_else(|| predicted_class(&prediction.scores[column.scores.clone()]));
        let explanation = model.explain(&record.graph, tree, &prediction, &column, class)?;
        Ok(Self { record, tree, manifest, prediction, column, class, explanation })
    }
}

fn find_column<'a>(task: &'a Task, name: Option<&str>) -> Result<Column<'a>, String> {
    let is_meant = |column: &Column| name.map_or(task.targets().len() == 1, |name| name == column.name);
    task.columns().find(is_meant).ok_or_else(|| {
        let names: Vec<&str> = task.columns().map(|column| column.name).collect();
        format!("choose one of the model's targets with `predict`: {names:?}")
    })
}

fn find_class(column: &Column, name: &str) -> Result<usize, String> {
    let classes = column.classes.ok_or_else(|| format!("{:?} is a number, and has no classes", column.name))?;
    let unknown = || format!("the model has no class {name:?}; its classes are {classes:?}");
    classes.iter().position(|class| class == name).ok_or_else(unknown)
}

/// A heavy atom's share.
#[derive(Serialize)]
struct AtomShare {
    /// Among all the atoms of the input, from 0.
    index: usize,
    element: &'static str,
    score: f64,
}

impl Serialize for Explained<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a, P> {
            id: &'a str,
            /// As `classify` prints it: either this or `predictions`.
            #[serde(flatten)]
            only: Option<Answer<'a>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            predictions: Option<P>,
            explained_target: &'a str,
            explained_class: Option<&'a str>,
            #[serde(flatten)]
            explanation: &'a Explanation,
            parents: Option<&'a [Vec<u32>]>,
            node_names: Option<&'a [String]>,
            #[serde(skip_serializing_if = "Option::is_none")]
            atoms: Option<Vec<AtomShare>>,
        }
        let is_only = self.manifest.task.classes().is_some();
        let fields = Fields {
            id: &self.record.id,
            only: is_only.then(|| self.answer()),
            predictions: (!is_only).then(|| ByName(self.manifest.answers(&self.prediction.scores))),
            explained_target: self.column.name,
            explained_class: self.explained_class(),
            explanation: &self.explanation,
            parents: self.tree.map(Tree::parents),
            node_names: self.record.node_names.as_deref(),
            atoms: self.atoms(),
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
    fn answer(&self) -> Answer<'_> {
        self.manifest.answer(&self.column, &self.prediction.scores)
    }

    fn explained_class(&self) -> Option<&str> {
        self.column.classes.map(|classes| classes[self.class].as_str())
    }

    /// `None` for a graph that is no molecule.
    fn atoms(&self) -> Option<Vec<AtomShare>> {
        // Where the input has hydrogens among its atoms, a node's name is its atom's index.
        let index = |node: usize| self.record.node_names.as_ref().and_then(|names| names[node].parse().ok());
        let share = |(node, atom): (usize, molecule::Atom)| AtomShare {
            index: index(node).unwrap_or(node),
            element: atom.symbol(),
            score: self.explanation.attribution.nodes[node],
        };
        Some(molecule::atoms(&self.record.graph)?.into_iter().enumerate().map(share).collect())
    }

    /// A share of the score, with its sign. Those of a number, or in a large graph, may be of any size.
    pub fn show(&self, share: f64) -> String {
        match self.column.classes {
            Some(_) if self.record.graph.num_nodes() < 1000 => format!("{share:+.3}"),
            _ => format!("{}{}", if share < 0.0 { '-' } else { '+' }, significant(share.abs())),
        }
    }

    /// Such as `the class toxic`, or `logS = -2.100`.
    fn outcome(&self) -> String {
        match self.answer() {
            Answer::Class { class, .. } if self.manifest.task.classes().is_some() => format!("the class {class}"),
            Answer::Class { class, .. } => format!("{} = {class}", self.column.name),
            Answer::Number { value, .. } => format!("{} = {}", self.column.name, significant(value)),
        }
    }

    /// The answer, and how its score adds up, in plain text.
    pub fn summary(&self) -> [String; 2] {
        let name = if self.manifest.task.classes().is_some() { "The class" } else { self.column.name };
        let answer = match self.answer() {
            Answer::Class { class, scores, .. } => {
                format!("{name} is {class}, with probability {}.", percent(scores.iter().copied().fold(0.0, f64::max)))
            }
            Answer::Number { value, interval: None } => format!("{name} is {}.", significant(value)),
            Answer::Number { value, interval: Some(ends) } => {
                let [low, high] = ends.map(significant);
                format!("{name} is {}, and nine times in ten from {low} to {high}.", significant(value))
            }
        };
        let parts = &self.explanation.attribution;
        let mut sum = format!("{} from the nodes", self.show(parts.nodes.iter().sum::<f64>() + 0.0));
        if !parts.measures.is_empty() {
            sum += &format!(", {} from measures", self.show(parts.measures.iter().map(|one| one.score).sum()));
        }
        let [score, bias] = [parts.score, parts.bias].map(|share| self.show(share));
        [answer, format!("The score is {}: {score}, of which {sum} and {bias} is bias.", parts.quantity)]
    }

    /// The rankings that have any rows.
    pub fn rankings(&self) -> Vec<Ranking> {
        let Explanation { attribution, levels, path, subtrees } = &self.explanation;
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
        let nodes_title = if self.atoms().is_some() { "Atoms that weigh most" } else { "Nodes that weigh most" };
        let rankings = [
            Ranking { title: "Subtrees that weigh most", rows: strongest(subtrees.collect()) },
            Ranking { title: "Clusters that weigh most", rows: strongest(clusters.collect()) },
            Ranking { title: nodes_title, rows: strongest(nodes.collect()) },
            Ranking { title: "Measures that weigh most", rows: strongest(measures.collect()) },
            Ranking { title: "The most important path, from the root", rows: path.collect() },
        ];
        rankings.into_iter().filter(|ranking| !ranking.rows.is_empty()).collect()
    }
}

/// One self-contained HTML page.
pub fn explanation_page(explained: &Explained) -> String {
    let Explained { record, tree, ref explanation, .. } = *explained;
    let mut body: String = explained.summary().iter().map(|line| format!("<p>{}</p>\n", escape(line))).collect();
    body += &picture(record, tree, Paint::Scores { levels: &explanation.levels, path: &explanation.path });
    let colours = match explained.explained_class() {
        Some(class) => format!("Orange speaks for the class {} and blue against", escape(class)),
        None => "Orange raises the value and blue lowers it".into(),
    };
    body += &format!(
        "<p class=\"note\">{colours}, on a scale for each level.{}</p>\n",
        if tree.is_some() { " Black marks the most important path." } else { "" }
    );
    if let Some(clusters) = &explanation.attribution.clusters {
        body += &format!("<h2>Clusters</h2>\n{}", picture(record, None, Paint::Clusters(clusters)));
    }
    for Ranking { title, rows } in explained.rankings() {
        let greatest = rows.iter().fold(f64::MIN_POSITIVE, |most, row| row.1.abs().max(most));
        let row = |(what, score): &(String, f64)| {
            let shown = format!("<span class=\"score\">{}</span>", explained.show(*score));
            vec![shown, bar(score.abs() / greatest, &heat(score.signum())), clip(what, 160)]
        };
        body += &format!("<h2>{title}</h2>\n{}", table(&["Score", "", ""], rows.iter().map(row)));
    }
    page(&format!("Why graph {} gets {}", record.id, explained.outcome()), &body)
}

/// The value to four significant digits.
fn round(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}
