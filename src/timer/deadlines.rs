//! The times at which tasks expire or time out.
//!
//! Nearly every task starts and ends in time. So nobody removes its entry, which would make each
//! worker take the timer's lock. The entry just becomes stale, and is swept away with others later.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;
use std::time::Duration;

use crate::error::JoinErrorKind;
use crate::sync::Time;
use crate::task::Task;
use crate::wait::Deferred;

/// The longest that a stale entry stays, if no new entries come.
const SWEEP_INTERVAL: Duration = Duration::from_secs(2);
/// Fewer entries than this are not worth a sweep.
const MIN_SWEEP: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Action {
    /// The task must not start any more.
    Expire,
    /// The task has run for too long.
    Signal,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Deadline {
    pub(super) time: Time,
    pub(super) action: Action,
    pub(super) task: Task,
}

impl Deadline {
    fn is_stale(&self) -> bool {
        match self.action {
            Action::Expire => !self.task.is_pending(),
            Action::Signal => self.task.is_done(),
        }
    }

    /// It runs no user code.
    pub(super) fn act(&self, deferred: &mut Deferred) {
        match self.action {
            Action::Expire => _ = self.task.remove(JoinErrorKind::Expired, deferred),
            Action::Signal => _ = self.task.signal(deferred),
        }
    }
}

pub(super) struct Deadlines {
    heap: BinaryHeap<Reverse<Deadline>>,
    /// It is twice what the last sweep left, so each entry pays for a look at two.
    sweep_at_len: usize,
    sweep_at_time: Time,
}

impl Deadlines {
    pub(super) fn new() -> Self {
        Self { heap: BinaryHeap::new(), sweep_at_len: MIN_SWEEP, sweep_at_time: Time::NEVER }
    }

    pub(super) fn insert(&mut self, deadline: Deadline) {
        if self.sweep_at_time == Time::NEVER {
            self.sweep_at_time = Time::after(SWEEP_INTERVAL);
        }
        self.heap.push(Reverse(deadline));
    }

    /// When the timer's thread must next look.
    pub(super) fn next_time(&self) -> Time {
        self.heap.peek().map_or(Time::NEVER, |first| first.0.time).min(self.sweep_at_time)
    }

    pub(super) fn pop_passed(&mut self, now: Time) -> Option<Deadline> {
        if self.heap.peek()?.0.time <= now { Some(self.heap.pop()?.0) } else { None }
    }

    pub(super) fn has_timeouts(&self) -> bool {
        self.heap.iter().any(|Reverse(deadline)| deadline.action == Action::Signal)
    }

    pub(super) fn is_long(&self) -> bool {
        self.heap.len() >= self.sweep_at_len
    }

    pub(super) fn is_sweep_due(&self, now: Time) -> bool {
        self.sweep_at_time <= now
    }

    /// Takes out the stale entries, for the caller to drop after the unlock.
    #[must_use]
    pub(super) fn sweep(&mut self) -> Vec<Reverse<Deadline>> {
        let mut entries = mem::take(&mut self.heap).into_vec();
        let mut stale = Vec::with_capacity(entries.len());
        stale.extend(entries.extract_if(.., |entry| entry.0.is_stale()));
        self.sweep_at_len = MIN_SWEEP + 2 * entries.len();
        entries.shrink_to(4 * self.sweep_at_len);
        self.sweep_at_time =
            if entries.is_empty() { Time::NEVER } else { Time::after(SWEEP_INTERVAL) };
        self.heap = entries.into();
        stale
    }
}
