//! A worker of another pool that waits for room here, and when it must stop waiting.
//!
//! `task/deadlock.rs` finds the pools that wait for each other.

use std::time::Duration;

use super::state::Scheduler;
use crate::sync::Time;
use crate::task::{Outlook, WorkerWait};

/// The graph cannot see a worker that waits for a lock or a channel of the user's. So a submitter in a
/// cycle also stops waiting when no task has ended for this long. Each task that is beyond the capacity
/// already adds as much again, so tasks that are merely slow cannot make the queue grow without end.
const STALL: Duration = Duration::from_millis(100);

pub(super) struct WaitForRoom {
    wait: WorkerWait,
    /// How many tasks had ended at some look, and when that number was first seen.
    progress: Option<(u64, Time)>,
    pub(super) next_look: Time,
}

impl WaitForRoom {
    pub(super) fn new(wait: WorkerWait) -> Self {
        Self { wait, progress: None, next_look: Time::NEVER }
    }

    /// Whether the task should be queued beyond the capacity. Call it with no lock held.
    pub(super) fn must_end(&mut self, scheduler: &Scheduler, is_future: bool) -> bool {
        let outlook = self.wait.outlook();
        self.next_look = self.wait.next_look(outlook);
        match outlook {
            Outlook::NoCycle => false,
            // A future has no timer with which to look again.
            Outlook::Cycle => is_future || self.has_stalled(scheduler),
            Outlook::Deadlock => true,
        }
    }

    fn has_stalled(&mut self, scheduler: &Scheduler) -> bool {
        let (completed, beyond_capacity) = scheduler.lock(|pool| {
            let side = &pool.worker_side;
            (side.completed, side.queue.len().saturating_sub(pool.queue_limit()))
        });
        self.progress.take_if(|(before, _)| *before != completed);
        let (_, since) = *self.progress.get_or_insert_with(|| (completed, Time::now()));
        let times = u32::try_from(beyond_capacity + 1).unwrap_or(u32::MAX);
        since.plus(STALL * times).has_passed()
    }
}
