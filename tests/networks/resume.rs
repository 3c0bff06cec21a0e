//! Checkpoints.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::{Folder, graphs};

const TRAIN: &str = "train graphs.jsonl --model etl --hidden 8 --batch-size 8 --patience 0";

/// Starts a run that never ends by itself, and returns once it has finished `epochs` epochs, old or new.
fn start(folder: &Folder, options: &str, epochs: usize) -> Child {
    let mut command = folder.command(&format!("{TRAIN} -o model --epochs 1000000 --metrics - {options}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.by_ref().take(epochs).count(), epochs);
    std::thread::spawn(move || lines.count());
    child
}

/// The number of whole epochs in the checkpoint of the unfinished run.
fn saved_epochs(folder: &Folder) -> usize {
    let bytes = folder.read("model.checkpoint/checkpoint.bin");
    let header: serde_json::Value = serde_json::from_slice(bytes.split(|&byte| byte == b'\n').next().unwrap()).unwrap();
    header["position"]["history"].as_array().unwrap().len()
}

/// Finishes the interrupted run, and compares its model and metrics with those of an undisturbed one.
fn finish_and_compare(folder: &Folder) {
    let epochs = saved_epochs(folder) + 3;
    let [resumed, whole] = ["model --resume --workers 1", "whole"].map(|options| {
        let mut lines = folder.run(&format!("{TRAIN} --epochs {epochs} --metrics - -o {options}")).json_lines();
        lines.iter_mut().for_each(|line| line["seconds"] = 0.into());
        lines
    });
    assert_eq!(resumed.len(), epochs);
    assert_eq!(resumed, whole);
    assert_eq!(folder.json("model/model.json"), folder.json("whole/model.json"));
    assert!(folder.read("model/model.onnx") == folder.read("whole/model.onnx"));
    assert!(!folder.path("model.checkpoint").exists());
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_at_once_and_the_same_command_goes_on() {
    let folder = Folder::with_graphs(400);
    let mut saved = 0;
    for (round, options) in ["", "--resume", ""].into_iter().enumerate() {
        let child = start(&folder, options, saved + 2);
        // SAFETY: the process is our child, and has not been waited for.
        unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && stderr.contains("--resume continues"), "{stderr}");
        assert_eq!(stderr.contains(&format!("resuming after {saved} whole epochs")), round > 0, "{stderr}");
        assert!(saved_epochs(&folder) >= saved + 2);
        saved = saved_epochs(&folder);
    }
    finish_and_compare(&folder);
}

#[test]
fn a_killed_run_resumes_to_the_same_model_and_excludes_a_second_process() {
    let folder = Folder::with_graphs(400);
    let mut child = start(&folder, "", 1);
    let second = crate::finish(&mut folder.command(&format!("{TRAIN} -o model --epochs 1")));
    while !folder.path("model.checkpoint/checkpoint.bin").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    second.ends(1, &["another run is writing"]);
    fs::write(folder.path("model.checkpoint/checkpoint.new"), "half a checkpoint").unwrap();
    finish_and_compare(&folder);
}

#[test]
fn a_finished_run_can_be_extended_but_only_with_leave() {
    let folder = Folder::with_graphs(60);
    assert!(folder.run(&format!("{TRAIN} -o model --epochs 3 --resume")).stderr.contains("there is no checkpoint"));
    let short = folder.json("model/model.json");
    folder.run(&format!("{TRAIN} -o model --epochs 3 --resume"));
    folder.fail(&format!("{TRAIN} -o model --epochs 3"), 1, "pass --overwrite");
    folder.fail(&format!("{TRAIN} -o model --epochs 7 --resume"), 1, "pass --overwrite");
    assert_eq!(short, folder.json("model/model.json"));

    assert!(
        folder.run(&format!("{TRAIN} -o model --epochs 7 --resume --overwrite")).stderr.contains("resuming after 3")
    );
    folder.run(&format!("{TRAIN} -o whole --epochs 7"));
    assert_eq!(folder.json("model/model.json"), folder.json("whole/model.json"));
}

#[test]
fn a_loss_that_is_not_finite_keeps_a_checkpoint_that_only_the_same_run_may_take() {
    let folder = Folder::with_graphs(60);
    let train = format!("{TRAIN} -o model --epochs 5");
    folder.run(&format!("{TRAIN} -o model --epochs 2"));
    let finished = folder.json("model/model.json");
    folder.fail(
        &format!("{train} --resume --overwrite --learning-rate 1e30"),
        1,
        "not finite in epoch 3. The likely cause",
    );
    assert_eq!((saved_epochs(&folder), folder.json("model/model.json")), (2, finished));
    fs::remove_dir_all(folder.path("model")).unwrap();

    folder.fail(&train, 1, "its learning rate is 1e+30, not 0.003");
    folder.fail(&format!("{train} --resume --seed 4"), 1, "its seed is 0, not 4");
    folder.fail(&format!("{train} --resume --height 2"), 1, "its height is 3, not 2");
    folder.write("other.jsonl", &graphs(60, 1));
    folder.fail(&format!("{} --resume", train.replace("graphs.jsonl", "other.jsonl")), 1, "other graphs");

    let path = folder.path("model.checkpoint/checkpoint.bin");
    let sound = fs::read(&path).unwrap();
    fs::write(&path, &sound[..sound.len() - 100]).unwrap();
    folder.fail(&format!("{train} --resume"), 1, "it is damaged");
    fs::write(&path, "{\"format\": \"entrotree-checkpoint\", \"version\": 99}\n").unwrap();
    folder.fail(&format!("{train} --resume"), 1, "version 99");
    folder.run(&format!("{train} --overwrite"));

    fs::remove_dir_all(folder.path("model")).unwrap();
    fs::create_dir(folder.path("model.checkpoint")).unwrap();
    fs::write(&path, sound).unwrap();
    finish_and_compare(&folder);
}

#[test]
fn a_checkpoint_of_the_first_release_is_continued() {
    let folder = Folder::with_graphs(0);
    let stored = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/v1");
    std::os::unix::fs::symlink(stored.join("trees"), folder.path("trees")).unwrap();
    fs::create_dir(folder.path("model.checkpoint")).unwrap();
    fs::copy(stored.join("etl/checkpoint.bin"), folder.path("model.checkpoint/checkpoint.bin")).unwrap();
    fs::write(folder.path("model.checkpoint/lock"), "").unwrap();
    let run = folder.run("train trees -o model --model etl --hidden 4 --epochs 5 --resume --metrics -");
    assert!(run.stderr.contains("resuming after 3 whole epochs"), "{}", run.stderr);
    assert_eq!(run.json_lines().len(), 5);
    assert!(!folder.path("model.checkpoint").exists());
}
