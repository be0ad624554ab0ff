//! Async callers on tokio's multi-thread runtime. Each awaits one blocking call after another.

use std::time::Duration;
use std::{fs, thread};

use ebbpool::{Pool, SharedPool};
use tokio::runtime::Runtime;

use super::fixtures::{Files, call_server};
use super::{job, measure, varied};
use crate::pools::Task;
use crate::tally;
use crate::workload::{EBBPOOL, NO_POOL, Sample, Workload};

const CALLS_EACH: usize = 100;

/// A way for async code to make a blocking call.
#[derive(Clone)]
enum Via {
    Ebbpool(SharedPool),
    Tokio,
    Blocking,
    /// On the runtime's own threads. Only calls that hardly block can do that.
    Inline,
}

impl Via {
    async fn call(&self, task: impl Task<u64>) -> u64 {
        match self {
            Self::Ebbpool(pool) => pool.run(task).await.expect("the task runs"),
            Self::Tokio => tokio::task::spawn_blocking(task).await.expect("the task runs"),
            Self::Blocking => blocking::unblock(task).await,
            Self::Inline => task(),
        }
    }
}

pub fn workloads() -> Vec<Workload> {
    let (files, few, many) = (Files::count(), varied(64), varied(200));
    let (time, capacity) = (Duration::from_micros(varied(5000) as u64), varied(60));
    let read = |name, callers, about| {
        let run = move |via| {
            let files = Files::cached();
            let read =
                |index: usize| assert_eq!(fs::read(&files.paths[index]).unwrap().len(), files.size);
            run_callers(via, callers, files.paths.len(), read)
        };
        with_pools(job(name, about), run).entry(NO_POOL, move || run(|| Via::Inline))
    };
    let call = |name, about, capacity| {
        let run = move |via| {
            run_callers(via, many, many * CALLS_EACH, move |_| call_server(time, capacity))
        };
        with_pools(job(name, about), run)
    };
    vec![
        read("files-one-caller", 1, format!("1 async caller reads {files} files")),
        read("files-many-callers", few, format!("{few} async callers read them")),
        call("slow-server", format!("{many} async callers of a {time:?} call"), usize::MAX)
            .entry(NO_POOL, move || {
                measure(|| (), |()| (0..CALLS_EACH).for_each(|_| thread::sleep(time)))
            }),
        call(
            "thrashing-server",
            format!("the same, if the server thrashes above {capacity} calls"),
            capacity,
        ),
    ]
}

fn with_pools(
    workload: Workload,
    run: impl Fn(fn() -> Via) -> Sample + Copy + Sync + 'static,
) -> Workload {
    let auto = || Via::Ebbpool(Box::leak(Box::new(Pool::auto(512).build().unwrap())).share());
    (workload.entry(EBBPOOL, move || run(auto)))
        .entry("tokio", move || run(|| Via::Tokio))
        .entry("blocking", move || run(|| Via::Blocking))
}

/// The callers share the calls evenly.
fn run_callers(
    via: fn() -> Via,
    callers: usize,
    calls: usize,
    call: impl Fn(usize) + Copy + Send + 'static,
) -> Sample {
    let runtime = Runtime::new().unwrap();
    measure(via, |via| {
        let first_id = tally::new_ids(calls as u64).start;
        let start = |caller| {
            let via = via.clone();
            runtime.spawn(async move {
                for index in (caller..calls).step_by(callers) {
                    let id = first_id + index as u64;
                    let task = move || {
                        call(index);
                        tally::record(id)
                    };
                    assert_eq!(via.call(task).await, id);
                }
            })
        };
        let running: Vec<_> = (0..callers).map(start).collect();
        running.into_iter().for_each(|caller| runtime.block_on(caller).unwrap());
    })
}
