//! Everything that exists only to make a flood of tiny tasks fast. The pool is correct without it.
//!
//! A tiny task takes less time than a cache line takes to move between two CPUs. So a flood goes
//! fastest when each thread handles many tasks in a row, and looks at the other side seldom:
//!
//! - One worker runs many jobs in a row, well behind the submitter ([`Pace`], [`run_plain_jobs`]).
//! - The other workers stand by, since they would only slow it down ([`Pace::others_keep_up`]).
//! - A blocked submitter waits for many free slots, and not for one ([`BatchWait`]).

use std::time::Duration;

use super::activity::Recorder;
use super::state::WorkerSide;
use crate::sync::{MIN_SAMPLE, Parker, SpinLock, Time, short_sleeps_work, spin_until};
use crate::task::{Finished, Job, Observer};

/// A worker that ends tasks this fast is slowed down by a second worker, not helped.
const TINY_TASK: Duration = Duration::from_nanos(250);
/// This many tasks in a row, with no wait between them, make a flood.
const FLOOD_LENGTH: u64 = 3;
/// The time between looks at a queue that is filling. A worker that looked at once would take each
/// job as it lands, and compete with the submitter for every cache line.
pub(super) const POLL_GAP: Duration = Duration::from_micros(2);
/// How long a searcher stands by while other workers keep up with a flood. So it is also about the
/// longest that a task waits beside a free thread, when one of those workers blocks.
pub(super) const STANDBY: Duration = Duration::from_micros(100);

/// One worker's view of how fast tasks are going.
#[derive(Default)]
pub(super) struct Pace {
    /// The tasks that this worker has run since it last waited, and before that.
    in_a_row: u64,
    earlier: u64,
    /// When it last looked at how many tasks the other workers had ended, and that number.
    last_look: Option<(Time, u64)>,
    /// How many other workers there were then.
    others: usize,
}

impl Pace {
    #[inline]
    pub(super) fn count_tasks(&mut self, tasks: u64) {
        self.in_a_row += tasks;
    }

    #[inline]
    pub(super) fn is_flood(&self) -> bool {
        self.in_a_row >= FLOOD_LENGTH
    }

    /// Call it when the worker has run out of jobs. It returns whether that was in a flood.
    pub(super) fn end_row(&mut self) -> bool {
        let was_flood = self.is_flood();
        self.earlier += std::mem::take(&mut self.in_a_row);
        was_flood
    }

    /// Whether the `others` that are working have been ending tiny tasks since the last look.
    pub(super) fn others_keep_up(&mut self, others: usize, completed_by_all: u64) -> bool {
        self.others = others;
        let completed = completed_by_all.saturating_sub(self.earlier);
        let is_too_few = self.last_look.is_some_and(|(_, before)| completed < before + MIN_SAMPLE);
        if others == 0 || is_too_few {
            return false;
        }
        let now = Time::now();
        let Some((then, before)) = self.last_look.replace((now, completed)) else { return false };
        let thread_time = now.since(then).as_nanos() * others as u128;
        thread_time < TINY_TASK.as_nanos() * u128::from(completed - before)
    }

    /// Sleeps in short steps, until it is woken or the others no longer keep up.
    pub(super) fn stand_by(&mut self, side: &SpinLock<WorkerSide>, parker: &Parker) {
        loop {
            let until = Time::after(STANDBY);
            parker.park_briefly(|| until.remaining());
            if !until.has_passed() {
                return;
            }
            // This one lock is enough to see that, and disturbs the others least.
            let side = side.lock();
            let (must_retire, completed) = (side.too_many_threads, side.completed);
            drop(side);
            if must_retire || !self.others_keep_up(self.others, completed) {
                return;
            }
        }
    }
}

/// The worker's loop, cut down for jobs that are only a closure. It costs half as much for each.
///
/// Call it after such a job has returned. It stops at anything unusual, and gives the last job that
/// ran, which the caller must finish as usual.
#[inline(never)]
pub(super) fn run_plain_jobs(
    side: &SpinLock<WorkerSide>,
    pace: &mut Pace,
    recorder: &Recorder<'_>,
    observer: &impl Observer,
) -> Finished {
    let mut count = 0;
    recorder.begin(None);
    let count_and_take_next = || {
        let mut side = side.try_lock()?;
        let is_over_limit = side.too_many_threads || side.busy() > side.thread_limit;
        if side.paused || is_over_limit || side.countdown == 1 {
            return None;
        }
        let job = side.queue.pop_closure()?;
        side.completed += 1;
        side.countdown = side.countdown.saturating_sub(1);
        drop(side);
        recorder.next();
        count += 1;
        Some(job)
    };
    let finished = Job::run_closures(count_and_take_next, observer);
    pace.count_tasks(count);
    finished
}

/// The first part of a blocked submitter's wait, in which it is woken only when the queue is half empty.
///
/// Waking it for each free slot would cost more than a short task does. The workers lose nothing,
/// since they still have half a queue of jobs. Where a short sleep may be long, it is only a spin.
#[derive(Default)]
pub(super) struct BatchWait {
    ends: Option<Time>,
}

impl BatchWait {
    const LIMIT: Duration = Duration::from_millis(1);
    /// Time for tiny tasks to empty half of the default queue.
    const SPIN: Duration = Duration::from_micros(25);

    pub(super) fn is_on(&self) -> bool {
        !self.ends.is_some_and(Time::has_passed)
    }

    /// The first wait begins with a spin, also where the queue is too short for a batch.
    pub(super) fn wait(&mut self, parker: &Parker, deadline: Time, is_for_batch: bool) {
        if self.ends.is_none() {
            spin_until(Self::SPIN, Duration::ZERO, || parker.is_woken());
        }
        let limit = if short_sleeps_work() { Self::LIMIT } else { Duration::ZERO };
        let ends = *self.ends.get_or_insert_with(|| Time::after(limit));
        parker.park_until(if is_for_batch { deadline.min(ends) } else { deadline });
    }
}
