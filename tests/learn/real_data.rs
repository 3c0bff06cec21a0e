//! Public data sets: agreement with scikit-learn, and accuracy.

use std::process::Command;

use serde_json::Value;

use crate::common::{dataset, entrotree};

#[test]
#[ignore = "needs ENTROTREE_DATASETS, and Python with scikit-learn and pyarrow"]
fn predictions_and_metrics_equal_scikit_learns() {
    for name in ["MUTAG", "PROTEINS", "IMDB-MULTI", "ENZYMES"] {
        let status = Command::new("python3")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/learn/against_sklearn.py"))
            .arg(env!("CARGO_BIN_EXE_entrotree"))
            .args([dataset(&format!("tu/{name}.zip")), dataset(&format!("splits/{name}.json"))])
            .status();
        assert!(status.expect("python3 runs").success(), "{name}");
    }
}

fn evaluate(model: &str, data: &str, splits: &str) -> Value {
    let mut command = entrotree();
    command.args(["evaluate", "--model", model, "--json"]).arg(dataset(data)).arg("--splits").arg(dataset(splits));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS"]
fn nested_accuracy_holds() {
    for (model, name, least) in [
        ("wl-et", "NCI1", 0.80),
        ("wl-et", "PROTEINS", 0.73),
        ("wl-et", "IMDB-BINARY", 0.73),
        // The best published figures under a fair protocol.
        ("auto", "PROTEINS", 0.758),
        ("auto", "ENZYMES", 0.652),
        ("auto", "IMDB-MULTI", 0.505),
    ] {
        let report = evaluate(model, &format!("tu/{name}.zip"), &format!("splits/{name}.json"));
        assert!(report["accuracy"].as_f64().unwrap() >= least, "{model} on {name}: {}", report["accuracy"]);
    }
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS"]
fn published_split_folders_fit_their_data() {
    assert_eq!(evaluate("wl-et", "dgcnn/PTC.txt.gz", "dgcnn/PTC_10fold_idx")["test_graphs"], 340);
    let bace = evaluate("wl-et", "ogb/ogbg_molbace", "ogb/ogbg_molbace/split/scaffold");
    assert_eq!((&bace["test_graphs"], &bace["folds"][0]["validation"]["graphs"]), (&152.into(), &151.into()));
}
