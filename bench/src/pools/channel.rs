//! The pool that people write for themselves, from a crossbeam channel.

use std::thread;

use crossbeam_channel::{Receiver, Sender};

use super::traits::{BoundedPool, PoolWithoutHandles, Task};

type Job = Box<dyn FnOnce() + Send>;

/// Threads that share one channel of boxed closures. They do not even catch a panic.
pub struct Channel(Sender<Job>);

impl Channel {
    fn start(threads: usize, (sender, receiver): (Sender<Job>, Receiver<Job>)) -> Self {
        for jobs in vec![receiver; threads] {
            thread::spawn(move || jobs.into_iter().for_each(|job| job()));
        }
        Self(sender)
    }
}

impl PoolWithoutHandles for Channel {
    const NAME: &str = "channel";

    fn unbounded(threads: usize) -> Self {
        Self::start(threads, crossbeam_channel::unbounded())
    }

    fn execute(&self, task: impl Task) {
        self.0.send(Box::new(task)).expect("the channel is open");
    }
}

impl BoundedPool for Channel {
    fn bounded(threads: usize, capacity: usize) -> Self {
        Self::start(threads, crossbeam_channel::bounded(capacity))
    }
}
