//! A burst of tasks that block, into a pool whose threads all sleep.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, OnceLock};
use std::time::{Duration, Instant};
use std::{iter, thread};

use crate::pools::Pool;
use crate::quantile::quantile;
use crate::steps::scenario::Scenario;
use crate::tally;
use crate::workload::{Sample, Workload};

const THREADS: usize = 128;
const BURSTS: usize = 9;
/// Time for every worker to fall asleep.
const GAP: Duration = Duration::from_millis(10);

pub fn workloads() -> Vec<Workload> {
    let about = "start 128 blocking tasks on sleeping threads";
    vec![Workload::new("wake-128", about, &["µs a burst"]).unbounded_pools(WakeAll)]
}

/// What the tasks of one burst share.
struct Starts {
    count: AtomicUsize,
    last: OnceLock<Instant>,
    /// Blocks each task until all have started, so that each needs a thread of its own.
    all_started: Barrier,
}

/// The time from the first submit until the last task has started.
fn wake_all(pool: &impl Pool) -> Duration {
    let starts = Arc::new(Starts {
        count: AtomicUsize::new(0),
        last: OnceLock::new(),
        all_started: Barrier::new(THREADS + 1),
    });
    thread::sleep(GAP);
    let first_submit = Instant::now();
    for id in tally::new_ids(THREADS as u64) {
        let starts = Arc::clone(&starts);
        pool.execute(move || {
            if starts.count.fetch_add(1, Ordering::Relaxed) + 1 == THREADS {
                starts.last.get_or_init(Instant::now);
            }
            starts.all_started.wait();
            tally::record(id);
        });
    }
    starts.all_started.wait();
    tally::wait();
    *starts.last.wait() - first_submit
}

#[derive(Clone, Copy)]
struct WakeAll;

impl Scenario for WakeAll {
    fn threads(self) -> usize {
        THREADS
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        let bursts = iter::repeat_with(|| wake_all(pool).as_secs_f64() * 1e6);
        vec![quantile(&mut bursts.take(BURSTS).collect::<Vec<_>>(), 0.5)]
    }

    fn jdk_request(self) -> String {
        format!("wake {BURSTS} {}", GAP.as_nanos())
    }
}
