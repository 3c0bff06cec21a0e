//! Random events: at every epoch, the summed change logs equal a batch run.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use entrotree::kernel::{LabelCounter, Leaves};
use entrotree::model::{Input, Model};
use entrotree::tree::{Tree, TreeBuilder, TreeSettings};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::common::{run, sample, text};
use crate::logs::{self, Log, Row};
use crate::world::{History, Plain, insert, small_event};

const TOP: usize = 3;

fn sorted(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort();
    rows
}

/// Tracks `history`, checks every table at every epoch, and returns the size of each epoch's change to the trees.
fn check(history: &History, folder: &Path, options: &[&str], height: u32, model: Option<&Model>) -> Vec<usize> {
    let (input, output) = (folder.join("events.jsonl"), folder.join("out"));
    fs::write(&input, &history.text).unwrap();
    let (height_text, top) = (height.to_string(), TOP.to_string());
    let fixed = ["track", text(&input), "-o", text(&output), "--overwrite", "--height", &height_text];
    run(&[&fixed[..], &["--similar-to", "g0", "--top", &top], options].concat())
        .ends(if history.invalid_lines.is_empty() { 0 } else { 3 }, &[]);
    let rejected: String =
        logs::files(&output.join("trees"), "jsonl").iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let lines = rejected.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["line"].as_u64().unwrap());
    assert_eq!(lines.collect::<Vec<_>>(), history.invalid_lines);

    let mut trees = Log::open(&output.join("trees"), &logs::TREES);
    let mut counts = Log::open(&output.join("counts"), &["id", "level", "label", "count"]);
    let mut totals = Log::open(&output.join("totals"), &["level", "label", "count", "graphs"]);
    let mut similar = Log::open(&output.join("similar"), &["id", "similarity"]);
    let mut predictions = model.map(|_| Log::open(&output.join("predictions"), &["id", "class"]));
    let (mut builder, mut counter) = (TreeBuilder::default(), LabelCounter::default());
    let (settings, mut sizes) = (TreeSettings { height, ..TreeSettings::default() }, Vec::new());
    for (epoch, world) in history.epochs.iter().enumerate() {
        let (tree_rows, size) = trees.advance(epoch);
        sizes.push(size);
        assert!(tree_rows.iter().all(|row| world.contains_key(&row[0])));
        let (mut all_counts, mut classes) = (BTreeMap::new(), Vec::new());
        for (id, plain) in world {
            let (graph, names) = (plain.graph(), plain.nodes.iter().map(|node| node.0.to_string()).collect::<Vec<_>>());
            let (parents, entropy) = logs::tree(&tree_rows, id, &names);
            let (tree, fresh) = (Tree::measure(&graph, parents).unwrap(), builder.build(&graph, settings));
            assert!((entropy - tree.entropy()).abs() < 1e-9, "{id}, epoch {epoch}: {entropy} for {}", tree.entropy());
            if plain.edges.len() < 4096 {
                assert_eq!(tree.parents(), fresh.parents(), "{id}, epoch {epoch}");
            } else {
                assert!(entropy < 1.01 * fresh.entropy(), "{id}, epoch {epoch}: {entropy} for {}", fresh.entropy());
            }
            let counted = counter.count(&graph, &tree, Leaves::Both).iter();
            all_counts.insert(id, counted.map(|one| ((one.level, one.label), one.count)).collect::<BTreeMap<_, _>>());
            if let Some(model) = model {
                let answers =
                    model.predictor().unwrap().predict(&[Input { graph: &graph, tree: Some((settings, &tree)) }]);
                classes.push(vec![id.clone(), model.classes()[answers.unwrap()[0].as_ref().unwrap().class].clone()]);
            }
        }
        let (mut count_rows, mut sums) = (Vec::new(), BTreeMap::<_, (u32, u32)>::new());
        for (id, ((level, label), count)) in
            all_counts.iter().flat_map(|(id, all)| all.iter().map(move |one| (id, one)))
        {
            count_rows.push(vec![id.to_string(), level.to_string(), label.to_string(), count.to_string()]);
            let sum = sums.entry((level, label)).or_default();
            *sum = (sum.0 + count, sum.1 + 1);
        }
        let total_rows = sums
            .iter()
            .map(|(key, sum)| vec![key.0.to_string(), key.1.to_string(), sum.0.to_string(), sum.1.to_string()]);
        assert_eq!(counts.advance(epoch).0, sorted(count_rows), "epoch {epoch}");
        assert_eq!(totals.advance(epoch).0, sorted(total_rows.collect()), "epoch {epoch}");
        predictions.iter_mut().for_each(|log| assert_eq!(log.advance(epoch).0, classes, "epoch {epoch}"));
        check_similar(&similar.advance(epoch).0, &all_counts);
    }
    assert!([trees, counts, totals, similar].iter().chain(&predictions).all(Log::is_finished));
    sizes
}

fn check_similar(rows: &[Row], counts: &BTreeMap<&String, BTreeMap<(u32, u64), u32>>) {
    let kernel = |a: &str, b: &str| -> f64 {
        let (Some(a), Some(b)) = (counts.get(&a.to_owned()), counts.get(&b.to_owned())) else { return 0.0 };
        a.iter().map(|(label, &count)| f64::from(count) * f64::from(b.get(label).copied().unwrap_or(0))).sum()
    };
    let similarity = |id: &str| kernel("g0", id) / (kernel("g0", "g0") * kernel(id, id)).sqrt();
    let mut all: Vec<_> =
        counts.keys().filter(|id| **id != "g0").map(|id| similarity(id)).filter(|&value| value > 0.0).collect();
    all.sort_by(|a, b| b.total_cmp(a));
    assert_eq!(rows.len(), all.len().min(TOP));
    for row in rows {
        assert!((row[1].parse::<f64>().unwrap() - similarity(&row[0])).abs() < 1e-12);
        assert!(similarity(&row[0]) > all[rows.len() - 1] - 1e-12);
    }
}

#[test]
fn small_graphs_equal_a_batch_run_at_every_epoch() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    run(&["train", text(&sample("molecules.jsonl")), "-o", text(&path), "--model", "wl-et", "--height", "3"]).ok();
    let model = Model::load(&path).unwrap();
    for seed in 0..12 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (epoch, workers, height) = ([1, 7, 40][seed as usize % 3], 1 + seed % 4, random.random_range(1..=4));
        let history = History::new(60 + 20 * epoch, epoch, |world| small_event(world, &mut random));
        let options = ["--epoch-events", &epoch.to_string(), "--workers", &workers.to_string(), "--model", text(&path)];
        check(&history, folder.path(), &options, height, Some(&model));
    }
}

pub fn large_history(seed: u64, edges: usize, events: u64, epoch: u64) -> History {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    History::new(events, epoch, |world| match world.get_mut("large") {
        None => insert(world, "large", Plain::random(1500, edges, &mut random)),
        Some(plain) if random.random_bool(0.9) => plain.change("large", &mut random),
        Some(_) => small_event(world, &mut random),
    })
}

#[test]
fn large_graphs_equal_a_recount_of_their_tree() {
    let folder = tempfile::tempdir().unwrap();
    for (seed, height, workers) in [(0, 1, "1"), (1, 2, "2"), (2, 3, "3"), (3, 5, "4")] {
        let options = ["--epoch-events", "60", "--workers", workers];
        check(&large_history(seed, 7000, 1500, 60), folder.path(), &options, height, None);
    }
}

#[test]
fn graphs_pass_between_small_and_large() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), ChaCha8Rng::seed_from_u64(4));
    let (mut line, ends) = (0, |at: u32| [at % 1400, at % 1400 + 13 + at / 1400]);
    let history = History::new(2401, 200, |world| {
        line += 1;
        let Some(plain) = world.get_mut("g0") else {
            return insert(world, "g0", Plain::random(1500, 4000, &mut random));
        };
        let ends = ends((line - 2) % 1200);
        let op = if plain.edges.remove(&ends).is_some() { "remove_edge" } else { "add_edge" };
        plain.edges.extend((op == "add_edge").then_some((ends, 1.0)));
        (serde_json::json!({"op": op, "id": "g0", "source": ends[0], "target": ends[1]}), true)
    });
    let mut is_large: Vec<_> = history.epochs.iter().map(|world| world["g0"].edges.len() >= 4096).collect();
    is_large.dedup();
    assert_eq!(is_large, [false, true, false]);
    check(&history, folder.path(), &["--epoch-events", "200"], 3, None);
}

#[test]
fn one_change_to_a_large_graph_logs_few_rows() {
    let folder = tempfile::tempdir().unwrap();
    let mut sizes = check(&large_history(5, 7000, 60, 1), folder.path(), &["--epoch-events", "1"], 3, None);
    assert!(sizes.remove(0) > 1500);
    sizes.sort();
    // The first removal of a node gives all nodes their names.
    assert!(sizes[sizes.len() - 2] < 100, "{sizes:?}");
}

#[test]
fn workers_change_no_row() {
    let (folder, history) = (tempfile::tempdir().unwrap(), large_history(6, 7000, 2000, 9));
    let input = folder.path().join("events.jsonl");
    fs::write(&input, history.text).unwrap();
    let [one, four] = ["1", "4"].map(|workers| {
        let output = folder.path().join(workers);
        run(&["track", text(&input), "-o", text(&output), "--epoch-events", "9", "--workers", workers]).ends(3, &[]);
        let trees = logs::rows(&output.join("trees"), &[&logs::TREES[..], &["epoch", "diff"]].concat());
        (trees, logs::rows(&output.join("counts"), &["id", "label", "count", "epoch", "diff"]))
    });
    assert!(one == four);
}
