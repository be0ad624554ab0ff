//! Single rules, at their bounds. The types are private to their folder, so this compiles the files again.
#![allow(dead_code, clippy::duplicate_mod)]

#[path = "../../src/sizing/decisions/demand.rs"]
mod demand;
#[path = "../../src/sizing/decisions/evidence.rs"]
mod evidence;
#[path = "../../src/sizing/decisions/reason.rs"]
mod reason;
#[path = "../../src/sizing/decisions/sample.rs"]
mod sample;
#[path = "../../src/sizing/decisions/search.rs"]
mod search;

use demand::Demand;
use evidence::Best;
use reason::SizingReason::{self, TrialUndone, TryingFewer};
use sample::{Sample, Tick};
use search::{Search, Verdict};

/// How long it takes until `has_come` is true, in ticks whose sums are exact.
fn time_until(has_backlog: bool, has_come: fn(&Demand) -> bool) -> f64 {
    let mut demand = Demand::default();
    let tick = Tick { secs: 1.0 / 256.0, has_backlog, ..Tick::default() };
    let is_last = |_: &u32| {
        demand.observe(&tick, 64, 4);
        has_come(&demand)
    };
    f64::from((0..1000).find(is_last).expect("it comes")) * tick.secs
}

#[test]
fn quick_check_that_an_overload_begins_after_half_a_second_of_backlog() {
    assert_eq!(time_until(true, Demand::is_overload), 0.5);
}

#[test]
fn quick_check_that_the_pool_is_quiet_after_a_second_with_no_backlog() {
    assert_eq!(time_until(false, Demand::is_quiet), 1.0);
}

/// Starts a search from a full pool's `tick`, with a first limit of `min` or more. It gives why the limit
/// changes after two rounds of that tick.
fn after_rounds(tick: Tick, min: usize, best_cost: f64) -> Option<SizingReason> {
    let flat = Sample::of(&Tick { has_backlog: true, ..tick });
    let best = Best { goodput: flat.goodput(), cost: best_cost };
    let mut search = Search::start(tick.busy, min, flat, best, false);
    match [1.0, 2.0].map(|now| search.end_round(Sample::of(&tick), now, 1..=tick.busy)) {
        [Verdict::Wait, Verdict::Set(_, reason)] => Some(reason),
        [Verdict::Wait, Verdict::Wait] => None,
        _ => panic!("the first round does not count, and the load has not changed"),
    }
}

/// Each task costs a quarter of a second, and none waits.
fn calm() -> Tick {
    Tick { secs: 1.0, succeeded: 64, busy: 16, ..Tick::default() }
}

#[test]
fn quick_check_that_a_calm_pool_tries_fewer_threads_only_if_tasks_are_over_twice_as_slow() {
    assert_eq!(after_rounds(calm(), 16, 0.125), None);
    assert_eq!(after_rounds(calm(), 16, 0.1), Some(TryingFewer));
}

/// The trial gets the very ticks of the home, so its gain is exactly zero.
#[test]
fn quick_check_that_a_trial_with_no_gain_is_undone() {
    assert_eq!(after_rounds(calm(), 1, 0.125), Some(TrialUndone));
}

#[test]
fn quick_check_that_six_rounds_are_enough_only_after_a_quarter_of_a_second() {
    let tick = |secs| Tick { secs, succeeded: 48, busy: 8, has_backlog: true, ..Tick::default() };
    assert_eq!(after_rounds(tick(0.25), 8, 0.1), None);
    assert_eq!(after_rounds(tick(0.26), 8, 0.1), Some(TryingFewer));
}
