//! Tasks that submit subtasks to their own pool, and join them.

use std::ops::Range;

use ebbpool::SharedPool;
use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

use crate::jvm;
use crate::machine::workers;
use crate::pools::{Pool, Rayon};
use crate::steps::setup::{default_pool, usual_pool};
use crate::steps::tasks::tiny_with_result;
use crate::steps::timing::{SAMPLE_TIME, cost_per_task};
use crate::tally;
use crate::workload::{EBBPOOL, Sample, Workload};

const TASKS: u64 = 1000;

pub fn workloads() -> Vec<Workload> {
    let workload = |name, about, ours, rayons, method: &str| {
        let request = format!("{method} {TASKS} {}", SAMPLE_TIME.as_nanos());
        Workload::per_task(name, about)
            .entry(EBBPOOL, move || in_ebbpool(ours))
            .entry(Rayon::NAME, move || in_rayon(rayons))
            .jdk_entries(&[jvm::FORK_JOIN], workers(), 0, &request)
    };
    vec![
        workload("subtasks-flat", "a task joins 1,000 subtasks", flat, flat_in_rayon, "flat"),
        workload("subtasks-tree", "tasks split in two and join", tree, tree_in_rayon, "tree"),
    ]
}

/// Runs `sum` as a task. It must record each id, and add them up.
fn in_ebbpool(sum: fn(&SharedPool, Range<u64>) -> u64) -> Sample {
    let pool = default_pool();
    cost_per_task(TASKS, |ids| {
        let (shared, expected) = (pool.0.share(), ids.clone().sum::<u64>());
        assert_eq!(pool.call(move || sum(&shared, ids)), expected);
    })
}

fn in_rayon(sum: fn(Range<u64>) -> u64) -> Sample {
    let Rayon(pool) = usual_pool();
    cost_per_task(TASKS, |ids| assert_eq!(pool.install(|| sum(ids.clone())), ids.sum::<u64>()))
}

fn flat(pool: &SharedPool, ids: Range<u64>) -> u64 {
    let submit = |id| pool.submit(tiny_with_result(id)).expect("the pool is running");
    let handles: Vec<_> = ids.map(submit).collect();
    handles.into_iter().map(|handle| handle.join().expect("the task runs")).sum()
}

/// rayon has no handles. This is its way to get a result from each of many small jobs.
fn flat_in_rayon(ids: Range<u64>) -> u64 {
    let offsets = (0..(ids.end - ids.start) as usize).into_par_iter().with_max_len(1);
    offsets.map(|offset| tally::record(ids.start + offset as u64)).sum()
}

/// `None` for a single id.
fn halves(ids: &Range<u64>) -> Option<[Range<u64>; 2]> {
    let middle = ids.start.midpoint(ids.end);
    (middle > ids.start).then_some([ids.start..middle, middle..ids.end])
}

fn tree(pool: &SharedPool, ids: Range<u64>) -> u64 {
    let Some([left, right]) = halves(&ids) else { return tally::record(ids.start) };
    let shared = pool.share();
    let right = pool.submit(move || tree(&shared, right)).expect("the pool is running");
    tree(pool, left) + right.join().expect("the task runs")
}

fn tree_in_rayon(ids: Range<u64>) -> u64 {
    let Some([left, right]) = halves(&ids) else { return tally::record(ids.start) };
    let (left, right) = rayon::join(|| tree_in_rayon(left), || tree_in_rayon(right));
    left + right
}
