//! The `scheduled-thread-pool` crate.

use std::time::Duration;

use scheduled_thread_pool::{JobHandle, ScheduledThreadPool};

use super::traits::{PoolWithoutHandles, Scheduler, Task};

impl PoolWithoutHandles for ScheduledThreadPool {
    const NAME: &str = "scheduled-thread-pool";

    fn unbounded(threads: usize) -> Self {
        Self::new(threads)
    }

    fn execute(&self, task: impl Task) {
        ScheduledThreadPool::execute(self, task);
    }
}

impl Scheduler for ScheduledThreadPool {
    type Timer = JobHandle;

    fn schedule(&self, delay: Duration, task: impl Task) -> Self::Timer {
        self.execute_after(delay, task)
    }

    /// This only sets a flag: the task keeps its memory until it is due.
    fn cancel(timer: Self::Timer) {
        timer.cancel();
    }
}
