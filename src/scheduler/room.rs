//! The arithmetic of the limits: how many more tasks a pool can take, and where they would go.

use crate::queue::Counts;

/// Limits that are tighter than the settings. See `limits.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Limits {
    /// No job starts while this many threads are busy, and no thread starts while this many exist.
    pub(crate) threads: usize,
    /// The pool is full for a task that this many ready jobs would be ahead of. It never removes a job.
    pub(crate) queue: usize,
}

impl Limits {
    pub(crate) const NONE: Self = Self { threads: usize::MAX, queue: usize::MAX };
}

/// Room for new tasks. A task uses one of the three.
///
/// A task is *runnable* if it needs only a thread. One whose lane is busy can use only a slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    /// Threads that would still have no task once every ready job had been taken.
    pub(super) free_threads: usize,
    /// What is left of the queue's capacity.
    pub(super) slots: usize,
    /// Threads that may be started.
    pub(super) new_threads: usize,
}

/// Room that is kept for blocked submitters: one unit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct KeptRoom {
    pub(super) runnable: usize,
    pub(super) not_runnable: usize,
}

impl KeptRoom {
    pub(super) fn of_kind(&mut self, is_runnable: bool) -> &mut usize {
        if is_runnable { &mut self.runnable } else { &mut self.not_runnable }
    }
}

/// How many queued jobs count against the capacity, when `free` threads have no task.
///
/// A ready job that one of those threads is about to take does not count. So a burst that arrives
/// before the threads have woken is not refused.
pub(super) fn slots_in_use(queue: Counts, free: usize) -> usize {
    let free = free.saturating_sub(queue.ready_without_slot);
    queue.waiting_with_slot() + queue.ready_with_slot().saturating_sub(free)
}

impl Room {
    pub(super) const NONE: Self = Self { free_threads: 0, slots: 0, new_threads: 0 };

    pub(super) fn new(queue: Counts, capacity: usize, free: usize, new_threads: usize) -> Self {
        Self {
            free_threads: free.saturating_sub(queue.ready),
            slots: capacity.saturating_sub(slots_in_use(queue, free)),
            new_threads,
        }
    }

    /// What is left once the kept room is taken, in the order in which those submitters would use it.
    pub(super) fn after(mut self, kept: KeptRoom) -> Self {
        self.slots = self.slots.saturating_sub(kept.not_runnable);
        let mut needed = kept.runnable;
        for available in [&mut self.free_threads, &mut self.slots, &mut self.new_threads] {
            let used = needed.min(*available);
            *available -= used;
            needed -= used;
        }
        self
    }

    /// The part that one task can use.
    pub(super) fn for_task(mut self, is_runnable: bool, may_start_thread: bool) -> Self {
        if !is_runnable {
            self.free_threads = 0;
        }
        if !is_runnable || !may_start_thread {
            self.new_threads = 0;
        }
        self
    }

    /// Whether a task can be queued with no new thread.
    pub(super) fn can_queue(self) -> bool {
        self.free_threads > 0 || self.slots > 0
    }

    pub(super) fn is_full(self) -> bool {
        !self.can_queue() && self.new_threads == 0
    }
}
