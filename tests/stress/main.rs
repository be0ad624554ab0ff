//! Many threads use pools at random, while tasks, hooks, destructors and thread starts fail.
//!
//! | variable | default | meaning |
//! |---|---|---|
//! | `STRESS_SEED` | 1 | fixes each round's settings and moves, but not how its threads interleave |
//! | `STRESS_SECONDS` | 2 | how long to run |
//! | `STRESS_ROUND` | | plays this one round again and again, as a failure report suggests |
//!
//! It is the only test in this binary, because it counts the whole process's memory and threads.

#![cfg(not(ebbpool_loom))]

mod actor;
mod capacity;
mod compose;
mod executor;
mod fill;
mod flood;
mod footprint;
mod heap;
mod ledger;
mod plan;
mod progress;
mod rig;
mod round;
mod schedule;
mod server;
#[path = "../support/mod.rs"]
mod support;
mod tenants;
mod ticket;
mod watchdog;

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, iter};

use capacity::{KEY_CHECKS, QUEUE_CHECKS};
use footprint::{Footprint, leaving_no_cache};
use ledger::Fates;
use plan::Plan;
use rig::Rig;
use round::Ending;

/// However slow the machine, enough for every fate of a task to come up.
const FEWEST_ROUNDS: u64 = 150;
const REPORTS: u32 = 10;

fn setting(name: &str) -> Option<u64> {
    let text = env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

#[test]
fn no_task_is_lost_and_no_waiter_hangs_under_random_use_and_faults() {
    let seed = setting("STRESS_SEED").unwrap_or(1);
    let duration = Duration::from_secs(setting("STRESS_SECONDS").unwrap_or(2));
    let (replay, mut rng) = (setting("STRESS_ROUND"), fastrand::Rng::with_seed(seed));
    let seeds = iter::repeat_with(move || replay.unwrap_or_else(|| rng.u64(..)));
    watchdog::start();
    let mut footprint = Footprint::new();
    // One pool lasts the whole run, so that what it leaks or miscounts adds up.
    fastrand::seed(seed);
    let veteran = Rig::build(footprint::VETERAN, Plan::with_every_move());

    let (start, mut reports, mut totals) = (Instant::now(), 1, Totals::default());
    for round in seeds.clone() {
        watchdog::begin(format!("STRESS_SEED={seed} STRESS_ROUND={round}"));
        heap::charge(totals.rounds, || leaving_no_cache(|| totals.play(round, &veteran)));
        footprint.check();
        if start.elapsed() >= duration && totals.rounds >= FEWEST_ROUNDS {
            break;
        }
        if reports < REPORTS && start.elapsed() > duration / REPORTS * reports {
            footprint.measure_at_rest(veteran.pool());
            println!("{:>6.0?}: {} tasks, {footprint}", start.elapsed(), totals.tasks());
            reports += 1;
        }
    }
    footprint.measure_at_rest(veteran.pool());
    leaving_no_cache(|| veteran.close());
    watchdog::end();
    footprint::check_nothing_is_left(seeds.take(totals.rounds as usize));

    println!("outside floods: {:?}", totals.fates);
    println!("the queue's length: {QUEUE_CHECKS}\nthe tasks of a key: {KEY_CHECKS}");
    println!("{footprint}; no round leaked");
    println!(
        "seed {seed}: {} tasks, {} of them outside floods, in {} rounds and {:.0?}",
        totals.tasks(),
        totals.fates.submitted,
        totals.rounds,
        start.elapsed()
    );
    if replay.is_none() {
        assert!(totals.fates.are_all_seen(), "some fate never came up");
        assert!(QUEUE_CHECKS.has_exact(), "the queue was never checked with no slack");
    }
}

#[derive(Default)]
struct Totals {
    rounds: u64,
    flooded: u64,
    fates: Fates,
}

impl Totals {
    fn play(&mut self, seed: u64, veteran: &Arc<Rig>) {
        fastrand::seed(seed);
        self.rounds += 1;
        match fastrand::u8(..20) {
            0 => self.flooded += flood::play(),
            1..=4 => self.fates.add(round::play(veteran, Ending::Rest)),
            5..=7 => progress::play(),
            8..=9 => tenants::play(),
            _ => {
                let rig = Rig::build(footprint::PASSING, Plan::random());
                self.fates.add(round::play(&rig, Ending::random()));
                rig.close();
            }
        }
    }

    fn tasks(&self) -> u64 {
        self.flooded + self.fates.submitted
    }
}
