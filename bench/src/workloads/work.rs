//! Tasks that do something: compute, or sleep.

use std::thread;
use std::time::Duration;

use crate::machine::cores;
use crate::pools::Pool;
use crate::steps::burst::burst;
use crate::steps::scenario::{CAPACITY, Scenario};
use crate::steps::tasks::Arithmetic;
use crate::tally;
use crate::workload::{Sample, Workload};

/// The work in one sample, for each core.
const WORK: Duration = Duration::from_millis(40);

pub const SLEEPS: u64 = 20_000;
const THREADS: usize = 256;
const SLEEP_TIME: Duration = Duration::from_millis(1);

pub fn workloads() -> Vec<Workload> {
    let compute = |name, micros| {
        let about = format!("tasks that compute for {micros} µs, through a queue of 1,024");
        Workload::new(name, about, &["times work/cores"])
            .bounded_pools(Compute(Duration::from_micros(micros)), CAPACITY)
    };
    vec![
        compute("work-1us", 1),
        compute("work-10us", 10),
        Workload::new("sleeps", "20,000 sleeps of 1 ms on 256 threads", &["ms"])
            .unbounded_pools(Sleeps),
    ]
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
        let work = Arithmetic::lasting(self.0);
        let execute = |id| pool.execute(move || _ = work.run(id));
        burst(1, tally::new_ids(self.tasks() / 10), execute);
        vec![burst(1, tally::new_ids(self.tasks()), execute).div_duration_f64(WORK)]
    }

    fn jdk_request(self) -> String {
        let (each, work) = (self.0.as_nanos(), WORK.as_nanos());
        format!("compute {} {each} {work}", self.tasks())
    }
}

pub fn sleep_task(id: u64) {
    thread::sleep(SLEEP_TIME);
    tally::record(id);
}

#[derive(Clone, Copy)]
struct Sleeps;

impl Scenario for Sleeps {
    fn threads(self) -> usize {
        THREADS
    }

    fn measure<P: Pool>(self, pool: &P) -> Sample {
        let time = burst(1, tally::new_ids(SLEEPS), |id| pool.execute(move || sleep_task(id)));
        vec![time.as_secs_f64() * 1e3]
    }

    fn jdk_request(self) -> String {
        format!("sleeps {SLEEPS} {}", SLEEP_TIME.as_nanos())
    }
}
