//! Steps that several workloads take. `Bench.java` has the same ones.

use std::ops::Range;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use super::scaled;
use crate::pools::{Ebbpool, Pool, Task};
use crate::tally;

/// The usual task. It captures 16 bytes, and uses them all.
pub fn tiny(id: u64) -> impl Task {
    let task = tiny_with_result(id);
    move || _ = task()
}

/// The same, returning its id.
pub fn tiny_with_result(id: u64) -> impl Task<u64> {
    let words = [id; 2];
    move || tally::record(words[0] & words[1])
}

/// A new pool with all its threads started, so that no timing includes a spawn.
pub fn started<P: Pool>(new: impl FnOnce(usize) -> P, threads: usize) -> P {
    let pool = new(threads);
    Held::new(&pool, threads).release();
    pool
}

/// Keeps every thread of a pool busy, so that tasks pile up in its queue.
#[must_use]
pub struct Held(Arc<Barrier>);

impl Held {
    pub fn new(pool: &impl Pool, threads: usize) -> Self {
        let barrier = Arc::new(Barrier::new(threads + 1));
        for id in tally::draw(threads as u64) {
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

    /// Lets the threads go, and waits until they have run everything.
    pub fn release(self) {
        self.0.wait();
        tally::wait();
    }
}

/// A pool of the usual size, with every thread held.
pub fn held_pool() -> (Ebbpool, Held) {
    let pool = Ebbpool::unbounded(scaled(2));
    let held = Held::new(&pool, scaled(2));
    (pool, held)
}

/// The time from the first submit until the last task has run. The caller is one of the producers.
pub fn burst<T: Task>(
    pool: &impl Pool,
    producers: u64,
    ids: Range<u64>,
    task: impl Fn(u64) -> T + Sync,
) -> Duration {
    let ready = Barrier::new(producers as usize);
    let boundary = |producer| ids.start + (ids.end - ids.start) * producer / producers;
    let produce = |producer| {
        ready.wait();
        let start = Instant::now();
        for id in boundary(producer)..boundary(producer + 1) {
            pool.execute(task(id));
        }
        start
    };
    let start = thread::scope(|scope| {
        let spawn = |producer| scope.spawn(move || produce(producer));
        let others: Vec<_> = (1..producers).map(spawn).collect();
        let mine = produce(0);
        let theirs = others.into_iter().map(|other| other.join().unwrap());
        theirs.fold(mine, Instant::min)
    });
    tally::wait();
    start.elapsed()
}

/// Repeats a timed pass until the times add up to `span`, so that a fast pool is watched for as
/// long as a slow one.
pub fn repeat_for(span: Duration, mut pass: impl FnMut() -> Duration) -> Vec<Duration> {
    let (mut times, mut total) = (Vec::new(), Duration::ZERO);
    while total < span {
        let time = pass();
        total += time;
        times.push(time);
    }
    times
}

/// The mean cost of a task, over passes of that many tasks each.
pub fn nanos_per_task(passes: &[Duration], tasks: u64) -> f64 {
    passes.iter().sum::<Duration>().as_nanos() as f64 / (passes.len() as u64 * tasks) as f64
}
