//! The tasks that workloads submit.

use std::hint::black_box;
use std::time::Duration;

use super::timing::timed;
use crate::pools::Task;
use crate::tally;

/// The usual task. It captures 16 bytes, and uses them all.
pub fn tiny(id: u64) -> impl Task {
    let task = tiny_with_result(id);
    move || _ = task()
}

/// The same, returning its id.
pub fn tiny_with_result(id: u64) -> impl Task<u64> {
    let words = [id; 2];
    move || tally::record(words[0] & words[1])
}

/// A task with no id. The check fails if it runs, unless [`tally::expect_anonymous`] allows for it.
pub fn anonymous() -> impl Task {
    tiny(tally::ANONYMOUS)
}

/// Arithmetic that takes a given time on this machine.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    steps: u64,
}

impl Arithmetic {
    /// Finds the number of steps from the fastest of several trials.
    pub fn lasting(time: Duration) -> Self {
        const STEPS: u64 = 100_000;
        let trial = |seed| timed(|| _ = black_box(multiply(black_box(seed), STEPS)));
        let best = (1..=20).map(trial).min().expect("there are trials");
        Self { steps: (STEPS as f64 * time.div_duration_f64(best)).round() as u64 }
    }

    /// Computes, then records the id and returns it.
    pub fn run(self, id: u64) -> u64 {
        black_box(multiply(id, self.steps));
        tally::record(id)
    }
}

/// Each step needs the one before, so neither the compiler nor the CPU can shorten the chain.
#[inline(never)]
fn multiply(seed: u64, steps: u64) -> u64 {
    (0..steps).fold(seed, |x, _| (x ^ (x >> 29)).wrapping_mul(0x2545_f491_4f6c_dd1d))
}
