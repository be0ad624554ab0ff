//! What is measured. Each family of workloads is a module, listed in [`all`].

mod awaited;
mod batches;
mod building;
mod cold;
#[cfg(feature = "ebbpool-features")]
mod features;
mod flood;
mod full;
mod handlers;
mod keys;
mod latency;
mod local;
mod map;
mod memory;
mod mixed;
mod options;
mod quiet;
mod scale;
mod scope;
mod subtasks;
mod timers;
mod wake;
mod work;

use crate::workload::Workload;

pub fn all() -> Vec<Workload> {
    let families = [
        flood::workloads,
        mixed::workloads,
        options::workloads,
        keys::workloads,
        latency::workloads,
        wake::workloads,
        work::workloads,
        cold::workloads,
        batches::workloads,
        map::workloads,
        scope::workloads,
        subtasks::workloads,
        awaited::workloads,
        handlers::workloads,
        local::workloads,
        timers::workloads,
        full::workloads,
        building::workloads,
        quiet::workloads,
        memory::workloads,
        scale::workloads,
    ];
    families.iter().flat_map(|family| family()).collect()
}
