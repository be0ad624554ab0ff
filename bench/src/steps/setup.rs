//! Brings a pool into the state in which a measurement starts.

use std::sync::{Arc, Barrier};

use ebbpool::Builder;

use crate::machine::workers;
use crate::pools::{Ebbpool, Pool};
use crate::tally;

/// A new pool with all its threads started, so that no timing includes a spawn.
pub fn started<P: Pool>(new: impl FnOnce(usize) -> P, threads: usize) -> P {
    let (pool, barrier) = (new(threads), Arc::new(Barrier::new(threads)));
    for id in tally::new_ids(threads as u64) {
        let barrier = Arc::clone(&barrier);
        pool.execute(move || {
            barrier.wait();
            tally::record(id);
        });
    }
    tally::wait();
    pool
}

/// A started ebbpool of the usual size, with its default queue of 1,024.
pub fn usual_pool() -> Ebbpool {
    usual_pool_with(|defaults| defaults)
}

pub fn usual_pool_with(settings: impl FnOnce(Builder) -> Builder) -> Ebbpool {
    started(|threads| Ebbpool::with(threads, settings), workers())
}
