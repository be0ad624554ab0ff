//! Tasks that borrow from the stack, and the scope that waits for them.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;

use ebbpool::{CancelOutcome, JoinErrorKind, OnFull, Pool, Scope, SharedPool, SubmitErrorKind};

use crate::support::*;

#[test]
fn tasks_borrow_and_change_the_stack_on_every_shape_of_pool() {
    watched(|| {
        for builder in every_shape() {
            let (pool, factor) = (builder.build().unwrap(), 3);
            let mut numbers: Vec<usize> = (0..100).collect();
            let value = pool.scope(|scope| {
                for number in &mut numbers {
                    scope.execute(|| *number *= factor).unwrap();
                }
                "the body's value"
            });
            assert_eq!(value, "the body's value");
            assert!(numbers.into_iter().eq((0..300).step_by(3)));
            assert_eq!(totals(&pool), Totals { completed: 100, ..NONE });
        }
    });
}

#[test]
fn a_result_may_borrow_too() {
    watched(|| {
        let (pool, text) = (Pool::new(), String::from("ebb and flow"));
        let last = pool.share().scope(|scope| scope.submit(|| &text[8..]).unwrap().join());
        assert_eq!(last.unwrap(), "flow");
    });
}

#[test]
fn a_scope_waits_for_its_own_tasks_and_no_others() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let _stranger = occupy(&pool, 1);
        let mut ran = false;
        pool.scope(|scope| scope.execute(|| ran = true).unwrap());
        assert!(ran);
    });
}

#[test]
fn a_scope_waits_for_the_tasks_that_its_tasks_submit() {
    fn branch<'scope>(scope: &'scope Scope<'scope, '_>, leaves: &'scope AtomicUsize, depth: u32) {
        if depth == 0 {
            leaves.fetch_add(1, SeqCst);
            return;
        }
        (0..2).for_each(|_| scope.execute(move || branch(scope, leaves, depth - 1)).unwrap());
    }
    watched(|| {
        for builder in every_shape() {
            let (pool, leaves) = (builder.build().unwrap(), AtomicUsize::new(0));
            pool.scope(|scope| branch(scope, &leaves, 10));
            assert_eq!(leaves.into_inner(), 1024);
        }
    });
}

#[test]
fn a_scope_whose_body_panics_still_waits_for_running_and_queued_tasks() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let (shared, hold) = (pool.share(), gate.hold());
        let caller = blocked(move || {
            let mut ran = [false; 2];
            let [first, second] = &mut ran;
            let raised = panic_of(|| {
                shared.scope(|scope| {
                    let first = || {
                        hold();
                        *first = true;
                    };
                    scope.execute(first).unwrap();
                    scope.execute(|| *second = true).unwrap();
                    planned_panic::<()>("body")
                })
            });
            (raised, ran)
        });
        gate.open();
        assert_eq!(caller.join().unwrap(), ("planned: body".to_owned(), [true; 2]));
    });
}

#[test]
fn a_scope_waits_for_a_task_whose_handle_or_map_was_forgotten() {
    watched(|| {
        for forgets_map in [false, true] {
            let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
            let (shared, hold) = (pool.share(), gate.hold());
            let caller = blocked(move || {
                let ended = AtomicUsize::new(0);
                let task = || {
                    hold();
                    ended.fetch_add(1, SeqCst)
                };
                shared.scope(|scope| {
                    if forgets_map {
                        let mut map = scope.map([false, true], |waits| waits.then(task));
                        map.next();
                        forget(map);
                    } else {
                        forget(scope.submit(task).unwrap());
                    }
                });
                ended.into_inner()
            });
            gate.open();
            assert_eq!(caller.join().unwrap(), 1);
        }
    });
}

#[test]
fn a_scope_waits_until_a_result_that_nobody_wants_is_dropped() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let (shared, result) = (pool.share(), OnDrop::new(gate.hold()));
        pool.pause();
        let caller = blocked(move || {
            shared.scope(|scope| {
                drop(scope.submit(|| result).unwrap());
                shared.resume();
            })
        });
        gate.reached_by(1);
        stays("the scope waits", || !caller.is_finished());
        gate.open();
        caller.join().unwrap();
    });
}

#[test]
fn a_scope_waits_until_the_closure_that_shutdown_now_took_is_dropped() {
    watched(|| {
        let (pool, gate) = (Pool::single().build().unwrap(), Gate::new());
        let (shared, task) = (pool.share(), task_with_destructor(gate.hold()));
        pool.pause();
        let caller =
            blocked(move || shared.scope(|scope| failure(scope.submit(task).unwrap().join())));
        until("the task is queued", || pool.stats().queued == 1);
        let shared = pool.share();
        let stopper = spawn_thread(move || shared.shutdown_now().len());
        gate.reached_by(1);
        stays("the scope waits", || !caller.is_finished());
        gate.open();
        assert_eq!(caller.join().unwrap(), JoinErrorKind::Shutdown);
        assert_eq!(stopper.join().unwrap(), 0);
    });
}

#[test]
fn a_panic_that_nobody_joined_is_raised_once_the_other_tasks_have_ended() {
    watched(|| {
        let (pool, ran) = (Pool::single().build().unwrap(), Counter::new());
        // So many tasks follow that the scope prunes its list of them.
        let raised = panic_of(|| {
            pool.scope(|scope| {
                scope.execute(panicking("unjoined")).unwrap();
                (0..3000).for_each(|_| scope.execute(ran.bumper()).unwrap());
            })
        });
        assert_eq!((raised.as_str(), ran.get()), ("planned: unjoined", 3000));
        still_works(&pool);
    });
}

#[test]
fn a_panic_is_raised_if_its_handle_was_dropped_or_forgotten() {
    watched(|| {
        let pool = Pool::new();
        for let_go in [drop, forget] {
            let task = || planned_panic::<()>("unseen");
            let raised = panic_of(|| pool.scope(|scope| let_go(scope.submit(task).unwrap())));
            assert_eq!(raised, "planned: unseen");
        }
    });
}

#[test]
fn a_panic_that_a_handle_showed_is_not_raised_again() {
    watched(|| {
        let kinds = Pool::new().scope(|scope| {
            let submit = || scope.submit(panicking::<()>("seen")).unwrap();
            [failure(submit().join()), failure(submit().wait())]
        });
        assert_eq!(kinds, [JoinErrorKind::Panicked; 2]);
    });
}

#[test]
fn a_panic_that_goes_to_on_done_is_not_raised_again() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        for _ in 0..500 {
            let (results, inbox) = mpsc::channel();
            pool.scope(|scope| {
                let handle = scope.submit(panicking::<()>("to a callback")).unwrap();
                handle.on_done(move |result| results.send(failure(result)).unwrap());
            });
            assert_eq!(inbox.recv(), Ok(JoinErrorKind::Panicked));
        }
    });
}

#[test]
fn the_panic_of_the_body_wins_over_that_of_a_task() {
    watched(|| {
        let raised = panic_of(|| {
            Pool::new().scope(|scope| {
                scope.execute(panicking("task")).unwrap();
                planned_panic::<()>("body")
            })
        });
        assert_eq!(raised, "planned: body");
    });
}

#[test]
fn a_cancelled_task_lets_the_scope_end_quietly() {
    watched(|| {
        let (pool, mut ran) = (Pool::single().build().unwrap(), false);
        let _gate = occupy(&pool, 1);
        let outcome = pool.scope(|scope| scope.submit(|| ran = true).unwrap().cancel());
        assert_eq!((outcome, ran), (CancelOutcome::Removed, false));
    });
}

#[test]
fn shutdown_now_returns_no_borrowing_job_and_the_scope_says_that_it_never_ran() {
    watched(|| {
        let (pool, mut ran, mut returned) = (Pool::single().build().unwrap(), false, Vec::new());
        let _gate = occupy(&pool, 1);
        pool.task().name("owned").execute(do_nothing).unwrap();
        let raised = panic_of(|| {
            pool.scope(|scope| {
                scope.execute(|| ran = true).unwrap();
                returned = pool.shutdown_now();
            })
        });
        assert!(raised.contains("never ran") && raised.contains("shut down"), "{raised}");
        assert!(returned.iter().map(|job| job.name()).eq([Some("owned")]));
        assert!(!ran);
        assert_eq!(totals(&pool), Totals { discarded: 1, ..NONE });
    });
}

#[test]
fn shutdown_now_signals_a_running_task_of_a_scope() {
    watched(|| {
        let (pool, gate, mut signalled) = (Pool::new(), Gate::new(), false);
        let task = awaiting_signal(&gate);
        pool.scope(|scope| {
            scope.execute(|| signalled = task()).unwrap();
            gate.reached_by(1);
            pool.shutdown_now();
            gate.open();
        });
        assert!(signalled);
    });
}

#[test]
fn after_a_shutdown_accepted_tasks_finish_and_later_ones_come_back() {
    watched(|| {
        let (pool, mut early, mut late) = (Pool::single().build().unwrap(), false, false);
        let gate = occupy(&pool, 1);
        pool.scope(|scope| {
            scope.execute(|| early = true).unwrap();
            pool.shutdown();
            assert_eq!(refusal(scope.submit(do_nothing)), SubmitErrorKind::Shutdown);
            scope.execute(|| late = true).unwrap_err().into_inner()();
            gate.open();
        });
        assert!(early && late);
    });
}

#[test]
fn a_body_may_drop_the_pool() {
    watched(|| {
        let (pool, mut ran) = (Pool::single().build().unwrap(), false);
        pool.pause();
        pool.share().scope(|scope| {
            scope.execute(|| ran = true).unwrap();
            drop(pool);
        });
        assert!(ran);
    });
}

#[test]
fn a_task_that_another_submitter_evicts_is_not_passed_over_in_silence() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        let _gate = occupy(&pool, 1);
        let raised = panic_of(|| {
            pool.scope(|scope| {
                scope.execute(do_nothing).unwrap();
                pool.execute(do_nothing).unwrap();
            })
        });
        assert!(raised.contains("never ran") && raised.contains("discarded"), "{raised}");
    });
}

#[test]
fn a_scope_waits_for_room_whatever_the_policy() {
    watched(|| {
        for policy in every_policy() {
            let pool = tiny(policy).build().unwrap();
            let (gate, shared) = (fill(&pool), pool.share());
            let caller = spawn_thread(move || {
                let mut ran = [false; 5];
                shared.scope(|scope| {
                    ran.iter_mut().for_each(|ran| scope.execute(|| *ran = true).unwrap());
                });
                ran
            });
            until("the scope waits for room", || pool.stats().blocked == 1);
            gate.open();
            assert_eq!(caller.join().unwrap(), [true; 5]);
            assert_eq!(totals(&pool), Totals { completed: 7, ..NONE });
        }
    });
}

fn sum_by_halves(pool: &SharedPool, numbers: &[u64]) -> u64 {
    if let [number] = numbers {
        return *number;
    }
    let (left, right) = numbers.split_at(numbers.len() / 2);
    let mut sums = [0; 2];
    pool.scope(|scope| {
        for (sum, half) in sums.iter_mut().zip([left, right]) {
            scope.execute(move || *sum = sum_by_halves(pool, half)).unwrap();
        }
    });
    sums[0] + sums[1]
}

#[test]
fn scopes_nest_on_every_shape_of_pool() {
    watched(|| {
        let numbers: Vec<u64> = (1..=200).collect();
        for builder in every_shape() {
            assert_eq!(sum_by_halves(&builder.build().unwrap(), &numbers), 20_100);
        }
    });
}

#[test]
fn a_scope_on_the_only_worker_runs_its_own_tasks_in_order_and_no_others() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let (shared, inner) = (pool.share(), log.clone());
        let outer = move || {
            shared.execute(inner.writer("stranger")).unwrap();
            shared.scope(|scope| {
                scope.execute(|| inner.push("first")).unwrap();
                scope.execute(|| inner.push("second")).unwrap();
            });
            inner.push("scope ended");
        };
        pool.execute(outer).unwrap();
        pool.wait_idle();
        assert_eq!(log.items(), ["first", "second", "scope ended", "stranger"]);
    });
}

#[test]
fn a_scope_on_the_only_worker_waits_out_a_pause() {
    watched(|| {
        let (pool, ran) = (Pool::single().build().unwrap(), Counter::new());
        let (shared, bump) = (pool.share(), ran.bumper());
        let outer = pool.submit(move || {
            shared.pause();
            shared.scope(|scope| (0..3).for_each(|_| scope.execute(&bump).unwrap()));
        });
        until("the tasks are queued", || pool.stats().queued == 3);
        stays("none starts", || ran.get() == 0);
        pool.resume();
        outer.unwrap().join().unwrap();
        assert_eq!(ran.get(), 3);
    });
}

#[test]
fn a_worker_of_another_pool_leaves_the_tasks_to_the_pool_of_the_scope() {
    watched(|| {
        let [outer, inner] =
            ["outer", "inner"].map(|name| Pool::single().name(name).build().unwrap());
        let name = outer.submit(move || {
            let mut name = String::new();
            inner.scope(|scope| scope.execute(|| name = thread_name()).unwrap());
            name
        });
        assert_eq!(name.unwrap().join().unwrap(), "inner-1");
    });
}

#[test]
fn no_borrow_outlives_a_scope_that_races_with_shutdown_now() {
    struct Borrow<'a>(&'a AtomicUsize);

    impl Drop for Borrow<'_> {
        fn drop(&mut self) {
            self.0.fetch_add(1, SeqCst);
        }
    }
    watched(|| {
        for builder in tries(rounds(10, 100)).flat_map(|_| every_shape()) {
            let (pool, released) = (builder.build().unwrap(), AtomicUsize::new(0));
            race(2, |racer| {
                if racer == 0 {
                    while released.load(SeqCst) == 0 {
                        thread::yield_now();
                    }
                    return assert!(pool.shutdown_now().is_empty());
                }
                pool.scope(|scope| {
                    let tasks = (0..50).map(|_| Borrow(&released)).map(|it| move || drop(it));
                    let handles: Vec<_> = tasks.flat_map(|task| scope.submit(task)).collect();
                    handles.into_iter().for_each(|handle| drop(handle.join()));
                });
                assert_eq!(released.load(SeqCst), 50);
            });
        }
    });
}

#[test]
fn a_map_that_is_dropped_at_its_first_error_does_not_raise_the_second() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let first = pool.scope(|scope| {
            let mut map = scope.map(0..2, |_| planned_panic::<()>("each item"));
            let first = map.next().unwrap();
            until("both have panicked", || pool.stats().panicked == 2);
            first
        });
        assert_eq!(failure(first), JoinErrorKind::Panicked);
    });
}
