//! The whole life of a pool: build it, use each thread once, drop it, and see its threads end.

use std::cell::Cell;
use std::sync::{Arc, Barrier};

use crossbeam_utils::sync::WaitGroup;

use crate::machine::workers;
use crate::pools::{Channel, Ebbpool, Pool, Rayon, Threadpool, Tokio};
use crate::steps::timing::{SAMPLE_TIME, nanos_per_item, timed, warm_and_repeat};
use crate::workload::{EBBPOOL, Sample, Workload};

thread_local! {
    /// Dropped as its thread ends.
    static ALIVE: Cell<Option<WaitGroup>> = const { Cell::new(None) };
}

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("build-pool", "build a pool, use each thread, and end it", &["µs a pool"])
            .entry(EBBPOOL, || measure(Ebbpool::with_defaults))
            .entry(Channel::NAME, || measure(Channel::unbounded))
            .entry(Threadpool::NAME, || measure(Threadpool::unbounded))
            .entry(Rayon::NAME, || measure(Rayon::unbounded))
            .entry(Tokio::NAME, || measure(Tokio::unbounded)),
    ]
}

fn measure<P: Pool>(new: fn(usize) -> P) -> Sample {
    let threads = workers();
    let build_use_and_drop = || {
        let pool = new(threads);
        // This makes a pool that starts threads on demand start them all. It also shows that each
        // task ran: the tally is not used, since it would grow with every new thread.
        let all_running = Arc::new(Barrier::new(threads + 1));
        let alive = WaitGroup::new();
        for _ in 0..threads {
            let (all_running, alive) = (Arc::clone(&all_running), alive.clone());
            pool.execute(move || {
                ALIVE.set(Some(alive));
                all_running.wait();
            });
        }
        all_running.wait();
        drop(pool);
        // Only some pools wait for their threads as they are dropped.
        alive.wait();
    };
    let passes = warm_and_repeat(SAMPLE_TIME, || timed(build_use_and_drop));
    vec![nanos_per_item(&passes, 1) / 1e3]
}
