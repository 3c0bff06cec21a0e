//! The command, a pipeline file and the library are one way to learn.

use std::collections::BTreeMap;
use std::fs;

use entrotree::kernel::Leaves;
use entrotree::model::{DeviceChoice, RuntimeOptions};
use entrotree::source::Input;
use entrotree::train::{
    self, Assignments, ClassWeight, Context, Evaluation, Gamma, GraphSet, Hops, KernelKind, ModelSpec, Pooling, Targets,
};
use entrotree::tree::Effort;

use crate::support::Folder;

/// The same options as each front end takes them.
struct Case {
    flags: &'static str,
    keys: &'static str,
    spec: ModelSpec,
}

fn cases() -> Vec<Case> {
    let small = |kind| ModelSpec { hidden: vec![8], epochs: Some(3), ..ModelSpec::new(kind) };
    vec![
        Case {
            flags: "--model auto --height 2 --effort fast --class-weight c0=3,c1=0.5",
            keys: "model = 'auto'\nheight = 2\neffort = 'fast'\nclass_weight = ['c0=3', 'c1=0.5']",
            spec: ModelSpec {
                height: vec![2],
                effort: Some(Effort::Fast),
                class_weight: Some(ClassWeight::Given(vec![("c0".into(), 3.0), ("c1".into(), 0.5)])),
                ..ModelSpec::new("auto")
            },
        },
        Case {
            flags: "--model wl-et --height 2,3 --kernel rbf --kernel minmax --gamma scale,0.5 -C 4,1",
            keys: "model = 'wl-et'\nheight = '2, 3'\nkernel = ['rbf', 'minmax']\ngamma = ['scale', 0.5]\nC = [4, 1]",
            spec: ModelSpec {
                height: vec![2, 3],
                kernel: vec![KernelKind::Rbf, KernelKind::Minmax],
                gamma: vec![Gamma::Scale, Gamma::Value(0.5)],
                c: vec![4.0, 1.0],
                ..ModelSpec::new("wl-et")
            },
        },
        Case {
            flags: "--model wl --leaves degree --inner-folds 3",
            keys: "model = 'wl'\nleaves = 'degree'\ninner-folds = 3",
            spec: ModelSpec { leaves: Some(Leaves::Degree), inner_folds: Some(3), ..ModelSpec::new("wl") },
        },
        Case {
            flags: "--model blind --no-attributes",
            keys: "model = 'blind'\nno_attributes = '${ENTROTREE_UNSET:-true}'",
            spec: ModelSpec { no_attributes: true, ..ModelSpec::new("blind") },
        },
        Case {
            flags: "--model etl --hidden 8 --epochs 3 --pooling mean --no-averaging",
            keys: "model = 'etl'\nhidden = 8\nepochs = 3\npooling = 'mean'\nno_averaging = true",
            spec: ModelSpec { pooling: vec![Pooling::Mean], no_averaging: true, ..small("etl") },
        },
        Case {
            flags: "--model structpool --hidden 8 --epochs 3 --hops dense,2 --assignments hard",
            keys: "model = 'structpool'\nhidden = 8\nepochs = 3\nhops = ['dense', 2]\nassignments = 'hard'",
            spec: ModelSpec {
                hops: vec![Hops::Dense, Hops::Within(2)],
                assignments: vec![Assignments::Hard],
                ..small("structpool")
            },
        },
        Case {
            flags: "--model gin --hidden 8 --epochs 3 --layers 2 --learning-rate 0.01",
            keys: "model = 'gin'\nhidden = 8\nepochs = 3\nlayers = 2\nlearning_rate = 1e-2",
            spec: ModelSpec { layers: vec![2], learning_rate: vec![0.01], ..small("gin") },
        },
    ]
}

fn context(workers: usize) -> Context {
    let runtime = RuntimeOptions { device: DeviceChoice::Cpu, may_install: true };
    Context::new(workers).unwrap().with_seed(7).with_runtime(runtime)
}

fn files(folder: &Folder, model: &str) -> BTreeMap<std::ffi::OsString, Vec<u8>> {
    let entries = fs::read_dir(folder.path(model)).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn every_kind_gives_the_same_model_and_report_through_every_front_end() {
    let cases = cases();
    assert!(cases.iter().map(|case| case.spec.kind()).eq(train::kinds().into_iter().map(|(name, _)| name)));
    let folder = Folder::with_samples(60, 2);
    let context = context(3);
    let graphs = GraphSet::open(&Input::new(folder.path("data.jsonl")), &context).unwrap();
    let targets = Targets::read(&graphs, &context).unwrap();
    for Case { flags, keys, spec } in cases {
        let flags = format!("{flags} --seed 7 --device cpu --workers 1");
        folder.run(&format!("train data.jsonl -o command --overwrite {flags}"), 0);
        let command_report = folder.json(&format!("evaluate data.jsonl --folds 2 --json {flags}"));

        let keys = format!("input = 'data'\nseed = 7\ndevice = 'cpu'\n{keys}");
        let source = "[sources.data]\ntype = 'files'\npath = 'data.jsonl'";
        let steps = format!("[train.a]\npath = 'pipeline'\n{keys}\n[evaluate.b]\nfolds = 2\njson = true\n{keys}");
        folder.write("job.toml", format!("{source}\n{steps}"));
        let pipeline_report = folder.json("run job.toml --overwrite");

        train::fit(&spec, &graphs, &targets, &context).unwrap().save(&folder.path("library"), true).unwrap();
        let evaluation = Evaluation { folds: Some(2), ..Evaluation::default() };
        let library_report = train::evaluate(&spec, &graphs, &targets, &evaluation, &context).unwrap();

        assert!(files(&folder, "command") == files(&folder, "pipeline"), "{flags}");
        assert!(files(&folder, "command") == files(&folder, "library"), "{flags}");
        assert_eq!(command_report, pipeline_report, "{flags}");
        assert_eq!(command_report, serde_json::to_value(library_report).unwrap(), "{flags}");
    }
}

#[test]
fn shards_give_the_same_model_as_memory() {
    let folder = Folder::with_samples(120, 2);
    folder.run("convert data.jsonl -o shards/data.jsonl --commit-bytes 4000", 0);
    let context = context(2);
    for Case { flags, spec, .. } in cases() {
        for (input, model) in [("data.jsonl", "from-memory"), ("shards/data.jsonl", "from-shards")] {
            let graphs = GraphSet::open(&Input::new(folder.path(input)), &context).unwrap();
            let targets = Targets::read(&graphs, &context).unwrap();
            train::fit(&spec, &graphs, &targets, &context).unwrap().save(&folder.path(model), true).unwrap();
        }
        assert!(files(&folder, "from-memory") == files(&folder, "from-shards"), "{flags}");
    }
}
