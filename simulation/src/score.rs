//! Compares a policy with the best fixed size.

use std::collections::BTreeMap;

use crate::catalog::{Draw, Entry};
use crate::pool::{Auto, Fixed, Policy};
use crate::run::{Outcome, run};
use crate::scenario::Scenario;

/// Each figure is the mean of this many runs, which differ in their random arrivals and times.
const RUNS: u64 = 2;

/// How `Pool::auto` does, beside the best fixed size.
#[derive(Debug)]
pub struct Score {
    /// In percent of the best. `threads_first` is the same for a pool that starts a thread for each task.
    pub goodput: f64,
    pub threads_first: f64,
    /// As a multiple of [`Baseline::enough_threads`].
    pub threads: f64,
    /// The percentage of tasks that it refuses, beyond what the best refuses.
    pub refused: f64,
    pub wait: f64,
}

impl Score {
    pub fn of((name, scenario): &Entry, seed: u64) -> Self {
        let scenario = scenario(&mut Draw::new(name, seed));
        let (fixed, auto) = (Baseline::of(&scenario), measure(&scenario, || Auto::new(&scenario)));
        Self {
            goodput: fixed.percent(&auto),
            threads_first: fixed.percent(&fixed.largest),
            threads: auto.threads / fixed.enough_threads,
            refused: 100.0 * (auto.refused - fixed.best.refused).max(0.0),
            wait: auto.wait,
        }
    }

    pub fn mean(scores: &[Self]) -> Self {
        let mean =
            |figure: fn(&Self) -> f64| scores.iter().map(figure).sum::<f64>() / scores.len() as f64;
        Self {
            goodput: mean(|score| score.goodput),
            threads_first: mean(|score| score.threads_first),
            threads: mean(|score| score.threads),
            refused: mean(|score| score.refused),
            wait: mean(|score| score.wait),
        }
    }
}

fn measure<P: Policy>(scenario: &Scenario, policy: impl Fn() -> P) -> Outcome {
    let runs: Vec<_> = (0..RUNS).map(|seed| run(scenario, &policy, seed, |_, _, _| ())).collect();
    let mean = |figure: fn(&Outcome) -> f64| runs.iter().map(figure).sum::<f64>() / RUNS as f64;
    Outcome {
        good: mean(|run| run.good),
        refused: mean(|run| run.refused),
        wait: mean(|run| run.wait),
        threads: mean(|run| run.threads),
    }
}

/// What fixed sizes achieve.
struct Baseline {
    best: Outcome,
    /// The busy threads of the smallest size with 95% of the best.
    enough_threads: f64,
    /// The largest size, which is `ThreadsFirst`.
    largest: Outcome,
}

impl Baseline {
    /// Tries each power of two, and then searches between them.
    fn of(scenario: &Scenario) -> Self {
        let max = scenario.max_threads;
        let mut tried = BTreeMap::new();
        let mut at = |size: usize| {
            *tried.entry(size).or_insert_with(|| measure(scenario, || Fixed::new(scenario, size)))
        };
        let mut best = max;
        let mut try_size = |size: usize, best: &mut usize| {
            if at(size.clamp(1, max)).good > at(*best).good {
                *best = size.clamp(1, max);
            }
        };
        (1..=max.ilog2()).for_each(|power| try_size(1 << power, &mut best));
        for ratio in [1.4, 1.2, 1.1, 1.05] {
            let middle = best as f64;
            for size in [middle / ratio, middle * ratio] {
                try_size(size.round() as usize, &mut best);
            }
        }
        let (mut too_few, mut enough) = (0, best);
        while enough - too_few > 1 + enough / 20 {
            let size = too_few.midpoint(enough);
            *(if at(size).good >= 0.95 * at(best).good { &mut enough } else { &mut too_few }) =
                size;
        }
        Self { best: at(best), enough_threads: at(enough).threads, largest: at(max) }
    }

    /// A share of the best, in percent. Beating the best counts as 100.
    fn percent(&self, outcome: &Outcome) -> f64 {
        (100.0 * outcome.good / self.best.good).min(100.0)
    }
}
