//! Tasks that a task of a tokio runtime submits and awaits.

use std::fmt::Debug;
use std::ops::Range;
use std::time::{Duration, Instant};

use ebbpool::Group;
use tokio::runtime::Builder;
use tokio::task::JoinSet;

use crate::pools::{Ebbpool, Pool, Tokio};
use crate::steps::runtime::{Passes, on_runtime};
use crate::steps::setup::default_pool;
use crate::steps::tasks::tiny_with_result;
use crate::steps::timing::{PERCENTILES, nanos_per_item, p50_and_p99};
use crate::tally;
use crate::workload::{EBBPOOL, Sample, Workload};

const BATCH: u64 = 1000;

pub fn workloads() -> Vec<Workload> {
    let enter = |workload: Workload, runtime: fn() -> Builder, tasks, summarize: Summarize| {
        workload
            .entry(EBBPOOL, move || summarize(on_runtime(runtime(), passes(default_pool(), tasks))))
            .entry(Tokio::NAME, move || {
                summarize(on_runtime(runtime(), passes(SpawnBlocking, tasks)))
            })
    };
    let one = |name, kind, runtime| {
        let about = format!("submit and await, on tokio's {kind} runtime");
        enter(Workload::new(name, about, &PERCENTILES), runtime, 1, p50_and_p99)
    };
    let batch = Workload::per_task("await-batch", "submit 1,000 tasks, then await each");
    vec![
        one("await-current-thread", "current-thread", Builder::new_current_thread),
        one("await-multi-thread", "multi-thread", Builder::new_multi_thread),
        enter(batch, Builder::new_current_thread, BATCH, |times| {
            vec![nanos_per_item(&times, BATCH)]
        }),
        Workload::per_task("await-group", "an async group of 1,000, read as they end")
            .entry(EBBPOOL, || {
                let Ebbpool(pool) = default_pool();
                in_batches(move |ids| sum_of_group(pool.group(), ids))
            })
            .entry("tokio-join-set", || in_batches(sum_of_join_set)),
    ]
}

type Summarize = fn(Vec<Duration>) -> Sample;

/// A way for async code to hand over a blocking task.
trait Submit: Send + Sync + 'static {
    type Error: Debug;
    type Handle: Future<Output = Result<u64, Self::Error>> + Send;

    fn submit_task(&self, id: u64) -> impl Future<Output = Self::Handle> + Send;
}

impl Submit for Ebbpool {
    type Error = ebbpool::JoinError;
    type Handle = ebbpool::TaskHandle<u64>;

    async fn submit_task(&self, id: u64) -> Self::Handle {
        self.0.submit_async(tiny_with_result(id)).await.expect("the pool is running")
    }
}

struct SpawnBlocking;

impl Submit for SpawnBlocking {
    type Error = tokio::task::JoinError;
    type Handle = tokio::task::JoinHandle<u64>;

    async fn submit_task(&self, id: u64) -> Self::Handle {
        tokio::task::spawn_blocking(tiny_with_result(id))
    }
}

/// The times of passes that each submit that many tasks, then await them in order.
async fn passes(pool: impl Submit, tasks: u64) -> Vec<Duration> {
    let (mut passes, mut handles) = (Passes::default(), Vec::new());
    while passes.needs_more() {
        let (ids, start) = (tally::new_ids(tasks), Instant::now());
        for id in ids.clone() {
            handles.push(pool.submit_task(id).await);
        }
        for (id, handle) in ids.zip(handles.drain(..)) {
            assert_eq!(handle.await.expect("the task runs"), id);
        }
        passes.add(start.elapsed());
    }
    passes.measured
}

/// The mean time for a task, where `sum` runs a task for each id and adds up the results.
fn in_batches<F>(sum: impl Fn(Range<u64>) -> F + Send + 'static) -> Sample
where
    F: Future<Output = u64> + Send,
{
    let times = on_runtime(Builder::new_current_thread(), async move {
        let mut passes = Passes::default();
        while passes.needs_more() {
            let (ids, start) = (tally::new_ids(BATCH), Instant::now());
            assert_eq!(sum(ids.clone()).await, ids.sum::<u64>());
            passes.add(start.elapsed());
        }
        passes.measured
    });
    vec![nanos_per_item(&times, BATCH)]
}

async fn sum_of_group(mut group: Group<u64>, ids: Range<u64>) -> u64 {
    for id in ids {
        group.submit_async(tiny_with_result(id)).await.expect("the pool is running");
    }
    let mut sum = 0;
    while let Some(result) = group.next_async().await {
        sum += result.expect("the task runs");
    }
    sum
}

async fn sum_of_join_set(ids: Range<u64>) -> u64 {
    let mut set = JoinSet::new();
    for id in ids {
        set.spawn_blocking(tiny_with_result(id));
    }
    let mut sum = 0;
    while let Some(result) = set.join_next().await {
        sum += result.expect("the task runs");
    }
    sum
}
