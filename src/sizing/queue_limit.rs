//! `max_wait`: how many tasks may be queued, so that the last of them starts in time.
//!
//! With `threads` threads and tasks of `task_time`, one task leaves the queue every
//! `task_time / threads`. The mean task time is the time for which threads were busy, divided by the
//! tasks that ended. So no task has to read a clock.

use std::time::Duration;

/// The mean covers about this many recent tasks, or [`TASKS_PER_THREAD`] for each thread if that is more.
const RECENT_TASKS: f64 = 64.0;
const TASKS_PER_THREAD: f64 = 4.0;
/// A queue that has not been empty for this many times `max_wait` is an overload, and not a burst.
const OVERLOAD_AFTER: u32 = 5;
/// A long queue gains nothing in an overload, so the wait is then kept to this share of `max_wait`.
const SHARE_IN_OVERLOAD: f64 = 0.25;
/// At most this many times `max_wait` are counted between two ends of a task. One task that runs for
/// an hour must not make the next thousand look slow.
const LONGEST_GAP: u32 = 4;

/// What happened between two ticks.
pub(super) struct Interval {
    pub(super) elapsed: Duration,
    pub(super) completed: u64,
    /// The threads that had a task at its end, and how many may have one.
    pub(super) busy: usize,
    pub(super) threads: usize,
    /// Whether a task waited for a thread at its end.
    pub(super) has_queue: bool,
}

pub(super) struct QueueLimit {
    max_wait: Duration,
    /// Sums in which older tasks count less and less.
    busy_seconds: f64,
    completed: f64,
    /// The tasks that were running at the last tick, and how much they count.
    running: usize,
    weight_of_running: f64,
    /// The busy time that was counted since a task last ended.
    busy_seconds_in_gap: f64,
    /// How long there has been a queue, and how long with no task ending.
    queued_for: Duration,
    stuck_for: Duration,
    always_busy: RecentMinimum,
}

/// The least of the values in this period of time and the one before.
#[derive(Default)]
struct RecentMinimum {
    elapsed: Duration,
    in_this: usize,
    in_last: usize,
}

impl RecentMinimum {
    fn record(&mut self, elapsed: Duration, value: usize, period: Duration) -> usize {
        self.elapsed += elapsed;
        self.in_this = self.in_this.min(value);
        if self.elapsed >= period {
            *self = Self { elapsed: Duration::ZERO, in_this: value, in_last: self.in_this };
        }
        self.in_this.min(self.in_last)
    }
}

impl QueueLimit {
    pub(super) fn new() -> Self {
        Self {
            max_wait: Duration::MAX,
            busy_seconds: 0.0,
            completed: 0.0,
            running: 0,
            weight_of_running: 1.0,
            busy_seconds_in_gap: 0.0,
            queued_for: Duration::ZERO,
            stuck_for: Duration::ZERO,
            always_busy: RecentMinimum::default(),
        }
    }

    pub(super) fn set_max_wait(&mut self, max_wait: Duration) {
        self.max_wait = max_wait;
    }

    pub(super) fn forget(&mut self) {
        *self = Self { max_wait: self.max_wait, ..Self::new() };
    }

    pub(super) fn record(&mut self, interval: &Interval) {
        let Interval { elapsed, completed, busy, threads, has_queue } = *interval;
        // While a thread is free, a task that runs on and on says nothing about the others.
        let always_busy = self.always_busy.record(elapsed, busy, self.max_wait.saturating_mul(2));
        let busy = if has_queue || busy >= threads { busy } else { busy - always_busy };
        let recent = RECENT_TASKS.max(TASKS_PER_THREAD * threads as f64);
        let decay = (-(completed as f64) / recent).exp();

        let longest_gap = self.max_wait.saturating_mul(LONGEST_GAP).max(elapsed);
        let left_in_gap = longest_gap.as_secs_f64() * threads as f64 - self.busy_seconds_in_gap;
        let busy_seconds = (elapsed.as_secs_f64() * busy as f64).min(left_in_gap.max(0.0));
        self.busy_seconds = self.busy_seconds * decay + busy_seconds;
        self.completed = self.completed * decay + completed as f64;
        self.weight_of_running *= decay;
        self.running = busy;

        let is_in_gap = completed == 0;
        self.busy_seconds_in_gap =
            if is_in_gap { self.busy_seconds_in_gap + busy_seconds } else { 0.0 };
        self.queued_for = if has_queue { self.queued_for + elapsed } else { Duration::ZERO };
        self.stuck_for =
            if has_queue && is_in_gap { self.stuck_for + elapsed } else { Duration::ZERO };
    }

    /// The mean time of recent tasks. It is zero until a task has been seen running.
    ///
    /// At first, running tasks count as if they ended now. That gives a time that is too short, so a
    /// new pool refuses only what it knows to be late.
    pub(super) fn task_time(&self) -> Duration {
        let tasks = self.completed + self.weight_of_running * self.running as f64;
        Duration::from_secs_f64(self.busy_seconds / tasks.max(1.0))
    }

    /// How many tasks may wait.
    pub(super) fn limit(&self, threads: usize) -> usize {
        if self.stuck_for >= self.max_wait {
            return 0;
        }
        let is_overload = self.queued_for >= self.max_wait.saturating_mul(OVERLOAD_AFTER);
        let wait = self.max_wait.as_secs_f64() * if is_overload { SHARE_IN_OVERLOAD } else { 1.0 };
        // A division by zero gives infinity, and the cast turns that into `usize::MAX`.
        (wait * threads as f64 / self.task_time().as_secs_f64()).round() as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);
    const THREADS: usize = 10;

    fn with_max_wait(millis: u32) -> QueueLimit {
        let mut queue = QueueLimit::new();
        queue.set_max_wait(MS * millis);
        queue
    }

    /// Records `millis` of time, in ticks of 5 ms.
    fn run(queue: &mut QueueLimit, millis: u32, busy: usize, ends_per_tick: u64, has_queue: bool) {
        let (elapsed, completed, threads) = (MS * 5, ends_per_tick, THREADS);
        for _ in 0..millis / 5 {
            queue.record(&Interval { elapsed, completed, busy, threads, has_queue });
        }
    }

    #[test]
    fn a_new_pool_has_no_limit() {
        assert_eq!(with_max_wait(100).limit(THREADS), usize::MAX);
    }

    #[test]
    fn a_wait_of_zero_allows_no_queue() {
        assert_eq!(with_max_wait(0).limit(THREADS), 0);
    }

    #[test]
    fn the_queue_holds_what_starts_in_time() {
        let mut queue = with_max_wait(100);
        run(&mut queue, 1000, THREADS, 5, false);
        assert_eq!(queue.limit(THREADS), 100);
        assert_eq!(queue.limit(2 * THREADS), 200);
    }

    #[test]
    fn forgetting_lifts_the_limit_and_keeps_the_setting() {
        let mut queue = with_max_wait(100);
        run(&mut queue, 1000, THREADS, 1, false);
        queue.forget();
        assert_eq!(queue.limit(THREADS), usize::MAX);
        run(&mut queue, 1000, THREADS, 5, false);
        assert_eq!(queue.limit(THREADS), 100);
    }

    #[test]
    fn the_limit_follows_a_change_in_task_time() {
        let mut queue = with_max_wait(100);
        run(&mut queue, 1000, THREADS, 5, false);
        run(&mut queue, 3000, THREADS, 1, false);
        assert_eq!(queue.limit(THREADS), 20);
    }

    #[test]
    fn an_overload_gets_a_quarter_until_the_queue_has_been_empty() {
        let mut queue = with_max_wait(100);
        run(&mut queue, 1000, THREADS, 5, false);
        run(&mut queue, 495, THREADS, 5, true);
        assert_eq!(queue.limit(THREADS), 100);
        run(&mut queue, 5, THREADS, 5, true);
        assert_eq!(queue.limit(THREADS), 25);
        run(&mut queue, 5, THREADS, 5, false);
        assert_eq!(queue.limit(THREADS), 100);
    }

    #[test]
    fn before_any_task_ends_the_limit_assumes_that_they_end_now() {
        let mut queue = with_max_wait(100);
        run(&mut queue, 20, THREADS, 0, true);
        assert_eq!(queue.limit(THREADS), 50);
    }

    #[test]
    fn a_queue_that_does_not_move_is_full_until_it_does() {
        let mut queue = with_max_wait(100);
        run(&mut queue, 1000, THREADS, 500, false);
        run(&mut queue, 95, THREADS, 0, true);
        assert!(queue.limit(THREADS) > 0);
        run(&mut queue, 5, THREADS, 0, true);
        assert_eq!(queue.limit(THREADS), 0);
        run(&mut queue, 5, THREADS, 500, true);
        assert!(queue.limit(THREADS) > 1000);
    }

    #[test]
    fn an_endless_task_is_not_charged_to_a_trickle_of_short_ones() {
        let mut queue = with_max_wait(100);
        for _ in 0..300 {
            run(&mut queue, 195, 1, 0, false);
            run(&mut queue, 5, 2, 1, false);
        }
        assert!(queue.task_time() < 6 * MS, "{:?}", queue.task_time());
    }

    #[test]
    fn one_endless_task_leaves_room_for_a_burst() {
        let mut queue = with_max_wait(100);
        run(&mut queue, 1000, THREADS, 5, false);
        run(&mut queue, 600_000, 1, 0, false);
        assert!(queue.limit(THREADS) >= 10);
    }
}
