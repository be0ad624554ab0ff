//! Processes that keep every core busy.

use std::hint::black_box;
use std::process::{Child, Command, Stdio};
use std::{env, io, thread};

use crate::machine::cores;

/// A spinning process for each core, until this is dropped.
pub struct BusyProcesses(Vec<Child>);

impl BusyProcesses {
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("--spin").stdin(Stdio::piped());
        let children = (0..cores()).map(|_| command.spawn());
        children.collect::<Result<_, _>>().map(Self)
    }
}

impl Drop for BusyProcesses {
    fn drop(&mut self) {
        for child in &mut self.0 {
            // Waiting closes the child's input, which ends it.
            child.wait().expect("the child is ours to wait for");
        }
    }
}

/// Keeps a core busy until standard input closes, as it does however the parent ends.
pub fn spin() -> io::Result<()> {
    thread::spawn(|| {
        loop {
            black_box(());
        }
    });
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}
