//! The ways to run a batch of tasks and wait for it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ebbpool::Group;

use crate::jvm;
use crate::machine::workers;
use crate::pools::{Channel, Ebbpool, Pool, Threadpool};
use crate::steps::scenario::Scenario;
use crate::steps::setup::{default_pool, usual_pool};
use crate::steps::tasks::{tiny, tiny_with_result};
use crate::steps::timing::{SAMPLE_TIME, cost_per_item, cost_per_task, timed};
use crate::tally;
use crate::workload::{EBBPOOL, Sample, Workload};

const MANY: u64 = 1000;
const FEW: u64 = 8;

pub fn workloads() -> Vec<Workload> {
    let grouped = |name, about, settings: fn(Group<u64>) -> Group<u64>| {
        Workload::per_task(name, about)
            .entry(EBBPOOL, move || group(settings))
            .entry(Channel::NAME, result_channel)
    };
    let invoked = |name, about, tasks| {
        Workload::per_task(name, about)
            .entry(EBBPOOL, move || invoke_all(tasks))
            .entry(Channel::NAME, move || Joined(tasks).measure(&usual_pool::<Channel>()))
            .jdk_entries(&jvm::GENERAL, workers(), 0, &jdk_request("invokeAll", tasks))
    };
    vec![
        Workload::per_task("results", "submit 1,000 tasks, then join each")
            .unbounded_pools(Joined(MANY)),
        grouped("group-unlimited", "a group of 1,000, read as they end", |group| group),
        grouped("group-limit", "a group of 1,000 with a limit", |group| group.limit(workers())),
        invoked("invoke-all-many", "`invoke_all` of 1,000 tasks", MANY),
        invoked("invoke-all-few", "`invoke_all` of 8 tasks", FEW),
        Workload::new("invoke-any", "`invoke_any` of 8 tasks", &["ns a call"])
            .entry(EBBPOOL, invoke_any)
            .entry(Channel::NAME, first_on_result_channel)
            .jdk_entries(&jvm::GENERAL, workers(), 0, &jdk_request("invokeAny", FEW)),
        Workload::per_task("wait-idle", "execute 8 tasks, then `wait_idle`")
            .entry(EBBPOOL, || until_idle(default_pool(), |pool| pool.0.wait_idle()))
            .entry(Threadpool::NAME, || {
                until_idle::<Threadpool>(usual_pool(), |pool| pool.0.join())
            }),
    ]
}

fn jdk_request(method: &str, tasks: u64) -> String {
    format!("{method} {tasks} {}", SAMPLE_TIME.as_nanos())
}

/// Submits this many tasks, then joins them in order.
#[derive(Clone, Copy)]
struct Joined(u64);

impl Scenario for Joined {
    fn measure<P: Pool>(self, pool: &P) -> Sample {
        cost_per_task(self.0, |ids| {
            let handles: Vec<_> = ids.clone().map(|id| pool.submit(tiny_with_result(id))).collect();
            assert!(handles.into_iter().map(P::join).eq(ids));
        })
    }

    fn jdk_request(self) -> String {
        jdk_request("results", self.0)
    }
}

fn group(settings: fn(Group<u64>) -> Group<u64>) -> Sample {
    let Ebbpool(pool) = default_pool();
    cost_per_task(MANY, |ids| {
        let mut group = settings(pool.group());
        for id in ids.clone() {
            group.submit(tiny_with_result(id)).expect("the pool is running");
        }
        assert_eq!(
            group.map(|result| result.expect("the task runs")).sum::<u64>(),
            ids.sum::<u64>()
        );
    })
}

fn result_channel() -> Sample {
    let pool: Channel = usual_pool();
    cost_per_task(MANY, |ids| {
        let (sender, results) = crossbeam_channel::unbounded();
        for id in ids.clone() {
            let (sender, task) = (sender.clone(), tiny_with_result(id));
            pool.execute(move || sender.send(task()).expect("the caller waits"));
        }
        assert_eq!(results.iter().take(MANY as usize).sum::<u64>(), ids.sum::<u64>());
    })
}

fn invoke_all(tasks: u64) -> Sample {
    let Ebbpool(pool) = default_pool();
    cost_per_task(tasks, |ids| {
        let results = pool.invoke_all(ids.clone().map(tiny_with_result));
        assert!(results.into_iter().map(|result| result.expect("the task runs")).eq(ids));
    })
}

/// Times a call that runs a task for each number, and returns the number of the first to end.
/// The others may never run, so these tasks record nothing.
fn first_result(call: impl Fn(Range<u64>) -> u64) -> Sample {
    let mut numbers = 0..0;
    cost_per_item(1, || {
        numbers = numbers.end..numbers.end + FEW;
        timed(|| assert!(numbers.contains(&call(numbers.clone()))))
    })
}

fn invoke_any() -> Sample {
    let Ebbpool(pool) = default_pool();
    first_result(|numbers| {
        let tasks = numbers.map(|number| move || Ok::<_, ()>(number));
        pool.invoke_any(tasks).expect("every task succeeds")
    })
}

/// A flag stands in for the cancelling of the other tasks.
fn first_on_result_channel() -> Sample {
    let pool: Channel = usual_pool();
    first_result(|numbers| {
        let (sender, results) = crossbeam_channel::bounded(1);
        let is_done = Arc::new(AtomicBool::new(false));
        for number in numbers {
            let (sender, is_done) = (sender.clone(), Arc::clone(&is_done));
            pool.execute(move || {
                if !is_done.swap(true, Relaxed) {
                    sender.send(number).expect("the caller waits");
                }
            });
        }
        results.recv().expect("a task runs")
    })
}

fn until_idle<P: Pool>(pool: P, wait: fn(&P)) -> Sample {
    let sample = cost_per_task(FEW, |ids| {
        ids.for_each(|id| pool.execute(tiny(id)));
        wait(&pool);
    });
    // Before the pool is dropped, which would wait for the tasks too.
    tally::check().expect("the wait ends after the last task");
    sample
}
