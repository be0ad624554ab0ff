//! A worker that waits for its own pool from a hook.
//!
//! Such a worker has no task, so the pool counts it as free. But it takes no job until its wait ends.
//! If a joiner left a job to it, each could wait for the other.

use super::current::WorkerState;

/// While this lives, no joiner leaves a job to the current thread.
pub(crate) struct WaitInHook<'a>(&'a WorkerState);

impl<'a> WaitInHook<'a> {
    /// It is `None` if this worker has a task, or is in such a wait already.
    #[inline]
    pub(crate) fn begin(me: &'a WorkerState) -> Option<Self> {
        if me.tasks.get() > 0 || me.is_waiting_in_hook.replace(true) {
            return None;
        }
        me.owner.count_wait_in_hook(true);
        Some(Self(me))
    }
}

impl Drop for WaitInHook<'_> {
    fn drop(&mut self) {
        self.0.is_waiting_in_hook.set(false);
        self.0.owner.count_wait_in_hook(false);
    }
}
