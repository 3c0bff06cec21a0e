//! Setting up ONNX Runtime, and choosing a device.

use std::fs;

use crate::common::Run;
use crate::{Folder, finish};

const TRAIN: &str = "train graphs.jsonl -o model --overwrite --model etl --epochs 1";

/// Runs a command with an empty cache, and with nothing on the path but the folder `bin`.
fn run_on_a_bare_machine(folder: &Folder, line: &str) -> Run {
    let mut command = folder.command(line);
    command.env_remove("ORT_DYLIB_PATH").env("PATH", folder.path("bin"));
    finish(command.env("ENTROTREE_CACHE", folder.path("cache")))
}

#[test]
fn without_pip_the_message_says_what_to_do_and_other_commands_work() {
    let folder = Folder::with_graphs(40);
    folder.run(TRAIN);
    for line in [
        "train graphs.jsonl -o kernel --model wl-et",
        "classify kernel graphs.jsonl",
        "inspect model",
        "export model -o graphs",
    ] {
        run_on_a_bare_machine(&folder, line).ok();
    }
    assert!(!folder.path("cache").exists());
    for line in [TRAIN, "classify model graphs.jsonl"] {
        run_on_a_bare_machine(&folder, line).ends(1, &["pip was not found", "set ORT_DYLIB_PATH"]);
    }
}

#[cfg(unix)]
#[test]
fn without_a_network_the_message_gives_pips_own_words() {
    let folder = Folder::with_graphs(40);
    fs::create_dir(folder.path("bin")).unwrap();
    let script = "#!/bin/sh\n[ \"$1\" = --version ] && exit 0\necho 'ERROR: no route to the index' >&2\nexit 1\n";
    fs::write(folder.path("bin/pip"), script).unwrap();
    fs::set_permissions(folder.path("bin/pip"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    run_on_a_bare_machine(&folder, TRAIN).ends(1, &["no route to the index", "set ORT_DYLIB_PATH"]);
}

#[test]
fn a_wrong_library_path_is_named() {
    let folder = Folder::with_graphs(40);
    for path in ["missing.so", "graphs.jsonl"].map(|name| folder.path(name)) {
        let ended = finish(folder.command(TRAIN).env("ORT_DYLIB_PATH", &path));
        ended.ends(1, &[&format!("cannot load ONNX Runtime from {}", path.display())]);
    }
}

#[test]
fn without_a_gpu_cuda_fails_and_auto_says_that_it_took_the_cpu() {
    let folder = Folder::with_graphs(40);
    folder.fail(&format!("{TRAIN} --device cuda"), 1, "cannot use CUDA: ");
    assert!(!folder.path("model").exists());
    assert!(folder.run(TRAIN).stderr.contains("device: cpu (cannot use CUDA: "));
    folder.fail("classify model graphs.jsonl --device cuda", 1, "cannot use CUDA: ");
    folder.fail("evaluate graphs.jsonl --model etl --device cuda", 1, "cannot use CUDA: ");
    folder.fail("evaluate graphs.jsonl --model wl-et --device cuda", 1, "only neural models");
}

#[test]
fn many_workers_may_open_their_first_sessions_at_once() {
    let folder = Folder::with_graphs(40);
    folder.run("train graphs.jsonl -o model --model structpool --epochs 1");
    for _ in 0..40 {
        assert_eq!(folder.run("classify model graphs.jsonl --workers 8").json_lines().len(), 40);
    }
}
