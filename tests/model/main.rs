//! Random settings and operations, played on a real pool and on a sequential model of one.
//!
//! Each task runs until an operation ends it, so after each operation the pool comes to rest. It
//! must then look as the model does. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give a longer or a
//! different run.

#![cfg(not(ebbpool_loom))]

mod model;
mod operations;
mod play;
mod real;
#[path = "../support/mod.rs"]
mod support;

use std::env;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestError, TestRunner};

use operations::{Mix, operations, settings};

fn check(mix: Mix) {
    let mut config = ProptestConfig::default();
    (config.failure_persistence, config.max_shrink_time) = (None, 60_000);
    // The default generator is slow in a debug build.
    config.rng_algorithm = RngAlgorithm::XorShift;
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 100;
    }
    if env::var_os("PROPTEST_RNG_SEED").is_none() {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let outcome = TestRunner::new(config).run(&(settings(), operations(mix)), |(settings, ops)| {
        support::watched(move || play::play(settings, ops));
        Ok(())
    });
    if let Err(TestError::Fail(reason, (settings, operations))) = &outcome {
        let lines: Vec<_> = operations.iter().map(|operation| format!("{operation:?}")).collect();
        panic!("{reason}\nwith {settings:?}, in\n{}", lines.join("\n"));
    }
    outcome.unwrap();
}

const PLAIN: Mix =
    Mix { changes: 0, failures: 0, orders: 0, clocks: 0, pauses: 0, futures: 0, subtasks: 0 };

#[test]
fn growth_blocking_and_policies_follow_the_model() {
    check(PLAIN);
}

#[test]
fn changes_of_size_queue_and_policy_follow_the_model() {
    check(Mix { changes: 2, ..PLAIN });
}

#[test]
fn failed_thread_starts_follow_the_model() {
    check(Mix { failures: 3, changes: 1, pauses: 1, ..PLAIN });
}

#[test]
fn priorities_and_keys_follow_the_model() {
    check(Mix { orders: 3, pauses: 1, ..PLAIN });
}

#[test]
fn pauses_delays_and_expiry_follow_the_model() {
    check(Mix { clocks: 1, pauses: 2, ..PLAIN });
}

#[test]
fn futures_that_are_not_polled_follow_the_model() {
    check(Mix { futures: 3, orders: 1, ..PLAIN });
}

#[test]
fn subtasks_and_their_signals_follow_the_model() {
    check(Mix { subtasks: 3, futures: 1, ..PLAIN });
}

#[test]
fn everything_together_follows_the_model() {
    check(Mix {
        changes: 1,
        failures: 1,
        orders: 2,
        clocks: 1,
        pauses: 1,
        futures: 1,
        subtasks: 1,
    });
}
