//! Labels and Gram matrices against a literal Algorithm 1.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;

use super::samples::{Sample, samples};
use crate::kernel::{Count, Features, Gamma, Gram, Kernel, KernelKind, LabelCounter, Leaves};
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// Algorithm 1 as printed: strings, one dictionary for all trees, and a dense vector of counts for each.
fn algorithm_1(samples: &[Sample], trees: &[Tree], leaves: Leaves) -> Vec<Vec<f64>> {
    let mut dictionary = HashMap::new();
    let mut compress = |text: String| {
        let next = dictionary.len();
        *dictionary.entry(text).or_insert(next)
    };
    let mut all_labels = Vec::new();
    for (sample, tree) in samples.iter().zip(trees) {
        let leaf = |node: usize| {
            let degree = sample.edges.iter().filter(|edge| edge.contains(&(node as u32))).count();
            match leaves {
                Leaves::Both => format!("{:?} {degree}", sample.labels[node]),
                Leaves::Label => format!("{:?}", sample.labels[node]),
                Leaves::Degree => format!("{degree}"),
            }
        };
        let mut labels: Vec<usize> = (0..sample.labels.len()).map(leaf).map(&mut compress).collect();
        let mut found = labels.clone();
        for (level, parents) in tree.parents().iter().enumerate() {
            let report = |parent: &u32| {
                let mut children: Vec<usize> =
                    (0..labels.len()).filter(|&i| parents[i] == *parent).map(|i| labels[i]).collect();
                children.sort_unstable();
                format!("level {level}: {children:?}")
            };
            labels = BTreeSet::from_iter(parents).into_iter().map(report).map(&mut compress).collect();
            found.extend(&labels);
        }
        all_labels.push(found);
    }
    let counts = |labels: &Vec<usize>| {
        let mut counts = vec![0.0; dictionary.len()];
        labels.iter().for_each(|&label| counts[label] += 1.0);
        counts
    };
    all_labels.iter().map(counts).collect()
}

fn matrix(features: &Features, kernel: Kernel) -> Vec<f64> {
    let mut values = Vec::new();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let Ok(()) = Gram::new(features, kernel).stream(&pool, |rows| {
        values.extend(rows);
        Ok::<_, Infallible>(())
    });
    values
}

#[test]
fn gram_matrices_equal_algorithm_1() {
    let mut samples = samples(100, 3, 1);
    samples.extend([0, 0, 1].map(|nodes| Sample { edges: Vec::new(), labels: vec![[0, 0]; nodes], class: 0 }));
    for (height, leaves) in [(1, Leaves::Both), (2, Leaves::Label), (3, Leaves::Both), (5, Leaves::Degree)] {
        let (mut builder, mut counter, mut features) =
            (TreeBuilder::default(), LabelCounter::default(), Features::default());
        let settings = TreeSettings { height, ..TreeSettings::default() };
        let trees: Vec<Tree> = samples.iter().map(|sample| builder.build(&sample.graph(), settings)).collect();
        samples
            .iter()
            .zip(&trees)
            .for_each(|(sample, tree)| features.push(counter.count(&sample.graph(), tree, leaves)));

        let counts = algorithm_1(&samples, &trees, leaves);
        let sums = |term: fn(f64, f64) -> f64| -> Vec<f64> {
            let sum = |a: &Vec<f64>, b: &Vec<f64>| a.iter().zip(b).map(|(&x, &y)| term(x, y)).sum();
            counts.iter().flat_map(|a| counts.iter().map(move |b| sum(a, b))).collect()
        };
        assert_eq!(matrix(&features, Kernel::Linear), sums(|x, y| x * y));
        let ratio = |(small, large): (f64, f64)| if large == 0.0 { 1.0 } else { small / large };
        let minmax: Vec<f64> = sums(f64::min).into_iter().zip(sums(f64::max)).map(ratio).collect();
        assert_eq!(matrix(&features, Kernel::Minmax), minmax);

        let (cells, labels) = (counts.concat(), counts[0].len() as f64);
        let mean = cells.iter().sum::<f64>() / cells.len() as f64;
        let variance = cells.iter().map(|count| (count - mean).powi(2)).sum::<f64>() / cells.len() as f64;
        for (rule, gamma) in [(Gamma::Auto, 1.0 / labels), (Gamma::Scale, 1.0 / (labels * variance))] {
            let values = matrix(&features, Kernel::new(KernelKind::Rbf, rule, &features, 0..samples.len()));
            for (value, distance) in values.iter().zip(sums(|x, y| (x - y).powi(2))) {
                assert!((value - (-gamma * distance).exp()).abs() < 1e-11);
            }
        }
    }
}

#[test]
fn a_matrix_of_many_blocks_is_its_rows_in_order() {
    let (mut builder, mut counter, mut features) =
        (TreeBuilder::default(), LabelCounter::default(), Features::default());
    for graph in samples(1001, 2, 2).iter().map(Sample::graph) {
        features.push(counter.count(&graph, &builder.build(&graph, TreeSettings::default()), Leaves::Both));
    }
    let (gram, mut row) = (Gram::new(&features, Kernel::Minmax), vec![0.0; 1001]);
    let values = matrix(&features, Kernel::Minmax);
    assert_eq!(values.len(), 1001 * 1001);
    for (index, streamed) in values.chunks(1001).enumerate() {
        gram.row(index, &mut row);
        assert_eq!(streamed, row);
    }
    assert!(matrix(&Features::default(), Kernel::Linear).is_empty());
}

/// Stored features and models hold these hashes, which is also why separate runs agree.
#[test]
fn labels_follow_their_documented_definition() {
    let hash = |words: &[u64]| {
        xxhash_rust::xxh3::xxh3_64(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    };
    let graph = Sample { edges: vec![[0, 1]], labels: vec![[7, 1], [7, 1], [3, 0]], class: 0 }.graph();
    let tree = Tree::try_new(3, vec![vec![0, 0, 1], vec![0, 0]], 0.0).unwrap();
    let (end, lone) = (hash(&[0, 1, hash(&[7, 1])]), hash(&[0, 0, hash(&[3, 0])]));
    let (pair, single) = (hash(&[1, end.wrapping_mul(2)]), hash(&[1, lone]));
    let root = hash(&[2, pair.wrapping_add(single)]);
    let mut expected = [(0, end, 2), (0, lone, 1), (1, pair, 1), (1, single, 1), (2, root, 1)];
    expected.sort_unstable();

    let mut counter = LabelCounter::default();
    let mut counts =
        |leaves| counter.count(&graph, &tree, leaves).iter().map(|c| (c.level, c.label, c.count)).collect::<Vec<_>>();
    assert_eq!(counts(Leaves::Both), expected);
    assert!(counts(Leaves::Degree).contains(&(0, hash(&[0, 1]), 2)));
    assert!(counts(Leaves::Label).contains(&(0, hash(&[0, u64::MAX, hash(&[7, 1])]), 2)));
}

#[test]
fn large_counts_stay_exact() {
    let row = |graph: u32| [40_000 + graph, 65_535, 30_000 - graph, 70_000 * (graph % 2) + 1, graph + 1, 2 * graph + 1];
    let mut features = Features::default();
    for graph in 0..200 {
        features
            .push(&(0..).zip(row(graph)).map(|(label, count)| Count { level: 0, label, count }).collect::<Vec<_>>());
    }
    let (minmax, linear) = (matrix(&features, Kernel::Minmax), matrix(&features, Kernel::Linear));
    for (at, (a, b)) in (0..200).flat_map(|a| (0..200).map(move |b| (row(a), row(b)))).enumerate() {
        let sum = |term: fn(f64, f64) -> f64| a.iter().zip(b).map(|(&x, y)| term(x.into(), y.into())).sum::<f64>();
        assert_eq!((minmax[at], linear[at]), (sum(f64::min) / sum(f64::max), sum(|x, y| x * y)));
    }
}
