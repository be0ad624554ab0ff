//! The heap that a queued task takes, and what the pool keeps once the burst has run.

use std::cell::RefCell;
use std::thread;
use std::time::Duration;

use crate::pools::{ChannelByHash, Ebbpool, KeyedPool, Pool};
use crate::steps::scenario::Scenario;
use crate::steps::setup::{BlockedWorkers, usual_pool};
use crate::steps::tasks::{tiny, tiny_with_result};
use crate::workload::{EBBPOOL, Sample, Workload};
use crate::{heap, machine, tally};

const TASKS: u64 = 200_000;
/// Time for the workers to free what they hold, and fall asleep.
const SETTLE: Duration = Duration::from_millis(50);

pub fn workloads() -> Vec<Workload> {
    let memory = |name, what| {
        let about = format!("the memory of a queued task{what}");
        Workload::new(name, about, &["bytes a task", "bytes a task kept"]).untimed()
    };
    let keyed = |name, what, keys| {
        memory(name, what)
            .entry(EBBPOOL, move || with_keys::<Ebbpool>(keys))
            .entry(ChannelByHash::NAME, move || with_keys::<ChannelByHash>(keys))
    };
    vec![
        memory("memory-task", "").unbounded_pools(Backlog { with_handles: false }),
        memory("memory-handle", " with a handle").unbounded_pools(Backlog { with_handles: true }),
        keyed("memory-key-50", " with one of 50 keys", 50),
        keyed("memory-key-each", " with a key of its own", u64::MAX),
    ]
}

/// Calls `queue` for each task while the workers are blocked, and `finish` once all have run.
fn bytes_per_task(pool: &impl Pool, queue: impl Fn(u64), finish: impl FnOnce()) -> Sample {
    let blocked = BlockedWorkers::new(pool, machine::workers());
    heap::start_counting();
    tally::new_ids(TASKS).for_each(queue);
    let queued = heap::growth();
    blocked.release();
    finish();
    thread::sleep(SETTLE);
    let kept = heap::growth().max(0.0);
    vec![queued / TASKS as f64, kept / TASKS as f64]
}

fn with_keys<P: KeyedPool>(keys: u64) -> Sample {
    let pool: P = usual_pool();
    bytes_per_task(&pool, |id| pool.execute_with_key(id % keys, tiny(id)), || ())
}

#[derive(Clone, Copy)]
struct Backlog {
    with_handles: bool,
}

impl Scenario for Backlog {
    fn measure<P: Pool>(self, pool: &P) -> Sample {
        if !self.with_handles {
            return bytes_per_task(pool, |id| pool.execute(tiny(id)), || ());
        }
        // The list of handles is the caller's memory, so it is made before the count starts.
        let handles = RefCell::new(Vec::with_capacity(TASKS as usize));
        let submit = |id| handles.borrow_mut().push((id, pool.submit(tiny_with_result(id))));
        bytes_per_task(pool, submit, || {
            for (id, handle) in handles.borrow_mut().drain(..) {
                assert_eq!(P::join(handle), id);
            }
        })
    }

    fn jdk_request(self) -> String {
        format!("memory {TASKS} {} {}", u8::from(self.with_handles), SETTLE.as_nanos())
    }
}
