//! Reaching a value that each worker keeps, such as a connection.

use std::cell::RefCell;
use std::convert::Infallible;
use std::hint::black_box;

use ebbpool::WorkerLocal;

use crate::pools::Ebbpool;
use crate::steps::setup::default_pool;
use crate::steps::timing::{cost_per_item, timed};
use crate::workload::{EBBPOOL, Sample, Workload};

const CALLS: u64 = 100_000;

thread_local! {
    /// In a box, so that it has a destructor, as a connection does.
    static COUNT: RefCell<Box<u64>> = RefCell::default();
}

pub fn workloads() -> Vec<Workload> {
    let workload = Workload::new("worker-local", "`WorkerLocal::with` on a worker", &["ns a call"])
        .entry(EBBPOOL, || {
            let local = WorkerLocal::new(|| Ok::<_, Infallible>(Box::new(0)));
            on_worker(move || {
                let Ok(count) = local.with(|count| Ok(add_one(count)));
                count
            })
        })
        .entry("thread-local", || on_worker(|| COUNT.with_borrow_mut(|count| add_one(count))));
    vec![workload]
}

fn add_one(count: &mut u64) -> u64 {
    *count += 1;
    *count
}

fn on_worker(next_count: impl Fn() -> u64 + Send + 'static) -> Sample {
    let Ebbpool(pool) = default_pool();
    let task = move || {
        // Hidden from the compiler, so that it cannot move the lookup out of the loop.
        let next_count: &dyn Fn() -> u64 = black_box(&next_count);
        cost_per_item(CALLS, || {
            let first = next_count();
            timed(|| (1..=CALLS).for_each(|calls| assert_eq!(next_count(), first + calls)))
        })
    };
    pool.submit(task).expect("the pool is running").join().expect("the task runs")
}
