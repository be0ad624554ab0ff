//! Work-stealing pools.

use super::traits::{PoolWithoutHandles, Task};

pub struct Rayon(pub rayon::ThreadPool);

impl PoolWithoutHandles for Rayon {
    const NAME: &str = "rayon";

    fn unbounded(threads: usize) -> Self {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
        Self(builder.build().expect("the threads start"))
    }

    fn execute(&self, task: impl Task) {
        self.0.spawn(task);
    }
}
