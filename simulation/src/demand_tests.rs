//! The times in `demand.rs`. Its types are private to their folder, so this compiles the files again.
#![allow(dead_code, clippy::duplicate_mod)]

#[path = "../../src/sizing/decisions/demand.rs"]
mod demand;
#[path = "../../src/sizing/decisions/sample.rs"]
mod sample;

use demand::Demand;
use sample::Tick;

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
