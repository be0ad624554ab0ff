//! The pool's counts, read at one instant.

use super::control::Control;
use super::{Engine, Seat, State};
use crate::settings::Settings;
use crate::sync::Arc;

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
    /// Threads that have a task.
    pub active: usize,
    /// Tasks that hold a place in the queue.
    pub queued: usize,
    /// Submitters that are waiting for room.
    pub blocked: usize,
    /// Delayed and periodic tasks that are waiting for their time, or then for a thread.
    pub delayed: usize,
    /// Tasks that have ended on the pool's threads, panics included.
    pub completed: u64,
    /// Submits that were refused, and tasks that were given to a custom handler.
    pub rejected: u64,
    /// Tasks that panicked, on a worker or on their submitter.
    pub panicked: u64,
    /// Tasks that were cancelled before they started.
    pub cancelled: u64,
    /// Tasks that the pool dropped unrun: by a discard policy, for want of any thread, or at a
    /// shutdown that could not hand them back.
    pub discarded: u64,
    /// Tasks that did not start in time.
    pub expired: u64,
    /// Tasks that ran on their submitter, under [`CallerRuns`](crate::OnFull::CallerRuns).
    pub ran_on_caller: u64,
}

/// The whole pool at one instant.
pub(crate) struct Survey {
    pub(crate) state: State,
    pub(crate) paused: bool,
    pub(crate) settings: Settings,
    pub(crate) stats: Stats,
    pub(crate) seats: Vec<Arc<Seat>>,
}

impl Engine {
    pub(crate) fn survey(&self) -> Survey {
        self.control(|control| Survey {
            state: control.intake.state,
            paused: control.outlet.paused,
            settings: control.intake.settings.clone(),
            stats: control.stats(),
            seats: control.intake.roster.launched_seats(),
        })
    }

    /// Oldest first.
    pub(crate) fn seats(&self) -> Vec<Arc<Seat>> {
        self.intake.lock().roster.launched_seats()
    }

    pub(crate) fn stats(&self) -> Stats {
        self.control(|control| control.stats())
    }
}

impl Control<'_> {
    pub(super) fn stats(&mut self) -> Stats {
        self.keep_credit();
        let places = self.outlet.backlog.places();
        // A job that was accepted for a free thread, not for a place, is as good as running.
        let beyond = places.saturating_sub(self.intake.settings.capacity());
        let handed_off = beyond.min(self.outlet.ready()).min(self.free_threads());
        let threads = self.intake.roster.launched();
        Stats {
            threads,
            largest_threads: self.intake.roster.largest(),
            active: (self.outlet.busy() + handed_off).min(threads),
            queued: places - handed_off,
            blocked: self.intake.line.len(),
            delayed: self.outlet.backlog.delayed(),
            completed: self.outlet.completed,
            ..self.outlet.counts
        }
    }
}
