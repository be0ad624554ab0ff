//! When a worker must stop waiting for room in another pool.

use std::time::Duration;

use super::graph::Outlook;
use super::{Goal, WorkerWait};
use crate::sync::Time;
use crate::task::PoolId;
use crate::wait::Waiter;

/// The graph cannot see a worker that waits for a lock or a channel of the user's. So a submitter in a
/// cycle also stops waiting when no task has ended for this long. Each task that is beyond the capacity
/// already adds as much again, so tasks that are merely slow cannot make the queue grow without end.
const STALL: Duration = Duration::from_millis(100);

/// How the pool that has no room is getting on.
pub(crate) struct Progress {
    pub(crate) completed: u64,
    pub(crate) queued_beyond_capacity: usize,
}

/// A worker's wait for room.
pub(crate) struct WaitForRoom {
    wait: WorkerWait,
    is_future: bool,
    /// How many tasks had ended at some look, and when that number was first seen.
    seen: Option<(u64, Time)>,
    /// When to call [`Self::must_end`] again.
    pub(crate) next_look: Time,
}

impl WaitForRoom {
    /// It is `None` on a thread that is no worker.
    pub(crate) fn begin(
        pool: PoolId,
        has_limit: bool,
        waiter: impl FnOnce() -> Waiter,
    ) -> Option<Self> {
        let wait = WorkerWait::begin(Goal::Pool(pool), has_limit, waiter)?;
        let is_future = matches!(wait.wait.waiter, Waiter::Future(_));
        Some(Self { wait, is_future, seen: None, next_look: Time::NEVER })
    }

    /// Whether the task should be queued beyond the capacity. Call it with no lock held.
    pub(crate) fn must_end(&mut self, progress: impl FnOnce() -> Progress) -> bool {
        let outlook = Outlook::of(&self.wait.wait.waits_in_cycle());
        self.next_look = self.wait.next_look(outlook);
        match outlook {
            Outlook::NoCycle => false,
            // A future has no timer with which to look again.
            Outlook::Cycle => self.is_future || self.has_stalled(progress()),
            Outlook::Deadlock => true,
        }
    }

    fn has_stalled(&mut self, progress: Progress) -> bool {
        self.seen.take_if(|(before, _)| *before != progress.completed);
        let (_, since) = *self.seen.get_or_insert_with(|| (progress.completed, Time::now()));
        let times = u32::try_from(progress.queued_beyond_capacity + 1).unwrap_or(u32::MAX);
        since.plus(STALL * times).has_passed()
    }
}
