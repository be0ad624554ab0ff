//! The pools that people write for themselves, from crossbeam's channels.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender};

use super::traits::{BoundedPool, KeyedPool, PoolWithoutHandles, Task};

type Job = Box<dyn FnOnce() + Send>;

/// Threads that share one channel of boxed closures. They do not even catch a panic.
pub struct Channel {
    pub sender: Sender<Job>,
    pub receiver: Receiver<Job>,
    threads: Vec<JoinHandle<()>>,
}

impl Channel {
    fn start(threads: usize, (sender, receiver): (Sender<Job>, Receiver<Job>)) -> Self {
        let start = |_| {
            let jobs = receiver.clone();
            thread::spawn(move || jobs.into_iter().for_each(|job| job()))
        };
        let threads = (0..threads).map(start).collect();
        Self { sender, receiver, threads }
    }

    /// Waits for the tasks, and joins the threads.
    pub fn finish(self) {
        drop(self.sender);
        self.threads.into_iter().for_each(|thread| thread.join().expect("no task panics"));
    }
}

impl PoolWithoutHandles for Channel {
    const NAME: &str = "channel";

    fn unbounded(threads: usize) -> Self {
        Self::start(threads, crossbeam_channel::unbounded())
    }

    fn execute(&self, task: impl Task) {
        self.sender.send(Box::new(task)).expect("the channel is open");
    }
}

impl BoundedPool for Channel {
    fn bounded(threads: usize, capacity: usize) -> Self {
        Self::start(threads, crossbeam_channel::bounded(capacity))
    }
}

/// A channel for each thread, chosen by the hash of the key. That keeps the tasks of a key in
/// order, but a slow task also delays every other key of its thread.
pub struct ChannelByHash {
    channels: Vec<Channel>,
    tasks_without_key: AtomicUsize,
}

impl ChannelByHash {
    fn execute_on(&self, number: usize, task: impl Task) {
        self.channels[number % self.channels.len()].execute(task);
    }
}

impl PoolWithoutHandles for ChannelByHash {
    const NAME: &str = "channel-by-hash";

    fn unbounded(threads: usize) -> Self {
        let channels = (0..threads).map(|_| Channel::unbounded(1)).collect();
        Self { channels, tasks_without_key: AtomicUsize::new(0) }
    }

    /// Tasks without a key go to each thread in turn.
    fn execute(&self, task: impl Task) {
        self.execute_on(self.tasks_without_key.fetch_add(1, Ordering::Relaxed), task);
    }
}

impl KeyedPool for ChannelByHash {
    fn execute_with_key(&self, key: u64, task: impl Task) {
        // One multiplication, as in ebbpool's hasher. The standard library's is slower.
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        self.execute_on(hash as usize, task);
    }
}
