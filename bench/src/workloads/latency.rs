//! One task at a time: submit it, and wait for its result.

use std::thread;
use std::time::Duration;

use crate::pools::Pool;
use crate::steps::scenario::Scenario;
use crate::steps::tasks::tiny_with_result;
use crate::steps::timing::{PERCENTILES, SAMPLE_TIME, p50_and_p99, timed, warm_and_repeat};
use crate::tally;
use crate::workload::{Sample, Workload};

/// Far longer than any contender spins before it sleeps.
const GAP: Duration = Duration::from_micros(250);
const CALLS_ASLEEP: usize = 400;

pub fn workloads() -> Vec<Workload> {
    let round_trip =
        |name, when| Workload::new(name, format!("submit and join, {when}"), &PERCENTILES);
    vec![
        round_trip("round-trip-hot", "with no pause").unbounded_pools(NoPause),
        round_trip("round-trip-asleep", "after a pause").unbounded_pools(Asleep),
    ]
}

fn round_trip(call: impl Fn(u64) -> u64) -> Duration {
    let id = tally::new_ids(1).start;
    timed(|| assert_eq!(call(id), id))
}

/// Round trips with no gap between them.
#[derive(Clone, Copy)]
struct NoPause;

impl Scenario for NoPause {
    fn measure<P: Pool>(self, pool: &P) -> Sample {
        p50_and_p99(warm_and_repeat(SAMPLE_TIME, || {
            round_trip(|id| pool.call(tiny_with_result(id)))
        }))
    }

    fn jdk_request(self) -> String {
        format!("hot {}", SAMPLE_TIME.as_nanos())
    }
}

/// Round trips with a gap before each.
#[derive(Clone, Copy)]
struct Asleep;

impl Scenario for Asleep {
    fn measure<P: Pool>(self, pool: &P) -> Sample {
        p50_and_p99((0..CALLS_ASLEEP).map(|_| {
            thread::sleep(GAP);
            round_trip(|id| pool.call(tiny_with_result(id)))
        }))
    }

    fn jdk_request(self) -> String {
        format!("asleep {CALLS_ASLEEP} {}", GAP.as_nanos())
    }
}
