//! Slow, literal answers that share no code with the product.

use entrotree::graph::Graph;

fn weighted_edges(graph: &Graph) -> impl Iterator<Item = ([u32; 2], f64)> {
    graph.edges().iter().enumerate().map(|(index, &edge)| (edge, graph.weights().map_or(1.0, |weights| weights[index])))
}

/// The volume and cut of a set of nodes.
fn volume_and_cut(graph: &Graph, contains: impl Fn(u32) -> bool) -> (f64, f64) {
    weighted_edges(graph).fold((0.0, 0.0), |(volume, cut), ([a, b], weight)| match (contains(a), contains(b)) {
        (true, true) => (volume + 2.0 * weight, cut),
        (false, false) => (volume, cut),
        _ => (volume + weight, cut + weight),
    })
}

fn term((volume, cut): (f64, f64), parent_volume: f64, total: f64) -> f64 {
    if cut > 0.0 { -cut / total * (volume / parent_volume).log2() } else { 0.0 }
}

/// Equation 1, one tree node at a time.
pub fn entropy(graph: &Graph, parents: &[Vec<u32>]) -> f64 {
    let total = volume_and_cut(graph, |_| true).0;
    let ancestor = |node: u32, level: usize| parents[..level].iter().fold(node, |node, above| above[node as usize]);
    let measure = |level, module| volume_and_cut(graph, |node| ancestor(node, level) == module);
    let mut bits = 0.0;
    for (level, above) in parents.iter().enumerate() {
        for (module, &parent) in (0..).zip(above) {
            bits += term(measure(level, module), measure(level + 1, parent).0, total);
        }
    }
    bits
}

/// The least entropy of all trees of this height, by trying every partition of every set of nodes.
pub fn minimum(graph: &Graph, height: u32) -> f64 {
    let all = (1usize << graph.num_nodes()) - 1;
    let sets: Vec<_> = (0..=all).map(|set| volume_and_cut(graph, |node| set >> node & 1 == 1)).collect();
    let mut least: Vec<f64> = (0..=all).map(|set| if set.count_ones() > 1 { f64::INFINITY } else { 0.0 }).collect();
    for _ in 0..height {
        let split = |parent: usize| {
            let mut best = vec![0.0; parent + 1];
            for rest in (1..=parent).filter(|rest| rest & !parent == 0) {
                let children = (1..=rest).filter(|child| child & !rest == 0);
                let cost =
                    |child: usize| least[child] + term(sets[child], sets[parent].0, sets[all].0) + best[rest ^ child];
                best[rest] = children.map(cost).fold(f64::INFINITY, f64::min);
            }
            best[parent]
        };
        least = (0..=all).map(split).collect();
    }
    least[all]
}

/// The tree as text that does not show how nodes or modules are numbered.
pub fn shape(parents: &[Vec<u32>], leaf: impl Fn(usize) -> String) -> Vec<String> {
    parents.iter().fold((0..parents[0].len()).map(leaf).collect(), |level: Vec<String>, above| {
        let mut children = vec![Vec::new(); above.iter().max().map_or(0, |&last| last as usize + 1)];
        level.into_iter().zip(above).for_each(|(text, &parent)| children[parent as usize].push(text));
        children.iter_mut().for_each(|texts| texts.sort());
        children.iter().map(|texts| format!("({})", texts.join(" "))).collect()
    })
}
