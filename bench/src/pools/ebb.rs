//! ebbpool, with its defaults but for the threads and the queue.

use std::time::Duration;

use ebbpool::{Builder, CancelOutcome, Queue, TaskHandle};

use super::traits::{BoundedPool, KeyedPool, Pool, Scheduler, Task};
use crate::workload::EBBPOOL;

pub struct Ebbpool(pub ebbpool::Pool);

impl Ebbpool {
    /// With the default queue too, which is bounded.
    pub fn with_defaults(threads: usize) -> Self {
        Self::with(threads, |defaults| defaults)
    }

    pub fn with(threads: usize, settings: impl FnOnce(Builder) -> Builder) -> Self {
        Self(settings(ebbpool::Pool::fixed(threads)).build().expect("the settings are valid"))
    }
}

impl Pool for Ebbpool {
    const NAME: &str = EBBPOOL;
    type Handle = TaskHandle<u64>;

    fn unbounded(threads: usize) -> Self {
        Self::with(threads, |pool| pool.queue(Queue::Unbounded))
    }

    fn execute(&self, task: impl Task) {
        self.0.execute(task).expect("the pool is running");
    }

    fn submit(&self, task: impl Task<u64>) -> Self::Handle {
        self.0.submit(task).expect("the pool is running")
    }

    fn join(handle: Self::Handle) -> u64 {
        handle.join().expect("the task runs")
    }
}

impl BoundedPool for Ebbpool {
    fn bounded(threads: usize, capacity: usize) -> Self {
        Self::with(threads, |pool| pool.queue(Queue::Bounded(capacity)))
    }
}

impl KeyedPool for Ebbpool {
    fn execute_with_key(&self, key: u64, task: impl Task) {
        self.0.task().key(key).execute(task).expect("the pool is running");
    }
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
