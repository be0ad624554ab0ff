//! ebbpool, with its defaults but for the threads and the queue.

use ebbpool::{Builder, Queue, TaskHandle};

use super::{BoundedPool, Pool, Task};

pub struct Ebbpool(pub ebbpool::Pool);

impl Ebbpool {
    fn start(threads: usize, queue: Queue) -> Self {
        Self::build(ebbpool::Pool::fixed(threads).queue(queue))
    }

    pub fn build(builder: Builder) -> Self {
        Self(builder.build().expect("the settings are valid"))
    }
}

impl Pool for Ebbpool {
    const NAME: &str = "ebbpool";
    type Handle = TaskHandle<u64>;

    fn unbounded(threads: usize) -> Self {
        Self::start(threads, Queue::Unbounded)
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
        Self::start(threads, Queue::Bounded(capacity))
    }
}
