//! `invoke_all`, `invoke_any` and their timed forms.

use std::time::{Duration, Instant};

use ebbpool::JoinErrorKind::{Cancelled, Discarded, Panicked, Shutdown};
use ebbpool::{OnFull, Pool, Queue, sleep};

use crate::support::*;

type Attempt = Box<dyn FnOnce() -> Result<u32, &'static str> + Send>;

fn attempt(task: impl FnOnce() -> Result<u32, &'static str> + Send + 'static) -> Attempt {
    Box::new(task)
}

/// Ends only when it is signalled.
fn endless() -> Attempt {
    attempt(|| sleep(HOUR).map(|()| 0).map_err(|_| "signalled"))
}

#[test]
fn invoke_all_returns_results_in_input_order_not_finishing_order() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let slow = attempt(gate.then(|| Ok(1)));
        let releases_slow = attempt(move || {
            gate.open();
            Ok(3)
        });
        let results = pool.invoke_all([slow, attempt(|| Ok(2)), releases_slow]);
        assert_eq!(outcomes(results), [Ok(Ok(1)), Ok(Ok(2)), Ok(Ok(3))]);
    });
}

#[test]
fn invoke_all_reports_a_panic_in_its_place_and_runs_the_rest() {
    watched(|| {
        let tasks = (0..3).map(|n| move || if n == 1 { planned_panic("invoked") } else { n });
        assert_eq!(outcomes(Pool::new().invoke_all(tasks)), [Ok(0), Err(Panicked), Ok(2)]);
    });
}

#[test]
fn no_input_gives_no_results_and_no_errors() {
    watched(|| {
        let (pool, none) = (Pool::new(), Vec::<Attempt>::new);
        assert!(pool.invoke_all(none()).is_empty());
        assert!(pool.invoke_all_timeout(HOUR, none()).is_empty());
        for failed in [
            pool.invoke_any(none()).unwrap_err(),
            pool.invoke_any_timeout(HOUR, none()).unwrap_err(),
        ] {
            assert!(!failed.timed_out());
            assert!(failed.into_errors().is_empty());
        }
    });
}

#[test]
fn a_batch_longer_than_the_queue_waits_for_room_whatever_the_policy() {
    watched(|| {
        for policy in every_policy() {
            let pool = tiny(policy).build().unwrap();
            let squares = || (0..30).map(|n| move || n * n);
            let expected: Vec<_> = squares().map(|square| Ok(square())).collect();
            assert_eq!(outcomes(pool.invoke_all(squares())), expected);
            assert_eq!(outcomes(pool.invoke_all_timeout(HOUR, squares())), expected);

            let last_wins = || (0..30).map(|n| move || if n == 29 { Ok(n) } else { Err(n) });
            assert_eq!(pool.invoke_any(last_wins()).unwrap(), 29);
            assert_eq!(pool.invoke_any_timeout(HOUR, last_wins()).unwrap(), 29);
            assert_eq!(totals(&pool), Totals { completed: 120, ..NONE });
        }
    });
}

#[test]
fn the_first_ok_wins_and_the_running_losers_are_signalled() {
    watched(|| {
        let pool = Pool::fixed(4).build().unwrap();
        let tasks = [
            endless(),
            attempt(|| Err("down")),
            attempt(|| planned_panic("loser")),
            attempt(|| Ok(7)),
        ];
        assert_eq!(pool.invoke_any(tasks).unwrap(), 7);
        pool.wait_idle();
    });
}

#[test]
fn the_queued_losers_never_run() {
    watched(|| {
        let (pool, ran) = (Pool::single().build().unwrap(), Counter::new());
        let note = ran.bumper();
        let last = attempt(move || {
            note();
            Ok(0)
        });
        // The first wins only once all are queued. One that is being submitted just then may still start.
        let all_queued = Gate::new();
        let tasks = [attempt(all_queued.then(|| Ok(7))), endless(), last].into_iter();
        let then_open = std::iter::from_fn(|| {
            all_queued.open();
            None
        });
        assert_eq!(pool.invoke_any(tasks.chain(then_open)).unwrap(), 7);
        pool.wait_idle();
        assert_eq!(ran.get(), 0);
    });
}

#[test]
fn invoke_any_does_not_wait_for_a_loser_that_ignores_the_signal() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        assert_eq!(pool.invoke_any([attempt(gate.then(|| Ok(1))), attempt(|| Ok(2))]).unwrap(), 2);
    });
}

#[test]
fn invoke_any_returns_a_winner_while_the_rest_of_the_batch_waits_for_room() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let (gate, shared) = (Gate::new(), pool.share());
        let tasks = [attempt(gate.then(|| Ok(7))), endless(), endless(), endless(), endless()];
        let caller = blocked(move || shared.invoke_any(tasks).ok());
        gate.open();
        assert_eq!(caller.join().unwrap(), Some(7));
        pool.wait_idle();
    });
}

#[test]
fn invoke_any_sees_a_win_that_makes_no_room() {
    watched(|| {
        let pool = sized(2, 2, Queue::HandOff).build().unwrap();
        let (gate, shared) = (Gate::new(), pool.share());
        let tasks = [attempt(gate.then(|| Ok(7))), endless(), endless()];
        let caller = blocked(move || shared.invoke_any(tasks).ok());
        gate.reached_by(1);
        until("both threads are busy", || pool.stats().active == 2);
        // The winner's thread retires, so its place never becomes free.
        pool.resize(1, 1).unwrap();
        gate.open();
        let returned = holds_within(PATIENCE, || caller.is_finished());
        drop(pool.shutdown_now());
        assert!(returned, "invoke_any went on waiting for room after a task had won");
        assert_eq!(caller.join().unwrap(), Some(7));
    });
}

#[test]
fn when_all_fail_the_errors_come_in_input_order() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let slow = attempt(gate.then(|| Err("first")));
        let releases_slow = attempt(move || {
            gate.open();
            Err("third")
        });
        let failed = pool
            .invoke_any([slow, attempt(|| planned_panic("second")), releases_slow])
            .unwrap_err();
        assert!(!failed.timed_out());
        assert_eq!(outcomes(failed.into_errors()), [Ok("first"), Err(Panicked), Ok("third")]);
    });
}

#[test]
fn at_the_deadline_running_queued_and_unsubmitted_tasks_are_all_cancelled() {
    watched(|| {
        let pool = tiny(OnFull::Reject).build().unwrap();
        let batch = || [(); 4].map(|()| endless());
        let results = lasting(BRIEF, |timeout| pool.invoke_all_timeout(timeout, batch()));
        assert_eq!(outcomes(results), [Err(Cancelled); 4]);
        pool.wait_idle();

        let failed =
            lasting(BRIEF, |timeout| pool.invoke_any_timeout(timeout, batch())).unwrap_err();
        assert!(failed.timed_out());
        assert_eq!(outcomes(failed.into_errors()), [Err(Cancelled); 4]);
        pool.wait_idle();
    });
}

#[test]
fn a_zero_timeout_reports_every_task() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let results = pool.invoke_all_timeout(Duration::ZERO, [endless(), endless()]);
        assert_eq!(outcomes(results), [Err(Cancelled); 2]);
        assert!(pool.invoke_any_timeout(Duration::ZERO, [endless()]).unwrap_err().timed_out());
    });
}

#[test]
fn after_shutdown_every_task_is_reported_shut_down() {
    watched(|| {
        let pool = Pool::new();
        pool.shutdown();
        assert_eq!(outcomes(pool.invoke_all([endless(), endless()])), [Err(Shutdown); 2]);
        let failed = pool.invoke_any([endless(), endless()]).unwrap_err();
        assert!(!failed.timed_out());
        assert_eq!(outcomes(failed.into_errors()), [Err(Shutdown); 2]);
    });
}

#[test]
fn shutdown_now_ends_an_invoke_even_if_the_returned_jobs_are_kept() {
    watched(|| {
        // With room for two, the third and fourth tasks have not been submitted yet.
        for (capacity, any) in [(2, false), (2, true), (4, false), (4, true)] {
            let pool = sized(1, 1, Queue::Bounded(capacity)).build().unwrap();
            let (_gate, shared) = (occupy(&pool, 1), pool.share());
            let tasks = [(); 4].map(|()| endless());
            let caller = blocked(move || -> Vec<_> {
                if any {
                    shared
                        .invoke_any(tasks)
                        .unwrap_err()
                        .into_errors()
                        .into_iter()
                        .map(failure)
                        .collect()
                } else {
                    shared.invoke_all(tasks).into_iter().map(failure).collect()
                }
            });
            until("the queue is full", || pool.stats().queued == capacity);
            let kept = pool.shutdown_now();
            assert_eq!(caller.join().unwrap(), [Shutdown; 4]);
            assert_eq!(kept.len(), capacity);
        }
    });
}

#[test]
fn a_wait_for_any_sees_its_tasks_taken_from_the_queue() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).queue(Queue::Bounded(2)).build().unwrap();
        let (_gate, shared) = (occupy(&pool, 1), pool.share());
        let caller = blocked(move || shared.invoke_any([endless(), endless()]));
        until("both are queued", || pool.stats().queued == 2);
        pool.execute(do_nothing).unwrap();
        stays("it waits for the other", || !caller.is_finished());
        pool.execute(do_nothing).unwrap();
        assert_eq!(
            outcomes(caller.join().unwrap().unwrap_err().into_errors()),
            [Err(Discarded); 2]
        );
    });
}

#[test]
fn a_wait_for_any_sees_its_running_tasks_cancelled() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let (gate, shared) = (Gate::new(), pool.share());
        let tasks = [(); 2].map(|()| gate.then(endless()));
        let caller = blocked(move || shared.invoke_any(tasks));
        gate.reached_by(2);
        gate.open();
        assert!(pool.shutdown_now().is_empty());
        assert_eq!(
            outcomes(caller.join().unwrap().unwrap_err().into_errors()),
            [Ok("signalled"); 2]
        );
    });
}

#[test]
fn at_the_deadline_finished_tasks_keep_their_results_and_stuck_ones_are_left() {
    watched(|| {
        for any in [false, true] {
            let (pool, gate) = (Pool::fixed(3).build().unwrap(), Gate::new());
            let tasks = [
                attempt(gate.then(|| Ok(1))),
                attempt(|| Err("done")),
                attempt(gate.then(|| Ok(3))),
            ];
            let (shared, timeout, start) = (pool.share(), 10 * BRIEF, Instant::now());
            let caller = spawn_thread(move || {
                if any {
                    shared.invoke_any_timeout(timeout, tasks).unwrap_err().into_errors()
                } else {
                    let results = shared.invoke_all_timeout(timeout, tasks);
                    results.into_iter().map(|result| result.map(Result::unwrap_err)).collect()
                }
            });
            until("the quick task ends", || pool.stats().completed == 1 || caller.is_finished());
            let in_time = start.elapsed() < timeout;
            let reported = outcomes(caller.join().unwrap());
            // On a stalled machine even the quick task can miss the deadline.
            if in_time || reported != [Err(Cancelled); 3] {
                assert_eq!(reported, [Err(Cancelled), Ok("done"), Err(Cancelled)]);
            }
        }
    });
}
