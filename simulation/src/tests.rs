//! The scores must not fall. The seeds are fixed, so a run always gives the same result.

use crate::catalog::{Draw, Entry, INCIDENTS, STEADY};
use crate::decisions::{Controller, SizingReason, Tick, WaitLimit};
use crate::pool::{Auto, Policy};
use crate::run::run;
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

/// A small fault hardly moves a mean score. If you mean to change a decision, and the scores hold, run this
/// with `RECORD=1`. Another system's `exp` and `ln` may round in another way.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn quick_check_that_the_decisions_are_the_recorded_ones() {
    let mut lines = String::new();
    for (name, scenario) in STEADY.iter().chain(INCIDENTS) {
        let (mut limits, mut good) = (0, 0.0);
        for seed in 500..510 {
            let scenario = scenario(&mut Draw::new(name, seed));
            good +=
                run(&scenario, || Auto::new(&scenario), 0, |_, _, auto| limits += auto.threads())
                    .good;
        }
        lines += &format!("{name}: {good} good tasks, and the limits add up to {limits}\n");
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/recorded.txt");
    if std::env::var_os("RECORD").is_some() {
        std::fs::write(path, &lines).unwrap();
    }
    assert_eq!(lines, std::fs::read_to_string(path).unwrap());
}

#[test]
fn quick_check_that_the_limit_follows_new_bounds() {
    let mut controller = Controller::new(1, 64, 4);
    controller.set_bounds(1, 32);
    assert_eq!((controller.limit(), controller.reason()), (4, SizingReason::Start));
    controller.set_bounds(10, 32);
    assert_eq!((controller.limit(), controller.reason()), (10, SizingReason::Settings));
}

#[test]
fn quick_check_that_the_predicted_wait_follows_the_rate() {
    let mut limit = WaitLimit::new(0.1);
    let tick = Tick {
        secs: 0.005,
        succeeded: 5,
        busy: 4,
        queued: 20,
        has_backlog: true,
        ..Tick::default()
    };
    (0..1000).for_each(|_| limit.tick(&tick, 4));
    assert!((limit.predicted_wait(50) - 0.05).abs() < 0.001, "{}", limit.predicted_wait(50));
}

/// The workers were off the CPUs too, so their tasks could not end.
#[test]
fn quick_check_that_a_late_tick_counts_little_towards_a_stall() {
    let mut controller = Controller::new(1, 64, 4);
    let late = Tick { secs: 0.08, busy: 4, queued: 1000, has_backlog: true, ..Tick::default() };
    (0..7).for_each(|_| controller.tick(&late));
    assert_eq!(controller.limit(), 4);
    (0..7).for_each(|_| controller.tick(&late));
    assert!(controller.limit() > 4);
}

#[test]
fn quick_check_that_the_limit_does_not_rise_while_its_threads_are_starting() {
    let mut controller = Controller::new(1, 64, 4);
    let tick = Tick { secs: 0.005, busy: 1, queued: 20, has_backlog: true, ..Tick::default() };
    controller.tick(&tick);
    assert_eq!(controller.limit(), 4);
    controller.tick(&Tick { busy: 4, ..tick });
    assert_eq!(controller.limit(), 8);
}
