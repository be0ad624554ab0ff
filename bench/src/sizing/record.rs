//! What one run observed. Times are in seconds from its start.

use serde::{Deserialize, Serialize};

use super::contender::Contender;
use super::scenario::Window;

/// The length of a tick.
pub const TICK: f64 = 0.1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub contender: Contender,
    pub window: Window,
    /// From the start, with the warm-up.
    pub ticks: Vec<Tick>,
    /// The rest leaves the warm-up out.
    pub calls: Calls,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tick {
    /// The tasks that ended in this tick.
    pub done: u64,
    pub threads: usize,
    pub limit: usize,
}

/// What the callers saw.
#[derive(Default, Serialize, Deserialize)]
pub struct Calls {
    pub offered: Offers,
    pub offered_in_bursts: Offers,
    /// The tasks that ended within the callers' deadline.
    pub in_time: usize,
    /// Absent if no task ended.
    pub latency: Option<Latency>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Offers {
    pub all: usize,
    pub refused: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Latency {
    /// From the submit until the task starts.
    pub wait_p50: f64,
    pub wait_p99: f64,
    /// From the submit until the task ends.
    pub response_p99: f64,
    pub last_end: f64,
}

impl Offers {
    pub fn count(&mut self, is_accepted: bool) {
        self.all += 1;
        if !is_accepted {
            self.refused += 1;
        }
    }
}

impl Record {
    /// The mean over the ticks of that time.
    pub fn mean(&self, from: f64, secs: f64, value: fn(&Tick) -> f64) -> f64 {
        let ticks = &self.ticks[ticks_in(from)..][..ticks_in(secs)];
        ticks.iter().map(value).sum::<f64>() / ticks.len() as f64
    }

    /// Tasks a second, in that time.
    pub fn rate(&self, from: f64, secs: f64) -> f64 {
        self.mean(from, secs, |tick| tick.done as f64) / TICK
    }

    /// Tasks a second, after the warm-up.
    pub fn throughput(&self) -> f64 {
        self.rate(self.window.warm_up, self.window.secs)
    }

    pub fn mean_threads(&self) -> f64 {
        self.mean(self.window.warm_up, self.window.secs, |tick| tick.threads as f64)
    }

    pub fn mean_limit(&self) -> f64 {
        self.mean(self.window.warm_up, self.window.secs, |tick| tick.limit as f64)
    }
}

pub fn ticks_in(secs: f64) -> usize {
    (secs / TICK).round() as usize
}
