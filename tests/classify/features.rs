//! The counts table, the Gram matrix and svmlight agree with each other, and from run to run.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use tempfile::tempdir;

use crate::common::{run, run_piped, sample, text};
use crate::streams::{json_lines, molecules, table};

type Counts = BTreeMap<u64, f64>;

/// Each graph's counts, by id.
fn counts(folder: &Path) -> BTreeMap<String, Counts> {
    let mut graphs = BTreeMap::<_, Counts>::new();
    for row in table(folder) {
        let counts = graphs.entry(row["id"].as_str().unwrap().to_owned()).or_default();
        assert_eq!(counts.insert(row["label"].as_u64().unwrap(), row["count"].as_f64().unwrap()), None);
    }
    graphs
}

fn features(lines: &[String], output: &Path, options: &[&str]) -> BTreeMap<String, Counts> {
    run_piped(&[&["features", "-o", text(output)], options].concat(), lines.concat().as_bytes()).ok();
    counts(output)
}

#[test]
fn separate_runs_give_a_graph_the_same_counts() {
    let (folder, mut lines) = (tempdir().unwrap(), molecules(120, 1));
    let all = features(&lines, &folder.path().join("all"), &["--workers", "1"]);
    lines.reverse();
    let mut parts = features(&lines[..50], &folder.path().join("first"), &["--workers", "3"]);
    parts.extend(features(&lines[50..], &folder.path().join("second"), &[]));
    assert_eq!((all.len(), &all), (120, &parts));
}

#[test]
fn a_small_graph_has_the_counts_that_its_tree_shows() {
    // Two triangles joined by an edge: four leaves of degree 2, two of degree 3, two like modules, and the root.
    let line = r#"{"edges": [[0,1],[1,2],[0,2],[2,3],[3,4],[4,5],[3,5]], "node_labels": [7,7,7,7,7,8]}"#;
    for (leaves, expected) in [
        ("degree", vec![(0, 2), (0, 4), (1, 2), (2, 1)]),
        ("label", vec![(0, 1), (0, 5), (1, 1), (1, 1), (2, 1)]),
        ("both", vec![(0, 1), (0, 2), (0, 3), (1, 1), (1, 1), (2, 1)]),
    ] {
        let folder = tempdir().unwrap();
        features(&[line.into()], folder.path(), &["--height", "2", "--leaves", leaves]);
        let pair = |row: serde_json::Value| (row["level"].as_i64().unwrap(), row["count"].as_i64().unwrap());
        let mut found: Vec<_> = table(folder.path()).into_iter().map(pair).collect();
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}

#[test]
fn the_gram_matrix_is_the_kernel_of_the_counts_in_input_order() {
    let mut lines = molecules(60, 2);
    lines.insert(7, "{\"id\": \"empty\", \"edges\": []}\n".into());
    let ids: Vec<_> = json_lines(&lines.concat()).iter().map(|line| line["id"].as_str().unwrap().to_owned()).collect();
    for options in [&["linear"][..], &["minmax"], &["rbf", "--gamma", "0.01"]] {
        let folder = tempdir().unwrap();
        let gram = folder.path().join("gram.npy");
        let graphs =
            features(&lines, &folder.path().join("out"), &[&["--gram", text(&gram), "--kernel"], options].concat());
        let file = npyz::NpyFile::new(File::open(gram).unwrap()).unwrap();
        assert_eq!(file.shape(), [61, 61]);
        for (at, value) in file.into_vec::<f64>().unwrap().into_iter().enumerate() {
            let [a, b] = [at / 61, at % 61].map(|index| graphs.get(&ids[index]).cloned().unwrap_or_default());
            let both: Counts = a.clone().into_iter().chain(b.clone()).collect();
            let sum = |term: fn(f64, f64) -> f64| -> f64 {
                both.keys().map(|label| term(*a.get(label).unwrap_or(&0.0), *b.get(label).unwrap_or(&0.0))).sum()
            };
            let expected = match options[0] {
                "linear" => sum(|x, y| x * y),
                "minmax" if both.is_empty() => 1.0,
                "minmax" => sum(f64::min) / sum(f64::max),
                _ => (-0.01 * sum(|x, y| (x - y).powi(2))).exp(),
            };
            assert!((value - expected).abs() < 1e-12, "{options:?} at {at}: {value} for {expected}");
        }
    }
}

#[test]
fn svmlight_holds_the_same_counts_and_can_keep_earlier_columns() {
    let folder = tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let check = |name: &str, seed, options: &[&str]| {
        let file = path(&format!("{name}.svm"));
        let graphs = features(&molecules(40, seed), &path(name), &[&["--svmlight", text(&file)], options].concat());
        let labels = fs::read_to_string(file.with_added_extension("labels")).unwrap();
        let labels: Vec<u64> = labels.lines().skip(1).map(|line| line.parse().unwrap()).collect();
        let lines = fs::read_to_string(file).unwrap();
        assert_eq!(lines.lines().count(), 40);
        for (line, id) in lines.lines().map(|line| line.split_once(" # ").unwrap()) {
            let mut fields = line.split(' ');
            fields.next().unwrap().parse::<u32>().unwrap();
            let entry = |(column, count): (&str, &str)| (column.parse::<usize>().unwrap(), count.parse().unwrap());
            let entries: Vec<_> = fields.map(|field| entry(field.split_once(':').unwrap())).collect();
            assert!(entries.is_sorted());
            assert_eq!(
                entries.into_iter().map(|(column, count)| (labels[column - 1], count)).collect::<Counts>(),
                graphs[id]
            );
        }
        labels
    };
    let first = check("train", 3, &[]);
    let second = check("test", 4, &["--columns", text(&path("train.svm.labels"))]);
    assert!(second.len() > first.len() && second.starts_with(&first));
}

#[test]
fn nothing_is_replaced_unasked_and_wrong_options_are_named() {
    let (folder, input) = (tempdir().unwrap(), sample("molecules.jsonl"));
    let (output, gram) = (folder.path().join("out"), folder.path().join("gram.npy"));
    let features = |options: &[&str]| {
        run(&[&["features", text(&input), "-o", text(&output), "--gram", text(&gram)], options].concat())
    };
    fs::write(&gram, "mine").unwrap();
    features(&[]).ends(1, &["gram.npy already exists"]);
    features(&["--gamma", "1"]).ends(2, &["--kernel rbf"]);
    assert!(!output.exists());
    assert_eq!(fs::read(&gram).unwrap(), b"mine");
    features(&["--overwrite"]).ok();
    run(&["features", text(&output), "-o", text(&folder.path().join("again"))]).ends(1, &["not graphs"]);
}
