//! Notices that tasks wait while none finishes, and afterwards counts the threads that helped.
//!
//! The running tasks may be slow, or may wait for a task that is still queued. Nothing can be
//! measured before one finishes, so the controller doubles the limit at growing intervals. That
//! can be far too much, and trials would need minutes to undo it when tasks are slow. So the
//! limit is checked once, by Little's law: threads at work = throughput x time of a task.

use super::Tick;
use super::sample::Sample;

/// The shortest time without a finished task that is a stall. A busy machine can keep a thread
/// from running for tens of milliseconds.
const MIN_TIMEOUT: f64 = 0.05;

/// Each timeout in a row is this much longer. Two threads become 64 within a second, which
/// serves a burst of slow calls. Faster growth would flood a slow server before its first reply.
const BACKOFF: f64 = 1.6;

/// A stall is at least this many times as long as tasks are known to take.
const TIMEOUT_IN_TASK_TIMES: f64 = 2.0;

/// After a stall, finished tasks are counted for this many times the time of the first one.
const COUNT_IN_TASK_TIMES: f64 = 2.0;

/// The first task to finish is among the fastest. The mean one may take this many times as long.
const MEAN_TO_FIRST_TASK_TIME: f64 = 1.8;

/// A few earlier tasks must not end the stall of a burst. Many are a steady load, whose ends do count.
const MAX_EARLIER_TASKS: u64 = 4;

enum State {
    Normal,
    /// The limit has been raised from `old_limit`, and no task has finished since `since`.
    Stalled {
        old_limit: usize,
        since: f64,
    },
    /// Tasks finish again, and are being counted.
    Counting {
        old_limit: usize,
        until: f64,
        completed: f64,
    },
}

pub(super) struct Stall {
    state: State,
    /// For how long tasks have waited with none finishing, since the last timeout.
    waited: f64,
    timeout: f64,
    /// Tasks that were running before any task waited. Their ends say nothing about the new ones.
    earlier_tasks: u64,
}

impl Stall {
    pub(super) fn new() -> Self {
        Self { state: State::Normal, waited: 0.0, timeout: MIN_TIMEOUT, earlier_tasks: 0 }
    }

    /// Forgets how long tasks take, since the next ones may be of another kind.
    pub(super) fn forget_tasks(&mut self) {
        *self = Self { earlier_tasks: self.earlier_tasks, ..Self::new() };
    }

    /// Follows a tick. Once after each stall, returns the limit that the finished tasks justify.
    pub(super) fn observe(&mut self, tick: &Tick, now: f64) -> Option<usize> {
        let completed = tick.completed.saturating_sub(self.earlier_tasks);
        self.earlier_tasks = self.earlier_tasks.saturating_sub(tick.completed);
        if completed == 0 && tick.has_backlog {
            self.waited += tick.elapsed.as_secs_f64();
        } else {
            self.waited = 0.0;
        }
        if !tick.has_backlog {
            // From here on the count would show how many tasks arrive, not how many can be served.
            self.state = State::Normal;
            self.earlier_tasks = (tick.busy as u64).min(MAX_EARLIER_TASKS);
        }
        if let State::Stalled { old_limit, since } = self.state
            && completed > 0
        {
            let task_time = now - since;
            self.timeout = self.timeout.max(TIMEOUT_IN_TASK_TIMES * task_time);
            let until = now + COUNT_IN_TASK_TIMES * task_time;
            self.state = State::Counting { old_limit, until, completed: 0.0 };
        }
        let State::Counting { old_limit, until, completed } = &mut self.state else { return None };
        *completed += tick.completed as f64;
        if now < *until {
            return None;
        }
        let at_work = *completed / COUNT_IN_TASK_TIMES * MEAN_TO_FIRST_TASK_TIME;
        let limit = (at_work as usize).max(*old_limit);
        self.state = State::Normal;
        Some(limit)
    }

    pub(super) fn has_timed_out(&self) -> bool {
        self.waited >= self.timeout
    }

    /// Notes that the controller answers the timeout by raising the limit from `old_limit`.
    pub(super) fn raising_limit(&mut self, old_limit: usize, now: f64) {
        if !matches!(self.state, State::Stalled { .. }) {
            self.state = State::Stalled { old_limit, since: now - self.waited };
        }
        self.wait_longer();
    }

    pub(super) fn wait_longer(&mut self) {
        self.waited = 0.0;
        self.timeout *= BACKOFF;
    }

    /// Fits the timeout to the tasks. A round takes about as long as one of them.
    pub(super) fn round_ended(&mut self, round: &Sample) {
        self.timeout = (TIMEOUT_IN_TASK_TIMES * round.seconds).max(MIN_TIMEOUT);
    }
}
