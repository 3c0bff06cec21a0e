//! Turns numbers into counts by their ranks among the training graphs, so that units and outliers do not matter.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::grids::Grids;
use super::measures;
use super::spread::Spread;
use super::subject::{Subject, label_text};
use super::view::{Site, View, WIDE};
use crate::kernel::Leaves;
use crate::kernel::labels::hash;

/// The number of quantiles that rank a measure, and an attribute. Both are odd, so that one is the median.
const MEASURE_STEPS: usize = 31;
const ATTRIBUTE_STEPS: usize = 7;

/// So many of the commonest node labels have their count and their share among the measures.
const LABELS: usize = 64;

/// About the most values of an attribute that are sorted.
const ATTRIBUTE_SAMPLE: usize = 20_000;

/// A descriptor is counted in so many steps for each deviation, up to so many deviations.
const DESCRIPTOR_STEPS: f32 = 16.0;
const DESCRIPTOR_REACH: f32 = 4.0;

/// What the scaled views take from the training graphs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scale {
    /// Keys in ascending order, and the labels as text.
    labels: Vec<(u64, String)>,
    contents: Vec<[f32; MEASURE_STEPS]>,
    structure: Vec<[f32; MEASURE_STEPS]>,
    attributes: Vec<[f32; ATTRIBUTE_STEPS]>,
    #[serde(default)]
    pub(super) geometry: Grids,
    #[serde(default)]
    pub(super) edge_attributes: Grids,
    #[serde(default)]
    descriptors: Vec<Spread>,
}

impl Scale {
    /// Takes what `view` needs from `subjects`, of which there is at least one.
    pub fn fit(&mut self, view: View, subjects: &[Subject]) {
        match view {
            View::Structure => self.structure = self.steps(view, subjects),
            View::Contents => {
                self.labels = commonest_labels(subjects);
                self.contents = self.steps(view, subjects);
            }
            View::Attributes => {
                let stride = subjects.iter().map(|subject| subject.keys.len()).sum::<usize>() / ATTRIBUTE_SAMPLE + 1;
                let column = |at| subjects.iter().flat_map(move |subject| subject.attribute(at)).step_by(stride);
                self.attributes = (0..subjects[0].reading.attributes).map(|at| quantiles(column(at))).collect();
            }
            View::Geometry => {
                let marks = subjects.iter().map(|subject| subject.keys.len() + subject.graph.edges().len()).sum();
                let rows = subjects.iter().filter_map(|subject| subject.graph.node_attributes());
                self.geometry = Grids::fit(rows, subjects[0].reading.attributes, marks);
            }
            View::EdgeAttributes => {
                let marks = subjects.iter().map(|subject| subject.graph.edges().len()).sum();
                let rows = subjects.iter().filter_map(|subject| subject.graph.edge_attributes());
                self.edge_attributes = Grids::fit(rows, subjects[0].reading.edge_attributes, marks);
            }
            View::Descriptors => {
                let rows = subjects.iter().map(|subject| subject.measures(view));
                let width = rows.clone().map(<[f32]>::len).max().unwrap_or(0);
                let spread =
                    |at: usize| Spread::of(rows.clone().filter_map(|row| row.get(at)).map(|&value| root(value)));
                self.descriptors = (0..width).map(spread).collect();
            }
            _ => {}
        }
    }

    /// Each measure's name and value.
    pub fn named_measures(&self, view: View, subject: &Subject) -> Vec<(String, f32)> {
        let mut names = Vec::new();
        measures::measure(view, subject, &mut |name, _| names.push(name.to_string()));
        for (_, label) in self.labels(view) {
            names.extend([format!("nodes labelled {label}"), format!("share of nodes labelled {label}")]);
        }
        names.into_iter().zip(self.values(view, subject)).collect()
    }

    /// A measure has one label for above the median and one for below, and its count is the distance in ranks. The
    /// min-max kernel on these is the generalised one of Li (2017).
    pub(super) fn mark_measures(&self, view: View, subject: &Subject, mut mark: impl FnMut(u64, u32, Site)) {
        let steps = if view == View::Structure { &self.structure } else { &self.contents };
        for (at, (value, steps)) in self.values(view, subject).zip(steps).enumerate() {
            let median = steps[MEASURE_STEPS / 2];
            if value != median {
                // Ties share the middle of their ranks.
                let rank = |x: f32| steps.partition_point(|&step| step < x) + steps.partition_point(|&step| step <= x);
                mark(
                    2 * at as u64 + u64::from(value > median),
                    rank(value).abs_diff(rank(median)) as u32,
                    Site::Measure(at),
                );
            }
        }
    }

    /// Likewise, with the distance from the mean in deviations.
    pub(super) fn mark_descriptors(&self, subject: &Subject, mut mark: impl FnMut(u64, u32, Site)) {
        for (at, (&value, spread)) in subject.measures(View::Descriptors).iter().zip(&self.descriptors).enumerate() {
            let distance = spread.standardise(root(value));
            let steps = (distance.abs().min(DESCRIPTOR_REACH) * DESCRIPTOR_STEPS).round() as u32;
            if steps > 0 {
                mark(2 * at as u64 + u64::from(distance > 0.0), steps, Site::Measure(at));
            }
        }
    }

    pub(super) fn mark_attributes(&self, subject: &Subject, mut mark: impl FnMut(u64, u32, Site)) {
        let width = subject.reading.attributes;
        for (column, steps) in self.attributes.iter().take(width).enumerate() {
            for (index, (value, &key)) in subject.attribute(column).zip(&subject.keys).enumerate() {
                if width <= WIDE || value != 0.0 {
                    let range = steps.iter().filter(|&&step| step < value).count();
                    mark(hash([column as u64, range as u64, key]), 1, Site::Module { level: 0, index });
                }
            }
        }
    }

    fn labels(&self, view: View) -> &[(u64, String)] {
        if view == View::Contents { &self.labels } else { &[] }
    }

    fn steps(&self, view: View, subjects: &[Subject]) -> Vec<[f32; MEASURE_STEPS]> {
        let rows: Vec<Vec<f32>> = subjects.iter().map(|subject| self.values(view, subject).collect()).collect();
        (0..rows[0].len()).map(|at| quantiles(rows.iter().map(|row| row[at]))).collect()
    }

    fn values(&self, view: View, subject: &Subject) -> impl Iterator<Item = f32> {
        let labels = self.labels(view);
        let mut counts = vec![0_u32; labels.len()];
        let places = subject.keys.iter().filter_map(|key| labels.binary_search_by_key(key, |label| label.0).ok());
        places.for_each(|place| counts[place] += 1);
        let nodes = subject.keys.len().max(1) as f32;
        subject.measures(view).iter().copied().chain(counts.into_iter().flat_map(move |n| [n as f32, n as f32 / nodes]))
    }
}

/// Counts have long tails, which their square roots have not.
fn root(value: f32) -> f32 {
    value.abs().sqrt().copysign(value)
}

fn commonest_labels(subjects: &[Subject]) -> Vec<(u64, String)> {
    let mut seen = FxHashMap::default();
    for subject in subjects.iter().filter(|subject| subject.reading.leaves != Leaves::Degree) {
        let Some(labels) = subject.graph.node_labels() else { continue };
        for (node, &key) in subject.keys.iter().enumerate() {
            seen.entry(key).or_insert((0_usize, labels, node)).0 += 1;
        }
    }
    let mut seen: Vec<_> = seen.into_iter().collect();
    seen.sort_unstable_by_key(|&(key, (count, ..))| (Reverse(count), key));
    seen.truncate(LABELS);
    seen.sort_unstable_by_key(|label| label.0);
    seen.into_iter().map(|(key, (_, labels, node))| (key, label_text(labels, node))).collect()
}

fn quantiles<const STEPS: usize>(values: impl Iterator<Item = f32>) -> [f32; STEPS] {
    let mut values: Vec<f32> = values.collect();
    values.sort_unstable_by(f32::total_cmp);
    std::array::from_fn(|step| values.get(values.len() * (step + 1) / (STEPS + 1)).copied().unwrap_or(0.0))
}
