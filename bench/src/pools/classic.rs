//! Pools whose threads share one channel of boxed closures.

use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::{BoundedPool, Pool, PoolWithoutHandles, Task};

type Job = Box<dyn FnOnce() + Send>;

/// The pool that people write for themselves. It does not even catch a panic.
pub struct Crossbeam(Sender<Job>);

impl Crossbeam {
    fn start(threads: usize, (sender, receiver): (Sender<Job>, Receiver<Job>)) -> Self {
        for _ in 0..threads {
            let jobs = receiver.clone();
            thread::spawn(move || jobs.into_iter().for_each(|job| job()));
        }
        Self(sender)
    }
}

impl PoolWithoutHandles for Crossbeam {
    const NAME: &str = "crossbeam";

    fn unbounded(threads: usize) -> Self {
        Self::start(threads, crossbeam_channel::unbounded())
    }

    fn execute(&self, task: impl Task) {
        self.0.send(Box::new(task)).expect("the workers live");
    }
}

impl BoundedPool for Crossbeam {
    fn bounded(threads: usize, capacity: usize) -> Self {
        Self::start(threads, crossbeam_channel::bounded(capacity))
    }
}

pub struct Threadpool(threadpool::ThreadPool);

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
