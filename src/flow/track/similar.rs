//! The standing query: the graphs most like one, by the WL-ET kernel (Equation 3) normalised to lie between 0 and 1.
//!
//! A join multiplies multiplicities and a count adds them, so the two together are an inner product. A change to a graph
//! costs its changed labels; a change to the query's graph costs every graph that shares one of them.

use differential_dataflow::VecCollection;
use differential_dataflow::operators::CountTotal;

use super::Similar;
use super::apply::Counts;
use super::messages::{GraphId, Match};

/// The best are picked within groups and then among the groups' best, so that no change reads all the candidates.
const GROUP_BITS: [u32; 5] = [16, 12, 8, 4, 0];

pub(super) fn most_similar<'scope>(counts: Counts<'scope>, query: &Similar) -> VecCollection<'scope, u64, Match> {
    let (query, top) = (GraphId::from(query.id.clone()), query.top);
    let is_query = move |id: &GraphId| *id == query;
    let [in_labels, in_others, in_norms] = [(); 3].map(|()| is_query.clone());

    let labels = counts.clone().explode(Some);
    let wanted = labels.clone().flat_map(move |(id, label)| in_labels(&id).then_some(label));
    let others = labels.flat_map(move |(id, label)| (!in_others(&id)).then_some((label, id)));
    let kernels = others.semijoin(wanted).map(|(_, id)| id).count_total();
    let squares = counts.explode(|((id, _), count)| Some((id, count * count))).count_total();
    let own_square = squares.clone().flat_map(move |(id, square)| in_norms(&id).then_some(((), square)));

    // The query's own norm scales all alike, so it is applied to the few that win.
    let mut best = kernels.join_map(squares, |id, &kernel, &square| {
        let distance = !(kernel as f64 / (square as f64).sqrt()).to_bits();
        (id.key, Match { distance, name: id.name.to_string(), kernel: kernel as i64 })
    });
    for bits in GROUP_BITS {
        best = best.map(move |(key, one)| (key % (1 << bits), one)).reduce(move |_, sorted, kept| {
            kept.extend(sorted.iter().take(top).map(|&(one, _)| (one.clone(), 1isize)));
        });
    }
    best.map(|(_, one)| ((), one)).join_map(own_square, |(), one, &square| Match {
        distance: !(one.similarity() / (square as f64).sqrt()).min(1.0).to_bits(),
        ..one.clone()
    })
}
