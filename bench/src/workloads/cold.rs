//! Blocking tasks on a new pool, timed from before it is built until its threads have ended.

use std::thread;

use super::work::{SLEEPS, sleep_task};
use crate::pools::{BoundedPool, Channel, Ebbpool, Pool};
use crate::steps::timing::timed;
use crate::tally;
use crate::workload::{EBBPOOL, Sample, Workload};

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("cold-sleeps", "20,000 sleeps of 1 ms on 256 new threads", &["ms"])
            .entry(EBBPOOL, || sleeps(1, || Ebbpool::with_defaults(256), drop))
            .entry(Channel::NAME, || sleeps(1, || Channel::unbounded(256), Channel::finish)),
        Workload::new("cold-submitters", "500 submitters wait for 64 new threads", &["ms"])
            .entry(EBBPOOL, || sleeps(500, || Ebbpool::bounded(64, 100), drop))
            .entry(Channel::NAME, || sleeps(500, || Channel::bounded(64, 100), Channel::finish)),
    ]
}

/// `finish` waits for the tasks and for the pool's threads.
fn sleeps<P: Pool>(submitters: u64, build: fn() -> P, finish: fn(P)) -> Sample {
    let time = timed(|| {
        let pool = build();
        thread::scope(|scope| {
            for _ in 0..submitters {
                let (pool, ids) = (&pool, tally::new_ids(SLEEPS / submitters));
                scope.spawn(move || ids.for_each(|id| pool.execute(move || sleep_task(id))));
            }
        });
        finish(pool);
    });
    vec![time.as_secs_f64() * 1e3]
}
