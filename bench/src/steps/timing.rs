//! Timing a piece of work, and turning the times into a sample.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::quantile::quantile;
use crate::tally;
use crate::workload::Sample;

/// How long most samples measure.
pub const SAMPLE_TIME: Duration = Duration::from_millis(50);
/// The units of [`p50_and_p99`].
pub const PERCENTILES: [&str; 2] = ["µs, p50", "µs, p99"];

pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// Repeats a timed pass until the times add up to `total`, so that a fast pool is measured for as
/// long as a slow one.
pub fn repeat_for(total: Duration, mut pass: impl FnMut() -> Duration) -> Vec<Duration> {
    let (mut times, mut so_far) = (Vec::new(), Duration::ZERO);
    while so_far < total {
        let time = pass();
        so_far += time;
        times.push(time);
    }
    times
}

/// As [`repeat_for`], after a tenth of that time as a warm-up.
pub fn warm_and_repeat(total: Duration, mut pass: impl FnMut() -> Duration) -> Vec<Duration> {
    repeat_for(total / 10, &mut pass);
    repeat_for(total, pass)
}

/// The mean time for an item, over passes of that many items each.
pub fn nanos_per_item(passes: &[Duration], items: u64) -> f64 {
    passes.iter().sum::<Duration>().as_nanos() as f64 / (passes.len() as u64 * items) as f64
}

/// The mean time for a task, where `run` runs a task for each id and waits for them all.
pub fn cost_per_task(tasks: u64, mut run: impl FnMut(Range<u64>)) -> Sample {
    let pass = || {
        let ids = tally::new_ids(tasks);
        timed(|| run(ids))
    };
    vec![nanos_per_item(&warm_and_repeat(SAMPLE_TIME, pass), tasks)]
}

pub fn p50_and_p99(times: impl IntoIterator<Item = Duration>) -> Sample {
    let mut micros: Vec<_> = times.into_iter().map(|t| t.as_secs_f64() * 1e6).collect();
    vec![quantile(&mut micros, 0.5), quantile(&mut micros, 0.99)]
}
