//! Rough shapes of the nodes' and edges' surroundings, and of the modules.
//!
//! Exact labels hardly repeat between large or dense graphs. These round every number to a step on a logarithmic scale.

use super::profile::Profile;
use super::subject::Subject;
use super::view::Site;
use crate::kernel::labels::hash;

pub(super) fn mark(subject: &Subject, profile: &Profile, mut mark: impl FnMut(u64, Site)) {
    let keys = &subject.keys;
    for (index, (node, &key)) in profile.nodes.iter().zip(keys).enumerate() {
        let (own, around) = (Site::Module { level: 0, index }, Site::Around { node: index, steps: 1 });
        let (degree, clustering) = (half_octave(node.degree), (4.0 * node.clustering()) as u64);
        mark(hash([0, key]), own);
        mark(hash([1, key, node.degree.into()]), own);
        mark(hash([2, key, clustering]), own);
        mark(hash([3, degree, half_octave(node.mean()), clustering]), around);
        mark(hash([4, degree, half_octave(node.least) / 2, half_octave(node.greatest) / 2]), around);
    }
    for (&edge, &shared) in subject.graph.edges().iter().zip(&profile.shared) {
        let [a, b] = edge.map(|end| keys[end as usize]);
        mark(hash([5, a.min(b), a.max(b)]), Site::Edge(edge));
        let [a, b] = edge.map(|end| half_octave(profile.nodes[end as usize].degree));
        mark(hash([6, a.min(b), a.max(b), half_octave(shared)]), Site::Edge(edge));
    }
    for (level, modules) in (1..).zip(&profile.levels) {
        for (index, module) in modules.iter().enumerate() {
            let (size, volume) = (half_octave(module.size), half_octave(module.volume));
            mark(
                hash([7, level as u64, size, volume, (5.0 * module.openness()) as u64]),
                Site::Module { level, index },
            );
        }
    }
}

/// `⌊2 log₂(1 + value)⌋`, read off the exponent so that every machine agrees.
fn half_octave(value: impl Into<f64>) -> u64 {
    let base = 1.0 + value.into();
    ((base * base).to_bits() >> 52) - 1023
}
