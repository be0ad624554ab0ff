//! The scores must not fall. The seeds are fixed, so a run always gives the same result.

use crate::catalog::{Entry, INCIDENTS, STEADY};
use crate::score::Score;

/// The mean score of all the scenarios. It fails if one has a goodput below its `floor`.
fn mean_of(entries: &[Entry], floor: fn(&str) -> f64) -> Score {
    let score = |entry: &Entry| {
        let score = Score::mean(&[500, 501, 502, 503].map(|seed| Score::of(entry, seed)));
        assert!(score.goodput >= floor(entry.0), "{}: {score:?}", entry.0);
        score
    };
    Score::mean(&entries.iter().map(score).collect::<Vec<_>>())
}

#[test]
fn steady_loads_get_nearly_the_best_goodput_on_few_threads() {
    let mean = mean_of(STEADY, |_| 75.0);
    assert!(mean.goodput >= 93.0 && mean.threads <= 1.5, "{mean:?}");
}

#[test]
fn incidents_get_nearly_the_best_goodput_with_few_needless_refusals() {
    let floor = |name: &str| match name {
        "refusals-unmarked" => 20.0,
        "capacity-down" => 50.0,
        _ => 80.0,
    };
    let mean = mean_of(INCIDENTS, floor);
    assert!(mean.goodput >= 94.5 && mean.refused <= 1.5, "{mean:?}");
}
