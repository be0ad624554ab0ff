//! Asking Linux whether the workers are using the CPUs.
//!
//! Tasks that compute for a second and tasks that are blocked for a second look the same from outside:
//! none ends. More threads help only the second kind.

use std::fs;
use std::time::Duration;

use crate::scheduler::WorkerInfo;
use crate::sync::Arc;

/// Tasks may also use the CPUs to spin until a later task runs. So when a stall has lasted this long, the
/// CPUs count as free once. The next time, it must last [`BACKOFF`] times as long.
const FIRST_EXCEPTION: Duration = Duration::from_secs(5);
const BACKOFF: u32 = 8;

pub(super) struct CpuCheck {
    cpus: usize,
    stalled_for: Duration,
    next_exception: Duration,
}

impl CpuCheck {
    pub(super) fn new(cpus: usize) -> Self {
        Self { cpus, stalled_for: Duration::ZERO, next_exception: FIRST_EXCEPTION }
    }

    /// Call it at each tick. In a stall, tasks are waiting and none ends.
    pub(super) fn record(&mut self, elapsed: Duration, is_stall: bool) {
        self.stalled_for = if is_stall { self.stalled_for + elapsed } else { Duration::ZERO };
    }

    /// Whether each CPU has a worker that is running or ready to run. On other systems it is `false`.
    pub(super) fn are_full(&mut self, workers: &[Arc<WorkerInfo>]) -> bool {
        !self.makes_exception()
            && workers.iter().filter(|worker| is_runnable(worker)).nth(self.cpus - 1).is_some()
    }

    fn makes_exception(&mut self) -> bool {
        let is_due = self.stalled_for >= self.next_exception;
        if is_due {
            self.next_exception = self.next_exception.saturating_mul(BACKOFF);
        }
        is_due
    }
}

fn is_runnable(worker: &WorkerInfo) -> bool {
    let stat = worker.proc_folder.get().and_then(|folder| fs::read(folder.join("stat")).ok());
    stat.is_some_and(|stat| state_letter(&stat) == Some(b'R'))
}

/// The file begins `123 (name) R`, and the name can hold any byte. See `man 5 proc_pid_stat`.
fn state_letter(stat: &[u8]) -> Option<u8> {
    let name_end = stat.iter().rposition(|&byte| byte == b')')?;
    stat.get(name_end + 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_stall_gets_exceptions_that_are_ever_rarer() {
        let mut check = CpuCheck::new(2);
        let mut is_exception = |_: &u32| {
            check.record(Duration::from_secs(1), true);
            check.makes_exception()
        };
        assert_eq!((1..=1000).filter(&mut is_exception).collect::<Vec<_>>(), [5, 40, 320]);
    }

    #[test]
    fn the_name_of_a_thread_cannot_pass_for_its_state() {
        assert_eq!(state_letter(b"12 (mail-1) R 1 12 0"), Some(b'R'));
        assert_eq!(state_letter(b"12 (a) R \xff) S 1 12 0"), Some(b'S'));
    }
}
