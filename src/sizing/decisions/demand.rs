//! What the recent ticks say of the demand for threads, and of the CPUs.

use super::sample::Tick;

/// A tick this late means that the process was kept off the CPUs, as under a quota.
pub(super) const LATE_TICK: f64 = 0.02;
/// The workers' share of the CPUs that counts as full.
const CPUS_FULL: f64 = 0.8;
/// A backlog that has stood this long is no burst.
const STANDING: f64 = 0.5;
/// After this long with no backlog, the next tasks may be of another kind.
const QUIET: f64 = 1.0;

#[derive(Default)]
pub(super) struct Demand {
    /// One of these is zero: how long there has been a backlog, and how long none.
    backlog_for: f64,
    pub(super) no_backlog_for: f64,
    /// More tasks wait than the most threads could take at once.
    pub(super) is_deep: bool,
    cpu_share: f64,
    /// The tasks that are running or queued.
    tasks: usize,
    /// About how many tasks have arrived in the last `task_time`.
    arrivals: f64,
    /// It is infinite until a task has ended.
    pub(super) task_time: f64,
}

impl Demand {
    pub(super) fn observe(&mut self, tick: &Tick, max_threads: usize, cpus: usize) {
        (self.backlog_for, self.no_backlog_for) = match tick.has_backlog {
            true => (self.backlog_for + tick.secs, 0.0),
            false => (0.0, self.no_backlog_for + tick.secs),
        };
        self.is_deep = tick.has_blocked || tick.queued >= max_threads;

        let is_late = tick.secs > LATE_TICK && tick.busy > 0;
        let share = if is_late { 1.0 } else { (tick.cpu_secs / tick.secs / cpus as f64).min(1.0) };
        // The CPUs count as full at once, and as free only after some ticks.
        self.cpu_share = share.max(share.midpoint(self.cpu_share));

        let tasks = tick.tasks();
        let arrived = tick.ended() + tasks as f64 - self.tasks as f64;
        let task_times = tick.secs / self.task_time;
        self.arrivals = self.arrivals * (-task_times).exp() + arrived / task_times.max(1.0);
        self.tasks = tasks;
        if tick.ended() > 0.0 && self.task_time.is_infinite() {
            // The next round will tell. Until then, nothing counts as a burst.
            self.task_time = 0.0;
        }
    }

    /// From now on, every task in the pool counts as just arrived.
    pub(super) fn forget_task_time(&mut self) {
        (self.arrivals, self.task_time) = (self.tasks as f64, f64::INFINITY);
    }

    /// From now on, no task in the pool counts as just arrived, and tasks take this long.
    pub(super) fn forget_arrivals(&mut self, task_time: f64) {
        (self.arrivals, self.task_time) = (0.0, task_time);
    }

    /// The tasks that would be running if each had got a thread at once. It is zero once the backlog is too
    /// old to be a burst.
    pub(super) fn burst(&self) -> f64 {
        if self.backlog_for < 2.0 * self.task_time { self.arrivals } else { 0.0 }
    }

    /// Threads cannot clear such a backlog at once, so there is time to measure.
    pub(super) fn is_overload(&self) -> bool {
        self.is_deep || self.backlog_for > STANDING
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.no_backlog_for > QUIET
    }

    pub(super) fn cpus_are_full(&self) -> bool {
        self.cpu_share >= CPUS_FULL
    }
}
