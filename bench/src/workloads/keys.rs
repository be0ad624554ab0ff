//! Tasks with keys, against a pool that has a channel for each thread.

use crate::pools::{ChannelByHash, Ebbpool, KeyedPool, Pool};
use crate::steps::burst::{flood, option};
use crate::steps::setup::{blocked_pool, usual_pool};
use crate::steps::tasks::tiny;
use crate::steps::timing::{nanos_per_item, timed};
use crate::tally;
use crate::workload::{EBBPOOL, Sample, Workload};

const BACKLOG: u64 = 100_000;

pub fn workloads() -> Vec<Workload> {
    fn keyed<const KEYS: u64>(name: &'static str, about: &str) -> Workload {
        option(name, about, flood_of_keys::<Ebbpool, KEYS>)
            .entry(ChannelByHash::NAME, flood_of_keys::<ChannelByHash, KEYS>)
    }
    vec![
        keyed::<50>("key-50", "each task has one of 50 keys"),
        keyed::<{ u64::MAX }>("key-each", "each task has a key of its own"),
        Workload::per_task("key-backlog", "queue 100,000 distinct keys, then run them")
            .entry(EBBPOOL, backlog::<Ebbpool>)
            .entry(ChannelByHash::NAME, backlog::<ChannelByHash>),
    ]
}

fn flood_of_keys<P: KeyedPool, const KEYS: u64>() -> Sample {
    let pool: P = usual_pool();
    flood(|id| pool.execute_with_key(id % KEYS, tiny(id)))
}

fn backlog<P: KeyedPool>() -> Sample {
    let (pool, blocked) = blocked_pool(P::unbounded);
    let time = timed(|| {
        tally::new_ids(BACKLOG).for_each(|id| pool.execute_with_key(id, tiny(id)));
        blocked.release();
    });
    vec![nanos_per_item(&[time], BACKLOG)]
}
