//! One task at a time, awaited by a task of a tokio runtime.

use std::time::{Duration, Instant};

use tokio::runtime::Builder;

use super::latency::{P50, P99, p50_and_p99};
use super::steps::{started, tiny_with_result};
use super::{Workload, scaled};
use crate::pools::{Ebbpool, Pool, Tokio};
use crate::runner::Sample;
use crate::tally;
use crate::target::Target;

const SPAN: Duration = Duration::from_millis(40);

pub fn workloads() -> Vec<Workload> {
    let workload = |name, kind, builder: fn() -> Builder| {
        Workload::new(name, format!("one submit and await, on tokio's {kind} runtime"))
            .metric(P50, &[Target::NO_WORSE])
            .metric(P99, &[])
            .entry(Ebbpool::NAME, move || on_runtime(builder(), submit_async()))
            .entry(Tokio::NAME, move || on_runtime(builder(), spawn_blocking()))
    };
    vec![
        workload("await-current-thread", "current-thread", Builder::new_current_thread),
        workload("await-multi-thread", "multi-thread", Builder::new_multi_thread),
    ]
}

fn on_runtime(
    mut builder: Builder,
    measure: impl Future<Output = Sample> + Send + 'static,
) -> Sample {
    let runtime = builder.max_blocking_threads(scaled(2)).build().expect("the runtime starts");
    let Tokio(runtime) = started(|_| Tokio(runtime), scaled(2));
    // Spawned, as a server's handlers are, so that the runtime's own scheduler wakes it.
    runtime.block_on(runtime.spawn(measure)).expect("the measurement ends")
}

fn submit_async() -> impl Future<Output = Sample> {
    let Ebbpool(pool) = started(Ebbpool::unbounded, scaled(2));
    async move {
        let pool = &pool;
        round_trips(|id| async move {
            let handle = pool.submit_async(tiny_with_result(id)).await;
            handle.expect("the pool is running").await.expect("the task runs")
        })
        .await
    }
}

async fn spawn_blocking() -> Sample {
    round_trips(|id| async move {
        tokio::task::spawn_blocking(tiny_with_result(id)).await.expect("the task runs")
    })
    .await
}

async fn round_trips<F: Future<Output = u64>>(call: impl Fn(u64) -> F) -> Sample {
    let mut times = Vec::new();
    // The first span only warms up.
    for span in [SPAN / 10, SPAN] {
        times.clear();
        let end = Instant::now() + span;
        while Instant::now() < end {
            let id = tally::draw(1).start;
            let start = Instant::now();
            assert_eq!(call(id).await, id);
            times.push(start.elapsed());
        }
    }
    p50_and_p99(times)
}
