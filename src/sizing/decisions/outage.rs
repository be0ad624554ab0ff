//! What to do while tasks that used to succeed all fail.
//!
//! Their server may be down. When it is back, too many calls at once could make each of them time out, for
//! ever. So the pool must be at its old size then. But the tasks may also be of a new kind that always ends by
//! its timeout, as long polls do, and those need threads. So the limit *dips* to the old size for a round, is
//! then free for a while, and dips again.

use super::evidence::Best;

/// The limit is free for this share of the time that the outage has lasted.
const FREE_SHARE: f64 = 0.25;
/// A dip takes a task time or two, so long tasks need more time between dips: one task time for each so many
/// seconds of their length, and at most so many task times.
const FREE_TASK_TIMES: (f64, f64) = (0.06, 20.0);

#[derive(Default)]
pub(super) struct Outage {
    /// The load as it was when nearly all tasks last succeeded.
    pub(super) healthy: Option<Best>,
    /// Rounds in a row with no success. The second begins the outage. A success, a stall or an idle pool ends it.
    pub(super) failed_rounds: u32,
    began: f64,
    /// The longest task time of those rounds.
    task_time: f64,
    /// `None` in a dip.
    free_until: Option<f64>,
}

impl Outage {
    pub(super) fn is_on(&self) -> bool {
        self.failed_rounds >= 2
    }

    /// Call it for a round with no success.
    pub(super) fn add_round(&mut self, now: f64, task_time: f64) {
        self.task_time =
            if self.failed_rounds == 0 { task_time } else { self.task_time.max(task_time) };
        self.failed_rounds += 1;
        if self.failed_rounds <= 2 {
            (self.began, self.free_until) = (now, None);
        }
        let task_times = (task_time / FREE_TASK_TIMES.0).min(FREE_TASK_TIMES.1);
        let free = (FREE_SHARE * (now - self.began)).max(task_times * task_time);
        self.free_until.get_or_insert(now + free);
    }

    pub(super) fn tick(&mut self, now: f64, no_task_ended_for: f64) {
        self.free_until.take_if(|until| *until <= now);
        if no_task_ended_for > 3.0 * self.task_time {
            // These tasks do not end as the failed ones did, so a dip might last for ever.
            self.failed_rounds = 0;
        }
    }

    /// In a dip, the load to size the pool for. Tasks that have never succeeded cause no dips.
    pub(super) fn dip(&self) -> Option<Best> {
        self.healthy.filter(|_| self.is_on() && self.free_until.is_none())
    }

    /// Call it at each success. If that ends an outage, it returns the load before.
    pub(super) fn end(&mut self) -> Option<Best> {
        let before = self.healthy.filter(|_| self.is_on());
        self.failed_rounds = 0;
        before
    }
}
