//! `show`, and the pages of `explain` and `evaluate`.

use std::fs;

use serde_json::json;

use crate::support::{Folder, samples};

const NASTY: &str = "</title></svg><script>alert(1)</script>\"'&\u{1}";

/// The numbers in one attribute of every `<circle>`.
fn circles(svg: &str, attribute: &str) -> Vec<f64> {
    let value = |line: &str| line.split(&format!(" {attribute}=\"")).nth(1)?.split('"').next()?.parse().ok();
    svg.lines().filter(|line| line.starts_with("<circle")).map(|line| value(line).unwrap()).collect()
}

#[test]
fn users_text_stays_text_and_pages_fetch_nothing() {
    let folder = Folder::with(samples(120, 2, 0).iter().map(|sample| {
        let labels: Vec<_> = sample.labels.iter().map(|label| format!("<script>{}", label[0])).collect();
        json!({"edges": sample.edges, "node_labels": labels, "class": format!("<script>{}{NASTY}", sample.class)})
    }));
    let one = json!({"id": NASTY, "edges": [[0, 1], [1, 2]], "node_labels": [NASTY, "<script>0", "<script>1"], "class": NASTY});
    folder.write_graphs("one.jsonl", [one]);
    folder.write("names.edges", "<script>a <script>b\n<script>b c\n");
    fs::copy(folder.path("data.jsonl"), folder.path("<script>.jsonl")).unwrap();
    for line in [
        "train data.jsonl -o model",
        "train data.jsonl -o blind --model blind",
        "show one.jsonl -o one.svg",
        "show names.edges -o names.svg",
        "explain model one.jsonl -o why.html",
        "explain blind one.jsonl -o blind.html",
        "embed <script>.jsonl -o embedded --map map.svg",
        "evaluate <script>.jsonl --folds 3 --report report.html",
    ] {
        folder.run(line, 0);
    }
    for name in ["one.svg", "names.svg", "why.html", "blind.html", "report.html", "map.svg"] {
        let text = fs::read_to_string(folder.path(name)).unwrap();
        assert!(text.contains("&#60;script&#62;"), "{name}");
        for banned in ["<script", "\u{1}", "src=", "href=", "url(", "NaN"] {
            assert!(!text.contains(banned), "{name} has {banned:?}");
        }
    }
}

#[test]
fn the_report_has_every_part_and_leaves_the_figures_alone() {
    let folder = Folder::with_samples(200, 2);
    let line = "evaluate data.jsonl --folds 4 --height 2 --kernel minmax --json";
    let (plain, full) = (folder.json(line), folder.json(&format!("{line} --report r.html")));
    assert_eq!(plain["folds"], full["folds"]);
    let sizes: Vec<_> = full["learning_curve"].as_array().unwrap().iter().map(|point| &point["graphs"]).collect();
    assert_eq!(sizes, [38, 76, 150]);
    let (curve, validation) =
        (&full["folds"][0]["curve"], full["folds"][0]["validation"]["accuracy"].as_f64().unwrap());
    let best = curve["points"].as_array().unwrap().iter().map(|point| point[1].as_f64().unwrap()).fold(0.0, f64::max);
    assert!(curve["setting"] == "c" && (best - validation).abs() < 1e-9);

    let page = fs::read_to_string(folder.path("r.html")).unwrap();
    let accuracy = format!("{:.1}%", 100.0 * full["accuracy"].as_f64().unwrap());
    for part in [&accuracy, "Weisfeiler-Lehman", "without edges", "training graphs", "Confusion matrix", "Folds"] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("optimistic"));
    folder.fails(&format!("{line} --report r.html"), "--overwrite");
    folder.run("evaluate data.jsonl --folds 4 --protocol paper --report r.html --overwrite", 0);
    assert!(fs::read_to_string(folder.path("r.html")).unwrap().contains("optimistic"));
}

#[test]
fn every_shape_and_size_stays_inside_the_picture() {
    let folder = Folder::with([0, 1, 2, 400].map(|nodes| json!({"num_nodes": nodes, "edges": []})));
    let mut lines: Vec<String> = (1..=4).map(|id| format!("show data.jsonl --id {id}")).collect();
    for (shape, nodes) in [("star", 50), ("clique", 40), ("path", 200), ("star", 3000), ("communities", 3000)] {
        folder.run(&format!("generate --shape {shape} --nodes {nodes} -o {shape}{nodes}.edges"), 0);
        lines.extend([1, 2, 3, 6].map(|height| format!("show {shape}{nodes}.edges --height {height}")));
    }
    for line in lines {
        let svg = folder.run(&line, 0).0;
        assert!(circles(&svg, "cx").iter().all(|x| (0.0..1020.0).contains(x)), "{line}");
        assert!(circles(&svg, "cy").iter().all(|y| (40.0..676.0).contains(y)), "{line}");
        assert!(svg.len() < 1 << 20 && svg.ends_with("</svg>\n") && !svg.contains("NaN"), "{line}");
    }
}

#[test]
fn the_nodes_of_a_large_graph_do_not_overlap() {
    let folder = Folder::with([]);
    folder.run("generate --nodes 2000 -o large.edges", 0);
    let svg = folder.run("show large.edges", 0).0;
    let leaves: String = svg.lines().filter(|line| !line.contains("module")).map(|line| format!("{line}\n")).collect();
    let [x, y, radius] = ["cx", "cy", "r"].map(|attribute| circles(&leaves, attribute));
    assert!(x.len() > 1900 && radius[0] > 1.5, "{} nodes of radius {}", x.len(), radius[0]);
    assert!((0..x.len()).all(|a| (0..a).all(|b| (x[a] - x[b]).hypot(y[a] - y[b]) > 2.0 * radius[0])));
}

#[test]
fn a_molecule_shows_its_elements() {
    let folder = Folder::with([]);
    folder.write("one.smi", "Clc1ccccc1C[NH3+] a\n");
    let svg = folder.run("show one.smi", 0).0;
    for (formula, count) in [("Cl", 1), ("CH", 4), ("C", 2), ("CH₂", 1), ("NH₃⁺", 1)] {
        assert_eq!(svg.matches(&format!(">{formula}</text>")).count(), count, "{formula}");
    }
}

#[test]
fn a_map_keeps_alike_graphs_together() {
    let folder = Folder::with([]);
    folder.run("generate --shape shapes --graphs 300 -o shapes.jsonl", 0);
    folder.run("embed shapes.jsonl -o embedded --map map.svg", 0);
    let svg = fs::read_to_string(folder.path("map.svg")).unwrap();
    let [x, y] = ["cx", "cy"].map(|attribute| circles(&svg, attribute));
    let colours: Vec<_> =
        svg.lines().filter(|line| line.starts_with("<circle")).map(|line| line.split('"').nth(7)).collect();
    let nearest = |a: usize| {
        let apart = |&b: &usize| (x[a] - x[b]).hypot(y[a] - y[b]);
        (0..x.len()).filter(|&b| b != a).min_by(|b, c| apart(b).total_cmp(&apart(c))).unwrap()
    };
    assert!(x.len() == 300 && colours[0] != colours[1]);
    assert!((0..300).filter(|&a| colours[a] == colours[nearest(a)]).count() > 270);
    folder.fails("embed shapes.jsonl -o other --map map.svg", "--overwrite");
}
