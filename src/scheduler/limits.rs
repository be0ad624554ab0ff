//! Limits that are tighter than the settings, and that follow the load.
//!
//! The scheduler only obeys them. A helper thread in `sizing` reads the [`Load`] many times a second,
//! and sets the [`Limits`].

use std::mem;

use super::room::Limits;
use super::state::{Locked, Scheduler};
use crate::settings::SizingSettings;
use crate::sync::{Arc, Parker};
use crate::task::{Task, current};
use crate::wait::Deferred;

/// How busy the pool is at one instant.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub(crate) settings: SizingSettings,
    /// All the tasks that have ended so far.
    pub(crate) completed: u64,
    pub(crate) failed: u64,
    /// Threads that are not free.
    pub(crate) busy: usize,
    /// Threads that would serve a queue, with those that the pool would start for it.
    pub(crate) threads: usize,
    pub(crate) is_paused: bool,
    /// No task is running or queued.
    pub(crate) is_idle: bool,
    /// Jobs that wait for a thread, and not for their lane.
    pub(crate) queued: usize,
    /// A submitter waits for room, and another thread would make some.
    pub(crate) has_blocked: bool,
    /// Another thread would have had work, now or at some time since the last reading.
    pub(crate) has_backlog: bool,
}

impl Scheduler {
    pub(crate) fn read_load(&self) -> Load {
        self.lock(|pool| {
            // Refusals may be rarer than readings. One counts for as long as the next would be refused too.
            let was_full = pool.submit_side.was_full;
            pool.submit_side.was_full &= pool.lacks_threads();
            let (side, settings) = (&pool.worker_side, &pool.submit_side.settings);
            let queued = pool.backlog();
            let has_blocked = pool.submit_side.blocked.first().is_some() && pool.lacks_threads();
            Load {
                settings: settings.sizing(),
                completed: side.completed,
                failed: side.totals.failed,
                busy: side.busy,
                threads: pool.threads().max(settings.eager_threads()).min(settings.max),
                is_paused: side.paused,
                is_idle: !pool.has_work(),
                queued,
                has_blocked,
                has_backlog: queued > 0 || has_blocked || was_full,
            }
        })
    }

    pub(crate) fn backlog(&self) -> usize {
        self.lock(|pool| pool.backlog())
    }

    pub(crate) fn set_limits(&self, limits: Limits, deferred: &mut Deferred) {
        self.lock_deferring(deferred, |pool| pool.set_limits(limits));
    }

    /// Wakes `parker` as soon as the pool has a task and its settings ask for limits. That may be now.
    pub(crate) fn wake_at_next_task(&self, parker: &Arc<Parker>) {
        self.lock(|pool| pool.submit_side.load_watcher = Some(Arc::clone(parker)));
    }
}

impl Locked<'_> {
    /// How many threads may have a task at once.
    #[inline]
    pub(super) fn thread_limit(&self) -> usize {
        let side = &self.worker_side;
        let limit = match side.extra_starts {
            0 => side.thread_limit,
            extra => side.thread_limit.max(side.busy).saturating_add(extra),
        };
        limit.min(self.submit_side.settings.max)
    }

    /// How many ready jobs may wait.
    pub(super) fn queue_limit(&self) -> usize {
        self.submit_side.limits.queue.min(self.submit_side.settings.capacity())
    }

    /// Sets the limits, as far as the settings allow. Those may have changed since the load was read.
    pub(super) fn set_limits(&mut self, wanted: Limits) {
        let settings = self.submit_side.settings.sizing();
        let mut limits = Limits::NONE;
        if settings.auto_size {
            limits.threads = wanted.threads.clamp(settings.min_threads, settings.max_threads);
        }
        if settings.max_wait.is_some() {
            limits.queue = wanted.queue;
        }
        let before = mem::replace(&mut self.submit_side.limits, limits);
        self.worker_side.thread_limit = limits.threads;
        if self.worker_side.queue.ready() == 0 {
            self.worker_side.extra_starts = 0;
        }
        self.events.ready |= limits.threads != before.threads;
        self.events.room |= limits != before;
    }

    /// Whether only the limit of `auto_size` keeps another thread from taking a job.
    pub(super) fn is_held_by_thread_limit(&self) -> bool {
        let side = &self.worker_side;
        !side.paused && side.busy >= side.thread_limit && side.busy < self.submit_side.settings.max
    }

    /// Lets a task start next, and beyond the thread limit, since a worker is waiting for it.
    ///
    /// That worker uses no CPU and no server meanwhile. So twice the limit may have a task. A worker that
    /// is in a subtask itself is not held to that, or a deep chain of them would use up the extra threads.
    pub(super) fn start_beyond_limit(&mut self, task: &Task) {
        let side = &mut *self.worker_side;
        let is_within_twice = side.busy + side.extra_starts < side.thread_limit.saturating_mul(2);
        if (is_within_twice || current::is_subtask())
            && side.queue.raise_to_high(task, &mut self.submit_side.tail)
        {
            side.extra_starts += 1;
            self.events.ready = true;
        }
    }

    /// How many jobs need only a thread, and will not get one at once.
    pub(super) fn backlog(&self) -> usize {
        let free = if self.worker_side.paused { 0 } else { self.free_threads() };
        self.worker_side.queue.ready().saturating_sub(free)
    }

    /// Whether a thread is about to take each ready job.
    pub(super) fn ready_jobs_have_threads(&self) -> bool {
        !self.worker_side.paused && self.backlog() == 0
    }

    /// Whether a new task would find no thread, neither a free one nor a new one.
    pub(super) fn lacks_threads(&self) -> bool {
        let room = self.room();
        room.free_threads == 0 && room.new_threads == 0
    }

    fn has_work(&self) -> bool {
        self.worker_side.running > 0 || self.worker_side.queue.len() > 0
    }

    /// Whether a thread sleeps that the next task must wake. A submit with a permit would not.
    pub(super) fn has_load_watcher(&self) -> bool {
        self.submit_side.load_watcher.is_some() && self.submit_side.settings.sizing().is_on()
    }

    pub(super) fn wake_load_watcher(&mut self) {
        if self.has_load_watcher()
            && self.has_work()
            && let Some(parker) = self.submit_side.load_watcher.take()
        {
            self.deferred.unpark(parker);
        }
    }
}
