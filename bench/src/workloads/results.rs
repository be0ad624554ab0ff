//! A batch of tasks with results.

use std::time::{Duration, Instant};

use super::steps::{nanos_per_task, repeat_for, tiny_with_result};
use super::{Scenario, Workload, scaled};
use crate::pools::Pool;
use crate::runner::Sample;
use crate::tally;
use crate::target::Peers::{Any, Rust};
use crate::target::Target::Lead;

const TASKS: u64 = 1000;
const SPAN: Duration = Duration::from_millis(50);

pub fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("results", "submit 1,000 with results, then join them all")
            .metric("ns a task", &[Lead(2.5, Rust), Lead(1.5, Any)])
            .unbounded_pools(Batch),
    ]
}

#[derive(Clone, Copy)]
struct Batch;

impl Scenario for Batch {
    fn threads(self) -> usize {
        scaled(2)
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        let pass = || {
            let ids = tally::draw(TASKS);
            let start = Instant::now();
            let submit = |id| pool.submit(tiny_with_result(id));
            let handles: Vec<_> = ids.clone().map(submit).collect();
            for (id, handle) in ids.zip(handles) {
                assert_eq!(P::join(handle), id);
            }
            start.elapsed()
        };
        repeat_for(SPAN / 10, pass);
        vec![nanos_per_task(&repeat_for(SPAN, pass), TASKS)]
    }

    fn jdk_request(self) -> String {
        format!("results {TASKS} {}", SPAN.as_nanos())
    }
}
