//! What the controller must achieve. Add `--nocapture` to see the figures.

use super::load::Arrivals::{Burst, PerSecond};
use super::load::Server::{Barrier, Slots, Unlimited};
use super::load::{Load, MS};
use super::measure::{self, Score, between};
use super::pool::Record;
use super::random::Random;
use super::scenarios::{
    self, CPU, LIGHT, LIGHT_MAIL, MAIL, MANY_SLOTS, MIXED, SLEEP, SLOTS, THRASH,
};
use super::world::Setup;

const SMALL: Setup = Setup { cores: 2, min: 1, max: 256, pools: 1, seed: 1 };
const LARGE: Setup = Setup { cores: 8, seed: 2, ..SMALL };

const IDLE: Load = SLEEP.arriving(Burst(0)).lasting(3.0);

/// Runs the loads in turn, and returns the records of the last one.
fn last_records(setup: Setup, loads: &[Load]) -> Vec<Record> {
    let end: f64 = loads.iter().map(|load| load.seconds).sum();
    between(&setup.run(loads)[0], end - loads[loads.len() - 1].seconds, end).to_vec()
}

fn seeds(setup: Setup, count: u64) -> impl Iterator<Item = Setup> {
    (0..count).map(move |run| Setup { seed: setup.seed + 1000 * run, ..setup })
}

fn mean(scores: &[Score]) -> Score {
    let mean = |of: fn(&Score) -> f64| scores.iter().map(of).sum::<f64>() / scores.len() as f64;
    Score { throughput: mean(|score| score.throughput), threads: mean(|score| score.threads) }
}

fn check_named_scenarios(setup: Setup) {
    let mut scores = Vec::new();
    for (name, loads) in scenarios::named() {
        // A run with few tasks or with noise depends much on its seed, and on how the platform rounds.
        let has_few_tasks = loads[0].best_throughput(setup.cores, setup.max) < 100.0;
        let runs = seeds(setup, if has_few_tasks || loads[0].is_noisy { 8 } else { 1 });
        let score = mean(&runs.map(|setup| measure::score(setup, &loads)).collect::<Vec<_>>());
        println!("{} cores, {name}: {score:.3?}", setup.cores);
        assert!(score.throughput >= 0.88 && score.threads <= 1.5, "{name}: {score:?}");
        scores.push(score);
    }
    assert!(mean(&scores).throughput >= 0.94, "{:?}", mean(&scores));
}

#[test]
fn two_cores_come_close_to_the_best_fixed_size() {
    check_named_scenarios(SMALL);
}

#[test]
fn eight_cores_come_close_to_the_best_fixed_size() {
    check_named_scenarios(LARGE);
}

#[test]
fn the_formula_for_a_fixed_size_agrees_with_the_simulation() {
    for (name, loads) in scenarios::named() {
        let load = loads[0];
        let knee = load.knee(SMALL.cores, SMALL.max);
        let expected = load.throughput(SMALL.cores, knee);
        let seconds = if load.is_noisy { 20.0 } else { (3000.0 / expected).min(100.0) };
        let fixed = Setup { min: knee, max: knee, ..SMALL };
        let share = measure::throughput(&fixed.run(&[load.lasting(seconds)])[0]) / expected;
        // The formula leaves out random queueing, so it is too high near the knee.
        assert!((0.85..1.06).contains(&share), "{name}: {share}");
    }
}

#[test]
fn random_loads_come_close_to_the_best_fixed_size() {
    let mut random = Random(2027);
    let setups = seeds(SMALL, 12).chain(seeds(LARGE, 12));
    let scores: Vec<_> =
        setups.map(|setup| measure::score(setup, &[scenarios::random(&mut random)])).collect();
    let score = mean(&scores);
    println!("random loads: {score:.3?}");
    assert!(score.throughput >= 0.88 && score.threads <= 1.5, "{score:?}");
}

/// The median time from a change of load to 90% of the best throughput over a `window`.
fn recovery(before: Load, after: Load, window: f64) -> f64 {
    let time = |setup: Setup| {
        let records = last_records(setup, &[before.lasting(2.0), after]);
        let wanted = 0.9 * after.best_throughput(setup.cores, setup.max);
        // Tasks of the old load end at first, and must not count.
        0.1 + measure::time_to_reach(between(&records, 0.1, after.seconds), wanted, window)
    };
    let mut times: Vec<_> = seeds(SMALL, 3).chain(seeds(LARGE, 2)).map(time).collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

#[test]
fn short_tasks_recover_within_two_seconds_of_a_change() {
    for (before, after) in [(CPU, MANY_SLOTS), (MANY_SLOTS, THRASH), (THRASH, MIXED)] {
        let seconds = recovery(before, after.lasting(2.5), 0.25);
        assert!(seconds <= 2.0, "{seconds} s for {after:?}");
    }
}

#[test]
fn slow_tasks_recover_within_five_seconds_of_a_change() {
    for before in [CPU, SLOTS] {
        let seconds = recovery(before, MAIL.lasting(8.0), 2.0);
        assert!(seconds <= 5.0, "{seconds} s after {before:?}");
    }
}

#[test]
fn a_light_load_does_not_wait() {
    let rare = SLEEP.arriving(PerSecond(300.0));
    for (setup, load) in [(SMALL, LIGHT), (LARGE, rare), (SMALL, LIGHT_MAIL), (LARGE, LIGHT_MAIL)] {
        let records = last_records(setup, &[load]);
        let wait = measure::mean_wait(between(&records, load.seconds / 4.0, load.seconds));
        assert!(wait < 0.02 * load.call, "{wait} s for {load:?}");
    }
}

#[test]
fn a_burst_of_slow_calls_is_done_within_four_seconds_whatever_ran_before() {
    let burst = Load { sigma: 0.01, ..Load::new(0.0, 1.0, Unlimited).arriving(Burst(100)) };
    let tiny = Load::new(0.05 * MS, 0.0, Unlimited).lasting(0.3);
    let slow_on_few_slots = Load { server: Slots(4), ..MAIL };
    let long_computations = Load::new(1.0, 0.0, Unlimited);
    let histories = [
        vec![],
        vec![tiny],
        vec![tiny, IDLE],
        vec![LIGHT_MAIL.arriving(PerSecond(0.5)).lasting(12.0)],
        vec![slow_on_few_slots, IDLE.lasting(10.0)],
        vec![long_computations, IDLE.lasting(10.0)],
    ];
    for mut loads in histories {
        loads.push(burst.lasting(5.0));
        for setup in [SMALL, LARGE] {
            let records = last_records(setup, &loads);
            // Tasks of an earlier load may end here too, so wait for the pool to be empty.
            let all = records.iter().map(|record| record.completed).sum::<u64>().max(100);
            let seconds = measure::time_to_complete(&records, all);
            assert!(seconds <= 4.0, "{seconds} s for {loads:?}");
        }
    }
}

#[test]
fn tasks_that_all_wait_for_a_later_one_finish() {
    let barrier = Load::new(MS, 0.0, Barrier(100)).arriving(Burst(100)).lasting(3.0);
    for loads in [&[barrier][..], &[CPU.lasting(1.0), barrier]] {
        for setup in [SMALL, LARGE] {
            let seconds = measure::time_to_complete(&last_records(setup, loads), 100);
            assert!(seconds <= 2.5, "{seconds} s for {loads:?}");
        }
    }
}

#[test]
fn slow_calls_to_a_small_server_give_back_the_threads_of_a_stall() {
    for setup in [SMALL, LARGE] {
        let records = last_records(setup, &[Load { server: Slots(4), ..MAIL }]);
        let limit = measure::mean(between(&records, 3.0, 60.0), |record| record.limit);
        assert!(limit <= 12.0, "{limit}");
    }
}

#[test]
fn a_high_limit_falls_when_the_server_starts_to_thrash() {
    for gap in [0.0, 3.0] {
        let loads = [SLEEP.lasting(1.0), IDLE.lasting(gap), THRASH.lasting(15.0)];
        let records = last_records(SMALL, &loads);
        let throughput = measure::throughput(between(&records, 10.0, 15.0));
        assert!(throughput >= 0.88 * THRASH.best_throughput(2, 256), "{throughput}");
    }
}

#[test]
fn eight_pools_that_share_a_server_do_not_grow_without_end() {
    let score = measure::score(Setup { pools: 8, ..SMALL }, &[SLOTS.lasting(30.0)]);
    println!("eight pools: {score:.3?}");
    assert!(score.throughput >= 0.94 && score.threads <= 4.0, "{score:?}");
}
