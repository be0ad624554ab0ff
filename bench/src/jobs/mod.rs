//! Real jobs: files, sockets and slow servers. Each reports its wall time and its CPU time.

mod awaited;
mod batch;
mod fixtures;

use std::env;
use std::time::Instant;

use cpu_time::ProcessTime;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::workload::{Sample, Workload};

/// With a number, each size and count is drawn from between a quarter and twice its usual value.
pub const SEED_VARIABLE: &str = "EBBPOOL_BENCH_SEED";
/// If it is set, each job runs twice on its pool, and only the second run is timed.
pub const WARM_VARIABLE: &str = "EBBPOOL_BENCH_WARM";

pub fn workloads() -> Vec<Workload> {
    awaited::workloads().into_iter().chain(batch::workloads()).collect()
}

fn job(name: &'static str, about: String) -> Workload {
    Workload { is_job: true, ..Workload::new(name, about, &["ms", "ms of CPU"]) }
}

fn varied(usual: usize) -> usize {
    let Ok(seed) = env::var(SEED_VARIABLE) else { return usual };
    let seed: u64 = seed.parse().expect("the seed is a whole number");
    let factor =
        SmallRng::seed_from_u64(seed << 32 | usual as u64).random_range(-2.0..1.0_f64).exp2();
    (usual as f64 * factor).ceil() as usize
}

/// Times the building of a pool and a job on it.
fn measure<P>(build: impl FnOnce() -> P, job: impl Fn(&P)) -> Sample {
    let now = || (Instant::now(), ProcessTime::now());
    let (mut start, pool) = (now(), build());
    if env::var_os(WARM_VARIABLE).is_some() {
        job(&pool);
        start = now();
    }
    job(&pool);
    [start.0.elapsed(), start.1.elapsed()].map(|time| time.as_secs_f64() * 1e3).into()
}
