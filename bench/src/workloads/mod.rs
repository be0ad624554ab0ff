//! What a task costs: workloads whose tasks do almost nothing. [`all`] has the real jobs too.

mod batches;
#[cfg(feature = "ebbpool-features")]
mod features;
mod flood;
mod latency;
mod options;

pub use flood::FLOOD;

use crate::jobs;
use crate::workload::Workload;

pub fn all() -> Vec<Workload> {
    let families = [
        jobs::workloads,
        flood::workloads,
        latency::workloads,
        batches::workloads,
        options::workloads,
    ];
    families.iter().flat_map(|family| family()).collect()
}
