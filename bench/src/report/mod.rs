//! Turns samples into rows, and rows into tables and a chart.

mod chart;
mod docs;
mod tables;

pub use docs::write_docs;
pub use tables::{contenders_table, summary_table};

use crate::pools::{Ebbpool, Pool};
use crate::runner::Sample;
use crate::target::{Peers, Target};
use crate::workloads::Workload;

/// One metric of one workload.
pub struct Row {
    workload: &'static str,
    about: String,
    unit: &'static str,
    targets: Vec<Target>,
    scores: Vec<Score>,
}

/// One contender's rounds in a row.
pub struct Score {
    contender: &'static str,
    jdk: bool,
    pub median: f64,
    quartiles: [f64; 2],
}

impl Row {
    /// A row for each metric, from the samples of each of the workload's entries.
    pub fn from_samples(workload: &Workload, samples: &[Vec<Sample>]) -> Vec<Self> {
        let scores = |metric: usize| {
            let entries = workload.entries.iter().zip(samples);
            entries.map(move |(entry, rounds)| {
                let values = rounds.iter().map(|sample| sample[metric]).collect();
                Score::new(entry.contender, entry.is_jdk(), values)
            })
        };
        let metrics = workload.metrics.iter().enumerate();
        let rows = metrics.map(|(index, metric)| Self {
            workload: workload.name,
            about: workload.about.clone(),
            unit: metric.unit,
            targets: metric.targets.clone(),
            scores: scores(index).collect(),
        });
        rows.collect()
    }

    pub fn of(&self, contender: &str) -> Option<&Score> {
        self.scores.iter().find(|s| s.contender == contender)
    }

    pub fn ours(&self) -> Option<&Score> {
        self.of(Ebbpool::NAME)
    }

    pub fn best(&self, peers: Peers) -> Option<&Score> {
        (self.scores.iter())
            .filter(|score| score.contender != Ebbpool::NAME)
            .filter(|score| peers == Peers::Any || score.jdk == (peers == Peers::Jdk))
            .min_by(|a, b| a.median.total_cmp(&b.median))
    }
}

impl Score {
    fn new(contender: &'static str, jdk: bool, mut values: Vec<f64>) -> Self {
        Self {
            contender,
            jdk,
            median: quantile(&mut values, 0.5),
            quartiles: [0.25, 0.75].map(|fraction| quantile(&mut values, fraction)),
        }
    }
}

/// The value nearest to that fraction of the way from the least to the greatest.
pub fn quantile(values: &mut [f64], fraction: f64) -> f64 {
    let rank = ((values.len() - 1) as f64 * fraction).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// About three significant digits.
fn figure(value: f64) -> String {
    let decimals = match value {
        _ if value.fract() == 0.0 || value < 0.005 => 0,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(medians: &[(&'static str, f64)]) -> Row {
        let score = |&(name, median)| Score::new(name, str::starts_with(name, "jdk"), vec![median]);
        Row {
            workload: "flood",
            about: String::new(),
            unit: "ns",
            targets: Vec::new(),
            scores: medians.iter().map(score).collect(),
        }
    }

    #[test]
    fn a_score_is_the_median_and_quartiles_of_its_rounds() {
        let rounds = vec![900.0, 2.0, 7.0, 4.0, 1.0, 6.0, 3.0, 8.0, 5.0];
        let score = Score::new("rayon", false, rounds);
        assert_eq!((score.median, score.quartiles), (5.0, [3.0, 7.0]));
    }

    #[test]
    fn a_target_is_judged_against_the_best_of_the_peers_that_it_names() {
        let row = row(&[("ebbpool", 10.0), ("tokio", 500.0), ("rayon", 60.0), ("jdk-array", 20.0)]);
        for (met, missed) in [
            (Target::Lead(6.0, Peers::Rust), Target::Lead(6.1, Peers::Rust)),
            (Target::Lead(2.0, Peers::Any), Target::Lead(2.1, Peers::Any)),
            (Target::Within(0.2, "rayon"), Target::Within(0.1, "rayon")),
            (Target::AtMost(10.0), Target::AtMost(9.9)),
        ] {
            assert_eq!(met.is_met(&row), Some(true), "{met}");
            assert_eq!(missed.is_met(&row), Some(false), "{missed}");
        }
    }

    #[test]
    fn a_target_is_not_judged_without_its_contenders() {
        assert_eq!(Target::NO_WORSE.is_met(&row(&[("ebbpool", 1.0)])), None);
        assert_eq!(Target::NO_WORSE.is_met(&row(&[("rayon", 1.0)])), None);
    }
}
