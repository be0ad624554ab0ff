//! The heap that a queued task takes, and what the pool keeps once the burst has run.

use std::thread;
use std::time::Duration;

use super::steps::{Held, tiny, tiny_with_result};
use super::{Company, Scenario, Workload, scaled};
use crate::pools::Pool;
use crate::runner::Sample;
use crate::target::Target::AtMost;
use crate::{heap, tally};

const TASKS: u64 = 200_000;
/// Time for the workers to free what they hold, and fall asleep.
pub const SETTLE: Duration = Duration::from_millis(50);

pub fn workloads() -> Vec<Workload> {
    let workload = |name, about, handles, limit| {
        Workload::new(name, about)
            .metric("bytes a task", &[AtMost(limit)])
            .metric("bytes a task kept", &[AtMost(1.0)])
            .beside(Company::EachOther)
            .unbounded_pools(Backlog { handles })
    };
    vec![
        workload("memory-task", "200,000 tasks queued", false, 40.0),
        workload("memory-handle", "200,000 queued with handles", true, 112.0),
    ]
}

#[derive(Clone, Copy)]
struct Backlog {
    handles: bool,
}

impl Scenario for Backlog {
    fn threads(self) -> usize {
        scaled(2)
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        // The list of handles is the caller's memory, so it is made before the count starts.
        let mut handles = Vec::with_capacity(TASKS as usize);
        let held = Held::new(pool, self.threads());
        heap::start_counting();
        for id in tally::draw(TASKS) {
            if self.handles {
                handles.push((id, pool.submit(tiny_with_result(id))));
            } else {
                pool.execute(tiny(id));
            }
        }
        let queued = heap::growth();
        held.release();
        for (id, handle) in handles.drain(..) {
            assert_eq!(P::join(handle), id);
        }
        thread::sleep(SETTLE);
        let kept = heap::growth().max(0.0);
        vec![queued / TASKS as f64, kept / TASKS as f64]
    }

    fn jdk_request(self) -> String {
        let (handles, settle) = (u8::from(self.handles), SETTLE.as_nanos());
        format!("memory {TASKS} {handles} {settle}")
    }
}
