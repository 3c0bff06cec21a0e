//! Every way in and out gives the model's own answers, in input order.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use arrow_ipc::writer::StreamWriter;
use entrotree::model::{Input, Model};
use entrotree::{pipeline, source};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::common::{Run, entrotree, run, run_piped, sample, text};
use crate::streams::{Process, arrow_rows, column, files, model, molecules, table, wait_until};

/// What the library answers for each graph alone, with no dataflow.
fn one_by_one(input: &std::path::Path) -> Vec<Value> {
    let model = Model::load(model().as_ref()).unwrap();
    let mut predictor = model.predictor().unwrap();
    let records = pipeline::load(&source::Input::new(input), &[], 1).unwrap().records;
    let answer = |record: entrotree::graph::Record| {
        let prediction = predictor.predict(&[Input { graph: &record.graph, tree: None }]).unwrap().remove(0).unwrap();
        let scores: serde_json::Map<_, _> =
            model.classes().iter().cloned().zip(prediction.scores.into_iter().map(Value::from)).collect();
        json!({"id": record.id, "class": model.classes()[prediction.class], "scores": scores})
    };
    records.into_iter().map(answer).collect()
}

#[test]
fn files_pipes_and_tables_give_the_same_answers_in_order() {
    let folder = tempdir().unwrap();
    let [input, trees, other, output] = ["in.jsonl", "trees", "other", "out"].map(|name| folder.path().join(name));
    // Sizes with a heavy tail make later chunks finish before earlier ones.
    run(&["generate", "-o", text(&input), "--graphs", "1500", "--skewed"]).ok();
    let expected = one_by_one(&input);
    for workers in ["1", "4"] {
        assert_eq!(run(&["classify", model(), text(&input), "--workers", workers]).ok().json_lines(), expected);
    }
    assert_eq!(
        run_piped(&["classify", model(), "--workers", "3"], &fs::read(&input).unwrap()).ok().json_lines(),
        expected
    );

    run(&["convert", text(&input), "-o", text(&trees)]).ok();
    run(&["convert", text(&input), "-o", text(&other), "--height", "2"]).ok();
    for converted in [&trees, &other] {
        assert_eq!(run(&["classify", model(), text(converted)]).ok().json_lines(), expected);
    }

    let summary = run(&["classify", model(), text(&input), "-o", text(&output), "--json", "--commit-bytes", "100000"])
        .ok()
        .json();
    assert_eq!(table(&output), expected);
    assert!(files(&output, "part-").len() > 3);
    for (class, graphs) in summary["classes"].as_object().unwrap() {
        assert_eq!(expected.iter().filter(|row| row["class"] == *class).count(), graphs.as_u64().unwrap() as usize);
    }
    assert_eq!(run(&["inspect", text(&output), "--json"]).ok().json()["rows"], 1500);
    run(&["classify", model(), text(&input), "-o", text(&output)]).ends(1, &["--overwrite"]);

    let printed = entrotree().args(["classify", model(), text(&input), "--print", "arrow"]).output().unwrap();
    assert_eq!(arrow_rows(printed.stdout.as_slice()), expected);
}

#[test]
fn a_lone_graph_is_answered_while_the_pipe_stays_open() {
    let (lines, mut process) = (molecules(300, 1), Process::start(&["classify", model(), "--workers", "3"]));
    let expected = run_piped(&["classify", model()], lines.concat().as_bytes()).ok().json_lines();
    for (line, expected) in lines.iter().zip(&expected).take(20) {
        process.send(line);
        assert_eq!(process.answer(), *expected);
    }
    // A burst, which ends in half a line.
    let (first, rest) = lines[299].split_at(40);
    process.send(lines[20..299].concat() + first);
    expected[20..299].iter().for_each(|expected| assert_eq!(process.answer(), *expected));
    process.send(rest);
    assert_eq!(process.close().ok().json_lines(), expected[299..]);
}

#[test]
fn each_batch_of_an_arrow_stream_is_answered_as_it_comes() {
    let (folder, input) = (tempdir().unwrap(), sample("molecules.jsonl"));
    run(&["convert", text(&input), "-o", text(folder.path())]).ok();
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(File::open(&files(folder.path(), "part-")[0]).unwrap()).unwrap();
    let batch = reader.build().unwrap().next().unwrap().unwrap();
    let (expected, mut process) = (one_by_one(&input), Process::start(&["classify", model()]));
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    for (start, length) in [(0, 1), (1, 1), (2, 100)] {
        writer.write(&batch.slice(start, length)).unwrap();
        process.send(std::mem::take(writer.get_mut()));
        expected[start..][..length].iter().for_each(|expected| assert_eq!(process.answer(), *expected));
    }
    process.close().ok();
}

#[test]
fn a_stream_into_a_folder_shows_its_rows_as_it_goes_in_few_files() {
    let (folder, lines) = (tempdir().unwrap(), molecules(12, 2));
    let mut process = Process::start(&["classify", model(), "-o", text(folder.path()), "--commit-seconds", "0.01"]);
    for (line, count) in lines.iter().zip(1..) {
        process.send(line);
        wait_until("the row is there", || table(folder.path()).len() == count);
    }
    assert_eq!(files(folder.path(), "part-").len(), 1);
    process.signal(libc::SIGTERM);
    process.wait().ends(0, &["Classified 12 graphs"]);
    assert_eq!(table(folder.path()), run_piped(&["classify", model()], lines.concat().as_bytes()).ok().json_lines());
    assert_eq!(run(&["inspect", text(folder.path()), "--json"]).ok().json()["rows"], 12);
}

#[test]
fn an_unsorted_tu_set_is_answered_once_from_its_whole_graphs() {
    let folder = tempdir().unwrap();
    let set = folder.path().join("SET");
    run(&["generate", "-o", text(&set), "--graphs", "600"]).ok();
    let expected = run(&["classify", model(), text(&set)]).ok().json_lines();
    assert_eq!(
        column(&expected, "id"),
        Vec::from_iter((1..=600).map(|id| id.to_string())).iter().map(String::as_str).collect::<Vec<_>>()
    );
    // The first graph's first edges come last.
    let edges = fs::read_to_string(set.join("SET_A.txt")).unwrap();
    let mut lines: Vec<_> = edges.split_inclusive('\n').collect();
    lines.rotate_left(20);
    fs::write(set.join("SET_A.txt"), lines.concat()).unwrap();
    assert_eq!(run(&["classify", model(), text(&set)]).ok().json_lines(), expected);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = tempdir().unwrap();
    let input = folder.path().join("in.jsonl");
    fs::write(&input, molecules(4000, 3).concat()).unwrap();
    let mut command = entrotree();
    let mut child = command
        .args(["classify", model(), text(&input)])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(Run::from(child.wait_with_output().unwrap()).ok().stderr, "");
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let (input, full) = (sample("molecules.jsonl"), File::create("/dev/full").unwrap());
    let output = entrotree().args(["classify", model(), text(&input)]).stdout(full).output().unwrap();
    Run::from(output).ends(1, &["cannot write to standard output", "No space left"]);
}

#[test]
fn the_library_trains_the_commands_default_model_and_runs_it_in_a_flow() {
    use entrotree::flow::{self, BuildTrees, Classify, Deliver, Gathered};

    let (folder, path) = (tempfile::tempdir().unwrap(), sample("molecules.jsonl"));
    let (input, [own, commands]) =
        (source::Input::new(&path), ["own", "commands"].map(|name| folder.path().join(name)));
    let model = entrotree::train::auto(pipeline::load(&input, &[], 2).unwrap().records, 2).unwrap();
    model.save(&own, false).unwrap();
    run(&["train", text(&path), "-o", text(&commands)]).ok();
    let [ours, theirs] = [own, commands].map(|model| run(&["classify", text(&model), text(&path)]).ok().stdout);
    assert_eq!(ours, theirs);

    let rows = |input: &source::Input| {
        let (model, found) = (model.clone(), Gathered::default());
        let kept = found.clone();
        flow::process(input, 2, move |graphs, run| {
            Ok(graphs.share(run).classify(run, &model)?.gather(run, kept.clone(), |rows| rows.0.num_rows()))
        })
        .map(|()| found.take().sum::<usize>())
    };
    assert_eq!(rows(&input).unwrap(), 200);
    let cut = folder.path().join("cut.txt");
    std::fs::write(&cut, "3\n1 0\n0 0\n").unwrap();
    assert!(rows(&source::Input::new(cut)).is_err());
}
