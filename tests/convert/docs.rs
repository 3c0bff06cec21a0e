//! The examples in the docs run.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::{Run, entrotree, sample};

/// The code of a page's blocks in `language`, joined.
fn code(page: &str, language: &str) -> String {
    let page = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page)).unwrap();
    let code: String = page.split("```").filter_map(|block| block.strip_prefix(&format!("{language}\n"))).collect();
    assert!(!code.is_empty());
    code
}

/// Runs each of `scripts` where the samples are in `data`, with the program on the path.
fn run_scripts(scripts: &[(&str, String)]) {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(sample(""), folder.path().join("data")).unwrap();
    let program = entrotree();
    let programs = Path::new(program.get_program()).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    for (interpreter, code) in scripts {
        let mut command = Command::new(interpreter);
        command.args(["-c", code]).current_dir(&folder).env("PATH", &path);
        Run::from(command.output().unwrap()).ok();
    }
}

fn shell(page: &str) -> (&'static str, String) {
    ("sh", format!("set -e\n{}", code(page, "sh")))
}

#[test]
fn commands() {
    run_scripts(&[shell("commands.md")]);
}

#[test]
fn models_and_explanations() {
    for page in ["models.md", "networks.md", "explaining.md", "embeddings.md"] {
        run_scripts(&[shell(page)]);
    }
}

#[test]
fn readme() {
    let code = code("../README.md", "sh");
    let lines: Vec<_> = code.lines().filter(|line| !line.starts_with("cargo ")).collect();
    assert!(!lines.is_empty());
    run_scripts(&[("sh", format!("set -e\n{}", lines.join("\n")))]);
}

#[test]
fn guides() {
    for page in ["guides/molecules.md", "guides/networks.md"] {
        run_scripts(&[shell(page)]);
    }
    let count = "entrotree inspect out/predictions | grep -q '250 graphs'";
    run_scripts(&[shell("guides/streams.md"), ("sh", count.to_owned())]);
}

#[test]
#[ignore = "needs Python with the packages in scripts/requirements.txt"]
fn guide_to_modules() {
    run_scripts(&[shell("guides/modules.md"), ("python", code("guides/modules.md", "python"))]);
}

#[test]
fn formats() {
    let lines = code("formats.md", "json");
    let output = tempfile::tempdir().unwrap();
    let converted = crate::common::run_piped(&["convert", "-o", crate::common::text(output.path())], lines.as_bytes());
    assert!(!converted.ends(0, &["Converted 4 graphs"]).stderr.contains("ignored"));
}

#[test]
#[ignore = "needs Python with the packages in scripts/requirements.txt"]
fn other_tools() {
    run_scripts(&[shell("other-tools.md"), ("python", code("other-tools.md", "python"))]);
}
