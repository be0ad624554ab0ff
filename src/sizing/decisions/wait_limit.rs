//! `max_wait`: how many tasks may be ahead of a new one, so that it starts in time.

use super::sample::Tick;

/// What it has measured fades over this many times `max_wait`, within these bounds.
const MEMORY_IN_WAITS: f64 = 4.0;
const MEMORY: (f64, f64) = (0.1, 2.0);
/// A queue that has not been empty for this many times `max_wait` is an overload, and not a burst.
const OVERLOAD_AFTER: f64 = 5.0;
/// A long queue gains nothing in an overload, so the wait is then kept to this share of `max_wait`.
const SHARE_IN_OVERLOAD: f64 = 0.25;

/// Measures how fast a full pool works off its queue.
#[derive(Default)]
pub(crate) struct WaitLimit {
    /// If it is infinite, this only predicts.
    pub(crate) max_wait: f64,
    /// The recent time with no thread free, and the tasks that ended in it.
    full_secs: f64,
    ended: f64,
    threads: usize,
    /// How long there has been a queue, and how long with no task ending.
    queued_for: f64,
    stuck_for: f64,
}

impl WaitLimit {
    pub(crate) fn new(max_wait: f64) -> Self {
        Self { max_wait, ..Self::default() }
    }

    /// `threads` is how many threads could have a task during the tick.
    pub(crate) fn tick(&mut self, tick: &Tick, threads: usize) {
        let fading = (-tick.secs / self.memory()).exp();
        self.full_secs *= fading;
        self.ended *= fading;
        if tick.has_backlog || tick.busy >= threads {
            self.full_secs += self.memory() * (1.0 - fading);
            self.ended += tick.ended();
        }
        self.threads = threads;
        let is_stuck = tick.queued > 0 && tick.ended() == 0.0;
        self.queued_for = if tick.queued > 0 { self.queued_for + tick.secs } else { 0.0 };
        self.stuck_for = if is_stuck { self.stuck_for + tick.secs } else { 0.0 };
    }

    /// `spare_threads` are those that the pool is about to add. Each takes one more task.
    pub(crate) fn tasks_allowed(&self, spare_threads: usize) -> usize {
        if self.max_wait == 0.0 {
            return 0;
        } else if self.stuck_for >= self.max_wait {
            return spare_threads;
        }
        let is_overload = self.queued_for >= OVERLOAD_AFTER * self.max_wait;
        let wait = self.max_wait * if is_overload { SHARE_IN_OVERLOAD } else { 1.0 };
        // A division by zero gives infinity, and the cast turns that into `usize::MAX`.
        let in_time = (wait / self.wait_per_task()).round() as usize;
        in_time.saturating_add(spare_threads)
    }

    /// How long a task would wait behind this many.
    pub(crate) fn predicted_wait(&self, ahead: usize) -> f64 {
        self.stuck_for.max(ahead as f64 * self.wait_per_task())
    }

    fn memory(&self) -> f64 {
        (MEMORY_IN_WAITS * self.max_wait).clamp(MEMORY.0, MEMORY.1)
    }

    /// The less of the recent time the pool was full, the more its threads count as just about to end their
    /// tasks. So a pool that knows little refuses little.
    fn wait_per_task(&self) -> f64 {
        let share_not_full = (1.0 - self.full_secs / self.memory()).max(0.0);
        let ended = self.ended + share_not_full * self.threads as f64;
        self.full_secs / ended.max(0.01)
    }
}
