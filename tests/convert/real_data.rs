//! The public data sets convert, with their published counts.

use serde_json::{Value, json};

use crate::common::dataset;
use crate::scratch::{Scratch, assert_has};

/// Height 1 leaves the time to reading and writing.
fn summary(name: &str) -> Value {
    Scratch::new().run(&dataset(name), &["--json", "--height", "1"]).0.ok().json()
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS"]
fn data_sets_have_their_published_counts() {
    for (name, graphs, classes, nodes, edges) in [
        ("tu/MUTAG.zip", 188, 2, 17.93, 19.79),
        ("tu/PTC_MR.zip", 344, 2, 14.29, 14.69),
        ("tu/PROTEINS.zip", 1113, 2, 39.06, 72.82),
        ("tu/NCI1.zip", 4110, 2, 29.87, 32.30),
        ("tu/ENZYMES.zip", 600, 6, 32.63, 62.14),
        ("tu/IMDB-BINARY.zip", 1000, 2, 19.77, 96.53),
        ("tu/IMDB-MULTI.zip", 1500, 3, 13.00, 65.94),
        ("tu/DD.zip", 1178, 2, 284.32, 715.66),
        ("tu/REDDIT-BINARY.zip", 2000, 2, 429.63, 497.75),
        ("tu/Fingerprint.zip", 2800, 15, 5.42, 4.42),
        ("tu/Cuneiform.zip", 267, 30, 21.27, 44.80),
        ("tu/infectious_ct1.zip", 200, 2, 50.0, 125.98),
        ("dgcnn/COLLAB.txt.gz", 5000, 3, 74.49, 2457.22),
        ("dgcnn/PTC.txt.gz", 344, 2, 25.56, 25.96),
        ("ogb/ogbg_molbace", 1513, 2, 34.09, 36.86),
    ] {
        let found = summary(name);
        let mean = |total: &str| found[total].as_f64().unwrap() / f64::from(graphs);
        assert_eq!(
            (&found["graphs"], found["classes"].as_object().unwrap().len()),
            (&json!(graphs), classes),
            "{name}"
        );
        assert!((mean("nodes") - nodes).abs() < 0.0051 && (mean("edges") - edges).abs() < 0.0051, "{name}: {found}");
        assert_eq!(found["graphs_without_nodes"], if name.contains("Fingerprint") { 651 } else { 0 });
    }
    let esol = json!({"graphs": 1128, "graphs_with_targets": 1128, "graphs_without_edges": 1, "classes": {}});
    assert_has(&summary("jsonl/esol.jsonl"), esol);
    assert_has(&summary("tu/MUTAG.zip"), json!({"classes": {"-1": 63, "1": 125}}));
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS"]
fn single_graphs_have_their_published_counts() {
    for (name, nodes, edges) in [
        ("facebook_combined.txt.gz", 4039, 88_234),
        ("email-Enron.txt.gz", 36_692, 183_831),
        ("cora.cites", 2708, 5278),
        ("citeseer.cites", 3327, 4552),
    ] {
        assert_has(&summary(&format!("graphs/{name}")), json!({"graphs": 1, "nodes": nodes, "edges": edges}));
    }
    let messages = summary("graphs/CollegeMsg.txt");
    let listed = ["edges", "merged_edges", "self_loops"].map(|name| messages[name].as_u64().unwrap());
    assert_eq!((listed.iter().sum::<u64>(), &messages["graphs_with_weights"]), (59_835, &json!(0)));
}
