//! The marks that each view puts on a graph, and their counts.

use super::patterns;
use super::scale::Scale;
use super::subject::Subject;
use super::totals::MarkTotals;
use super::view::{Site, View};
use crate::graph::Labels;
use crate::kernel::labels::hash;
use crate::kernel::{Count, LabelCounter};

/// The rounds of the Weisfeiler-Lehman views.
const ROUNDS: usize = 3;
const ROLE_ROUNDS: usize = 2;

impl Subject<'_> {
    /// The view's counts, in ascending order of label.
    pub fn counts(&self, view: View, scale: &Scale) -> Vec<Count> {
        let mut counts = self.tally(view, scale, &mut MarkTotals::default()).to_vec();
        counts.sort_unstable_by_key(|count| count.label);
        counts
    }

    /// The same in no such order, which is quicker.
    pub fn tally<'t>(&self, view: View, scale: &Scale, totals: &'t mut MarkTotals) -> &'t [Count] {
        totals.marks.clear();
        self.mark(view, scale, |label, count, _| totals.marks.push(Count { level: 0, label, count }));
        totals.add_up();
        &totals.marks
    }

    /// Calls `mark` with each label, a count of it, and the place that it is on.
    pub fn mark(&self, view: View, scale: &Scale, mut mark: impl FnMut(u64, u32, Site)) {
        match (view, self.tree) {
            (View::Tree | View::Patterns, None) => {}
            (View::Tree, Some(tree)) => {
                LabelCounter::default().visit(self.graph, tree, self.reading.leaves, |level, all| {
                    let site = |index| Site::Module { level: level as usize, index };
                    all.iter().enumerate().for_each(|(index, &label)| mark(label, 1, site(index)));
                })
            }
            (View::Wl, _) => self.refine(&self.keys, ROUNDS, None, mark),
            (View::EdgeLabels, _) => self.refine(&self.keys, ROUNDS, self.graph.edge_labels(), mark),
            (View::Patterns, Some(tree)) => {
                patterns::mark(self, self.profile(tree), |label, site| mark(label, 1, site))
            }
            (View::Structure | View::Contents, _) => scale.mark_measures(view, self, mark),
            (View::Attributes, _) => scale.mark_attributes(self, mark),
            (View::Geometry, _) => scale.geometry.mark_nodes(self, mark),
            (View::EdgeAttributes, _) => scale.edge_attributes.mark_edges(self, mark),
            (View::Descriptors, _) => scale.mark_descriptors(self, mark),
            (View::Roles | View::Pairs | View::RolePairs | View::Atoms | View::Groups, _) => {
                self.mark_molecule(view, mark)
            }
        }
    }

    fn mark_molecule(&self, view: View, mark: impl FnMut(u64, u32, Site)) {
        let Some(molecule) = self.molecule() else { return };
        match view {
            View::Roles => self.refine(&molecule.role_keys(), ROLE_ROUNDS, None, mark),
            View::Pairs => molecule.mark_pairs(&self.keys, mark),
            View::RolePairs => molecule.mark_pairs(&molecule.role_keys(), mark),
            View::Atoms => molecule.mark_atoms(self, mark),
            _ => molecule.mark_groups(self, mark),
        }
    }

    /// Colour refinement (Shervashidze et al. 2011), with a sum of hashes for each multiset.
    fn refine(&self, keys: &[u64], rounds: usize, edge_labels: Option<&Labels>, mut mark: impl FnMut(u64, u32, Site)) {
        let mut colours: Vec<u64> = keys.iter().map(|&key| hash([key])).collect();
        let mut sums = vec![0_u64; colours.len()];
        for steps in 0..=rounds {
            if steps > 0 {
                for (edge, &[a, b]) in self.graph.edges().iter().enumerate() {
                    for (to, from) in [(a as usize, b as usize), (b as usize, a as usize)] {
                        let told = edge_labels.map_or(colours[from], |labels| hash([colours[from], labels.key(edge)]));
                        sums[to] = sums[to].wrapping_add(told);
                    }
                }
                colours.iter_mut().zip(&mut sums).for_each(|(own, sum)| *own = hash([*own, std::mem::take(sum)]));
            }
            colours.iter().enumerate().for_each(|(node, &colour)| mark(colour, 1, Site::Around { node, steps }));
        }
    }
}
