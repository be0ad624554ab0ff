//! The runs of one scenario, and the figures that compare them.

use serde::{Deserialize, Serialize};

use super::contender::Contender;
use super::record::{Record, TICK, ticks_in};
use super::scenario::Scenario;

/// The share of the best throughput that the knee reaches.
const KNEE: f64 = 0.95;
/// The share of the best throughput at which a pool has recovered.
const RECOVERED: f64 = 0.9;

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub scenario: Scenario,
    pub machine: String,
    pub cores: usize,
    pub auto: Record,
    /// One for each phase.
    pub sweeps: Vec<Sweep>,
}

/// The short runs of one phase: the fixed sizes from the smallest, then tokio.
#[derive(Serialize, Deserialize)]
pub struct Sweep(pub Vec<Record>);

impl Sweep {
    pub fn of(&self, contender: Contender) -> Option<&Record> {
        self.0.iter().find(|record| record.contender == contender)
    }

    /// Each fixed size, with its throughput.
    pub fn fixed(&self) -> Vec<(usize, f64)> {
        let fixed = self.0.iter().filter_map(|record| match record.contender {
            Contender::Fixed(size) => Some((size, record.throughput())),
            _ => None,
        });
        fixed.collect()
    }

    /// The throughput of the best fixed size.
    pub fn best(&self) -> f64 {
        best(&self.fixed())
    }

    pub fn knee(&self) -> usize {
        knee(&self.fixed())
    }
}

fn best(sizes: &[(usize, f64)]) -> f64 {
    sizes.iter().map(|&(_, throughput)| throughput).fold(0.0, f64::max)
}

/// Between two sizes it takes throughput to grow in proportion to threads. Real growth is slower,
/// so a gap in the sweep makes the knee too small, and never excuses a pool with too many threads.
fn knee(sizes: &[(usize, f64)]) -> usize {
    let goal = KNEE * best(sizes);
    let first = sizes.iter().position(|&(_, throughput)| throughput >= goal);
    let (below, enough) = sizes.split_at(first.expect("a sweep has a fixed size"));
    let (enough, _) = enough[0];
    match below.last() {
        Some(&(size, throughput)) => enough.min((size as f64 * goal / throughput).ceil() as usize),
        None => enough,
    }
}

impl Outcome {
    /// A pool's throughput in one phase, as a share of the best fixed size's.
    pub fn share_in(&self, phase: usize, contender: Contender) -> Option<f64> {
        let (scenario, sweep) = (&self.scenario, &self.sweeps[phase]);
        let throughput = match contender {
            Contender::Auto => {
                self.auto.rate(scenario.start_of(phase), scenario.phases[phase].secs)
            }
            _ => sweep.of(contender)?.throughput(),
        };
        Some(throughput / sweep.best())
    }

    /// The mean of the shares in the phases.
    pub fn share(&self, contender: Contender) -> Option<f64> {
        self.mean_of_phases(|phase| self.share_in(phase, contender))
    }

    pub fn mean_of_phases(&self, value: impl Fn(usize) -> Option<f64>) -> Option<f64> {
        let sum: Option<f64> = (0..self.sweeps.len()).map(value).sum();
        Some(sum? / self.sweeps.len() as f64)
    }

    /// The time from the start of a phase to the middle of the first span in which `auto` has
    /// recovered. A span is as long as a short run, so the two figures are equally exact.
    pub fn recovery(&self, phase: usize) -> Option<f64> {
        let (start, span) = (self.scenario.start_of(phase), self.scenario.short.secs);
        let goal = RECOVERED * self.sweeps[phase].best();
        let last = ticks_in(self.scenario.phases[phase].secs - span);
        let mut delays = (0..=last).map(|tick| tick as f64 * TICK);
        Some(delays.find(|delay| self.auto.rate(start + delay, span) >= goal)? + span / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_knee_can_lie_between_two_sizes() {
        assert_eq!(knee(&[(2, 200.0), (10, 1000.0), (32, 1600.0), (64, 1590.0)]), 16);
    }

    #[test]
    fn the_knee_is_the_first_good_size_if_no_smaller_one_does_any_work() {
        assert_eq!(knee(&[(2, 0.0), (24, 1950.0), (48, 2000.0)]), 24);
        assert_eq!(knee(&[(2, 2000.0), (4, 1990.0)]), 2);
    }
}
