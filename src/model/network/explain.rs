//! A network's score, shared among a graph's nodes by integrated gradients (Sundararajan et al., ICML 2017).
//!
//! The nodes' features move in a straight line from a baseline to their own values. A node's share is its move times
//! the mean gradient on the way, which in ETL reaches it down its one path from the root. The gradient at the end
//! alone, as plain layer-wise decomposition takes it, misses what a saturated unit has already counted.

use super::design::{Architecture, Design};
use crate::model::{Attribution, Cause, Question, predicted_class};
use crate::onnx::{Head, Runtime, Session};

/// The points on the way at which the gradient is taken.
const STEPS: usize = 32;
/// The inputs that hold the nodes' features.
const DENSE: &str = "features";
const RARE: &str = "rare_values";

/// `file` is the design's inference graph.
pub(super) fn attribute(design: &Design, file: &[u8], question: Question) -> Result<Attribution, Cause> {
    let Question { graph, tree, output, rival, subject } = question;
    let (encoding, forward) = (&design.encoding, design.architecture.forward());
    // The last layer has a number in deviations from its mean.
    let (origin, unit) = match design.heads.placed().find(|&(first, _)| first == output) {
        Some((_, Head::Number { mean, deviation })) => (mean, deviation),
        _ => (0.0, 1.0),
    };
    let mut contrast = vec![0.0; design.heads.outputs()];
    contrast[output] = unit as f32;
    if let Some(rival) = rival {
        contrast[rival] = -1.0;
    }
    let slopes = design.network().slope_graph(file, contrast, &[DENSE, RARE])?;
    let mut session = Session::open(Runtime::get()?, &slopes)?;

    let mut batch = design.batch(&[&design.sample(graph, tree)], None);
    let [dense, rare] = [DENSE, RARE].map(|name| batch.values(name).unwrap_or_default().to_vec());
    let (rows, attributes) = (forward.node_rows(graph, tree), encoding.attributes());
    let width = attributes + encoding.dense_categories();
    // ETL starts from leaves without features. In message passing those are unlike any graph, and mean nodes do better.
    let mut start = vec![0.0; width];
    if !matches!(design.architecture, Architecture::Etl(_)) {
        (0..dense.len()).for_each(|place| start[place % width] += dense[place] / rows.len().max(1) as f32);
    }
    let mut baseline = vec![0.0; dense.len()];
    for &row in &rows {
        baseline[row as usize * width..].iter_mut().zip(&start).for_each(|(sum, value)| *sum += value);
    }
    let mut run_at = |way: f32| {
        batch.matrix(
            DENSE,
            width,
            baseline.iter().zip(&dense).map(|(from, to)| from * (1.0 - way) + to * way).collect(),
        );
        batch.matrix(RARE, 1, rare.iter().map(|value| value * way).collect());
        session.outputs(&batch)
    };
    let mut means = [vec![0.0; dense.len()], vec![0.0; rare.len()]];
    for step in 0..STEPS {
        let found = run_at((step as f32 + 0.5) / STEPS as f32)?;
        for (means, name) in means.iter_mut().zip([DENSE, RARE]) {
            let slopes = found.get(&format!("slope_{name}")).into_iter().flatten();
            means.iter_mut().zip(slopes).for_each(|(mean, &slope)| *mean += f64::from(slope) / STEPS as f64);
        }
    }

    let slopes_of = |node: usize| &means[0][rows[node] as usize * width..][..width];
    let dot = |node, values: &mut dyn Iterator<Item = f64>| {
        slopes_of(node).iter().zip(values).map(|(a, b)| a * b).sum::<f64>()
    };
    let mut nodes: Vec<f64> =
        (0..rows.len()).map(|node| dot(node, &mut start.iter().map(|&value| -f64::from(value)))).collect();
    for (node, values) in graph.node_attributes().into_iter().flat_map(|rows| rows.iter()).enumerate() {
        nodes[node] += dot(node, &mut encoding.standardise(values));
    }
    // The rare entries follow a dummy, in the order of this visit.
    let mut rare_slopes = means[1].iter().skip(1);
    encoding.visit_categories(graph, |node, category| {
        let slope = slopes_of(node).get(attributes + category as usize).or_else(|| rare_slopes.next());
        nodes[node] += slope.expect("each category is dense or has an entry");
    });

    let (first, last) = (run_at(0.0)?, run_at(1.0)?);
    let [bias, score] = [&first, &last].map(|found| origin + f64::from(found["score"][0]));
    // What the finite steps miss is spread in proportion to the shares.
    let (missed, total) =
        (score - bias - nodes.iter().sum::<f64>(), nodes.iter().map(|share| share.abs()).sum::<f64>());
    let even = 1.0 / nodes.len() as f64;
    nodes.iter_mut().for_each(|share| *share += missed * if total > 0.0 { share.abs() / total } else { even });
    let clusters = last.get("assignments").map(|shares| {
        let clusters = shares.len() / (dense.len() / width);
        rows.iter().map(|&row| predicted_class(&shares[row as usize * clusters..][..clusters]) as u32).collect()
    });
    let quantity = if rival.is_some() { format!("the log-odds of {subject}") } else { subject.into() };
    Ok(Attribution { quantity, score, bias, nodes, measures: Vec::new(), clusters })
}
