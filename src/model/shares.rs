//! Hands the shares that labels have in a kernel model's score on to the places that the labels are on.

use super::{Attribution, Measure, Question};
use crate::kernel::Count;
use crate::kernel::svm::Svc;
use crate::kernel::views::{Scale, Site, Subject, View};

/// What one view of a graph adds to a score.
pub(super) struct Voice {
    pub view: View,
    pub weight: f64,
    pub counts: Vec<Count>,
    /// Before it is weighted, as the shares are.
    pub score: f64,
    /// One for each count.
    pub shares: Vec<f64>,
}

impl Voice {
    /// A support vector classifier's decision value for the class against its rival.
    pub fn of_classifier(svc: &Svc, question: Question, view: View, weight: f64, counts: Vec<Count>) -> Self {
        let rival = question.rival.expect("a support vector classifier has classes");
        let (score, shares) = svc.shares(&counts, question.output, rival);
        Self { view, weight, counts, score, shares }
    }
}

/// Takes apart the weighted sum of the voices' scores.
pub(super) fn attribute(
    question: Question,
    subject: &Subject,
    scale: &Scale,
    voices: impl IntoIterator<Item = Voice>,
) -> Attribution {
    let Question { graph, tree, .. } = question;
    let parents = tree.map_or(&[][..], |tree| tree.parents());
    let quantity = format!("the decision value for {}", question.subject);
    let mut result = Attribution { quantity, ..Attribution::default() };
    // By level, and by number of steps. Neither has more places than the graph has nodes.
    let (mut modules, mut balls) = (Vec::new(), Vec::new());
    let add = |rows: &mut Vec<Vec<f64>>, row: usize, place: usize, share: f64| {
        rows.resize_with(rows.len().max(row + 1), || vec![0.0; graph.num_nodes()]);
        rows[row][place] += share;
    };
    for Voice { view, weight, counts, score, shares } in voices {
        result.score += weight * score;
        result.bias += weight * (score - shares.iter().sum::<f64>());
        let named = scale.named_measures(view, subject);
        subject.mark(view, scale, |label, count, site| {
            let at = counts.partition_point(|known| known.label < label);
            let share = weight * shares[at] * f64::from(count) / f64::from(counts[at].count);
            match site {
                Site::Module { level, index } => add(&mut modules, level, index, share),
                Site::Around { node, steps } => add(&mut balls, steps, node, share),
                Site::Edge(ends) => ends.into_iter().for_each(|end| add(&mut modules, 0, end as usize, share / 2.0)),
                Site::Measure(at) => {
                    result.measures.push(Measure { name: named[at].0.clone(), value: named[at].1.into(), score: share })
                }
            }
        });
    }

    // Each step shares what a node holds evenly with its neighbours.
    let degrees = graph.degrees();
    let mut nodes = vec![0.0; graph.num_nodes()];
    for own in balls.iter().rev() {
        let parts: Vec<f64> = nodes.iter().zip(&degrees).map(|(held, &degree)| held / f64::from(degree + 1)).collect();
        nodes = own.iter().zip(&parts).map(|(own, part)| own + part).collect();
        for [a, b] in graph.edges().iter().map(|edge| edge.map(|end| end as usize)) {
            nodes[a] += parts[b];
            nodes[b] += parts[a];
        }
    }
    // A module's share goes evenly to the graph's nodes in it.
    let mut module_of: Vec<usize> = (0..nodes.len()).collect();
    for (level, shares) in modules.iter().enumerate() {
        if level > 0 {
            module_of.iter_mut().for_each(|module| *module = parents[level - 1][*module] as usize);
        }
        let mut sizes = vec![0.0; nodes.len()];
        module_of.iter().for_each(|&module| sizes[module] += 1.0);
        nodes.iter_mut().zip(&module_of).for_each(|(node, &module)| *node += shares[module] / sizes[module]);
    }

    result.measures.sort_by(|a, b| b.score.abs().total_cmp(&a.score.abs()));
    Attribution { nodes, ..result }
}
