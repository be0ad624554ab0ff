//! Many threads use pools at random, while tasks, hooks, destructors and thread starts fail.
//!
//! | variable | default | meaning |
//! |---|---|---|
//! | `STRESS_SEED` | 1 | fixes each round's settings and moves, but not how its threads interleave |
//! | `STRESS_SECONDS` | 3 | how long to run |
//! | `STRESS_ROUND` | | plays this one round again and again, as a failure report suggests |
//!
//! It is the only test in this binary, because it counts the whole process's memory and threads.

#![cfg(not(ebbpool_loom))]

mod actor;
mod compose;
mod executor;
mod flood;
mod footprint;
mod ledger;
mod plan;
mod progress;
mod rig;
mod round;
mod schedule;
mod server;
#[path = "../support/mod.rs"]
mod support;
mod ticket;
mod watchdog;

use std::env;
use std::time::{Duration, Instant};

use footprint::Footprint;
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
    // A thread keeps some freed allocations for reuse. They go to a shared list when it ends, and that
    // list is emptied when a pool terminates.
    let footprint = std::thread::spawn(play_rounds).join().unwrap();
    drop(ebbpool::Pool::new());
    footprint.check_with_no_pool();
}

fn play_rounds() -> Footprint {
    let seed = setting("STRESS_SEED").unwrap_or(1);
    let duration = Duration::from_secs(setting("STRESS_SECONDS").unwrap_or(3));
    let replay = setting("STRESS_ROUND");
    watchdog::start();
    let mut footprint = Footprint::new();
    let mut seeds = fastrand::Rng::with_seed(seed);
    // One pool lasts the whole run, so that what it leaks or miscounts adds up.
    fastrand::seed(seed);
    let veteran = Rig::build(footprint::VETERAN, Plan::with_every_move());

    let (start, mut reports) = (Instant::now(), 1);
    let (mut rounds, mut flooded, mut fates) = (0, 0, Fates::default());
    while start.elapsed() < duration || rounds < FEWEST_ROUNDS {
        let round = replay.unwrap_or_else(|| seeds.u64(..));
        fastrand::seed(round);
        watchdog::begin(format!("STRESS_SEED={seed} STRESS_ROUND={round}"));
        match fastrand::u8(..20) {
            0 => flooded += flood::play(),
            1..=4 => fates.add(round::play(&veteran, Ending::Rest)),
            5..=7 => progress::play(),
            _ => {
                let rig = Rig::build(footprint::PASSING, Plan::random());
                fates.add(round::play(&rig, Ending::random()));
                rig.close();
            }
        }
        footprint.check();
        rounds += 1;
        if reports < REPORTS && start.elapsed() > duration / REPORTS * reports {
            let tasks = fates.submitted + flooded;
            println!("{:>6.0?}: {tasks} tasks, {footprint}", start.elapsed());
            reports += 1;
        }
    }
    veteran.close();
    footprint.report_what_is_left("with this thread's cache");
    println!(
        "seed {seed}: {} tasks in {rounds} rounds and {:.0?}, {flooded} of them in floods",
        fates.submitted + flooded,
        start.elapsed()
    );
    println!("the others: {fates:?}\n{footprint}");
    assert!(replay.is_some() || fates.are_all_seen(), "some fate never came up");
    footprint
}
