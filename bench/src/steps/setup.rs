//! Brings a pool into the state in which a measurement starts.

use std::sync::{Arc, Barrier};

use ebbpool::{Builder, Queue};

use crate::machine::workers;
use crate::pools::{Ebbpool, Pool};
use crate::tally;

/// A new pool with all its threads started, so that no timing includes a spawn.
pub fn started<P: Pool>(new: impl FnOnce(usize) -> P, threads: usize) -> P {
    let pool = new(threads);
    BlockedWorkers::new(&pool, threads).release();
    pool
}

/// A started pool of the usual size, with an unbounded queue.
pub fn usual_pool<P: Pool>() -> P {
    started(P::unbounded, workers())
}

/// The same for ebbpool, with further settings.
pub fn usual_pool_with(settings: impl FnOnce(Builder) -> Builder) -> Ebbpool {
    let unbounded = |pool: Builder| settings(pool.queue(Queue::Unbounded));
    started(|threads| Ebbpool::with(threads, unbounded), workers())
}

/// A started ebbpool of the usual size, with every other setting at its default.
pub fn default_pool() -> Ebbpool {
    started(Ebbpool::with_defaults, workers())
}

/// A pool of the usual size, with every worker blocked.
pub fn blocked_pool<P: Pool>(new: impl FnOnce(usize) -> P) -> (P, BlockedWorkers) {
    let pool = new(workers());
    let blocked = BlockedWorkers::new(&pool, workers());
    (pool, blocked)
}

/// Blocks every thread of a pool, so that tasks stay in its queue.
#[must_use]
pub struct BlockedWorkers(Arc<Barrier>);

impl BlockedWorkers {
    pub fn new(pool: &impl Pool, threads: usize) -> Self {
        let barrier = Arc::new(Barrier::new(threads + 1));
        for id in tally::new_ids(threads as u64) {
            let barrier = Arc::clone(&barrier);
            pool.execute(move || {
                barrier.wait();
                barrier.wait();
                tally::record(id);
            });
        }
        barrier.wait();
        Self(barrier)
    }

    /// Lets the threads go on.
    pub fn unblock(self) {
        self.0.wait();
    }

    /// Lets the threads go on, and waits until every expected task has run.
    pub fn release(self) {
        self.unblock();
        tally::wait();
    }
}
