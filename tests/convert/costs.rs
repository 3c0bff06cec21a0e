//! A small input costs little, and one that is not whole is not taken for whole.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::common::{Run, entrotree, gzip, run_piped, text};
use crate::sample;
use crate::scratch::{Scratch, assert_has};
use crate::typed::{arrow, one_edge, parquet, wholes};

/// Converts `input` with 1 GiB of address space.
fn capped(scratch: &Scratch, input: &Path) -> Run {
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -v 1048576 && exec \"$@\"", "sh"]).arg(entrotree().get_program());
    command.args(["convert", text(input), "--workers", "2", "-o", text(&scratch.path("out"))]).output().unwrap().into()
}

#[test]
fn a_number_alone_does_not_make_fifty_million_nodes() {
    let scratch = Scratch::new();
    let columns = || vec![("num_nodes", wholes(&[50_000_000])), ("edges", one_edge())];
    let ogb = [("edge.csv", "0,1"), ("num-node-list.csv", "50000000"), ("num-edge-list.csv", "1")];
    let tables = [("edges.csv", "graph,u,v\n1,0,1\n"), ("graphs.csv", "graph,num_nodes\n1,50000000\n")];
    for input in [
        scratch.file("g.jsonl", r#"{"num_nodes": 50000000, "edges": [[1, 0]]}"#),
        scratch.file("g.json", r#"[{"nodes": 50000000, "edges": []}]"#),
        scratch.file("g.csv", "edges,num_nodes\n[],50000000\n"),
        scratch.file("g.parquet", parquet(columns())),
        scratch.file("g.arrow", arrow(columns())),
        scratch.file("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n50000000 50000000 1\n2 1\n"),
        scratch.folder(&ogb),
        scratch.folder(&tables),
    ] {
        capped(&scratch, &input).ends(1, &["50000000 nodes", "limit of 1000000"]);
    }
    capped(&scratch, &scratch.file("g.txt", "1\n50000000 0\n0 0\n")).ends(1, &["truncated"]);
    capped(&scratch, &scratch.file("g.jsonl", r#"{"edges": [[0, 49999999]]}"#)).ends(1, &["implies"]);
    let owners = [("S_A.txt", "1, 2\n2, 1\n"), ("S_graph_indicator.txt", "1\n1\n50000000\n")];
    capped(&scratch, &scratch.folder(&owners)).ends(1, &["out of range"]);
    capped(&scratch, &scratch.file("g.jsonl", r#"{"num_nodes": 1000000, "edges": [[1, 0]]}"#)).ends(0, &["1,000,000"]);
}

#[test]
fn many_short_graphs_do_not_add_up_to_gigabytes() {
    let scratch = Scratch::new();
    let files: Vec<_> = (0..100).map(|at| (format!("{at}.json"), r#"{"num_nodes": 1000000, "edges": []}"#)).collect();
    for input in [scratch.folder(&files), scratch.file("g.jsonl", "{\"edges\": [[0, 9999]]}\n".repeat(100_000))] {
        capped(&scratch, &input).ends(1, &["nodes that no edge or list names"]);
    }
}

#[test]
fn a_few_packed_megabytes_do_not_unpack_to_gigabytes() {
    let scratch = Scratch::new();
    let best = |text: &str| {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        std::io::Write::write_all(&mut packed, text.repeat((8 << 20) / text.len()).as_bytes()).unwrap();
        // Members of gzip may follow one another.
        packed.finish().unwrap().repeat(1000)
    };
    for (name, packed) in [
        ("g.edges.gz", best("1 2\n")),
        ("g.csv.gz", [gzip("graph,source,target,weight,kind\n"), best("g,a,b,1,x\n")].concat()),
        ("g.jsonl.gz", [gzip("{\"edges\": ["), best("[0,1],")].concat()),
    ] {
        capped(&scratch, &scratch.file(name, packed)).ends(1, &[name, "than the limit"]);
    }
}

#[test]
fn an_id_has_a_limit_and_a_name_costs_its_length() {
    let scratch = Scratch::new();
    let long = "é".repeat(50_000);
    for (name, content) in [
        ("g.jsonl", format!("{{\"id\": \"{long}\", \"edges\": []}}")),
        ("g.json", format!("{{\"{long}\": [[0, 1]]}}")),
        ("g.csv", format!("graph,u,v\n{long},0,1\n")),
    ] {
        let run = capped(&scratch, &scratch.file(name, content)).ends(1, &["100000 bytes", "limit of 1024"]);
        assert!(run.stderr.len() < 1000, "{}", run.stderr);
    }
    let event = format!("{{\"op\": \"delete\", \"id\": \"{long}\"}}\n");
    assert!(run_piped(&["track"], event.as_bytes()).ends(3, &["line 1", "limit of 1024"]).stderr.len() < 1000);

    let id = "x".repeat(1024);
    let table = scratch.file("g.csv", format!("graph,u,v\n{id},{long},b\n"));
    assert_has(&scratch.rows(&table, &[])[0], json!({"id": id, "node_names": [long, "b"]}));
}

#[test]
fn a_file_that_changes_while_it_is_read_is_an_error() {
    let scratch = Scratch::new();
    let graphs = sample::graphs(300);
    let lines = sample::jsonl(&graphs);
    for (name, content, kept) in [
        ("g.jsonl", lines.repeat(300), 299 * lines.len()),
        ("g.parquet", sample::parquet(&sample::graphs(60_000), 500), 100),
    ] {
        let input = scratch.file(name, content);
        // Tracking prints as it reads, so it stands still while its output is not taken.
        let mut command = entrotree();
        command.args(["track", text(&input), "--height", "1", "--epoch-events", "100"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        File::options().write(true).open(&input).unwrap().set_len(kept as u64).unwrap();
        Run::from(child.wait_with_output().unwrap()).ends(1, &[name, "changed while it was being read"]);
    }
}

#[test]
fn a_tu_edge_file_that_is_cut_anywhere_in_its_last_graphs_is_an_error() {
    let scratch = Scratch::new();
    // Paths, with each edge's two directions together, so that half of the cuts leave the listing symmetric.
    for (graphs, is_sorted) in [(12, true), (12, false), (3000, true)] {
        let mut edges: Vec<_> = (0..graphs).flat_map(|graph| (1..4).map(move |node| 4 * graph + node)).collect();
        if !is_sorted {
            edges.swap(0, 20);
        }
        let lines: Vec<_> =
            edges.iter().flat_map(|a| [format!("{a}, {}\n", a + 1), format!("{}, {a}\n", a + 1)]).collect();
        let owners: String = (1..=graphs).map(|graph| format!("{graph}\n").repeat(4)).collect();
        let folder = scratch.folder(&[("S_graph_indicator.txt", owners)]);
        let whole = lines.concat();
        for lost in (0..13).map(|lost| lines[lines.len() - lost..].concat().len()).chain([2, 4]) {
            fs::write(folder.join("S_A.txt"), &whole[..whole.len() - lost]).unwrap();
            scratch
                .run(&folder, &[])
                .0
                .ends(i32::from(lost > 0), &[if lost > 0 { "S_A.txt, line" } else { "Converted" }]);
        }
    }
    let restarted = [("S_A.txt", "1, 2\n2, 1\n1, 2\n2, 1\n"), ("S_graph_indicator.txt", "1\n1\n2\n2\n")];
    scratch.refuses(&scratch.folder(&restarted), &[], &["from 1 again in each graph"]);
    let like_the_first = [("S_A.txt", "3, 4\n4, 3\n"), ("S_graph_indicator.txt", "1\n1\n2\n2\n3\n3\n")];
    assert_eq!(scratch.rows(&scratch.folder(&like_the_first), &[]).len(), 3);
}

#[test]
fn the_longest_line_fits_and_a_longer_one_is_refused() {
    const LONGEST: usize = 64 << 20;
    let scratch = Scratch::new();
    let line = |bytes: usize| format!("{{\"edges\": [{}[0,1]]}}\n", "[1,2],".repeat((bytes - 20) / 6));
    capped(&scratch, &scratch.file("g.jsonl", line(LONGEST))).ends(0, &["Converted 1 graph"]);
    capped(&scratch, &scratch.file("g.jsonl", line(LONGEST + (1 << 20)))).ends(1, &["line 1", "limit of 64 MiB"]);
}
