//! Timed edge lists, against `convert` on the rows within the window.

use std::fs;

use entrotree::graph::Graph;
use entrotree::tree::{TreeBuilder, TreeSettings};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::{Run, dataset, run, run_piped, text};

/// Each printed entropy, with that of a fresh tree for the `rows` within `window` of its time.
fn entropies(run: &Run, rows: &[[u32; 3]], window: f64) -> Vec<(f64, f64)> {
    let nodes = rows.iter().map(|row| row[0].max(row[1])).max().unwrap() as usize + 1;
    let mut builder = TreeBuilder::default();
    let pairs = run.json_lines().into_iter().map(|line| {
        let time = line["time"].as_f64().unwrap();
        let within = rows.iter().filter(|row| f64::from(row[2]) <= time && f64::from(row[2]) > time - window);
        let graph = Graph::from_edges(nodes, within.map(|row| [row[0], row[1]])).unwrap();
        (line["entropy"].as_f64().unwrap(), builder.build(&graph, TreeSettings::default()).entropy())
    });
    pairs.collect()
}

#[test]
fn edges_expire_after_the_window() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let rows: Vec<_> = (0..600).map(|row| [random.random_range(0..25), random.random_range(0..25), row / 3]).collect();
    let list: String = rows.iter().map(|[a, b, time]| format!("n{a};n{b};{time}\r\n")).collect();
    let options = ["track", "--format", "edges", "--window", "12", "--epoch-time", "5"];
    let run = run_piped(&options, format!("\u{feff}From;To;Time\r\n{list}").as_bytes()).ok();
    let entropies = entropies(&run, &rows, 12.0);
    assert_eq!(entropies.len(), 40);
    // Only the nodes that the window's edges touch are there, so the canonical order may differ in its ties.
    assert!(entropies.iter().all(|(tracked, fresh)| (tracked / fresh - 1.0).abs() < 0.03), "{entropies:?}");

    let folder = tempfile::tempdir().unwrap();
    let [all, last, tracked, converted] =
        ["all.csv", "last.csv", "tracked", "converted"].map(|name| folder.path().join(name));
    fs::write(&all, &list).unwrap();
    fs::write(&last, list.split_inclusive('\n').skip(600 - 36).collect::<String>()).unwrap();
    crate::common::run(&["track", text(&all), "-o", text(&tracked), "--window", "12", "--third-column", "time"]).ok();
    crate::common::run(&["convert", text(&last), "-o", text(&converted), "--third-column", "ignore"]).ok();
    let columns = ["num_nodes", "num_edges", "entropy"];
    assert_eq!(crate::logs::rows(&tracked.join("graphs"), &columns), crate::logs::rows(&converted, &columns));
}

#[test]
fn late_rows_count_or_are_rejected() {
    let list = "source,target,date\na,b,2024-01-10\nb,c,2024-01-09\nc,d,2024-01-01\nc,d\nd,e,2024-01-11T12:00:00\n";
    let run = run_piped(
        &["track", "--format", "edges", "--window", "172800", "--epoch-events", "1", "--height", "1"],
        list.as_bytes(),
    )
    .ends(3, &["line 4", "before the window", "line 5", "no time"]);
    let entropies: Vec<_> = run.json_lines().iter().map(|line| line["entropy"].as_f64().unwrap()).collect();
    // One edge, a path, and two edges apart: the late edge has expired by its own time.
    assert_eq!(entropies, [1.0, 1.5, 2.0]);
}

#[test]
fn a_late_row_does_not_bring_back_a_removed_edge() {
    // Only c-d is left at the time 5. At 12 it and the removals have expired, and a-b comes back.
    let rows = ["a,b,1,1", "a,b,1,2", "c,d,1,2", "e,f,1,2", "a,b,0,3", "e,f,0,5"];
    for window in [&[][..], &["--window", "7"]] {
        let options = [&["track", "--format", "edges", "--epoch-events", "6", "--height", "1"], window].concat();
        for order in [[0, 1, 2, 3, 4, 5], [0, 4, 1, 5, 3, 2], [5, 4, 3, 2, 1, 0]] {
            let list = format!("source,target,weight,time\n{}\na,b,1,12\n", order.map(|row| rows[row]).join("\n"));
            let lines = run_piped(&options, list.as_bytes()).ok().json_lines();
            let entropies = [&lines[0], lines.last().unwrap()].map(|line| line["entropy"].as_f64().unwrap());
            assert_eq!(entropies, [1.0, if window.is_empty() { 2.0 } else { 1.0 }], "{order:?} {window:?}");
        }
    }
}

#[test]
fn a_row_with_a_cell_too_many_is_rejected() {
    let list = "source,target,weight,time\na,b,1,100\nb,c,1,5,101\nc,d,2,102\n";
    run_piped(&["track", "--format", "edges"], list.as_bytes()).ends(3, &["line 3", "5 columns, not 4"]);
}

#[test]
fn timed_rows_are_read_as_those_of_any_edge_list() {
    let track = |list: &str| run_piped(&["track", "--format", "edges", "--epoch-events", "1"], list.as_bytes());
    let clean = track("graph,source,target,weight,time\n7,1,2,0.5,1.5\n7,2,3,2,2\n7,3,1,1,3\n").ok().json_lines();
    let header = "Graph;Source;Target;Weight;Time\r\n";
    let saved = format!("{header}7.0;1;2;0,5;1,5\r\n7;2.0;3;2;2\r\n{header}7;3.0;1.0;1;3\r\n");
    assert_eq!((clean.len(), &clean[0]["id"]), (3, &"7".into()));
    assert_eq!(track(&saved).ok().json_lines(), clean);
    let mixed = track(&format!("{saved}8;1;2;9;4\r\n")).ok().json_lines();
    assert_eq!((&mixed[..3], &mixed[3]["id"]), (&clean[..], &"8".into()));
}

#[test]
#[ignore = "needs ENTROTREE_DATASETS"]
fn college_messages_stay_within_a_hundredth_of_a_fresh_tree() {
    let path = dataset("graphs/CollegeMsg.txt");
    let numbers = |line: &str| line.split_whitespace().map(|field| field.parse().unwrap()).collect::<Vec<u32>>();
    let rows: Vec<[u32; 3]> =
        fs::read_to_string(&path).unwrap().lines().skip(1).map(|line| numbers(line).try_into().unwrap()).collect();
    for window in [1e12, 30.0 * 86400.0] {
        let run = run(&["track", text(&path), "--epoch-time", "86400", "--window", &window.to_string()]).ok();
        let entropies = entropies(&run, &rows, window);
        assert!(entropies.len() > 150);
        assert!(entropies.iter().all(|(tracked, fresh)| *tracked <= 1.01 * fresh), "{entropies:?}");
    }
}

#[test]
fn a_table_of_many_graphs_is_each_graphs_history_under_one_clock() {
    let list = "graph,source,target,weight,time\ng,a,b,1,1\nh,a,b,1,2\nh,b,c,1,3\nh,c,d,1,2.5\nh,c,d,0,4\nh,a,b,1,11\n";
    let options = ["track", "--format", "edges", "--window", "10", "--epoch-events", "1", "--height", "1"];
    let run = run_piped(&options, list.as_bytes()).ends(0, &["late      1 row", "2 graphs", "graph=graph"]);
    let lines = run.json_lines();
    let seen: Vec<_> =
        lines.iter().map(|line| (line["id"].as_str().unwrap(), line["entropy"].as_f64().unwrap())).collect();
    // A path grows and loses its last edge to a weight of zero. Its last row moves the clock past the other graph's edge.
    assert_eq!(seen[..3], [("g", 1.0), ("h", 1.0), ("h", 1.5)]);
    assert_eq!(seen[4..], [("h", 1.5), ("g", 0.0)]);
}

#[test]
fn dates_as_people_write_them_count_in_seconds() {
    let track = |time: &str| run_piped(&["track", "--format", "edges"], format!("u,v,date\na,b,{time}\n").as_bytes());
    // From `date -u -d 2024-01-02 +%s`.
    let midnight = 1_704_153_600.0;
    for (time, later) in [
        ("2024/01/02", 0.0),
        ("2024/1/2 3:04", 11_040.0),
        ("20240102", 0.0),
        ("20240102000105", 65.0),
        ("2024-01-02 00:00:07.5 UTC", 7.5),
        ("2024-01-02T01:00:00+01:00", 0.0),
    ] {
        assert_eq!(track(time).ok().json_lines()[0]["time"].as_f64(), Some(midnight + later), "{time}");
    }
    assert_eq!(track("20241399").ok().json_lines()[0]["time"].as_f64(), Some(20_241_399.0));
    track("01/02/2024").ends(3, &["line 2", "year first"]);
}
