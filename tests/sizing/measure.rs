//! Figures from the records of a run.

use super::load::{Arrivals, Load};
use super::pool::{Record, TICK};
use super::world::Setup;

/// The records from one time to another, in seconds.
pub(super) fn between(records: &[Record], start: f64, end: f64) -> &[Record] {
    &records[(start / TICK).round() as usize..(end / TICK).round() as usize]
}

pub(super) fn mean(records: &[Record], value: fn(&Record) -> usize) -> f64 {
    records.iter().map(value).sum::<usize>() as f64 / records.len() as f64
}

pub(super) fn throughput(records: &[Record]) -> f64 {
    mean(records, |record| record.completed as usize) / TICK
}

/// The mean time that a task spent in the queue, by Little's law.
pub(super) fn mean_wait(records: &[Record]) -> f64 {
    mean(records, |record| record.queued) / throughput(records)
}

/// The seconds until `count` tasks had ended, or infinity.
pub(super) fn time_to_complete(records: &[Record], count: u64) -> f64 {
    let mut completed = 0;
    for (index, record) in records.iter().enumerate() {
        completed += record.completed;
        if completed >= count {
            return (index + 1) as f64 * TICK;
        }
    }
    f64::INFINITY
}

/// The seconds until the start of the first `window` with this throughput, or infinity.
pub(super) fn time_to_reach(records: &[Record], wanted: f64, window: f64) -> f64 {
    let mut windows = records.windows((window / TICK) as usize).step_by(10);
    match windows.position(|window| throughput(window) >= wanted) {
        Some(index) => 10.0 * index as f64 * TICK,
        None => f64::INFINITY,
    }
}

/// A run beside the best fixed size for each of its loads.
#[derive(Debug, Default)]
pub(super) struct Score {
    /// As a share of the best throughput.
    pub(super) throughput: f64,
    /// The mean number of busy threads, as a multiple of the knee.
    pub(super) threads: f64,
}

pub(super) fn score(setup: Setup, loads: &[Load]) -> Score {
    let pools = setup.run(loads);
    let (mut start, mut threads, mut knees, mut shares) = (0.0, 0.0, 0.0, 0.0);
    for load in loads {
        let capacity = load.arriving(Arrivals::Endless).best_throughput(setup.cores, setup.max);
        knees += load.knee(setup.cores, setup.max) as f64;
        for records in &pools {
            let records = between(records, start, start + load.seconds);
            let unserved = records[records.len() - 1].queued as f64 / load.seconds;
            let best = match load.arrivals {
                Arrivals::Endless => capacity,
                _ => capacity.min(throughput(records) + unserved),
            };
            shares += throughput(records) / best;
            threads += mean(records, |record| record.busy);
        }
        start += load.seconds;
    }
    Score { throughput: shares / loads.len() as f64, threads: threads / knees }
}
