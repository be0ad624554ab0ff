//! Pools in a known state, and short ways to read them.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use ebbpool::{
    Builder, Config, JoinError, JoinErrorKind, OnFull, Pool, Queue, RunningTask, SharedPool,
    SubmitError, SubmitErrorKind,
};

use super::{Gate, blocked, stays, until};

pub fn sized(core: usize, max: usize, queue: Queue) -> Builder {
    Pool::builder().core_threads(core).max_threads(max).queue(queue)
}

/// One thread, and a queue of one.
pub fn tiny(on_full: OnFull) -> Builder {
    sized(1, 1, Queue::Bounded(1)).on_full(on_full)
}

pub fn every_policy() -> [OnFull; 6] {
    use OnFull::*;
    [Block, Reject, CallerRuns, Discard, DiscardOldest, OnFull::custom(drop)]
}

/// Keeps `threads` of the pool's threads busy until the gate opens.
#[track_caller]
pub fn occupy(pool: &Pool, threads: usize) -> Gate {
    let gate = Gate::new();
    for busy in 1..=threads {
        pool.try_execute(gate.hold()).unwrap();
        gate.reached_by(busy);
    }
    gate
}

/// Keeps a key, and one thread, busy until the gate opens.
#[track_caller]
pub fn occupy_key(pool: &Pool, key: impl Hash + Eq + Send + 'static) -> Gate {
    let gate = Gate::new();
    pool.task().key(key).try_execute(gate.hold()).unwrap();
    gate.reached_by(1);
    gate
}

/// Fills a [`tiny`] pool: its thread waits at the gate, and an empty task is queued.
#[track_caller]
pub fn fill(pool: &Pool) -> Gate {
    let gate = occupy(pool, 1);
    pool.try_execute(|| ()).unwrap();
    gate
}

/// Submits on another thread, and returns once the pool counts that thread as a blocked submitter.
#[track_caller]
pub fn blocked_submitter<T: Send + 'static>(
    pool: &Pool,
    submit: impl FnOnce(SharedPool) -> T + Send + 'static,
) -> JoinHandle<T> {
    let (before, shared) = (pool.stats().blocked, pool.share());
    let submitter = blocked(move || submit(shared));
    until("the submitter waits for room", || pool.stats().blocked == before + 1);
    submitter
}

/// Waits until a drop or a `close` has begun. Until then it may add empty tasks.
#[track_caller]
pub fn until_outsiders_are_refused(pool: &SharedPool) {
    until("outsiders are refused", || {
        pool.try_execute(|| ()).is_err_and(|error| error.kind() == SubmitErrorKind::Shutdown)
    });
}

/// What the pool's first thread is running.
#[track_caller]
pub fn running_task(pool: &Pool) -> RunningTask {
    pool.snapshot().threads.remove(0).task.expect("the thread has no task")
}

/// A `Config` with only the keys that `set` gives it.
pub fn config_with(set: impl FnOnce(&mut Config)) -> Config {
    let mut config = Config::default();
    set(&mut config);
    config
}

/// Waits for the pool to have `count` threads, and checks that it keeps them.
#[track_caller]
pub fn settles_at(pool: &Pool, count: usize) {
    let what = format!("the pool has {count} threads");
    until(&what, || pool.stats().threads == count);
    stays(&what, || pool.stats().threads == count);
}

/// The pool's threads, and its queued tasks.
pub fn shape(pool: &Pool) -> (usize, usize) {
    let stats = pool.stats();
    (stats.threads, stats.queued)
}

#[track_caller]
pub fn still_works(pool: &Pool) {
    assert_eq!(pool.submit_timeout(super::HOUR, || 7).unwrap().join().unwrap(), 7);
}

#[track_caller]
pub fn refusal<T, F>(result: Result<T, SubmitError<F>>) -> SubmitErrorKind {
    result.err().expect("the task was accepted").kind()
}

#[track_caller]
pub fn failure<T>(result: Result<T, JoinError>) -> JoinErrorKind {
    result.err().expect("the task succeeded").kind()
}

/// Results in a form that can be compared.
pub fn outcomes<T>(results: Vec<Result<T, JoinError>>) -> Vec<Result<T, JoinErrorKind>> {
    results.into_iter().map(|result| result.map_err(|error| error.kind())).collect()
}

/// The running totals of `Stats`, which a test can write down whole.
#[derive(Debug, PartialEq)]
pub struct Totals {
    pub completed: u64,
    pub rejected: u64,
    pub panicked: u64,
    pub cancelled: u64,
    pub discarded: u64,
    pub ran_on_caller: u64,
}

pub const NONE: Totals =
    Totals { completed: 0, rejected: 0, panicked: 0, cancelled: 0, discarded: 0, ran_on_caller: 0 };

pub fn totals(pool: &Pool) -> Totals {
    let ebbpool::Stats {
        completed, rejected, panicked, cancelled, discarded, ran_on_caller, ..
    } = pool.stats();
    Totals { completed, rejected, panicked, cancelled, discarded, ran_on_caller }
}

/// Lets a hook call the pool that it is being built into.
#[derive(Clone, Default)]
pub struct OwnPool(Arc<OnceLock<SharedPool>>);

impl OwnPool {
    pub fn get(&self) -> &SharedPool {
        self.0.get().expect("the pool is built")
    }

    pub fn build(configure: impl FnOnce(OwnPool) -> Builder) -> Pool {
        let own = OwnPool::default();
        let pool = configure(own.clone()).build().unwrap();
        own.0.set(pool.share()).unwrap();
        pool
    }
}

/// One thread and several, each with a hand-off, a short queue and a long one.
pub fn every_shape() -> [Builder; 6] {
    [
        Pool::single().queue(Queue::HandOff),
        Pool::single().queue(Queue::Bounded(1)),
        Pool::single(),
        Pool::cached(3),
        sized(1, 3, Queue::Bounded(2)),
        Pool::fixed(3).queue(Queue::Unbounded),
    ]
}

/// Every pair that can be built: a hand-off refuses `DiscardOldest`.
pub fn every_shape_and_policy() -> impl Iterator<Item = (OnFull, Pool)> {
    every_policy().into_iter().flat_map(|policy| {
        let build = |builder: Builder| builder.on_full(policy.clone()).build();
        every_shape()
            .map(build)
            .map(|pool| Some((policy.clone(), pool.ok()?)))
            .into_iter()
            .flatten()
    })
}

/// A task that waits at the gate and then for its cancel signal. It returns whether that came.
pub fn awaiting_signal(gate: &Gate) -> impl Fn() -> bool + Clone + Send + Sync + use<> {
    let hold = gate.hold();
    move || {
        hold();
        gets_signal()
    }
}

/// Sleeps until the cancel signal comes, and returns whether it did.
pub fn gets_signal() -> bool {
    ebbpool::sleep(super::PATIENCE).is_err()
}
