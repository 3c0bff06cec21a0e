//! The library as a guest in someone else's program.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use entrotree::graph::{Graph, Record};
use entrotree::model::{DeviceChoice, RuntimeError, RuntimeOptions};
use entrotree::source::Input;
use entrotree::train::{
    self, ClassWeight, Context, Destination, Evaluation, Event, Gamma, GraphSet, Hops, ModelSpec, TargetKind, Targets,
    TrainError,
};
use entrotree::tree::{TreeBuilder, TreeError, TreeSettings};
use serde_json::json;

use crate::common::sample;
use crate::support::{Folder, samples};

struct Data {
    graphs: GraphSet,
    targets: Targets,
}

/// Graphs whose classes are given apart from them.
fn data(count: u32) -> Data {
    let samples = samples(count, 2, 0);
    let records: Vec<_> = samples.iter().map(|sample| Record { graph: sample.graph(), ..Record::default() }).collect();
    let targets = Targets::from_classes(samples.iter().map(|sample| Some(sample.class.to_string()))).unwrap();
    Data { graphs: records.into(), targets }
}

fn context() -> Context {
    Context::new(2).unwrap().with_runtime(RuntimeOptions { device: DeviceChoice::Cpu, may_install: true })
}

#[test]
fn a_bad_setting_is_an_error_that_names_the_option() {
    let Data { graphs, targets } = data(20);
    let of = ModelSpec::new;
    for (option, spec) in [
        ("model", of("forest")),
        ("height", ModelSpec { height: vec![0], ..of("auto") }),
        ("height", ModelSpec { height: vec![2, 65], ..of("wl-et") }),
        ("height", ModelSpec { height: vec![2, 3], ..of("auto") }),
        ("inner_folds", ModelSpec { inner_folds: Some(0), ..of("wl") }),
        ("class_weight", ModelSpec { class_weight: Some(ClassWeight::Given(vec![("0".into(), -1.0)])), ..of("wl") }),
        ("c", ModelSpec { c: vec![f64::NAN], ..of("wl-et") }),
        ("gamma", ModelSpec { gamma: vec![Gamma::Value(f64::INFINITY)], ..of("wl-et") }),
        ("cache", ModelSpec { cache: Some(0), ..of("wl-et") }),
        ("epochs", ModelSpec { epochs: Some(5), ..of("auto") }),
        ("epochs", ModelSpec { epochs: Some(0), ..of("gin") }),
        ("decay", ModelSpec { decay: Some(f64::NAN), ..of("gin") }),
        ("decay_epochs", ModelSpec { decay_epochs: Some(0), ..of("etl") }),
        ("batch_size", ModelSpec { batch_size: vec![0], ..of("etl") }),
        ("hops", ModelSpec { hops: vec![Hops::Within(0)], ..of("structpool") }),
        ("pooling_rate", ModelSpec { pooling_rate: vec![0.5], clusters: vec![16], ..of("structpool") }),
        ("validation", ModelSpec { validation: Some(0.2), hidden: vec![4, 8], ..of("gin") }),
    ] {
        let fitted = train::fit(&spec, &graphs, &targets, &context()).err();
        let evaluated = train::evaluate(&spec, &graphs, &targets, &Evaluation::default(), &context()).err();
        for error in [fitted, evaluated] {
            let Some(TrainError::Option(error)) = error else { panic!("{spec:?} gave {error:?}") };
            assert_eq!(error.option(), option);
            assert!(!error.to_string().contains("--"), "{error}");
        }
    }

    let one_fold = Evaluation { folds: Some(1), ..Evaluation::default() };
    let error = train::evaluate(&of("wl"), &graphs, &targets, &one_fold, &context()).unwrap_err();
    assert_eq!(error.to_string(), "`folds`: expected a whole number from 2 to 1000");
    assert!(matches!(Context::new(0), Err(TrainError::Option(_))));
    let error = train::fit(&of("wl"), &graphs, &data(10).targets, &context()).err();
    assert!(matches!(error, Some(TrainError::TargetCount { graphs: 20, targets: 10 })));
}

#[test]
fn a_height_out_of_range_is_an_error_or_the_nearest() {
    let graph = Graph::from_edges(3, [[0, 1], [1, 2]]).unwrap();
    for (height, nearest) in [(0, 1), (65, 64)] {
        let settings = TreeSettings { height, ..TreeSettings::default() };
        assert_eq!(TreeBuilder::default().try_build(&graph, settings), Err(TreeError::Height(height as usize)));
        assert_eq!(TreeBuilder::default().build(&graph, settings).height(), nearest);
        let error = entrotree::pipeline::load(&Input::new(sample("molecules.jsonl")), &[settings], 1).unwrap_err();
        assert_eq!(error.to_string(), format!("a tree's height is from 1 to 64, not {height}"));
    }
}

#[test]
fn a_spec_is_serialised_as_the_options_that_were_given() {
    let text = json!({"model": "structpool", "class_weight": "a=2,b=0.5", "hops": ["dense", 2], "no_averaging": true});
    let spec: ModelSpec = serde_json::from_value(text.clone()).unwrap();
    assert_eq!(spec.hops, [Hops::Dense, Hops::Within(2)]);
    assert_eq!(serde_json::to_value(spec).unwrap(), text);
    assert!(serde_json::from_value::<ModelSpec>(json!({"hiden": [8]})).is_err());
}

#[test]
fn targets_hold_several_numbers_with_gaps() {
    let folder = Folder::with([json!([0.5, 2.5]), json!([1.5])].map(|y| json!({"edges": [[0, 1]], "y": y})));
    let graphs = GraphSet::open(&Input::new(folder.path("data.jsonl")), &context()).unwrap();
    let targets = Targets::read(&graphs, &context()).unwrap();
    assert!(targets.task().targets().iter().map(|target| &target.kind).eq([&TargetKind::Numbers; 2]));
    assert_eq!(targets.row(0).unwrap(), [0.5, 2.5]);
    assert!(matches!(targets.row(1).unwrap(), [1.5, missing] if missing.is_nan()));
}

#[test]
fn a_stop_at_any_moment_is_an_error_and_never_half_a_model() {
    let short = |kind| ModelSpec { epochs: Some(2), hidden: vec![4, 8], ..ModelSpec::new(kind) };
    let wl_et = ModelSpec { height: vec![2], c: vec![1.0], ..ModelSpec::default() };
    for spec in [ModelSpec::new("auto"), wl_et, short("gin")] {
        // Only one question is answered with yes, as when a signal is noted once.
        let fit = |stop_at: usize| {
            let asked = Arc::new(AtomicUsize::new(0));
            let counter = asked.clone();
            let context = context().with_stop(move || counter.fetch_add(1, Ordering::Relaxed) == stop_at);
            let Data { graphs, targets } = data(40);
            (train::fit(&spec, &graphs, &targets, &context), asked.load(Ordering::Relaxed))
        };
        let (whole, questions) = fit(usize::MAX);
        assert!(whole.is_ok() && questions > 5);
        for stop_at in (0..questions).step_by(questions / 5).chain([questions - 1]) {
            assert!(matches!(fit(stop_at).0, Err(TrainError::Cancelled { checkpoint: None })), "{stop_at}");
        }
    }
}

#[test]
fn a_network_that_is_stopped_goes_on_from_its_checkpoint() {
    let Data { graphs, targets } = data(60);
    let spec = ModelSpec { epochs: Some(4), hidden: vec![8], ..ModelSpec::new("etl") };
    let folder = tempfile::tempdir().unwrap();
    let destination = Destination { path: folder.path().join("model"), ..Destination::default() };
    let epochs = Arc::new(Mutex::new(Vec::new()));
    let [told, asked] = [epochs.clone(), epochs.clone()];
    let watching = context().with_observer(move |event| {
        if let Event::Epoch(epoch) = event {
            told.lock().unwrap().push(epoch.epoch);
        }
    });
    let stopping = watching.clone().with_stop(move || asked.lock().unwrap().len() == 2);

    let stopped = train::fit_into(&spec, &graphs, &targets, &destination, &stopping).err();
    assert!(matches!(stopped, Some(TrainError::Cancelled { checkpoint: Some(folder) }) if folder.is_dir()));
    let resumed = train::fit_into(&spec, &graphs, &targets, &destination, &watching).unwrap();
    assert_eq!(*epochs.lock().unwrap(), [1, 2, 1, 2, 3, 4]);
    assert_eq!(resumed.manifest(), train::fit(&spec, &graphs, &targets, &context()).unwrap().manifest());
}

/// It needs a process of its own, for an empty cache, a `pip` that tells on it, and output that can be read.
#[test]
fn it_prints_nothing_sets_no_variable_and_runs_no_pip() {
    const NAME: &str = "library::it_prints_nothing_sets_no_variable_and_runs_no_pip";
    if let Ok(expected) = std::env::var("EXPECTED_REFUSAL") {
        let variables: Vec<_> = std::env::vars_os().collect();
        let Data { graphs, targets } = data(30);
        let context = Context::new(2).unwrap();
        print!("<");
        train::fit(&ModelSpec::default(), &graphs, &targets, &context).unwrap();
        let evaluation = Evaluation { folds: Some(2), baselines: true, ..Evaluation::default() };
        train::evaluate(&ModelSpec::new("wl-et"), &graphs, &targets, &evaluation, &context).unwrap();
        let refusal = match train::fit(&ModelSpec::new("gin"), &graphs, &targets, &context) {
            Err(TrainError::Runtime(RuntimeError::Telemetry)) => "telemetry",
            Err(TrainError::Runtime(RuntimeError::NotInstalled(_))) => "not installed",
            _ => "none",
        };
        print!(">");
        assert_eq!(refusal, expected);
        assert_eq!(variables, std::env::vars_os().collect::<Vec<_>>());
        return;
    }
    let folder = Folder::with([]);
    folder.write("bin/pip", format!("#!/bin/sh\necho > {}\n", folder.path("pip-ran").display()));
    std::fs::set_permissions(folder.path("bin/pip"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    for (switch, expected) in [("", "telemetry"), ("1", "not installed")] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args([NAME, "--exact", "--nocapture"]).env("EXPECTED_REFUSAL", expected);
        child.env("PATH", folder.path("bin")).env("ENTROTREE_CACHE", folder.path("cache"));
        let output = child.env("ORT_DISABLE_TELEMETRY", switch).env_remove("ORT_DYLIB_PATH").output().unwrap();
        assert_eq!(String::from_utf8(output.stderr).unwrap(), "");
        assert!(output.status.success() && String::from_utf8(output.stdout).unwrap().contains("<>"));
        assert!(!folder.path("pip-ran").exists() && !folder.path("cache").exists());
    }
}
