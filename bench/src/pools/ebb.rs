//! ebbpool, with its defaults but for the threads and the queue.

use ebbpool::{Builder, Queue, TaskHandle};

use super::traits::{BoundedPool, Pool, Task};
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
