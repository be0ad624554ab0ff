//! What the pool did: in one tick, and over many.

use std::ops::AddAssign;

/// One figure must be this many times another to count as more. Less is noise.
pub(super) const MARGIN: f64 = 1.2;

/// What the pool did since the last tick.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tick {
    pub(crate) secs: f64,
    pub(crate) succeeded: u64,
    /// Tasks that panicked, got the cancel signal or called `mark_failed`.
    pub(crate) failed: u64,
    /// Threads that have a task. It can be above a limit that was just lowered.
    pub(crate) busy: usize,
    /// Tasks that wait only for a thread.
    pub(crate) queued: usize,
    /// A task is queued, or a submitter was blocked or refused for lack of a thread.
    pub(crate) has_backlog: bool,
    /// A submitter waits for room, so the demand is more than `queued` shows.
    pub(crate) has_blocked: bool,
    /// The CPU time that the workers used. It is zero if that is not known.
    pub(crate) cpu_secs: f64,
}

impl Tick {
    pub(super) fn ended(&self) -> f64 {
        (self.succeeded + self.failed) as f64
    }

    pub(super) fn tasks(&self) -> usize {
        self.busy + self.queued
    }
}

/// Totals over some ticks.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub(super) secs: f64,
    pub(super) succeeded: f64,
    pub(super) ended: f64,
    /// The time in tasks, summed over the threads.
    pub(super) busy_secs: f64,
    backlog_secs: f64,
}

impl Sample {
    pub(super) fn of(tick: &Tick) -> Self {
        Self {
            secs: tick.secs,
            succeeded: tick.succeeded as f64,
            ended: tick.ended(),
            busy_secs: tick.secs * tick.busy as f64,
            backlog_secs: if tick.has_backlog { tick.secs } else { 0.0 },
        }
    }

    /// The mean number of busy threads. Short tasks can hide between ticks, so it is never zero.
    pub(super) fn threads(&self) -> f64 {
        (self.busy_secs / self.secs).max(0.5)
    }

    /// Successes in a second. It is never zero, so that it has a logarithm.
    pub(super) fn goodput(&self) -> f64 {
        self.succeeded.max(0.5) / self.secs
    }

    /// The thread time for one success.
    pub(super) fn cost(&self) -> f64 {
        self.threads() / self.goodput()
    }

    /// Whether tasks hardly ever had to wait.
    pub(super) fn is_calm(&self) -> bool {
        self.backlog_secs <= 0.1 * self.secs
    }

    /// Whether tasks nearly always had to wait.
    pub(super) fn is_saturated(&self) -> bool {
        self.backlog_secs > 0.8 * self.secs
    }
}

impl AddAssign for Sample {
    fn add_assign(&mut self, other: Self) {
        self.secs += other.secs;
        self.succeeded += other.succeeded;
        self.ended += other.ended;
        self.busy_secs += other.busy_secs;
        self.backlog_secs += other.backlog_secs;
    }
}
