//! When tasks arrive.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Load {
    /// There is always more work.
    Closed,
    /// `rate` tasks in each second, at random times. From the second second on, `burst` more arrive
    /// together in the middle of each.
    Open { rate: usize, burst: usize },
    /// That many tasks at the start. The run ends when they have.
    Once(usize),
    /// Tasks that do nothing, as fast as the pool takes them.
    Flood,
}

pub struct Arrival {
    pub at: f64,
    pub in_burst: bool,
}

/// The arrivals of an open load, in order. They are the same in every run.
pub fn arrivals(rate: usize, burst: usize, secs: f64) -> Vec<Arrival> {
    let mut random = SmallRng::seed_from_u64(0);
    let mut arrivals = Vec::new();
    for second in (0..secs.ceil() as u32).map(f64::from) {
        let times = (0..rate).map(|_| second + random.random::<f64>());
        arrivals.extend(times.map(|at| Arrival { at, in_burst: false }));
        if second > 0.0 {
            arrivals.extend((0..burst).map(|_| Arrival { at: second + 0.5, in_burst: true }));
        }
    }
    arrivals.sort_by(|a, b| a.at.total_cmp(&b.at));
    arrivals
}
