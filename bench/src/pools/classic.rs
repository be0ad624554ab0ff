//! Crates whose threads share one channel of boxed closures.

use std::time::Duration;

use super::traits::{Pool, PoolWithoutHandles, Task};

pub struct Threadpool(pub threadpool::ThreadPool);

impl PoolWithoutHandles for Threadpool {
    const NAME: &str = "threadpool";

    fn unbounded(threads: usize) -> Self {
        Self(threadpool::ThreadPool::new(threads))
    }

    fn execute(&self, task: impl Task) {
        self.0.execute(task);
    }
}

pub struct RustyPool(rusty_pool::ThreadPool);

impl Pool for RustyPool {
    const NAME: &str = "rusty_pool";
    type Handle = rusty_pool::JoinHandle<u64>;

    fn unbounded(threads: usize) -> Self {
        let keep_alive = Duration::from_secs(60);
        Self(rusty_pool::ThreadPool::new(threads, threads, keep_alive))
    }

    fn execute(&self, task: impl Task) {
        self.0.execute(task);
    }

    fn submit(&self, task: impl Task<u64>) -> Self::Handle {
        self.0.evaluate(task)
    }

    fn join(handle: Self::Handle) -> u64 {
        handle.await_complete()
    }
}
