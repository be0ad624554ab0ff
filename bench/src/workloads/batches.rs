//! Many tasks with results.

use crate::machine::workers;
use crate::pools::{Channel, Pool};
use crate::steps::scenario::Scenario;
use crate::steps::setup::{started, usual_pool};
use crate::steps::tasks::tiny_with_result;
use crate::steps::timing::{SAMPLE_TIME, cost_per_task};
use crate::workload::{EBBPOOL, Sample, Workload};

pub fn workloads() -> Vec<Workload> {
    let grouped = |name, tasks| {
        Workload::per_task(name, format!("a group of {tasks}, read as they end"))
            .entry(EBBPOOL, move || group(tasks))
            .entry(Channel::NAME, move || result_channel(tasks))
    };
    vec![
        Workload::per_task("results", "submit 1000 tasks, then join each")
            .unbounded_pools(Joined(1000)),
        grouped("group-small", 1000),
        grouped("group-large", 100_000),
    ]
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
        format!("results {} {}", self.0, SAMPLE_TIME.as_nanos())
    }
}

fn group(tasks: u64) -> Sample {
    let pool = usual_pool();
    cost_per_task(tasks, |ids| {
        let mut group = pool.0.group();
        ids.clone().for_each(|id| group.submit(tiny_with_result(id)).expect("the pool is running"));
        assert_eq!(
            group.map(|result| result.expect("the task runs")).sum::<u64>(),
            ids.sum::<u64>()
        );
    })
}

fn result_channel(tasks: u64) -> Sample {
    let pool = started(Channel::unbounded, workers());
    cost_per_task(tasks, |ids| {
        let (sender, results) = crossbeam_channel::unbounded();
        for id in ids.clone() {
            let (sender, task) = (sender.clone(), tiny_with_result(id));
            pool.execute(move || sender.send(task()).expect("the caller waits"));
        }
        assert_eq!(results.iter().take(tasks as usize).sum::<u64>(), ids.sum::<u64>());
    })
}
