//! Tiny tasks, as fast as the producers can submit them.

use crate::machine::{scaled, workers};
use crate::pools::Pool;
use crate::steps::burst::{BURST, flood_from};
use crate::steps::scenario::{CAPACITY, Scenario};
use crate::steps::tasks::tiny;
use crate::steps::timing::SAMPLE_TIME;
use crate::workload::{Sample, Workload};

/// The flood that the README shows.
pub const FLOOD: &str = "flood";

pub fn workloads() -> Vec<Workload> {
    let usual = Flood { producers: 1, workers: workers() };
    let crowd = Flood { producers: scaled(4) as u64, workers: scaled(64) };
    let about = format!("a flood from {} threads into {} workers", crowd.producers, crowd.workers);
    vec![
        Workload::per_task(FLOOD, "a flood of empty tasks").unbounded_pools(usual),
        Workload::per_task("flood-bounded", "a flood through a queue of 1,024")
            .bounded_pools(usual, CAPACITY),
        Workload::per_task("flood-crowd", about).unbounded_pools(crowd),
    ]
}

#[derive(Clone, Copy)]
struct Flood {
    producers: u64,
    workers: usize,
}

impl Scenario for Flood {
    fn threads(self) -> usize {
        self.workers
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        flood_from(self.producers, |id| pool.execute(tiny(id)))
    }

    fn jdk_request(self) -> String {
        format!("flood {} {BURST} {}", self.producers, SAMPLE_TIME.as_nanos())
    }
}
