//! Whether ebbpool's cost for an item stays the same at eight times the size.
//!
//! The ratio is about 1 if it does, and about 8 if each item costs a pass over all the others.

use std::time::Duration;

use ebbpool::{CancelOutcome, OnFull};

use super::latency::Asleep;
use crate::pools::{BoundedPool, Ebbpool, KeyedPool, Pool};
use crate::steps::burst::flood_into;
use crate::steps::scenario::Scenario;
use crate::steps::setup::{blocked_pool, default_pool, started};
use crate::steps::tasks::{anonymous, tiny, tiny_with_result};
use crate::steps::timing::{nanos_per_item, timed};
use crate::workload::{EBBPOOL, Workload};
use crate::{heap, tally};

const FACTOR: u64 = 8;

pub fn workloads() -> Vec<Workload> {
    let threads = |name, about, unit, cost: fn(&Ebbpool) -> f64| {
        at_two_sizes(name, about, unit, 250, move |n| {
            cost(&started(Ebbpool::unbounded, n as usize))
        })
    };
    vec![
        per_item("scale-task", "queue n tasks, then run them", 250_000, run_backlog),
        per_item("scale-cancel", "cancel n queued tasks", 50_000, cancel_backlog),
        per_item("scale-async-keys", "n async submitters wait for busy keys", 500, wait_for_keys),
        per_item("scale-discard-oldest", "`DiscardOldest` beside n due tasks", 500, discard_oldest),
        per_item("scale-on-cancel", "n `on_cancel` guards in one task", 500, on_cancel_guards),
        at_two_sizes("scale-map", "the peak heap of a map of n items", "bytes", 50_000, map_peak)
            .untimed(),
        threads("scale-threads", "a flood into n workers", "ns a task", |pool| flood_into(pool)[0]),
        threads("scale-wake", "submit and join, n workers asleep", "µs, p50", |pool| {
            Asleep.measure(pool)[0]
        }),
    ]
}

fn at_two_sizes(
    name: &'static str,
    about: &str,
    unit: &str,
    n: u64,
    cost: impl Fn(u64) -> f64 + Sync + 'static,
) -> Workload {
    let [small, large] = [n, FACTOR * n].map(|size| format!("{unit}, n = {size}"));
    Workload::new(name, about, &[&small, &large, "large/small"]).entry(EBBPOOL, move || {
        let (small, large) = (cost(n), cost(FACTOR * n));
        vec![small, large, large / small]
    })
}

/// `pass` times the handling of a number of items.
fn per_item(name: &'static str, about: &str, n: u64, pass: fn(u64) -> Duration) -> Workload {
    /// A pass of fewer items is too short to time once, so it is repeated.
    const MIN_ITEMS: u64 = 4000;
    at_two_sizes(name, about, "ns an item", n, move |items| {
        let passes: Vec<_> = (0..MIN_ITEMS.div_ceil(items)).map(|_| pass(items)).collect();
        nanos_per_item(&passes, items)
    })
}

fn run_backlog(tasks: u64) -> Duration {
    let (pool, blocked) = blocked_pool(Ebbpool::unbounded);
    timed(|| {
        tally::new_ids(tasks).for_each(|id| pool.execute(tiny(id)));
        blocked.release();
    })
}

fn cancel_backlog(tasks: u64) -> Duration {
    let (pool, blocked) = blocked_pool(Ebbpool::unbounded);
    let submit = |_| pool.submit(tiny_with_result(tally::ANONYMOUS));
    let handles: Vec<_> = (0..tasks).map(submit).collect();
    // From the middle outwards, where a search from either end of the queue would cost the most.
    let (older, newer) = handles.split_at(handles.len() / 2);
    let time = timed(|| {
        for (older, newer) in older.iter().rev().zip(newer) {
            assert_eq!(older.cancel(), CancelOutcome::Removed);
            assert_eq!(newer.cancel(), CancelOutcome::Removed);
        }
    });
    blocked.release();
    time
}

/// The queue is full, with one task for each key. An async submitter then waits with a second task
/// for each key. The time runs from the first of those submits until every task has run.
fn wait_for_keys(keys: u64) -> Duration {
    let (pool, blocked) = blocked_pool(|threads| Ebbpool::bounded(threads, keys as usize));
    for (key, id) in (0..keys).zip(tally::new_ids(keys)) {
        pool.execute_with_key(key, tiny(id));
    }
    let runtime = tokio::runtime::Builder::new_current_thread().build().expect("it starts");
    let spawn_submitter = |(key, id)| {
        let pool = pool.0.share();
        runtime.spawn(async move {
            _ = pool.task().key(key).submit_async(tiny(id)).await.expect("the pool is running");
        })
    };
    timed(|| {
        let submitters: Vec<_> = (0..keys).zip(tally::new_ids(keys)).map(spawn_submitter).collect();
        runtime.block_on(async {
            while pool.0.stats().blocked < submitters.len() {
                tokio::task::yield_now().await;
            }
            blocked.unblock();
            for submitter in submitters {
                submitter.await.expect("the submitter ends");
            }
        });
        tally::wait();
    })
}

/// Each submit must find the oldest plain task, which is behind all the due ones.
fn discard_oldest(due: u64) -> Duration {
    const CAPACITY: u64 = 16;
    let (pool, blocked) = blocked_pool(|threads| Ebbpool::bounded(threads, CAPACITY as usize));
    pool.0.set_on_full(OnFull::DiscardOldest).expect("the policy suits a bounded queue");
    for id in tally::new_ids(due) {
        pool.0.task().delay(Duration::ZERO).execute(tiny(id)).expect("there is room for the timer");
    }
    let submit = |tasks| (0..tasks).for_each(|_| pool.execute(anonymous()));
    submit(CAPACITY);
    let time = timed(|| submit(due));
    tally::expect_anonymous(CAPACITY);
    blocked.release();
    time
}

/// Makes the guards, then drops them, oldest first.
fn on_cancel_guards(guards: u64) -> Duration {
    let Ebbpool(pool) = default_pool();
    let make = move || (0..guards).map(|_| ebbpool::on_cancel(anonymous())).collect::<Vec<_>>();
    let task = pool.submit(move || timed(|| drop(make()))).expect("the pool is running");
    task.join().expect("the task runs")
}

fn map_peak(items: u64) -> f64 {
    let Ebbpool(pool) = default_pool();
    let ids = tally::new_ids(items);
    heap::peak_during(|| {
        let results = pool.map(ids.clone(), tally::record);
        assert!(results.map(|result| result.expect("the task runs")).eq(ids));
    })
}
