//! `classify` with a neural model.

use serde_json::{Value, json};

use crate::{Folder, graphs};

fn star(leaves: usize, label: &str) -> Value {
    json!({"edges": (1..=leaves).map(|leaf| [0, leaf]).collect::<Vec<_>>(), "node_labels": vec![label; leaves + 1]})
}

#[test]
fn scores_do_not_depend_on_the_batch() {
    let folder = Folder::with_graphs(60);
    let mut new = graphs(700, 1);
    new.splice(0..0, [json!({"edges": []}), star(1, "C"), star(3000, "N")]);
    let reversed: Vec<Value> = new.iter().rev().cloned().collect();
    for options in ["", "--hidden 200 --pooling mean"] {
        folder.run(&format!("train graphs.jsonl -o model --overwrite --model etl --epochs 2 {options}"));
        let together = folder.scores("model", &new);
        assert!(folder.scores("model", &reversed).iter().rev().eq(&together));
        for place in [0, 1, 2, 3, 400] {
            assert_eq!(folder.scores("model", &new[place..=place])[0], together[place]);
        }
    }
}

#[test]
fn unseen_values_have_their_documented_meaning() {
    let folder = Folder::with_graphs(0);
    let example = |number: usize| {
        let mut graph = star([2, 6][number % 2], ["C", "N"][number % 2]);
        graph["node_attributes"] = json!(vec![[number % 4 / 2 * 10]; [3, 7][number % 2]]);
        graph["class"] = json!(number % 2);
        graph
    };
    folder.write("graphs.jsonl", &(0..16).map(example).collect::<Vec<_>>());
    folder.run("train graphs.jsonl -o model --model etl --height 1 --epochs 2 --validation 0 --learning-rate 0.001");
    // With one level, a graph counts as the bag of its nodes' labels, degrees and attributes.
    let graph = |hub: usize, label: &str, attribute: Value| {
        let mut graph = star(hub, label);
        graph["num_nodes"] = json!(10);
        graph["node_labels"] = json!(vec![label; 10]);
        graph["node_attributes"] = json!(vec![[attribute]; 10]);
        graph
    };
    let hubs = (2..=9).map(|hub| graph(hub, "C", json!(5)));
    let by_hub = folder.scores("model", &hubs.collect::<Vec<_>>());
    assert!(by_hub[..3].iter().all(|row| *row == by_hub[0]), "degrees 3 and 4 count as 2");
    assert!(by_hub[3..].iter().all(|row| *row == by_hub[4]), "degrees from 5 count as 6");
    assert_ne!(by_hub[0], by_hub[4]);

    let others =
        [graph(2, "Xe", json!(5)), graph(2, "U", json!(5)), graph(2, "C", json!(null)), graph(2, "C", json!(6))];
    let [xenon, uranium, missing, shifted] = &folder.scores("model", &others)[..] else { panic!("four graphs") };
    assert!(xenon == uranium && *xenon != by_hub[0], "unseen labels set no column");
    assert!(*missing == by_hub[0] && *shifted != by_hub[0], "a missing attribute is the mean");

    folder.write("new.jsonl", &[json!({"id": "bare", "edges": [[0, 1]]}), graph(2, "C", json!(1e300))]);
    assert_eq!(folder.fail("classify model new.jsonl", 3, "needs node labels").json_lines().len(), 1);
}
