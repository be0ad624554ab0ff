//! Request handlers on tokio's multi-thread runtime, each of which awaits one blocking call.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Builder;
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, spawn_blocking};

use crate::machine::workers;
use crate::pools::{Ebbpool, Pool, Tokio};
use crate::steps::runtime::{Passes, on_runtime};
use crate::steps::scenario::CAPACITY;
use crate::steps::setup::default_pool;
use crate::steps::tasks::tiny_with_result;
use crate::steps::timing::nanos_per_item;
use crate::tally;
use crate::workload::{EBBPOOL, Sample, Workload};

/// How many calls each caller makes in a pass. It spreads the cost of spawning the callers.
const CALLS: u64 = 50;

pub fn workloads() -> Vec<Workload> {
    [
        ("run-one-caller", "`run(..).await`, one caller", 1),
        ("run-many-callers", "`run(..).await`, 1,000 callers at once", 1000),
    ]
    .map(|(name, about, callers)| {
        Workload::new(name, about, &["ns a call"])
            .entry(EBBPOOL, move || measure(default_pool(), callers))
            .entry("tokio-semaphore", move || {
                // As many calls as ebbpool's threads and default queue hold.
                measure(Arc::new(Semaphore::new(workers() + CAPACITY)), callers)
            })
            .entry(Tokio::NAME, move || measure(Unlimited, callers))
    })
    .into()
}

/// A way for a handler to run a blocking task, and get its result.
trait Call: Send + Sync + 'static {
    fn call(&self, id: u64) -> impl Future<Output = u64> + Send;
}

impl Call for Ebbpool {
    async fn call(&self, id: u64) -> u64 {
        self.0.run(tiny_with_result(id)).await.expect("the task runs")
    }
}

impl Call for Arc<Semaphore> {
    async fn call(&self, id: u64) -> u64 {
        let permit = Arc::clone(self).acquire_owned().await.expect("the semaphore is open");
        let task = tiny_with_result(id);
        // The task owns the permit, so that the limit holds even if the handler is dropped.
        let limited = move || {
            let _permit = permit;
            task()
        };
        spawn_blocking(limited).await.expect("the task runs")
    }
}

/// `spawn_blocking` with no limit on its queue.
struct Unlimited;

impl Call for Unlimited {
    async fn call(&self, id: u64) -> u64 {
        spawn_blocking(tiny_with_result(id)).await.expect("the task runs")
    }
}

fn measure(pool: impl Call, callers: u64) -> Sample {
    let pool = Arc::new(pool);
    let times = on_runtime(Builder::new_multi_thread(), async move {
        let mut passes = Passes::default();
        while passes.needs_more() {
            passes.add(pass(&pool, callers).await);
        }
        passes.measured
    });
    vec![nanos_per_item(&times, callers * CALLS)]
}

async fn pass(pool: &Arc<impl Call>, callers: u64) -> Duration {
    let start = Instant::now();
    let mut handlers = JoinSet::new();
    for _ in 0..callers {
        let (pool, ids) = (Arc::clone(pool), tally::new_ids(CALLS));
        handlers.spawn(async move {
            for id in ids {
                assert_eq!(pool.call(id).await, id);
            }
        });
    }
    handlers.join_all().await;
    start.elapsed()
}
