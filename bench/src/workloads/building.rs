//! The whole life of a pool: build it, use each thread once, and drop it.

use std::sync::{Arc, Barrier};

use crate::machine::workers;
use crate::pools::{Channel, Ebbpool, Pool, Rayon, Threadpool, Tokio};
use crate::steps::timing::{SAMPLE_TIME, nanos_per_item, timed, warm_and_repeat};
use crate::workload::{EBBPOOL, Sample, Workload};

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("build-pool", "build a pool, use each thread, and drop it", &["µs a pool"])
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
        for _ in 0..threads {
            let all_running = Arc::clone(&all_running);
            pool.execute(move || _ = all_running.wait());
        }
        all_running.wait();
    };
    let passes = warm_and_repeat(SAMPLE_TIME, || timed(build_use_and_drop));
    vec![nanos_per_item(&passes, 1) / 1e3]
}
