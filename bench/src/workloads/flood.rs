//! Tiny tasks, as fast as the producers can submit them.

use std::time::Duration;

use crate::machine::{scaled, workers};
use crate::pools::{Pool, Task};
use crate::steps::burst::{BURST, burst, repeat_bursts};
use crate::steps::scenario::{CAPACITY, Scenario};
use crate::steps::tasks::tiny;
use crate::steps::timing::SAMPLE_TIME;
use crate::tally;
use crate::workload::{Sample, Workload};

pub fn workloads() -> Vec<Workload> {
    let usual = Flood {
        producers: 1,
        workers: workers(),
        capture: Capture::Tiny,
        burst: BURST,
        time: SAMPLE_TIME,
    };
    let capturing = |name, capture| {
        Workload::per_task(name, format!("a flood of closures of {} bytes", capture as u8))
            .unbounded_pools(Flood { capture, ..usual })
    };
    let producers = |name, workers| {
        let (producers, workers) = (scaled(4) as u64, scaled(workers));
        Workload::per_task(name, format!("a flood from {producers} threads into {workers} workers"))
            .unbounded_pools(Flood { producers, workers, ..usual })
    };
    vec![
        capturing("flood-16b", Capture::Tiny),
        capturing("flood-0b", Capture::Nothing),
        capturing("flood-100b", Capture::Large),
        producers("producers-few-workers", 8),
        producers("producers-many-workers", 64),
        Workload::per_task("bounded", "a flood through a queue of 1,024")
            .bounded_pools(usual, CAPACITY),
        // Each task may cost a context switch, so the bursts are short.
        Workload::per_task("hand-off", "a flood into a pool with no queue")
            .bounded_pools(Flood { burst: 2000, ..usual }, 0),
        // It lasts for many of the scheduler's time slices.
        Workload::per_task("busy-flood", "a flood while other processes use every core")
            .beside_busy_processes()
            .unbounded_pools(Flood { time: 3 * SAMPLE_TIME, ..usual }),
    ]
}

/// What each closure captures. The value is its size in bytes.
#[derive(Clone, Copy)]
enum Capture {
    Nothing = 0,
    Tiny = 16,
    Large = 100,
}

fn empty() -> impl Task {
    || _ = tally::record(tally::ANONYMOUS)
}

fn large(id: u64) -> impl Task {
    let words = [id as u32; 25];
    move || _ = tally::record(words.iter().fold(u32::MAX, |all, word| all & word).into())
}

#[derive(Clone, Copy)]
struct Flood {
    producers: u64,
    workers: usize,
    capture: Capture,
    burst: u64,
    time: Duration,
}

impl Scenario for Flood {
    fn threads(self) -> usize {
        self.workers
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        let Self { producers, capture, .. } = self;
        repeat_bursts(self.burst, self.time, |tasks| match capture {
            Capture::Nothing => {
                tally::expect_anonymous(tasks);
                burst(producers, 0..tasks, |_| pool.execute(empty()))
            }
            Capture::Tiny => burst(producers, tally::new_ids(tasks), |id| pool.execute(tiny(id))),
            Capture::Large => burst(producers, tally::new_ids(tasks), |id| pool.execute(large(id))),
        })
    }

    fn jdk_request(self) -> String {
        let Self { producers, capture, burst, time, .. } = self;
        format!("flood {producers} {} {burst} {}", capture as u8, time.as_nanos())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closures_are_the_size_that_the_tables_say() {
        assert_eq!(size_of_val(&empty()), Capture::Nothing as usize);
        assert_eq!(size_of_val(&tiny(1)), Capture::Tiny as usize);
        assert_eq!(size_of_val(&large(1)), Capture::Large as usize);
    }
}
