//! Pools that can run a task after a delay.

use std::time::Duration;

use ebbpool::{CancelOutcome, TaskHandle};
use scheduled_thread_pool::{JobHandle, ScheduledThreadPool};

use super::{Ebbpool, PoolWithoutHandles, Task};

pub trait Scheduler: super::Pool {
    type Timer;

    fn schedule(&self, delay: Duration, task: impl Task) -> Self::Timer;
    /// Cancels a timer that is not yet due.
    fn cancel(timer: Self::Timer);
}

impl Scheduler for Ebbpool {
    type Timer = TaskHandle<()>;

    fn schedule(&self, delay: Duration, task: impl Task) -> Self::Timer {
        self.0.task().delay(delay).submit(task).expect("there is room for the timer")
    }

    fn cancel(timer: Self::Timer) {
        assert_eq!(timer.cancel(), CancelOutcome::Removed);
    }
}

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
