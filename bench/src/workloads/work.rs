//! Tasks that do something: compute, or sleep.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Barrier, OnceLock};
use std::time::{Duration, Instant};
use std::{iter, thread};

use super::steps::burst;
use super::{Scenario, Workload, cores};
use crate::pools::Pool;
use crate::runner::Sample;
use crate::tally;
use crate::target::Target::{AtMost, Within};

/// The work in one sample, for each core.
const WORK: Duration = Duration::from_millis(40);

const SLEEPS: u64 = 20_000;
const SLEEPERS: usize = 256;
const NAP: Duration = Duration::from_millis(1);
const BARE: &str = "bare-threads";

pub fn workloads() -> Vec<Workload> {
    let compute = |name, micros| {
        Workload::new(name, format!("{micros} µs of CPU work, into a full queue"))
            .metric("times work/cores", &[AtMost(1.3)])
            .bounded_pools(Compute(Duration::from_micros(micros)), 1024)
    };
    vec![
        compute("work-1us", 1),
        compute("work-10us", 10),
        Workload::new("sleeps", "20,000 sleeps of 1 ms on 256 threads")
            .metric("ms", &[Within(1.1, BARE)])
            .unbounded_pools(Sleeps)
            .entry(BARE, sleep_on_bare_threads),
    ]
}

/// Each step needs the one before, so neither the compiler nor the CPU can shorten the chain.
#[inline(never)]
fn churn(seed: u64, steps: u64) -> u64 {
    (0..steps).fold(seed, |x, _| (x ^ (x >> 29)).wrapping_mul(0x2545_f491_4f6c_dd1d))
}

/// How many steps of [`churn`] take that long, going by the least disturbed of several trials.
fn steps_in(time: Duration) -> u64 {
    const STEPS: u64 = 100_000;
    let trial = |seed| {
        let start = Instant::now();
        black_box(churn(black_box(seed), STEPS));
        start.elapsed()
    };
    let best = (1..=20).map(trial).min().expect("there are trials");
    (STEPS as f64 * time.div_duration_f64(best)).round() as u64
}

/// Tasks that each compute for this long.
#[derive(Clone, Copy)]
struct Compute(Duration);

impl Compute {
    fn tasks(self) -> u64 {
        (WORK.as_nanos() / self.0.as_nanos()) as u64 * cores() as u64
    }
}

impl Scenario for Compute {
    fn threads(self) -> usize {
        cores()
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        let steps = steps_in(self.0);
        let task = |id| {
            move || {
                black_box(churn(id, steps));
                tally::record(id);
            }
        };
        burst(pool, 1, tally::draw(self.tasks() / 10), task);
        vec![burst(pool, 1, tally::draw(self.tasks()), task).div_duration_f64(WORK)]
    }

    fn jdk_request(self) -> String {
        let (each, work) = (self.0.as_nanos(), WORK.as_nanos());
        format!("compute {} {each} {work}", self.tasks())
    }
}

fn nap(id: u64) {
    thread::sleep(NAP);
    tally::record(id);
}

#[derive(Clone, Copy)]
struct Sleeps;

impl Scenario for Sleeps {
    fn threads(self) -> usize {
        SLEEPERS
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        let time = burst(pool, 1, tally::draw(SLEEPS), |id| move || nap(id));
        vec![time.as_secs_f64() * 1e3]
    }

    fn jdk_request(self) -> String {
        format!("sleeps {SLEEPS} {}", NAP.as_nanos())
    }
}

/// The floor: threads with no queue, which count off the sleeps. Their start and end are not timed.
fn sleep_on_bare_threads() -> Sample {
    let ids = tally::draw(SLEEPS);
    let next = AtomicU64::new(ids.start);
    let barrier = Barrier::new(SLEEPERS + 1);
    let start = OnceLock::new();
    let time = thread::scope(|scope| {
        for _ in 0..SLEEPERS {
            scope.spawn(|| {
                barrier.wait();
                start.wait();
                let claims = iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                claims.take_while(|id| ids.contains(id)).for_each(nap);
                barrier.wait();
            });
        }
        barrier.wait();
        let start = start.get_or_init(Instant::now);
        tally::wait();
        let time = start.elapsed();
        barrier.wait();
        time
    });
    vec![time.as_secs_f64() * 1e3]
}
