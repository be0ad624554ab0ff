//! One task at a time: submit it, and wait for its result.

use std::thread;
use std::time::{Duration, Instant};

use super::steps::{repeat_for, tiny_with_result};
use super::{Company, Scenario, Workload, cores, scaled};
use crate::pools::Pool;
use crate::report::quantile;
use crate::runner::Sample;
use crate::tally;
use crate::target::Peers::Any;
use crate::target::Target::{self, Lead};

pub const P50: &str = "µs, p50";
pub const P99: &str = "µs, p99";

/// Far longer than any contender spins before it sleeps.
const GAP: Duration = Duration::from_micros(250);
const CALLS_ASLEEP: usize = 400;

pub fn workloads() -> Vec<Workload> {
    let busy = format!("one submit and join, beside {} busy processes", cores());
    vec![
        Workload::new("round-trip-hot", "one submit and join, workers hot")
            .metric(P50, &[Lead(2.0, Any)])
            .metric(P99, &[])
            .unbounded_pools(Hot::Alone),
        Workload::new("round-trip-asleep", "one submit and join, workers asleep")
            .metric(P50, &[Target::NO_WORSE])
            .metric(P99, &[Target::NO_WORSE])
            .unbounded_pools(Asleep),
        Workload::new("busy-round-trip", busy)
            .metric(P50, &[Target::NO_WORSE])
            .metric(P99, &[Target::NO_WORSE])
            .beside(Company::BusyProcesses)
            .unbounded_pools(Hot::Crowded),
    ]
}

fn round_trip(call: impl Fn(u64) -> u64) -> Duration {
    let id = tally::draw(1).start;
    let start = Instant::now();
    assert_eq!(call(id), id);
    start.elapsed()
}

pub fn p50_and_p99(times: impl IntoIterator<Item = Duration>) -> Sample {
    let mut micros: Vec<_> = times.into_iter().map(|t| t.as_secs_f64() * 1e6).collect();
    vec![quantile(&mut micros, 0.5), quantile(&mut micros, 0.99)]
}

/// Round trips back to back.
#[derive(Clone, Copy)]
enum Hot {
    Alone,
    Crowded,
}

impl Hot {
    fn span(self) -> Duration {
        match self {
            Self::Alone => Duration::from_millis(40),
            Self::Crowded => Duration::from_millis(100),
        }
    }
}

impl Scenario for Hot {
    fn threads(self) -> usize {
        scaled(2)
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        let call = |id| match self {
            Self::Alone => pool.call(tiny_with_result(id)),
            // The channel behind some peers' `call` yields, which gives a busy process a time slice.
            Self::Crowded => P::join(pool.submit(tiny_with_result(id))),
        };
        repeat_for(self.span() / 10, || round_trip(call));
        p50_and_p99(repeat_for(self.span(), || round_trip(call)))
    }

    fn jdk_request(self) -> String {
        format!("hot {}", self.span().as_nanos())
    }
}

/// Round trips with a gap before each.
#[derive(Clone, Copy)]
pub struct Asleep;

impl Scenario for Asleep {
    fn threads(self) -> usize {
        scaled(2)
    }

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
