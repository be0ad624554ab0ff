//! What Linux says of this process's threads, from `stat` in proc(5).

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{PATIENCE, holds_within};

/// The kernel's flag for a thread that has left user code for good.
const PF_EXITING: u32 = 0x4;

#[derive(Clone, Debug, PartialEq)]
pub struct OsThread(PathBuf);

struct Stat {
    name: String,
    asleep: bool,
    exiting: bool,
}

impl OsThread {
    pub fn current() -> OsThread {
        OsThread(Path::new("/proc").join(fs::read_link("/proc/thread-self").unwrap()))
    }

    pub fn is_asleep(&self) -> bool {
        self.stat().is_some_and(|stat| stat.asleep)
    }

    /// `None` once the thread has gone.
    fn stat(&self) -> Option<Stat> {
        let line = fs::read_to_string(self.0.join("stat")).ok()?;
        let (name, rest) = line.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        Some(Stat {
            name: name.to_owned(),
            asleep: fields[0] == "S",
            exiting: fields[6].parse::<u32>().unwrap() & PF_EXITING != 0,
        })
    }
}

/// Counts live threads by name, since the test harness starts and ends threads of its own.
/// A joined thread stays listed for a moment, but is already marked as exiting.
pub fn threads_named(prefix: &str) -> usize {
    fs::read_dir("/proc/self/task")
        .unwrap()
        .filter_map(|entry| OsThread(entry.ok()?.path()).stat())
        .filter(|stat| stat.name.starts_with(prefix) && !stat.exiting)
        .count()
}

/// As [`threads_named`], for threads that should have been joined. Under qemu a join returns before
/// the emulator's own thread has gone, so there it waits for them.
pub fn threads_left(prefix: &str) -> usize {
    if env::var("EBBPOOL_TEST_RUNNER").is_ok_and(|runner| runner.starts_with("qemu")) {
        holds_within(PATIENCE, || threads_named(prefix) == 0);
    }
    threads_named(prefix)
}
