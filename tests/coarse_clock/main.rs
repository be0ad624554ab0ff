//! Nothing waits for a short sleep to end. In this process such a sleep lasts an hour, so a test that
//! would only be late on Windows hangs.

#![cfg(all(target_os = "linux", target_env = "gnu", not(any(ebbpool_loom, ebbpool_sanitize))))]
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

mod intercept;
#[path = "../support/mod.rs"]
mod support;

use std::thread;
use std::time::Duration;

use ebbpool::{Pool, Queue};
use support::*;

fn stretch(sleep: Duration) -> Duration {
    if !sleep.is_zero() && sleep < Duration::from_millis(1) { HOUR } else { sleep }
}

/// Gives a thread the time to go to sleep. A slow machine can hide a fault here, but not invent one.
fn let_others_sleep() {
    thread::sleep(Duration::from_micros(1100));
}

/// The other tests could not fail if std went to sleep in some other way.
#[test]
fn both_kinds_of_sleep_are_intercepted() {
    let time = Duration::from_micros(900);
    let sleeper = thread::spawn(move || thread::sleep(time));
    // One that is held up may find its time over before it sleeps, so it has many tries.
    let parker = thread::spawn(move || (0..10).for_each(|_| thread::park_timeout(time)));
    thread::sleep(5 * BRIEF);
    assert!(!sleeper.is_finished() && !parker.is_finished());
}

#[test]
fn a_free_thread_takes_the_task_behind_a_flood_that_blocks() {
    watched(|| {
        let pool = Pool::fixed(2).queue(Queue::Unbounded).build().unwrap();
        for _ in 0..20 {
            let gate = Gate::new();
            pool.pause();
            (0..20_000).for_each(|_| pool.execute(|| ()).unwrap());
            pool.execute(gate.hold()).unwrap();
            let behind = pool.submit(|| 7).unwrap();
            pool.resume();
            assert_eq!(behind.join().unwrap(), 7);
        }
    });
}

#[test]
fn a_blocked_submitter_gets_the_one_slot_that_is_free() {
    watched(|| {
        for _ in 0..20 {
            let pool = Pool::fixed(1).queue(Queue::Bounded(8)).build().unwrap();
            let (first, rest) = (Gate::new(), Gate::new());
            pool.execute(first.hold()).unwrap();
            first.reached_by(1);
            (0..8).for_each(|_| pool.execute(rest.hold()).unwrap());
            thread::spawn(move || (let_others_sleep(), drop(first)));
            assert!(pool.execute(|| ()).is_ok());
        }
    });
}

#[test]
fn a_map_of_short_items_yields_a_result_while_later_items_block() {
    const LAST_SHORT: usize = 5_000;
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        for is_ordered in [true, false].repeat(5) {
            let gate = Gate::new();
            let hold = gate.hold();
            let map = pool.map(0.., move |item| match item {
                ..LAST_SHORT => (),
                LAST_SHORT => let_others_sleep(),
                _ => hold(),
            });
            let map = if is_ordered { map } else { map.unordered() };
            assert_eq!(map.take(LAST_SHORT + 1).flatten().count(), LAST_SHORT + 1);
        }
    });
}

#[test]
fn threads_that_compete_for_the_locks_all_get_them() {
    watched(|| {
        let pool = Pool::fixed(4).queue(Queue::Unbounded).build().unwrap();
        race(4, |_| (0..20_000).for_each(|_| pool.execute(|| ()).unwrap()));
        pool.wait_idle();
        assert_eq!(pool.stats().completed, 80_000);
    });
}

#[test]
fn close_sees_the_last_thread_exit() {
    watched(|| {
        let pool = Pool::fixed(1).build().unwrap();
        pool.execute(|| at_thread_exit(let_others_sleep)).unwrap();
        assert!(pool.close(HOUR).is_ok());
    });
}
