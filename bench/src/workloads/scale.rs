//! Whether ebbpool's costs stay flat at ten times the size.

use std::time::Instant;

use ebbpool::CancelOutcome;

use super::flood::Flood;
use super::latency::Asleep;
use super::steps::{held_pool, nanos_per_task, started, tiny, tiny_with_result};
use super::{Scenario, Workload, scaled};
use crate::pools::{Ebbpool, Pool};
use crate::target::Target::AtMost;
use crate::{heap, tally};

/// The most that a cost may grow and still count as flat. One in step with the size grows tenfold.
const FLAT: f64 = 1.5;

pub fn workloads() -> Vec<Workload> {
    let queued = |name, about, cost| {
        let units = ["ns, 1 million queued", "ns, 10 million queued"];
        tenfold(Workload::new(name, about), units, 1_000_000, cost)
    };
    let threads = |name, about, units, cost| tenfold(Workload::new(name, about), units, 200, cost);
    vec![
        queued("scale-task", "queue a backlog, then run it", task_in_backlog),
        queued("scale-cancel", "cancel a backlog", cancel_in_backlog),
        tenfold(
            Workload::new("scale-map", "the peak heap of a map").rounds_at_most(1),
            ["bytes, 1 million items", "bytes, 10 million items"],
            1_000_000,
            peak_of_map,
        ),
        threads(
            "scale-threads",
            "a flood into a pool of many threads",
            ["ns a task, 200 threads", "ns a task, 2,000 threads"],
            task_among_threads,
        ),
        threads(
            "scale-wake",
            "one submit and join, many workers asleep",
            ["µs, p50, 200 threads", "µs, p50, 2,000 threads"],
            wake_among_threads,
        ),
    ]
}

fn tenfold(
    workload: Workload,
    [small, large]: [&'static str; 2],
    size: usize,
    cost: fn(usize) -> f64,
) -> Workload {
    workload.metric(small, &[]).metric(large, &[]).metric("large/small", &[AtMost(FLAT)]).entry(
        Ebbpool::NAME,
        move || {
            let (small, large) = (cost(size), cost(10 * size));
            vec![small, large, large / small]
        },
    )
}

fn task_in_backlog(tasks: usize) -> f64 {
    let (pool, held) = held_pool();
    let start = Instant::now();
    for id in tally::draw(tasks as u64) {
        pool.execute(tiny(id));
    }
    held.release();
    nanos_per_task(&[start.elapsed()], tasks as u64)
}

fn cancel_in_backlog(tasks: usize) -> f64 {
    let (pool, held) = held_pool();
    // No id is drawn for these, so the check fails if one runs.
    let submit = |_| pool.submit(tiny_with_result(tally::ANONYMOUS));
    let handles: Vec<_> = (0..tasks).map(submit).collect();
    // From the middle outwards, where a search from either end of the queue would cost the most.
    let (older, newer) = handles.split_at(tasks / 2);
    let start = Instant::now();
    for (older, newer) in older.iter().rev().zip(newer) {
        assert_eq!(older.cancel(), CancelOutcome::Removed);
        assert_eq!(newer.cancel(), CancelOutcome::Removed);
    }
    let time = start.elapsed();
    held.release();
    nanos_per_task(&[time], tasks as u64)
}

fn peak_of_map(items: usize) -> f64 {
    let pool = started(Ebbpool::unbounded, scaled(2));
    let ids = tally::draw(items as u64);
    heap::peak_during(|| {
        let results = pool.0.map(ids.clone(), tally::record);
        assert!(results.map(|result| result.expect("the task runs")).eq(ids));
    })
}

fn task_among_threads(threads: usize) -> f64 {
    Flood::new(1, threads).measure(&started(Ebbpool::unbounded, threads))[0]
}

fn wake_among_threads(threads: usize) -> f64 {
    Asleep.measure(&started(Ebbpool::unbounded, threads))[0]
}
