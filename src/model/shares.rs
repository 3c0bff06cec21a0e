//! Hands the shares that labels have in a kernel model's score on to the places that the labels are on.

use super::{Attribution, Measure, Question};
use crate::kernel::svm::Svc;
use crate::kernel::views::{Scale, Site, Subject, View};

/// Takes apart the weighted sum of the members' decision values for the class against its rival.
pub(super) fn attribute<'a>(
    question: Question,
    subject: &Subject,
    scale: &Scale,
    members: impl Iterator<Item = (f64, View, &'a Svc)>,
) -> Attribution {
    let Question { graph, tree, output: class, rival, .. } = question;
    let rival = rival.expect("a support vector classifier has classes");
    let parents = tree.map_or(&[][..], |tree| tree.parents());
    let quantity = format!("the decision value for {}", question.subject);
    let mut result = Attribution { quantity, ..Attribution::default() };
    // By level, and by number of steps. Neither has more places than the graph has nodes.
    let (mut modules, mut balls) = (Vec::new(), Vec::new());
    let add = |rows: &mut Vec<Vec<f64>>, row: usize, place: usize, share: f64| {
        rows.resize_with(rows.len().max(row + 1), || vec![0.0; graph.num_nodes()]);
        rows[row][place] += share;
    };
    for (weight, view, svc) in members {
        let counts = subject.counts(view, scale);
        let (decision, shares) = svc.shares(&counts, class, rival);
        result.score += weight * decision;
        result.bias += weight * (decision - shares.iter().sum::<f64>());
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
