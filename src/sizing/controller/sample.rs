//! Totals over a span of ticks.

use super::Tick;

/// A pool is saturated if tasks wait for a thread for more than this share of the time.
const SATURATED_BACKLOG: f64 = 0.9;

/// What the pool did over a span of ticks.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub(super) completed: f64,
    pub(super) seconds: f64,
    /// The time spent in tasks, summed over the threads.
    pub(super) busy_seconds: f64,
    /// The time during which tasks were waiting for a thread.
    backlog_seconds: f64,
}

impl Sample {
    pub(super) fn of(tick: &Tick) -> Self {
        let seconds = tick.elapsed.as_secs_f64();
        Self {
            completed: tick.completed as f64,
            seconds,
            // Short tasks can start and end between two ticks, so that none is seen running.
            busy_seconds: (tick.busy as f64).max(0.5) * seconds,
            backlog_seconds: if tick.has_backlog { seconds } else { 0.0 },
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.completed += other.completed;
        self.seconds += other.seconds;
        self.busy_seconds += other.busy_seconds;
        self.backlog_seconds += other.backlog_seconds;
    }

    /// Tasks per second for the whole pool.
    pub(super) fn throughput(&self) -> f64 {
        self.completed / self.seconds
    }

    /// Tasks per second for one busy thread, which is one over the mean time of a task.
    /// It is never zero, so that it has a logarithm.
    pub(super) fn speed(&self) -> f64 {
        self.completed.max(0.5) / self.busy_seconds
    }

    pub(super) fn mean_busy(&self) -> f64 {
        self.busy_seconds / self.seconds
    }

    /// The share of the time during which tasks were waiting, from 0 to 1.
    pub(super) fn backlog(&self) -> f64 {
        self.backlog_seconds / self.seconds
    }

    pub(super) fn is_saturated(&self) -> bool {
        self.backlog() > SATURATED_BACKLOG
    }
}
