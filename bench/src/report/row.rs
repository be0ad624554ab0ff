//! The results of a run. In every row, less is better.

use crate::quantile::quantile;
use crate::workload::{EBBPOOL, IN_CHUNKS, NO_POOL, PLAIN, Sample, Workload};

/// One of the values that a workload reports, for each contender.
pub struct Row {
    pub workload: &'static str,
    pub about: String,
    pub unit: String,
    pub is_job: bool,
    pub scores: Vec<Score>,
}

/// One contender's rounds in a row.
pub struct Score {
    pub contender: &'static str,
    pub is_jdk: bool,
    pub median: f64,
    pub quartiles: [f64; 2],
}

impl Row {
    /// A row for each unit, from rounds that have a sample of each of the workload's entries.
    pub fn from_rounds(workload: &Workload, rounds: &[Vec<Sample>]) -> Vec<Self> {
        let scores = |index: usize| {
            workload.entries.iter().enumerate().map(move |(place, entry)| {
                let values = rounds.iter().map(|round| round[place][index]).collect();
                Score::new(entry.contender, entry.is_jdk(), values)
            })
        };
        let rows = workload.units.iter().enumerate().map(|(index, unit)| Self {
            workload: workload.name,
            about: workload.about.clone(),
            unit: unit.clone(),
            is_job: workload.is_job,
            scores: scores(index).collect(),
        });
        rows.collect()
    }

    /// The first row of each workload.
    pub fn firsts(rows: &[Self]) -> impl Iterator<Item = &Self> {
        rows.chunk_by(|a, b| a.workload == b.workload).map(|rows| &rows[0])
    }

    pub fn of(&self, contender: &str) -> Option<&Score> {
        self.scores.iter().find(|score| score.contender == contender)
    }

    pub fn ours(&self) -> Option<&Score> {
        self.of(EBBPOOL)
    }

    pub fn plain(&self) -> Option<&Score> {
        self.of(PLAIN)
    }

    /// The contenders other than ebbpool, best first.
    pub fn peers(&self) -> Vec<&Score> {
        let is_peer =
            |score: &&Score| ![EBBPOOL, PLAIN, NO_POOL, IN_CHUNKS].contains(&score.contender);
        let mut peers: Vec<_> = self.scores.iter().filter(is_peer).collect();
        peers.sort_by(|a, b| a.median.total_cmp(&b.median));
        peers
    }

    /// The best Rust peer and the best JDK peer.
    pub fn best_peers(&self) -> [Option<&Score>; 2] {
        [false, true].map(|is_jdk| self.peers().into_iter().find(|peer| peer.is_jdk == is_jdk))
    }
}

impl Score {
    fn new(contender: &'static str, is_jdk: bool, mut values: Vec<f64>) -> Self {
        Self {
            contender,
            is_jdk,
            median: quantile(&mut values, 0.5),
            quartiles: [0.25, 0.75].map(|fraction| quantile(&mut values, fraction)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(medians: &[(&'static str, f64)]) -> Row {
        let score = |&(name, median)| Score::new(name, str::starts_with(name, "jdk"), vec![median]);
        let scores = medians.iter().map(score).collect();
        Row { workload: "flood", about: String::new(), unit: "ns".into(), is_job: false, scores }
    }

    #[test]
    fn a_score_is_the_median_and_quartiles_of_its_rounds() {
        let rounds = vec![900.0, 2.0, 7.0, 4.0, 1.0, 6.0, 3.0, 8.0, 5.0];
        let score = Score::new("rayon", false, rounds);
        assert_eq!((score.median, score.quartiles), (5.0, [3.0, 7.0]));
    }

    #[test]
    fn each_unit_and_contender_gets_its_own_values() {
        let workload =
            Workload::new("w", "", &["p50", "p99"]).entry("a", Vec::new).entry("b", Vec::new);
        let round = |n: f64| vec![vec![n, 10.0 + n], vec![20.0 + n, 30.0 + n]];
        let rows = Row::from_rounds(&workload, &[3.0, 1.0, 2.0].map(round));
        let medians = |name| rows.iter().map(move |row| row.of(name).unwrap().median);
        assert!(medians("a").eq([2.0, 12.0]) && medians("b").eq([22.0, 32.0]));
    }

    #[test]
    fn the_best_peers_are_never_ebbpool() {
        let row =
            row(&[(EBBPOOL, 2.0), (PLAIN, 1.0), ("tokio", 9.0), ("rayon", 6.0), ("jdk", 4.0)]);
        assert_eq!(row.best_peers().map(|peer| peer.unwrap().contender), ["rayon", "jdk"]);
    }
}
