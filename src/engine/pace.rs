//! When a worker does better to hold back.
//!
//! A tiny task takes less time than a cache line takes to cross between cores. So a flood of them
//! goes fastest through one worker that takes them in batches, well behind the submitter.

use std::time::{Duration, Instant};

use crate::sync::{FEWEST_TO_JUDGE, now};

/// A worker that ends tasks this fast is slowed by a second one, not helped.
const TINY: Duration = Duration::from_nanos(250);
/// This many tasks with no wait between them make a stream.
const STREAM: u64 = 3;

/// The time between looks at a queue that is filling. Looking at once would take each job as it
/// lands, and fight the submitter for every cache line.
pub(super) const POLL_GAP: Duration = Duration::from_micros(2);
/// How long the searcher leaves a flood to the workers that are keeping up with it. So it is also
/// about the longest that a task waits, beside a free thread, when one of those workers blocks.
pub(super) const DOZE: Duration = Duration::from_micros(100);

pub(super) struct Pace {
    /// The tasks that this worker has run, and how many of them since it last looked for work.
    ran: u64,
    streak: u64,
    /// When it last looked at how many tasks the other workers had ended, and that number.
    mark: Option<(Instant, u64)>,
}

impl Pace {
    pub(super) fn new() -> Self {
        Self { ran: 0, streak: 0, mark: None }
    }

    #[inline]
    pub(super) fn count_tasks(&mut self, tasks: u64) {
        self.streak += tasks;
    }

    #[inline]
    pub(super) fn is_in_stream(&self) -> bool {
        self.streak >= STREAM
    }

    /// Returns whether the streak was a stream.
    pub(super) fn end_streak(&mut self) -> bool {
        let was_stream = self.is_in_stream();
        self.ran += std::mem::take(&mut self.streak);
        was_stream
    }

    /// Looks at the `others` that are awake, and returns whether they have been ending tiny tasks
    /// since its last look. `completed` counts the whole pool's.
    pub(super) fn look_at_others(&mut self, others: usize, completed: u64) -> bool {
        let theirs = completed.saturating_sub(self.ran);
        if others == 0 || self.mark.is_some_and(|(_, before)| theirs < before + FEWEST_TO_JUDGE) {
            return false;
        }
        let time = now();
        self.mark.replace((time, theirs)).is_some_and(|(since, before)| {
            (time - since).as_nanos() * (others as u128)
                < TINY.as_nanos() * u128::from(theirs - before)
        })
    }
}
