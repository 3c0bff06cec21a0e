//! Damaged copies of good files give graphs or an error, and never a panic, a hang or a burst of memory.
//!
//! The seed is fixed. `ENTROTREE_FUZZ_CASES` sets how many copies of each file are tried.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use entrotree::source::{Error, Input, Source};
use entrotree::tree::{TreeBuilder, TreeSettings};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::gzip;
use crate::sample;
use crate::scratch::{Files, Scratch, zip};

/// Each case is a few kilobytes. Graphs that rightly have many nodes are allowed for apart.
const MEMORY_CAP: usize = 32 << 20;
const TIME_CAP: Duration = Duration::from_secs(120);

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

/// Adds up what each thread asks for.
struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().saturating_add(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().saturating_add(layout.size()));
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "", "0", "1", "2", "-1", "00", "1.0", "1.5", "1e308", "5e-324", "1e999", "NaN", "null", "true", "9999", "50000001",
    "99999999", "4294967295", "4294967296", "18446744073709551615", "-9223372036854775808", "\n", "\r", "\r\n", "\n\n", " ",
    "\t", ",", ";", "|", "\"", "\"\"", "\"a\"", "#", "%", "{", "}", "{}", "[", "]", "[]", "[[]]", ":", "\\", "\0", "é",
    "\u{feff}", "source", "graph", "class", "target", "weight", "time", "nodes", "edges", "edge_index", "extra_edge_index", "x", "y",
];

fn mutate(bytes: &mut Vec<u8>, random: &mut ChaCha8Rng) {
    let at = random.random_range(0..=bytes.len());
    let around = |bytes: &[u8], inside: fn(&u8) -> bool| {
        let before = bytes[..at].iter().rev().take_while(|byte| inside(byte)).count();
        at - before..at + bytes[at..].iter().take_while(|byte| inside(byte)).count()
    };
    let line = around(bytes, |&byte| byte != b'\n');
    let word = WORDS.choose(random).unwrap().as_bytes().to_vec();
    // Binary formats are lost at once when bytes shift.
    let kinds = if str::from_utf8(bytes).is_err() && random.random_bool(0.9) { 4..5 } else { 0..12 };
    let (range, new) = match random.random_range(kinds) {
        0 => (at..bytes.len(), Vec::new()),
        1 => (line, word),
        2 => (line.start..line.start, [&bytes[line], b"\n"].concat()),
        3 => (at..bytes.len().min(at + random.random_range(1..9)), Vec::new()),
        4 | 5 => (at..bytes.len().min(at + 1), vec![random.random()]),
        6 | 7 => (at..at, word),
        _ => (around(bytes, |&byte| byte.is_ascii_alphanumeric() || byte == b'_'), word),
    };
    bytes.splice(range, new);
}

/// Reads everything, builds the trees of the small graphs, and counts the nodes.
fn drain(source: Result<Source, Error>, nodes: &mut usize, builder: &mut TreeBuilder) -> Result<(), Error> {
    let mut source = source?;
    while let Some(chunk) = source.next_chunk()? {
        for record in chunk.decode()?.records {
            // A TU graph indicator can claim empty graphs, each of which costs about as much as 32 nodes.
            *nodes += record.graph.num_nodes() + 32;
            if record.graph.num_nodes() < 1000 {
                let entropy = builder.build(&record.graph, TreeSettings::default()).entropy();
                assert!(entropy.is_finite() && entropy >= 0.0, "the entropy is {entropy}");
            }
        }
    }
    Ok(())
}

/// Whether `path` was read to its end.
fn read(path: &Path, builder: &mut TreeBuilder) -> bool {
    let (input, mut nodes) = (Input::new(path), 0);
    ALLOCATED.set(0);
    let result = match drain(input.open(), &mut nodes, builder) {
        Err(Error::Unsorted) => drain(input.open_unsorted(), &mut nodes, builder),
        result => result,
    };
    assert!(!matches!(result, Err(Error::Unsorted)));
    // Arrow's reader asks for the lengths that a file claims, but touches only what is there, and survives a refusal.
    let is_arrow = path.extension().is_some_and(|extension| extension.as_encoded_bytes().starts_with(b"arrow"));
    assert!(
        is_arrow || ALLOCATED.get() < MEMORY_CAP + 64 * nodes,
        "{} bytes for {nodes} nodes: {result:?}",
        ALLOCATED.get()
    );
    result.is_ok()
}

/// Overwriting would make the file system flush the file.
fn replace(path: &Path, bytes: &[u8]) {
    std::fs::remove_file(path).and_then(|()| std::fs::write(path, bytes)).unwrap();
}

fn fuzz(files: Files, as_folder: bool) {
    let cases = std::env::var("ENTROTREE_FUZZ_CASES").map_or(500, |cases| cases.parse().unwrap());
    let scratch = Scratch::new();
    let folder = scratch.folder(&files);
    let path = if as_folder { folder.clone() } else { folder.join(&files[0].0) };
    let (sender, started) = mpsc::channel();
    let reader = std::thread::spawn(move || {
        let (mut random, mut builder) = (ChaCha8Rng::seed_from_u64(9), TreeBuilder::default());
        assert!(read(&path, &mut builder), "the clean {} is refused", path.display());
        for _ in 0..cases {
            let (name, clean) = files.choose(&mut random).unwrap();
            let mut bytes = clean.clone();
            (0..random.random_range(1..5)).for_each(|_| mutate(&mut bytes, &mut random));
            replace(&folder.join(name), &bytes);
            sender.send((name.clone(), bytes)).unwrap();
            read(&path, &mut builder);
            if as_folder {
                replace(&folder.join(name), clean);
            }
        }
    });
    let mut last = Default::default();
    let hung = loop {
        match started.recv_timeout(TIME_CAP) {
            Ok(case) => last = case,
            Err(error) => break error == mpsc::RecvTimeoutError::Timeout,
        }
    };
    assert!(!hung && reader.join().is_ok(), "{}: b\"{}\"", last.0, last.1.escape_ascii());
}

fn fuzz_file(name: &str, content: impl Into<Vec<u8>>) {
    fuzz(vec![(name.to_owned(), content.into())], false);
}

#[test]
fn json() {
    fuzz_file("g.jsonl", sample::pytorch_geometric(&sample::graphs(3)));
    for line in [
        r#"{"id":"a","num_nodes":3,"edges":[[0,1,2.5],[1,2,1],[2,2]],"node_labels":["C","N","C"],"class":1}"#,
        r#"{"edges":[[0,1],[1,2]],"node_attributes":[[1,2],[3,null],[]],"edge_labels":[1,2],"node_names":[4,5,6]}"#,
        r#"{"edge_index":[[0,1],[1,2]],"weights":[1,2],"extra_edge_index":[[0],[0]],"extra_edge_weights":[1],"y":[0.5]}"#,
    ] {
        fuzz_file("g.jsonl", line);
    }
    let graph = serde_json::json!({
        "graph": {"id": 1}, "nodes": [{"id": "a", "label": 1, "x": [1]}, {"id": [0, 1], "label": 2, "x": [2]}, {"id": 7, "label": 2, "x": []}],
        "links": [{"source": "a", "target": 7, "label": "x"}, ["a", [0, 1], {"weight": 2, "label": "y"}]],
    });
    fuzz_file("g.json", format!("[{graph:#}, {{\"edges\": [[\"a\", 2]]}}]"));
    fuzz(vec![("g.json".into(), format!("{graph:#}").into())], true);
}

#[test]
fn edge_lists() {
    fuzz_file("g.txt", "# a comment\n0 1\n1 2\n2 0\n\n10 2\n3 1\n");
    fuzz_file("g.csv", "A title\nsource,target,weight,kind,time\na,b,1,x,5\n\"b, c\",a,2.5,y,6\nc,d,3,z,7\n");
    fuzz_file("g.csv", "from;to;weight\r\n1;2;1,5\r\n2;3;2\r\n3;1;4\r\n");
    fuzz_file("g.csv", "graph,u,v,y\n1,0,1,a\n2,0,1,b\n1,1,2,a\n");
    fuzz_file("g.edges", "a b {'weight': 2.0}\nb c {}\nc a {'weight': 1, 'x': 'y'}\n");
    let lists = [("a.edges", "0 1\n1 2\n"), ("b.tsv", "x\ty\n"), ("classes.csv", "id,class\na,1\nb.tsv,2\n")];
    fuzz(lists.map(|(name, text)| (name.to_owned(), text.into())).into(), true);
}

#[test]
fn tu_ogb_and_dgcnn() {
    let graphs = sample::graphs(4);
    for interleaved in [false, true] {
        let mut files = sample::tu(&graphs, interleaved);
        files.push(("S_edge_attributes.txt".into(), files[0].1.clone()));
        files.push(("S_graph_attributes.txt".into(), files[2].1.clone()));
        fuzz(files, true);
    }
    let edges = (1001..1030).map(|node| format!("{node}, {}\n", node + 1)).collect::<String>();
    let owners = "1\n".repeat(1030);
    fuzz(vec![("S_A.txt".into(), edges.into()), ("S_graph_indicator.txt".into(), owners.into())], true);
    fuzz(sample::ogb(&graphs), true);
    fuzz_file("g.txt", sample::dgcnn(&graphs));
    fuzz_file("g.txt", "1\n2 a\n0 1 1 0.5 1\n1 1 0 2 3\n");
}

#[test]
fn gzip_and_zip() {
    let graphs = sample::graphs(4);
    fuzz_file("g.jsonl.gz", gzip(sample::jsonl(&graphs)));
    fuzz_file("g.zip", zip("S/", &sample::tu(&graphs, false)));
}

#[test]
fn parquet() {
    fuzz_file("g.parquet", sample::parquet(&sample::graphs(4), 2));
}

#[test]
fn arrow() {
    fuzz_file("g.arrow", sample::arrow_file(&sample::graphs(4)));
    fuzz_file("g.arrows", sample::arrow_stream(&sample::graphs(4)));
}

#[test]
fn molecules() {
    fuzz_file("m.smi", "CC(=O)Oc1ccccc1C(=O)[O-].[Na+] a\nC[C@@H](N)/C=C\\C%12CC%12 b\n[2H][13CH2+]Br\tc\n");
    fuzz_file("m.csv", "id,smiles,logS,toxic\na,c1ccc2[nH]ccc2c1,-1.5,1\nb,\"N#C[Fe-4]\",,0\n");
    fuzz_file("m.jsonl", r#"{"id": "a", "smiles": "O=S(=O)(O)c1ccncc1", "logS": 1.5}"#);
    let atom = |element: &str| format!("    0.0000    0.0000    0.0000 {element}   0  0\n");
    let atoms = ["O", "C", "N", "H"].map(atom).concat();
    let bonds = "  1  2  2  0\n  2  3  1  0\n  3  4  1  0\nM  CHG  1   3   1\nM  END\n> <logS>\n1.5\n\n$$$$\n";
    fuzz_file("m.sdf", format!("a\n\n\n  4  3  0  0  0  0  0  0  0  0999 V2000\n{atoms}{bonds}").repeat(2));
    let lines = [
        "BEGIN CTAB",
        "COUNTS 2 1 0 0 0",
        "BEGIN ATOM",
        "1 C 0 0 0 0",
        "2 O 0 0 0 0 CHG=-1",
        "END ATOM",
        "BEGIN BOND",
        "1 1 1 2",
        "END BOND",
        "END CTAB",
    ];
    let table = lines.map(|line| format!("M  V30 {line}\n")).concat();
    fuzz_file("m.sdf", format!("a\n\n\n  0  0  0  0  0  0  0  0  0  0999 V3000\n{table}M  END\n$$$$\n"));
}

#[test]
fn graphml_and_matrix_market() {
    fuzz_file(
        "g.graphml",
        r#"<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>1</default></key>
<key id="l" for="node" attr.name="label" attr.type="string"/>
<graph id="g" edgedefault="undirected"><node id="a"><data key="l">x &amp; y</data></node><node id="b"><data key="l">z</data></node>
<edge source="a" target="b"><data key="w">2.5</data></edge></graph></graphml>"#,
    );
    fuzz_file("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n% a comment\n3 3 3\n2 1 1.5\n3 2 2\n3 3 1\n");
    fuzz_file("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n2 3\n");
}

#[test]
fn tables_of_edges_nodes_and_graphs() {
    let tables = [
        ("edges.csv", "graph,source,target,weight\ng,a,b,1\ng,b,c,2\nh,a,b,3\n"),
        ("nodes.csv", "graph,id,label\ng,a,x\ng,b,y\ng,c,x\nh,a,y\nh,b,y\n"),
        ("graphs.csv", "id,class,size\ng,1,2.5\nh,0,3\n"),
    ];
    fuzz(tables.map(|(name, text)| (name.to_owned(), text.into())).into(), true);
}

#[test]
fn a_table_without_columns_is_refused() {
    let schema = arrow_schema::Schema::empty();
    let stream = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &schema).unwrap().into_inner().unwrap();
    let scratch = Scratch::new();
    let folder = scratch.folder(&[("g.arrows".to_owned(), stream)]);
    assert!(!read(&folder.join("g.arrows"), &mut TreeBuilder::default()));
}
