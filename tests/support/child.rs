//! A process of its own, for a test that may abort or that changes global state.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use super::{thread_name, watched};

const IN_CHILD: &str = "EBBPOOL_TEST_IS_CHILD";

/// Runs the calling test again, alone in a child process. Only the child runs `body`.
#[track_caller]
pub fn in_child(body: impl FnOnce() + Send + 'static) {
    if is_child() { watched(body) } else { run_again(&mut this_command()) }
}

pub fn this_command() -> Command {
    let words = this_binary();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// The words of a command that starts this test binary. Under an emulator, they start with the emulator.
pub fn this_binary() -> Vec<OsString> {
    let runner = env::var("EBBPOOL_TEST_RUNNER").unwrap_or_default();
    // `current_exe` may name the emulator.
    let binary = env::args_os().next().unwrap();
    runner.split_whitespace().map(OsString::from).chain([binary]).collect()
}

/// Whether `run_again` started this process.
pub fn is_child() -> bool {
    env::var_os(IN_CHILD).is_some()
}

/// Runs the calling test alone, with a command that starts this test binary. The test must pass.
#[track_caller]
pub fn run_again(command: &mut Command) {
    // Captured output would be lost in an abort.
    command.args(["--exact", &thread_name(), "--nocapture"]).env(IN_CHILD, "1");
    let child = command.output().unwrap();
    let status = child.status;
    let output = String::from_utf8_lossy(&[child.stdout, child.stderr].concat()).into_owned();
    assert!(status.success() && output.contains(" 1 passed"), "the child, {status}:\n{output}");
}
