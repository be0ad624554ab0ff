//! Tiny tasks, as fast as the producers can submit them.

use std::time::Duration;

use super::steps::{burst, nanos_per_task, repeat_for, tiny};
use super::{Company, Scenario, Workload, cores, scaled};
use crate::pools::{Pool, Task};
use crate::runner::Sample;
use crate::tally;
use crate::target::Peers::{Any, Rust};
use crate::target::Target::{self, Lead};

pub const TASKS: u64 = 200_000;
const UNIT: &str = "ns a task";

pub fn workloads() -> Vec<Workload> {
    let usual = Flood::new(1, scaled(2));
    let capturing = |capture| Flood { capture, ..usual };
    let unbounded = |name, flood: Flood, targets: &[Target]| {
        Workload::new(name, flood.about()).metric(UNIT, targets).unbounded_pools(flood)
    };
    let crowd = |workers| Flood::new(scaled(4) as u64, scaled(workers));
    // Long enough to span many of the scheduler's time slices.
    let span = Duration::from_millis(150);
    let busy = format!("{}, beside {} busy processes", usual.about(), cores());
    vec![
        unbounded("flood-16b", usual, &[Lead(6.0, Rust), Lead(2.5, Any)]),
        unbounded("flood-0b", capturing(Capture::Nothing), &[Lead(1.4, Any)]),
        unbounded("flood-100b", capturing(Capture::Large), &[Lead(1.4, Any)]),
        unbounded("producers-few-workers", crowd(8), &[Lead(3.0, Any)]),
        unbounded("producers-many-workers", crowd(64), &[Lead(3.0, Any)]),
        Workload::new("bounded", format!("{}, capacity 1,024", usual.about()))
            .metric(UNIT, &[Lead(5.0, Any)])
            .bounded_pools(usual, 1024),
        Workload::new("busy-flood", busy)
            .metric(UNIT, &[Target::NO_WORSE])
            .beside(Company::BusyProcesses)
            .unbounded_pools(Flood { span, ..usual }),
    ]
}

/// What each closure captures. The value is its size in bytes.
#[derive(Clone, Copy)]
enum Capture {
    Nothing = 0,
    Tiny = 16,
    Large = 100,
}

fn empty(_id: u64) -> impl Task {
    || _ = tally::record(tally::ANONYMOUS)
}

fn large(id: u64) -> impl Task {
    let words = [id as u32; 25];
    move || _ = tally::record(words.iter().fold(u32::MAX, |all, word| all & word).into())
}

#[derive(Clone, Copy)]
pub struct Flood {
    producers: u64,
    workers: usize,
    capture: Capture,
    span: Duration,
}

impl Flood {
    pub fn new(producers: u64, workers: usize) -> Self {
        Self { producers, workers, capture: Capture::Tiny, span: Duration::from_millis(50) }
    }

    fn about(self) -> String {
        let (producers, workers, bytes) = (self.producers, self.workers, self.capture as u8);
        format!("{producers} submitting, {workers} workers, closures of {bytes} bytes")
    }

    fn pass(self, pool: &impl Pool, tasks: u64) -> Duration {
        match self.capture {
            Capture::Nothing => {
                tally::expect_anonymous(tasks);
                burst(pool, self.producers, 0..tasks, empty)
            }
            Capture::Tiny => burst(pool, self.producers, tally::draw(tasks), tiny),
            Capture::Large => burst(pool, self.producers, tally::draw(tasks), large),
        }
    }
}

impl Scenario for Flood {
    fn threads(self) -> usize {
        self.workers
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        self.pass(pool, TASKS / 10);
        let passes = repeat_for(self.span, || self.pass(pool, TASKS));
        vec![nanos_per_task(&passes, TASKS)]
    }

    fn jdk_request(self) -> String {
        let (producers, bytes, span) = (self.producers, self.capture as u8, self.span.as_nanos());
        format!("flood {producers} {bytes} {TASKS} {span}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closures_are_the_size_that_the_tables_say() {
        assert_eq!(size_of_val(&empty(1)), Capture::Nothing as usize);
        assert_eq!(size_of_val(&tiny(1)), Capture::Tiny as usize);
        assert_eq!(size_of_val(&large(1)), Capture::Large as usize);
    }
}
