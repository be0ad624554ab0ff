//! Submits to a pool whose workers are blocked and whose queue is full.

use ebbpool::{OnFull, SubmitErrorKind};

use crate::machine::workers;
use crate::pools::{BoundedPool, Channel, Ebbpool, Pool};
use crate::steps::scenario::CAPACITY;
use crate::steps::setup::blocked_pool;
use crate::steps::tasks::{anonymous, tiny};
use crate::steps::timing::{SAMPLE_TIME, cost_per_item, cost_per_task, timed};
use crate::workload::{EBBPOOL, Sample, Workload};
use crate::{jvm, tally};

const SUBMITS: u64 = 1000;

pub fn workloads() -> Vec<Workload> {
    let workload = |name, about, ours: fn(&Ebbpool) -> Sample, by_hand: fn(&Channel) -> Sample| {
        let request = format!("{name} {SUBMITS} {}", SAMPLE_TIME.as_nanos());
        Workload::new(name, about, &["ns a submit"])
            .entry(EBBPOOL, move || when_full(ours))
            .entry(Channel::NAME, move || when_full(by_hand))
            .jdk_entries(&[jvm::ARRAY], workers(), CAPACITY, &request)
    };
    vec![
        workload("full-reject", "a full pool refuses a task", reject, reject_by_hand),
        workload("full-caller-runs", "`CallerRuns` in a full pool", run_here, run_here_by_hand),
        workload("full-discard-oldest", "`DiscardOldest` in a full pool", discard, discard_by_hand),
    ]
}

/// Under each policy the queue stays exactly full, and the check at the end confirms that.
fn when_full<P: BoundedPool>(measure: fn(&P) -> Sample) -> Sample {
    let (pool, blocked) = blocked_pool(|threads| P::bounded(threads, CAPACITY));
    (0..CAPACITY).for_each(|_| pool.execute(anonymous()));
    let sample = measure(&pool);
    tally::expect_anonymous(CAPACITY as u64);
    blocked.release();
    sample
}

fn cost_per_submit(submit: impl Fn()) -> Sample {
    cost_per_item(SUBMITS, || timed(|| (0..SUBMITS).for_each(|_| submit())))
}

fn set_policy(pool: &Ebbpool, policy: OnFull) {
    pool.0.set_on_full(policy).expect("the policy suits a bounded queue");
}

fn reject(pool: &Ebbpool) -> Sample {
    set_policy(pool, OnFull::Reject);
    cost_per_submit(|| {
        assert!(pool.0.execute(anonymous()).is_err_and(|e| e.kind() == SubmitErrorKind::Full));
    })
}

fn reject_by_hand(pool: &Channel) -> Sample {
    cost_per_submit(|| assert!(pool.sender.try_send(Box::new(anonymous())).is_err()))
}

fn run_here(pool: &Ebbpool) -> Sample {
    set_policy(pool, OnFull::CallerRuns);
    cost_per_task(SUBMITS, |ids| ids.for_each(|id| pool.execute(tiny(id))))
}

fn run_here_by_hand(pool: &Channel) -> Sample {
    cost_per_task(SUBMITS, |ids| {
        for id in ids {
            pool.sender.try_send(Box::new(tiny(id))).unwrap_or_else(|full| full.into_inner()());
        }
    })
}

fn discard(pool: &Ebbpool) -> Sample {
    set_policy(pool, OnFull::DiscardOldest);
    cost_per_submit(|| pool.execute(anonymous()))
}

fn discard_by_hand(pool: &Channel) -> Sample {
    cost_per_submit(|| {
        let mut sent = pool.sender.try_send(Box::new(anonymous()));
        while let Err(full) = sent {
            drop(pool.receiver.try_recv());
            sent = pool.sender.try_send(full.into_inner());
        }
    })
}
