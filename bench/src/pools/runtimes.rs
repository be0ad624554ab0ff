//! The pools to which async runtimes send their blocking work.

use futures_lite::future::block_on;

use super::traits::{Pool, Task};

pub struct Tokio(pub tokio::runtime::Runtime);

impl Pool for Tokio {
    const NAME: &str = "tokio";
    type Handle = tokio::task::JoinHandle<u64>;

    fn unbounded(threads: usize) -> Self {
        // This kind of runtime has no threads but the blocking ones.
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.max_blocking_threads(threads);
        Self(builder.build().expect("the runtime starts"))
    }

    fn execute(&self, task: impl Task) {
        self.0.spawn_blocking(task);
    }

    fn submit(&self, task: impl Task<u64>) -> Self::Handle {
        self.0.spawn_blocking(task)
    }

    fn join(handle: Self::Handle) -> u64 {
        block_on(handle).expect("the task runs")
    }
}

/// One pool for the whole process, so a sample can make it only once.
pub struct Blocking;

impl Pool for Blocking {
    const NAME: &str = "blocking";
    type Handle = blocking::Task<u64>;

    fn unbounded(threads: usize) -> Self {
        blocking::set_max_blocking_threads(threads.try_into().expect("at least one thread"));
        Self
    }

    fn execute(&self, task: impl Task) {
        blocking::unblock(task).detach();
    }

    fn submit(&self, task: impl Task<u64>) -> Self::Handle {
        blocking::unblock(task)
    }

    fn join(handle: Self::Handle) -> u64 {
        block_on(handle)
    }
}
