//! `Stats`: its gauges, and totals that do not drift.

use std::time::{Duration, Instant};

use ebbpool::{CancelOutcome, JoinErrorKind, OnFull, Pool, Queue};

use crate::support::*;

#[test]
fn a_new_pool_has_counted_nothing() {
    watched(|| {
        let pool = Pool::new();
        let stats = pool.stats();
        assert_eq!([stats.threads, stats.largest_threads, stats.active, stats.queued], [0; 4]);
        assert_eq!(totals(&pool), NONE);
    });
}

#[test]
fn the_gauges_follow_the_load_and_the_totals_outlive_the_threads() {
    watched(|| {
        let pool = sized(2, 3, Queue::Bounded(2)).keep_alive(Duration::ZERO).build().unwrap();
        let gauges = || {
            let stats = pool.stats();
            [stats.threads, stats.largest_threads, stats.active, stats.queued]
        };
        let gate = Gate::new();
        (0..5).for_each(|_| pool.execute(gate.hold()).unwrap());
        gate.reached_by(3);
        assert_eq!(gauges(), [3, 3, 3, 2]);
        gate.open();
        pool.wait_idle();
        settles_at(&pool, 2);
        assert_eq!(gauges(), [2, 3, 0, 0]);
        pool.shutdown();
        pool.wait_terminated();
        assert_eq!(gauges(), [0, 3, 0, 0]);
        assert_eq!(totals(&pool), Totals { completed: 5, ..NONE });
    });
}

#[test]
fn a_task_is_counted_by_the_time_its_handle_resolves() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        for n in 1..=1000 {
            let handle = pool
                .submit(move || {
                    if n % 10 == 0 {
                        planned_panic("counted")
                    }
                })
                .unwrap();
            assert_eq!(handle.join().is_err(), n % 10 == 0);
            assert_eq!(totals(&pool), Totals { completed: n, panicked: n / 10, ..NONE });
            assert_eq!(pool.stats().active, 0);
        }
    });
}

#[test]
fn completed_never_goes_backwards_while_threads_come_and_go() {
    watched(|| {
        let pool = Pool::cached(3).keep_alive(Duration::ZERO).build().unwrap();
        race(2, |role| {
            if role == 0 {
                return (0..500).for_each(|_| pool.execute(do_nothing).unwrap());
            }
            let mut last = 0;
            until("all are counted", || {
                for _ in 0..50 {
                    let now = pool.stats().completed;
                    assert!((last..=500).contains(&now), "{last}, then {now}");
                    last = now;
                }
                last == 500
            });
        });
    });
}

/// What the submitters and the tasks count for themselves.
#[derive(Clone, Default)]
struct Books {
    on_worker: Counter,
    on_caller: Counter,
    panicked: Counter,
    refused: Counter,
    removed: Counter,
    accepted: Counter,
    dropped: Counter,
}

impl Books {
    fn task(&self, panics: bool) -> impl FnOnce() + Send + use<> {
        let (books, submitter, capture) =
            (self.clone(), thread_id(), OnDrop::new(self.dropped.bumper()));
        move || {
            let _capture = capture;
            if thread_id() == submitter { &books.on_caller } else { &books.on_worker }.bump();
            if panics {
                books.panicked.bump();
                planned_panic("in the mix")
            }
        }
    }

    fn note<T, E>(&self, submitted: Result<T, E>) -> Option<T> {
        if submitted.is_ok() { &self.accepted } else { &self.refused }.bump();
        submitted.ok()
    }
}

fn mix(pool: &Pool, books: &Books, seed: u64) {
    let (mut rng, mut handles) = (fastrand::Rng::with_seed(seed), Vec::new());
    let mut roll = |bound| rng.usize(..bound);
    for _ in 0..rounds(3000, 50_000) {
        let (panics, instant) = (roll(10) == 0, Duration::from_micros(roll(100) as u64));
        match roll(20) {
            0..6 => drop(books.note(pool.execute(books.task(panics)))),
            6..11 => handles.extend(books.note(pool.submit(books.task(panics)))),
            11 => handles.extend(books.note(pool.try_submit(books.task(panics)))),
            12 => handles.extend(books.note(pool.submit_timeout(instant, books.task(panics)))),
            13..16 => {
                if handles.last().is_some_and(|handle| handle.cancel() == CancelOutcome::Removed) {
                    books.removed.bump();
                    assert_eq!(failure(handles.pop().unwrap().join()), JoinErrorKind::Cancelled);
                }
            }
            16 => {
                let core = roll(4);
                pool.resize(core, core.max(1) + roll(3)).unwrap();
            }
            17 => pool.set_queue(Queue::Bounded(1 + roll(8))).unwrap(),
            18 => pool.set_on_full(every_policy().into_iter().nth(roll(5)).unwrap()).unwrap(),
            _ => {
                pool.set_keep_alive(instant);
                pool.set_core_timeout(panics);
            }
        }
    }
    handles.iter().for_each(|handle| drop(handle.wait()));
}

#[test]
fn after_a_long_mix_stats_agree_with_what_the_tasks_counted() {
    watched(|| {
        let pool = sized(2, 4, Queue::Bounded(4)).on_full(OnFull::Block).build().unwrap();
        let books = Books::default();
        race(3, |seed| mix(&pool, &books, seed as u64 + 1));
        pool.wait_idle();

        let count = |counter: &Counter| counter.get() as u64;
        let (completed, ran_on_caller, cancelled) =
            (count(&books.on_worker), count(&books.on_caller), count(&books.removed));
        let expected = Totals {
            completed,
            ran_on_caller,
            cancelled,
            rejected: count(&books.refused),
            panicked: count(&books.panicked),
            discarded: count(&books.accepted) - completed - ran_on_caller - cancelled,
        };
        assert_eq!(totals(&pool), expected);
        let stats = pool.stats();
        assert_eq!((stats.active, stats.queued), (0, 0));
        assert!(stats.largest_threads <= 5, "{stats:?}");
        assert_eq!(books.dropped.get(), books.accepted.get() + books.refused.get());
    });
}

#[test]
fn a_task_in_a_flood_does_not_inherit_the_age_of_the_one_before() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let (before, earlier, later) = (occupy(&pool, 1), Gate::new(), Gate::new());
        (0..100).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.execute(earlier.hold()).unwrap();
        pool.execute(later.hold()).unwrap();
        before.open();
        earlier.reached_by(1);
        stays("the later task waits", || later.arrivals() == 0);
        let last_look = Instant::now();
        running_task(&pool);
        earlier.open();
        later.reached_by(1);
        let age = running_task(&pool).running_for;
        assert!(age <= last_look.elapsed(), "{age:?}");
    });
}

#[test]
fn slow_tasks_in_a_row_are_each_timed_exactly() {
    watched(|| {
        let (pool, gates) = (Pool::single().build().unwrap(), [(); 4].map(|()| Gate::new()));
        pool.prestart();
        stays("the worker waits", || pool.stats().active == 0);
        gates.iter().for_each(|gate| pool.execute(gate.hold()).unwrap());
        for gate in &gates {
            gate.reached_by(1);
            stays("the task is timed exactly", || running_task(&pool).exact);
            gate.open();
        }
    });
}

#[test]
fn a_thread_that_runs_a_child_inside_a_join_is_active_once() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let (other, child) = (occupy(&pool, 1), Gate::new());
        let (shared, hold) = (pool.share(), child.hold());
        pool.execute(move || shared.submit(hold).unwrap().join().unwrap()).unwrap();
        child.reached_by(1);
        other.open();
        until("the other task has ended", || pool.stats().completed == 1);
        assert_eq!(pool.stats().active, 1);
    });
}

#[test]
fn a_task_that_was_handed_to_a_free_thread_is_active_and_not_queued() {
    watched(|| {
        let starting = Gate::new();
        let builder = Pool::single().queue(Queue::HandOff).on_thread_start(starting.hold());
        let (pool, _starting) = (builder.build().unwrap(), starting);
        pool.prestart();
        pool.try_execute(do_nothing).unwrap();
        let stats = pool.stats();
        assert_eq!((stats.active, stats.queued), (1, 0));
    });
}
