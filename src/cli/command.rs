//! The list of commands, and the exit status.

use std::ffi::OsString;
use std::io;

use clap::{CommandFactory, Parser, Subcommand};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::advice::{Skipping, advice};
use super::outcome::{Outcome, Usage};
use super::say::note;
use super::{
    classify, completions, convert, embed, features, generate, inspect, learn, network, picture, run, serve, track,
    verify,
};

/// Graph classification on encoding trees of minimum structural entropy.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 done, 1 failed, 2 wrong usage, 3 finished with rejected records.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
enum Command {
    Convert(convert::Convert),
    Inspect(inspect::Inspect),
    Verify(verify::Verify),
    Generate(generate::Generate),
    Features(features::Features),
    Classify(classify::Classify),
    Embed(embed::Embed),
    Similar(embed::Similar),
    Track(track::Track),
    Serve(serve::Serve),
    Run(run::Run),
    #[command(flatten)]
    Learn(learn::Command),
    Explain(picture::Explain),
    Show(picture::Show),
    #[command(flatten)]
    Network(network::Command),
    Completions(completions::Completions),
}

/// Runs the command that `arguments` name, and gives its exit status. It must be the first thing that the program does.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // SAFETY: no other thread has been started. It must be set before ONNX Runtime loads, or that sends telemetry.
    unsafe { std::env::set_var(crate::onnx::TELEMETRY_VARIABLE, "1") };
    crate::source::silence_reader_panics();
    let command = Cli::parse_from(arguments).command;
    let skipping = match command {
        Command::Convert(_) | Command::Features(_) | Command::Embed(_) => Skipping::Flag,
        Command::Run(_) => Skipping::Key,
        _ => Skipping::None,
    };
    let result = match command {
        Command::Convert(command) => command.run(),
        Command::Inspect(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Generate(command) => command.run(),
        Command::Features(command) => command.run(),
        Command::Classify(command) => command.run(),
        Command::Embed(command) => command.run(),
        Command::Similar(command) => command.run(),
        Command::Serve(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Track(command) => command.run(),
        Command::Learn(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Network(command) => command.run(),
        Command::Completions(command) => command.run(Cli::command()),
    };
    match result {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::Rejected) => 3,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            // Further lines are indented, so that no text of the input's can pass for a message of its own.
            let advice = advice(&error, skipping).map_or(String::new(), |advice| format!("\n{advice}"));
            note(format!("error: {error:#}{advice}").replace('\n', "\n  "));
            if error.is::<Usage>() { 2 } else { 1 }
        }
    }
}

/// Whether the reader of standard output has left, as `head` does. Any other broken pipe is a failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    let output = io::stdout();
    let mut watched = [PollFd::new(&output, PollFlags::OUT)];
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
        && poll(&mut watched, Some(&Timespec::default())).is_ok()
        && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}
