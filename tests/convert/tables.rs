//! Tables as people have them: which column takes which role, side tables, parts, and what is refused.

use serde_json::{Value, json};

use crate::common::text;
use crate::scratch::{Scratch, assert_has, assert_same, column, zip};

/// Each graph's edges by the names of their ends, in order.
pub fn named_edges(rows: &[Value]) -> Value {
    let edges = |row: &Value| {
        let name = |node: &Value| row["node_names"][node.as_u64().unwrap() as usize].as_str().unwrap().to_owned();
        let [from, to] = [0, 1].map(|end| row["edge_index"][end].as_array().unwrap().iter().map(name));
        let mut edges: Vec<_> =
            from.zip(to).map(|(a, b)| if a < b { format!("{a}-{b}") } else { format!("{b}-{a}") }).collect();
        edges.sort();
        edges.join(" ")
    };
    rows.iter().map(edges).collect()
}

#[test]
fn thousands_and_sums_of_a_spreadsheet_are_not_misread() {
    let scratch = Scratch::new();
    let refuses = |table, words| scratch.refuses(&scratch.file("g.csv", table), &[], words);
    refuses("source;target;weight\na;b;0,5\nb;c;1.200\n", &["line 3", "may mark thousands"]);
    refuses("smiles;mass\nCCO;46,07\nCCCO;1.200\n", &["line 3", "may mark thousands"]);
    refuses("graph,source,target\ng,1,2\ng,2,3\nTotal,3,5\n", &["line 4", "the sums of the others"]);
    let points = scratch.rows(&scratch.file("g.csv", "source;target;weight\na;b;0.5\nb;c;1.200\n"), &[]);
    assert_has(&points[0], json!({"edge_weights": [0.5, 1.2]}));
}

#[test]
fn a_first_row_without_two_sides_is_refused() {
    let scratch = Scratch::new();
    scratch.refuses(&scratch.file("g.txt", "a\nb c\n"), &["--bipartite"], &["line 1", "an edge needs two nodes"]);
}

#[test]
fn files_that_name_their_own_graph_take_the_first_table_of_graphs() {
    let scratch = Scratch::new();
    let folder = scratch.folder(&[
        ("g1.csv", "graph,source,target\ng1,a,b\ng1,b,c\n"),
        ("g2.csv", "graph,source,target\ng2,a,b\n"),
        ("labels.csv", "id,class\ng1,x\ng2,y\n"),
        ("properties.csv", "id,mass\ng1,1.5\ng2,2.5\n"),
    ]);
    let (run, output) = scratch.run(&folder, &[]);
    run.ends(0, &["ignored the file \"properties.csv\""]);
    let rows = crate::scratch::rows(&output);
    assert_eq!([named_edges(&rows), column(&rows, "class")], [json!(["a-b b-c", "a-b"]), json!(["x", "y"])]);
}

#[test]
fn the_ends_are_found_by_name_and_the_summary_says_so() {
    let scratch = Scratch::new();
    for (table, options, roles) in [
        ("id,user_a,user_b\n100,1,2\n101,2,3\n", &[][..], "ignore=id, source=user_a, target=user_b"),
        ("time,i,j\n20,1,2\n40,2,3\n", &[], "time=time, source=i, target=j"),
        (",0,1\n0,1,2\n1,2,3\n", &[], "ignore=1, source=0, target=1"),
        ("Unnamed: 0,left,right\n0,1,2\n1,2,3\n", &[], "source=left, target=right"),
        ("protein1 protein2 score\n1 2 0.5\n2 3 0.7\n", &[], "source=protein1, target=protein2, attribute=score"),
        ("start,end,from_id,to_id\n0.5,1.5,1,2\n1.5,2.5,2,3\n", &[], "source=from_id, target=to_id"),
        ("from,to,source\n1,2,survey\n2,3,phone\n", &[], "source=from, target=to, label=source"),
        ("source,target,tags\n1,2,red;blue\n2,3,a;b\n", &[], "label=tags"),
        (
            "n,who,whom\n7,1,2\n8,2,3\n",
            &["--column", "source=WHO", "--column", "target=whom"],
            "source=who, target=whom",
        ),
        ("7 1 2\n8 2 3\n", &["--column", "ignore=1"], "ignore=1, source=2, target=3"),
    ] {
        let (run, output) = scratch.run(&scratch.file("g.csv", table), options);
        run.ends(0, &[roles]);
        assert_eq!(named_edges(&crate::scratch::rows(&output)), json!(["1-2 2-3"]), "{table}");
    }
}

#[test]
fn columns_in_doubt_are_refused_with_the_options_that_settle_them() {
    let scratch = Scratch::new();
    for (table, words) in [
        ("when,who,whom\n7,1,2\n8,2,3\n", &["when, who, whom", "--column source=NAME"][..]),
        ("Id,Label\n1,2\n2,3\n", &["Id, Label", "--nodes"]),
        ("source,target,from,to\n1,2,3,4\n", &["--column source=NAME"]),
        ("patient,source,target\n1,0,1\n1,1,2\n2,0,1\n", &["--column graph=patient", "ignore=patient"]),
        ("source,target,session_id\n0,1,a\n1,2,a\n", &["--column graph=session_id"]),
        ("user,item\n1,1\n1,2\n", &["--bipartite", "--column source=user"]),
        ("structure,activity\nC1CC1,high\nCCO,low\n", &["--column smiles=structure"]),
        ("structure,active\nC1CC1,0\n", &["--column smiles=structure"]),
        ("source,target,note\n1,2,\"5 inch\n2,3,x\n3,4,\"7 inch\n", &["line 2", "quote"]),
    ] {
        scratch.refuses(&scratch.file("g.csv", table), &[], words);
    }
    let table = scratch.file("g.csv", "source,target,n\n1,2,3\n");
    scratch.refuses(&table, &["--column", "weight=count"], &["weight=count names no column", "source, target, n"]);
    scratch.refuses(&table, &["--column", "weight=n", "--column", "label=n"], &["two roles"]);
    scratch.run(&table, &["--column", "wieght=n"]).0.ends(2, &["there is no role", "weight"]);
    scratch.refuses(&scratch.file("g.jsonl", "{\"edges\": []}"), &["--bipartite"], &["--bipartite is for tables"]);
}

#[test]
fn other_formats_are_refused_by_name() {
    let scratch = Scratch::new();
    for (name, content, format) in [
        ("g.txt", "*Vertices 2\n1 \"a\"\n2 \"b\"\n*Edges\n1 2\n", "Pajek"),
        ("g.txt", "graph [\n  node [ id 0 ]\n]\n", "GML"),
        ("g.xml", "<?xml version=\"1.0\"?>\n<gexf></gexf>\n", "GEXF"),
        ("g.graph", "2 1\n2\n1\n", "METIS"),
        ("g.txt", "4 4\n2 3\n1 3\n1 2 4\n3\n", "METIS"),
        ("g.txt", "c a comment\np edge 2 1\ne 1 2\n", "DIMACS"),
        ("g.csv", ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "adjacency matrix"),
        ("g.csv", ",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\n", "adjacency matrix"),
        ("g.csv", "a,b,c\n0,1,0\n1,0,1\n0,1,0\n", "adjacency matrix"),
        ("g.txt", "0 1 0 0\n1 0 1 0\n0 1 0 1\n0 0 1 0\n", "adjacency matrix"),
    ] {
        scratch.refuses(&scratch.file(name, content), &[], &[format, "not read"]);
        scratch.refuses(
            &scratch.folder(&[(name, content)]),
            &[],
            &[if name == "g.xml" { "no graphs" } else { format }],
        );
    }
    scratch.refuses(&scratch.folder(&[("_delta_log/0.json", "{}"), ("part-0.parquet", "")]), &[], &["Delta table"]);
}

#[test]
fn a_quoted_cell_may_run_over_lines() {
    let scratch = Scratch::new();
    let rows: String = (0..5000).map(|row| format!("{row},{},\"met\n# twice, \"\"so\"\"\"\n", row + 1)).collect();
    let table = format!("source,target,note\n{rows}");
    let row = &scratch.rows(&scratch.file("g.csv", &table), &["--height", "1"])[0];
    assert_eq!(row["edge_label_texts"], json!(vec!["met\n# twice, \"so\""; 5000]));
    scratch.refuses(&scratch.file("g.csv", table + "1\n"), &[], &["line 10002", "two nodes"]);
}

#[test]
fn node_and_edge_tables_are_one_graph() {
    let scratch = Scratch::new();
    let nodes = "Id,Label,Born,Town\nc,Cedar,3,x\na,Ash,1,y\nb,Birch,NA,y\nd,Dogwood,4,z\n";
    let edges = "Source,Target,Type,Id,Weight\na,b,Undirected,0,1\nb,c,Undirected,1,2\n";
    let expected = json!({"node_names": ["c", "a", "b", "d"], "node_label_texts": ["Cedar", "Ash", "Birch", "Dogwood"],
        "node_attributes": [[3.0], [1.0], [null], [4.0]], "edge_index": [[0, 1], [2, 2]], "edge_weights": [2.0, 1.0]});
    let named = [("trees [Nodes].csv", nodes), ("trees [Edges].csv", edges)];
    for input in [scratch.folder(&[("nodes.csv", nodes), ("edges.csv", edges)]), scratch.file("t.zip", zip("", &named))]
    {
        let rows = scratch.rows(&input, &[]);
        assert_eq!(rows.len(), 1);
        assert_has(&rows[0], expected.clone());
    }
    let nodes_file = scratch.file("people.csv", nodes);
    let option = ["--nodes", text(&nodes_file)];
    assert_has(&scratch.rows(&scratch.file("g.csv", edges), &option)[0], expected);
    let stray = scratch.file("g.csv", format!("{edges}b,e,Undirected,2,1\n"));
    scratch.refuses(&stray, &option, &["g.csv, line 4", "\"e\" is not in the table of nodes"]);

    let pairs = [("p_nodes.csv", nodes), ("p_edges.csv", edges), ("q_nodes.csv", "id\nx\n"), ("q_edges.csv", "u,v\n")];
    assert_eq!(column(&scratch.rows(&scratch.folder(&pairs), &[]), "num_nodes"), json!([4, 1]));
}

#[test]
fn tables_of_graphs_nodes_and_edges_are_a_data_set() {
    let scratch = Scratch::new();
    let edges = ("edges.csv", "graph_id,src,dst\n7,0,1\n3,1,0\n7,1,2\n");
    let graphs = ("graphs.csv", "graph_id,label,num_nodes\n3,a,2\n5,NA,1\n7,b,4\n");
    let rows = scratch.rows(&scratch.folder(&[edges, graphs]), &[]);
    assert_eq!(column(&rows, "id"), json!(["3", "5", "7"]));
    assert_eq!(column(&rows, "class"), json!(["a", null, "b"]));
    assert_eq!(column(&rows, "node_names"), json!([["1", "0"], ["0"], ["0", "1", "2", "3"]]));

    let nodes = ("nodes.csv", "graph_id,node_id,element\n7,2,8\n7,1,6\n7,0,6\n3,0,1\n3,1,7\n");
    let rows = scratch.rows(&scratch.folder(&[edges, nodes]), &[]);
    assert_eq!(column(&rows, "node_labels"), json!([[[8], [6], [6]], [[1], [7]]]));
    assert_eq!(named_edges(&rows), json!(["0-1 1-2", "0-1"]));

    let too_few = ("graphs.csv", "graph_id,label,num_nodes\n3,a,2\n7,b,2\n");
    scratch.refuses(&scratch.folder(&[edges, too_few]), &[], &["graph \"7\"", "has 3 nodes", "gives it 2"]);
    scratch.refuses(&scratch.folder(&[edges, ("graphs.csv", "graph_id,y\n3,0\n")]), &[], &["\"7\"", "no row for it"]);
}

#[test]
fn a_graph_table_describes_the_graphs_of_any_source() {
    let scratch = Scratch::new();
    let keyed = ("reddit_edges.json", r#"{"b": [[0, 1], [1, 2]], "a": {"edges": [["x", "y"]]}}"#);
    let rows = scratch.rows(&scratch.folder(&[keyed, ("reddit_target.csv", "id,target\na,1\nb,0\n")]), &[]);
    assert_eq!(column(&rows, "id"), json!(["b", "a"]));
    assert_eq!(column(&rows, "class"), json!(["0", "1"]));
    assert_eq!(column(&rows, "num_edges"), json!([2, 1]));

    let lines = scratch.file("g.jsonl", "{\"edges\": []}\n{\"edges\": []}\n");
    let table = scratch.file("t.csv", "key;toxic;y\n2;no;0,5\n1;yes;2\n");
    let options = ["--graphs", text(&table), "--column", "id=key", "--column", "class=toxic"];
    assert_eq!(column(&scratch.rows(&lines, &options), "class"), json!(["yes", "no"]));
    assert_eq!(column(&scratch.rows(&lines, &options[..4]), "targets"), json!([[2.0], [0.5]]));
}

#[test]
fn a_row_may_hold_a_graph() {
    let scratch = Scratch::new();
    let lines = r#"{"id": "g1", "edges": [[0, 1], [1, 2]], "class": "x", "node_labels": ["C", "O", "C"]}
        {"id": "2", "edges": [["a", "it's"]]}"#;
    let expected = scratch.rows(&scratch.file("g.jsonl", lines), &[]);
    let table = ",Graph ID,Edges,Label,node_labels\n0,g1,\"[(0, 1),\n (1, 2)]\",x,\"['C', 'O', 'C']\"\n\
                 1,2.0,\"[('a', \"\"it's\"\")]\",NA,\n";
    assert_same(&scratch.rows(&scratch.file("g.csv", table), &[]), &expected, "Python's lists");
    scratch.refuses(&scratch.file("g.csv", format!("{table}2,g3,[[0,1]],x,,\"\"\"\"\n")), &[], &["line 5", "quotes"]);
    let renamed = scratch.file("g.tsv", "name\tedges\ttoxic\nm\t[[0,1]]\tyes\n");
    let row = &scratch.rows(&renamed, &["--column", "id=name", "--column", "class=toxic"])[0];
    assert_has(row, json!({"id": "m", "class": "yes", "num_edges": 1}));
}

#[test]
fn parts_are_one_table_and_keys_are_columns() {
    let scratch = Scratch::new();
    let parts = [
        ("part-00000-a.csv", "src,dst\n"),
        ("part-00001-a.csv", "src,dst\na,b\n"),
        ("part-00002-a.csv", "src,dst\nb,c\n"),
    ];
    assert_eq!(named_edges(&scratch.rows(&scratch.folder(&parts), &[])), json!(["a-b b-c"]));
    let unlike = [parts[1], ("part-00002-a.csv", "dst,src\nb,c\n")];
    scratch.refuses(&scratch.folder(&unlike), &[], &["part-00002-a.csv", "dst, src"]);

    let keyed = [
        ("class=x/graph=a%2Fb/part-0.csv", "1,2\n"),
        ("class=x/graph=a%2Fb/part-1.csv", "2,3\n"),
        ("class=__HIVE_DEFAULT_PARTITION__/graph=c/part-0.csv", "1,3\n"),
    ];
    let rows = scratch.rows(&scratch.folder(&keyed), &[]);
    assert_eq!(column(&rows, "id"), json!(["c", "a/b"]));
    assert_eq!(column(&rows, "class"), json!([null, "x"]));
    assert_eq!(named_edges(&rows), json!(["1-3", "1-2 2-3"]));

    let two = "{\"edges\": []}\n{\"edges\": []}\n";
    let rows = scratch
        .rows(&scratch.folder(&[("y=0/part-00000.json", two), ("y=1/part-00000.json", two), ("_SUCCESS", "")]), &[]);
    assert_eq!(column(&rows, "class"), json!(["0", "0", "1", "1"]));
    let files = [("class=x/g1.edges", "0 1"), ("class=y/g2.edges", "0 1")];
    assert_eq!(column(&scratch.rows(&scratch.folder(&files), &[]), "class"), json!(["x", "y"]));
}

#[test]
fn weights_that_repeat_are_rounded_or_zero() {
    let scratch = Scratch::new();
    let flows = [
        scratch.file("g.csv", "source,target,weight\n0,1,3\n1,0,5\n0,1,1\n1,2,0\n"),
        scratch.file("g.jsonl", r#"{"edges": [[0, 1, 3], [1, 0, 5], [0, 1, 1], [1, 2, 0]]}"#),
    ];
    for input in flows {
        scratch.refuses(&input, &[], &["3 and 5", "--repeats"]);
        for (rule, weight) in [("sum", 9.0), ("mean", 3.0), ("max", 5.0)] {
            let (run, output) = scratch.run(&input, &["--repeats", rule]);
            run.ends(0, &["1 zero weight", "2 repeated"]);
            let expected = json!({"num_nodes": 3, "edge_weights": [weight], "extra_edge_index": null});
            assert_has(&crate::scratch::rows(&output)[0], expected);
        }
    }
    let weights =
        |list: &str, options: &[&str]| scratch.rows(&scratch.file("g.txt", list), options)[0]["edge_weights"].clone();
    assert_eq!(weights("a b\nb a\nb c\n", &["--repeats", "sum"]), json!([2.0, 1.0]));
    assert_eq!(weights("u v w\na b 0.30000000000000004\nb a 0.3\n", &[]), json!([0.3]));
    assert_eq!(weights("a b {'kind': 'x, y', 'weight': np.float64(0.5)}\n", &[]), json!([0.5]));
    scratch.refuses(&scratch.file("g.txt", "u v w\na b 90000000\nb a 90000001\n"), &[], &["two different weights"]);
}

#[test]
fn names_and_classes_as_other_systems_write_them() {
    let scratch = Scratch::new();
    for (name, content) in [
        ("g.csv", "source,target\nZu\u{308}rich,Bern\nZ\u{fc}rich,Genf\n"),
        ("g.jsonl", "{\"edges\": [[\"Zu\u{308}rich\", \"Bern\"], [\"Z\u{fc}rich\", \"Genf\"]]}"),
    ] {
        assert_has(
            &scratch.rows(&scratch.file(name, content), &[])[0],
            json!({"node_names": ["Zu\u{308}rich", "Bern", "Genf"]}),
        );
    }
    let lines = r#"{"edges": [], "class": NaN, "id": "NaN", "node_attributes": [NaN, 1]}
        {"edges": [], "class": "NA"}
        {"edges": [], "class": "Na"}
        {"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": "b", "target": "a"}]}"#;
    let rows = scratch.rows(&scratch.file("g.jsonl", lines), &[]);
    assert_eq!(column(&rows, "class"), json!([null, null, "Na", null]));
    assert_has(&rows[0], json!({"id": "NaN", "node_attributes": [[null], [1.0]]}));
    assert_eq!(named_edges(&rows[3..]), json!(["a-b"]));
}

#[test]
fn the_two_columns_of_a_bipartite_table_name_different_nodes() {
    let scratch = Scratch::new();
    let rows = scratch.rows(&scratch.file("g.csv", "user,item\n1,1\n1,2\n"), &["--bipartite"]);
    assert_eq!(named_edges(&rows), json!(["item:1-user:1 item:2-user:1"]));
    let rows = scratch.rows(&scratch.file("out.ratings", "% bip posweighted\n% 2 1 2\n1 1 4\n1 2 5\n"), &[]);
    assert_has(&rows[0], json!({"node_names": ["source:1", "target:1", "target:2"], "edge_weights": [4.0, 5.0]}));
}

#[test]
fn graphml_and_matrix_market() {
    let scratch = Scratch::new();
    let graphml = r#"<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="d0" for="node" attr.name="label"><default>C</default></key>
  <key id="d1" for="edge" attr.name="weight"/><key id="d2" for="graph" attr.name="class"/><key id="d3" for="node" attr.name="age"/>
  <graph edgedefault="directed"><data key="d2">R&amp;D</data>
    <edge source="c" target="a&lt;"><data key="d1">2.5</data></edge>
    <node id="a&lt;"><data key="d0"><![CDATA[<O>]]></data><data key="d3">7</data></node><node id="b"/><node id="c"/>
  </graph>
</graphml>"#;
    let expected = json!({"id": "g", "class": "R&D", "node_names": ["a<", "b", "c"], "node_label_texts": ["<O>", "C", "C"],
        "edge_index": [[0], [2]], "edge_weights": [2.5], "node_attributes": [[7.0], [null], [null]]});
    for input in [scratch.file("g.graphml", graphml), scratch.folder(&[("g.graphml", graphml)])] {
        assert_has(&scratch.rows(&input, &["--column", "attribute=age"])[0], expected.clone());
    }
    scratch.refuses(&scratch.file("g.graphml", graphml.replace("source=\"c", "source=\"z")), &[], &["line 6", "\"z\""]);
    scratch.refuses(&scratch.file("g.graphml", &graphml[..graphml.len() - 12]), &[], &["g.graphml, line", "truncated"]);

    let matrix =
        |kind: &str, rest: &str| scratch.file("g.mtx", format!("%%MatrixMarket matrix {kind}\n% a comment\n{rest}"));
    for input in [
        matrix("coordinate real general", "3 3 3\n1 2 0.5\n2 1 0.5\n3 1 0\n"),
        matrix("array real symmetric", "3 3\n0\n0.5\n0\n0\n0\n0\n"),
    ] {
        assert_has(
            &scratch.rows(&input, &[])[0],
            json!({"num_nodes": 3, "edge_index": [[0], [1]], "edge_weights": [0.5]}),
        );
    }
    let two_mode = matrix("coordinate pattern general", "2 3 2\n1 1\n2 3\n");
    assert_has(&scratch.rows(&two_mode, &[])[0], json!({"num_nodes": 5, "edge_index": [[0, 1], [2, 4]]}));
    scratch.refuses(&matrix("coordinate pattern general", "2 2 2\n1 2\n"), &[], &["truncated"]);
    scratch.refuses(&matrix("coordinate pattern general", "2 2 1\n1 3\n"), &[], &["line 4", "out of range"]);
    scratch.refuses(&matrix("coordinate complex general", "2 2 0\n"), &[], &["complex"]);
}
