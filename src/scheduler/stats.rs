//! What a pool reports of itself: its state and its counts.

use crate::error::JoinErrorKind;

/// Where a pool is in its life. It only ever moves down this list, and may skip a state.
///
/// ```
/// use ebbpool::{Pool, State};
///
/// let pool = Pool::new();
/// assert_eq!(pool.state(), State::Running);
/// pool.shutdown();
/// assert!(pool.state() >= State::Shutdown);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
pub enum State {
    /// It accepts tasks and runs them.
    Running,
    /// It accepts none, and finishes those that it has. Reached by `shutdown`, or by a dropped pool once idle.
    Shutdown,
    /// Its queue was emptied and its running tasks were signalled. Reached by `shutdown_now`.
    Stop,
    /// No task and no thread is left, and `on_terminated` is running.
    Tidying,
    /// `on_terminated` has returned.
    Terminated,
}

/// A pool's counts at one instant.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// pool.submit(|| ())?.join()?;
/// let stats = pool.stats();
/// assert_eq!((stats.completed, stats.active, stats.queued), (1, 0, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stats {
    /// Threads now.
    pub threads: usize,
    /// The most threads that there have been at once.
    pub largest_threads: usize,
    /// Threads that have a task, or are waking up to take one.
    pub active: usize,
    /// Tasks that are due, and that no thread is free for. Delayed tasks that are due count too.
    pub queued: usize,
    /// Submitters that are waiting for room.
    pub blocked: usize,
    /// Delayed and periodic tasks that are not yet due.
    pub delayed: usize,
    /// Tasks that have ended on the pool's threads, panics included.
    pub completed: u64,
    /// Submits that were refused, and tasks that were given to a custom handler.
    pub rejected: u64,
    /// Tasks that panicked, on a worker or on their submitter.
    pub panicked: u64,
    /// Tasks that were cancelled before they started.
    pub cancelled: u64,
    /// Tasks that the pool dropped unrun: by a discard policy, because no thread could start, or at
    /// a shutdown that could not hand them back.
    pub discarded: u64,
    /// Tasks that did not start in time.
    pub expired: u64,
    /// Tasks that ran on their submitter, under [`CallerRuns`](crate::OnFull::CallerRuns).
    pub ran_on_caller: u64,
    /// Those of `completed` that panicked, got the cancel signal, as at a timeout, or called
    /// [`mark_failed`](crate::mark_failed).
    pub failed: u64,
}

impl Stats {
    /// Counts a task that has been cancelled or has expired before it ran.
    pub(super) fn count_removed(&mut self, reason: JoinErrorKind) {
        match reason {
            JoinErrorKind::Expired => self.expired += 1,
            _ => self.cancelled += 1,
        }
    }
}
