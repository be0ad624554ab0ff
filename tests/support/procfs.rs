//! What Linux says of this process's threads, from `stat` in proc(5).

use std::fs;
use std::path::{Path, PathBuf};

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
