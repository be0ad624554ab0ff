//! What makes a flood of tiny tasks fast. The worker's loop and a blocked submit call it.
//!
//! A tiny task takes less time than a cache line takes to move between two CPUs. So a flood goes
//! fastest when each thread handles many tasks in a row, and looks at the other side seldom:
//!
//! - One worker runs many jobs in a row, well behind the submitter ([`Pace`]).
//! - The other workers stand by, since they would only slow it down ([`Pace::others_keep_up`]).
//! - A lone blocked submitter waits for many free slots, and not for one ([`BatchWait`]).
//!
//! The first two would slow down tasks that block. So they apply only once the clock has shown that the
//! tasks are tiny.

use std::time::Duration;

use super::state::WorkerSide;
use crate::sync::{BATCH_WAIT, MIN_SAMPLE, Mutex, Parker, Time, sleep_briefly, spin_until};

/// A worker that ends tasks this fast is slowed down by a second worker, not helped.
const TINY_TASK: Duration = Duration::from_nanos(500);
/// Fewer tasks in a row are no flood, however tiny. Someone is probably waiting for each result.
const FLOOD_LENGTH: u64 = 3;
/// The time between looks at a queue that is filling. A worker that looked at once would take each
/// job as it lands, and compete with the submitter for every cache line.
pub(super) const POLL_GAP: Duration = Duration::from_micros(2);
/// How long a searcher stands by while other workers keep up with a flood. So it is also about the
/// longest that a task waits beside a free thread, when one of those workers blocks or the flood ends.
pub(super) const STANDBY: Duration = Duration::from_micros(100);

/// Tells from a growing count of tasks whether they are tiny.
#[derive(Default)]
struct Meter {
    /// When it last read the clock, and the count then.
    last: Option<(Time, u64)>,
}

impl Meter {
    /// Whether the tasks that `threads` threads have ended since the last answer were tiny. It is `None`
    /// if they are too few to tell.
    fn are_tiny(&mut self, count: u64, threads: usize) -> Option<bool> {
        if self.last.is_some_and(|(_, before)| count < before + MIN_SAMPLE) {
            return None;
        }
        let now = Time::now();
        let (then, before) = self.last.replace((now, count))?;
        let thread_time = now.since(then).as_nanos() * threads as u128;
        Some(thread_time < TINY_TASK.as_nanos() * u128::from(count - before))
    }
}

/// One worker's view of how fast tasks are going.
#[derive(Default)]
pub(super) struct Pace {
    /// The tasks that this worker has run in all, and since it last waited.
    own_tasks: u64,
    in_a_row: u64,
    has_tiny_tasks: bool,
    own_meter: Meter,
    others_meter: Meter,
}

impl Pace {
    #[inline]
    pub(super) fn count_task(&mut self) {
        self.own_tasks += 1;
        self.in_a_row += 1;
        if let Some(are_tiny) = self.own_meter.are_tiny(self.own_tasks, 1) {
            self.has_tiny_tasks = are_tiny;
        }
    }

    #[inline]
    pub(super) fn is_flood(&self) -> bool {
        self.has_tiny_tasks && self.in_a_row >= FLOOD_LENGTH
    }

    /// Call it when the worker has run out of jobs. It returns whether that was in a flood.
    pub(super) fn end_row(&mut self) -> bool {
        let was_flood = self.is_flood();
        self.in_a_row = 0;
        was_flood
    }

    /// Whether the `others` that are working have been ending tiny tasks since the last look.
    pub(super) fn others_keep_up(&mut self, others: usize, completed_by_all: u64) -> bool {
        let completed = completed_by_all.saturating_sub(self.own_tasks);
        others > 0 && self.others_meter.are_tiny(completed, others) == Some(true)
    }

    /// Sleeps in short steps, until the `others` no longer keep up.
    pub(super) fn stand_by(&mut self, side: &Mutex<WorkerSide>, others: usize) {
        loop {
            sleep_briefly(STANDBY);
            // This one lock is enough to see that, and disturbs the others least.
            let side = side.lock();
            let (must_retire, completed) = (side.too_many_threads, side.completed);
            drop(side);
            if must_retire || !self.others_keep_up(others, completed) {
                return;
            }
        }
    }
}

/// The first part of a lone blocked submitter's wait, in which it is woken only when the queue is half empty.
///
/// Waking it for each free slot would cost more than a short task does. The workers lose nothing,
/// since they still have half a queue of jobs.
#[derive(Default)]
pub(super) struct BatchWait {
    ends: Option<Time>,
}

impl BatchWait {
    /// Time for tiny tasks to empty half of the default queue.
    const SPIN: Duration = Duration::from_micros(25);

    pub(super) fn is_on(&self) -> bool {
        !self.ends.is_some_and(Time::has_passed)
    }

    /// Sleeps until it is woken, or until this part of the wait is over. The first sleep follows a spin.
    pub(super) fn wait(&mut self, parker: &Parker, deadline: Time) {
        let ends = *self.ends.get_or_insert_with(|| {
            spin_until(Self::SPIN, Duration::ZERO, || parker.is_woken());
            Time::after(BATCH_WAIT)
        });
        parker.park_until(deadline.min(ends));
    }
}
