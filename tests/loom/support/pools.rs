//! Pools in a known state, and short ways to read them.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use ebbpool::{
    Builder, JoinError, JoinErrorKind, Pool, Queue, SharedPool, SubmitError, SubmitErrorKind,
};
use loom::thread::JoinHandle;

use super::{Gate, set_up, spawn};

/// A wait that may time out at any point.
pub const BRIEF: Duration = Duration::from_millis(10);
/// A wait that never times out.
pub const HOUR: Duration = Duration::from_secs(3600);

/// One thread, and a queue of `capacity`.
pub fn single(capacity: usize) -> Builder {
    Pool::single().queue(Queue::Bounded(capacity))
}

/// A pool with no thread yet.
pub fn cold(builder: Builder) -> Pool {
    set_up(|| builder.build().unwrap())
}

/// A pool whose core threads are all asleep.
pub fn asleep(builder: Builder) -> Pool {
    let pool = cold(builder);
    set_up(|| pool.prestart());
    pool
}

/// A pool with one thread, which has a task that waits at the gate.
pub fn busy(builder: Builder) -> (Pool, Gate) {
    let (pool, gate) = (cold(builder), Gate::new());
    set_up(|| pool.execute(gate.hold()).unwrap());
    (pool, gate)
}

/// A [`busy`] pool whose queue of one is full.
pub fn full() -> (Pool, Gate) {
    let (pool, gate) = busy(single(1));
    set_up(|| pool.execute(|| ()).unwrap());
    (pool, gate)
}

/// Starts the pool's timer, and leaves it asleep.
pub fn timed(pool: Pool) -> Pool {
    set_up(|| pool.task().delay(HOUR).submit(|| ()).unwrap().cancel());
    pool
}

/// Calls the pool from a new thread.
pub fn beside<T: 'static>(
    pool: &SharedPool,
    call: impl FnOnce(&SharedPool) -> T + 'static,
) -> JoinHandle<T> {
    let pool = pool.share();
    spawn(move || call(&pool))
}

/// Runs two tasks, the first of which waits for the second. It hangs unless each gets a thread.
pub fn needs_two_threads(pool: &SharedPool) {
    let gate = Gate::new();
    let first = pool.submit(gate.hold()).unwrap();
    pool.execute(gate.opener()).unwrap();
    first.join().unwrap();
}

pub fn answer<T, F>(result: Result<T, SubmitError<F>>) -> Result<T, SubmitErrorKind> {
    result.map_err(|error| error.kind())
}

pub fn outcome<T>(result: Result<T, JoinError>) -> Result<T, JoinErrorKind> {
    result.map_err(|error| error.kind())
}

/// The thread starts with these numbers fail. Numbers count from 0.
pub fn failing(builder: Builder, failures: Range<usize>) -> Builder {
    let attempts = AtomicUsize::new(0);
    builder.thread_factory(move |worker| {
        if failures.contains(&attempts.fetch_add(1, Ordering::Relaxed)) {
            return Err(io::Error::other("no thread to be had"));
        }
        Ok(spawn(|| worker.run()))
    })
}
