//! Molecules reach a model through a server and through a watched folder as they do from a file.

use serde_json::json;

use crate::place::Place;
use crate::serve::request;
use crate::streams::{column, json_lines, wait_until};

/// Ethanol, with its oxygen first.
pub const RECORD: &str = "a


  3  2  0  0  0  0  0  0  0  0999 V2000
    0.0000    0.0000    0.0000 O   0  0
    0.0000    0.0000    0.0000 C   0  0
    0.0000    0.0000    0.0000 C   0  0
  1  2  1  0
  2  3  1  0
M  END
$$$$
";

#[test]
fn a_request_may_spell_a_molecule_in_any_way() {
    let chains = (1..20).map(|length| "C".repeat(length));
    let rows: String = chains.map(|chain| format!("{chain}O,alcohol\n{chain}N,amine\n")).collect();
    let place = Place::new().with("m.csv", &format!("smiles,class\n{rows}")).with("one.smi", "CCO a\n");
    place.run("train m.csv -o model --model wl-et --height 2").ok();
    let expected = place.run("classify model one.smi").ok().stdout;
    let server = place.start("serve model --listen 127.0.0.1:0");
    let address = server.says("Listening on http://");
    let post = |body: &str| request(&address, "POST /classify", body.as_bytes()).body;
    for body in [r#"{"id": "a", "smiles": "OCC"}"#, "[H]OCC a", RECORD, &json!({"sdf": RECORD}).to_string()] {
        assert_eq!(post(body), expected, "{body}");
    }
    assert_eq!(post(&RECORD.repeat(2)), expected.repeat(2));
    let answers = json_lines(&post("C1CC\nCCO a\n"));
    assert!(answers[0]["error"].as_str().unwrap().contains("unmatched ring closure"), "{answers:?}");
    assert_eq!((&answers[0]["line"], &answers[1]["id"]), (&json!(1), &json!("a")));
}

#[test]
fn a_watched_folder_takes_molecules_in_any_format() {
    let pipeline = r#"
        sources.in = { type = "watch", path = "in", settle_seconds = 0.01, commit_seconds = 0.01, column = ["id=key"] }
        transforms.trees = { type = "trees", input = "in" }
        sinks.table = { type = "parquet", input = "trees", path = "out" }"#;
    let place = Place::new().with("job.toml", pipeline).with("in/.hidden", "");
    let process = place.start("run job.toml");
    let files = [
        ("1.sdf", RECORD),
        ("2.csv", "key,smiles\nb,CCO\n"),
        ("3.jsonl", "{\"key\": \"c\", \"smiles\": \"CCO\"}\n"),
        ("4.smi", "smiles key\nCCO d\n"),
    ];
    for (count, (name, content)) in (1..).zip(files) {
        place.write("draft", content);
        std::fs::rename(place.path("draft"), place.path("in").join(name)).unwrap();
        wait_until("the molecule is there", || place.table("out").len() == count);
    }
    process.signal(libc::SIGTERM);
    process.wait().ok();
    assert_eq!(column(&place.table("out"), "id"), ["a", "b", "c", "d"]);
    assert_eq!(column(&place.table("out"), "num_edges"), [2; 4]);
}
