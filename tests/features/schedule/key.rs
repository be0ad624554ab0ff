//! Tasks with equal keys run one at a time, in order.

use std::hash::{Hash, Hasher};

use ebbpool::Priority::{High, Low, Normal};
use ebbpool::{CancelOutcome, Executor, Job, JoinErrorKind, OnFull, Pool, Queue, SubmitErrorKind};

use super::TICK;
use crate::support::*;

/// A key whose hash says nothing, and which may do something as it is dropped.
struct Odd {
    id: u8,
    _farewell: Option<OnDrop>,
}

impl PartialEq for Odd {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Odd {}

impl Hash for Odd {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[test]
fn equal_keys_run_alone_and_in_order_whatever_the_shape_the_policy_and_the_priorities() {
    watched(|| {
        for (policy, pool) in every_shape_and_policy() {
            let keys = [(); 3].map(|()| (Log::new(), Overlap::default()));
            race(3, |key| {
                for n in 0..40 {
                    let (log, overlap) = keys[key].clone();
                    let task = pool.task().key(key).priority([Low, Normal, High][n % 3]);
                    _ = task.execute(move || overlap.during(|| log.push(n)));
                }
            });
            pool.wait_idle();
            let Totals { completed, rejected, discarded, .. } = totals(&pool);
            let may_lose =
                matches!(policy, OnFull::Reject | OnFull::Discard | OnFull::DiscardOldest);
            assert_eq!(completed + rejected + discarded, 120, "{policy:?}");
            assert!(may_lose || completed == 120, "{policy:?}");
            assert_eq!(keys.iter().map(|(log, _)| log.len() as u64).sum::<u64>(), completed);
            assert!(
                keys.iter().all(|(log, overlap)| log.items().is_sorted() && overlap.most() <= 1)
            );
        }
    });
}

#[test]
fn many_threads_that_submit_one_key_never_overlap() {
    watched(|| {
        let (pool, overlap) = (Pool::fixed(4).build().unwrap(), Overlap::default());
        race(4, |_| {
            for _ in 0..rounds(300, 3000) {
                let overlap = overlap.clone();
                let handle = pool.task().key("one").submit(move || overlap.during(do_nothing));
                // Joining lets the key come and go all the time.
                handle.unwrap().join().unwrap();
            }
        });
        assert_eq!(overlap.most(), 1);
    });
}

#[test]
fn different_keys_run_side_by_side_even_if_their_hashes_collide() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(6).build().unwrap(), Gate::new());
        for id in [0, 1, 2, 2, 1, 0] {
            pool.task().key(Odd { id, _farewell: None }).execute(gate.hold()).unwrap();
        }
        gate.reached_by(3);
        stays("each key has one thread", || gate.arrivals() == 3);
    });
}

#[test]
fn a_literal_and_a_string_are_one_key_and_two_pools_share_none() {
    watched(|| {
        let [pool, other] = [(); 2].map(|()| Pool::fixed(2).build().unwrap());
        let _gate = occupy_key(&pool, "7");
        let same = pool.task().key(7.to_string()).submit(do_nothing).unwrap();
        pool.task().key(7).submit(do_nothing).unwrap().join().unwrap();
        other.task().key("7").submit(do_nothing).unwrap().join().unwrap();
        assert!(same.wait_timeout(BRIEF).is_none());
    });
}

#[test]
fn a_slow_key_occupies_one_thread_and_holds_up_nothing_else() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        let _gate = occupy_key(&pool, 0);
        (0..100).for_each(|_| pool.task().key(0).priority(High).execute(do_nothing).unwrap());
        assert_eq!(shape(&pool), (1, 100));
        (1..20).for_each(|key| pool.task().key(key).submit(do_nothing).unwrap().join().unwrap());
        still_works(&pool);
        assert_eq!((pool.stats().active, pool.stats().queued), (1, 100));
    });
}

#[test]
fn a_slow_key_fills_the_queue_but_other_keys_still_get_the_free_thread() {
    watched(|| {
        for capacity in [0, 3] {
            let builder = Pool::fixed(2).queue(Queue::Bounded(capacity)).on_full(OnFull::Reject);
            let pool = builder.build().unwrap();
            let _gate = occupy_key(&pool, 0);
            (0..capacity).for_each(|_| pool.task().key(0).execute(do_nothing).unwrap());
            assert_eq!(refusal(pool.task().key(0).execute(do_nothing)), SubmitErrorKind::Full);
            let _in_line = Polled::pending(pool.task().key(0).submit_async(do_nothing));
            (1..5).for_each(|key| pool.task().key(key).submit(do_nothing).unwrap().join().unwrap());
            assert_eq!(pool.stats().queued, capacity);
        }
    });
}

#[test]
fn a_blocked_submitter_goes_on_when_its_own_key_comes_free() {
    watched(|| {
        let pool = Pool::cached(4).build().unwrap();
        let [_slow, quick] = ["slow", "quick"].map(|key| occupy_key(&pool, key));
        let [_first, second] = ["slow", "quick"]
            .map(|key| Polled::pending(pool.task().key(key).submit_async(returning(7))));
        quick.open();
        assert_eq!(second.finish().unwrap().join().unwrap(), 7);
    });
}

#[test]
fn waiting_submitters_of_one_key_are_accepted_in_order_of_arrival() {
    watched(|| {
        let (pool, log) = (Pool::cached(2).build().unwrap(), Log::new());
        let gate = occupy_key(&pool, 0);
        let [first, mut second] =
            [1, 2].map(|n| Polled::pending(pool.task().key(0).submit_async(log.writer(n))));
        gate.open();
        pool.wait_idle();
        assert!(second.poll().is_pending(), "the second overtook the first");
        assert_eq!(refusal(pool.task().key(0).try_execute(do_nothing)), SubmitErrorKind::Full);
        _ = first.finish().unwrap();
        second.finish().unwrap().join().unwrap();
        assert_eq!(log.items(), [1, 2]);
    });
}

#[test]
fn a_policy_that_would_run_a_keyed_task_elsewhere_waits_instead() {
    watched(|| {
        for policy in [OnFull::CallerRuns, OnFull::custom(Job::run)] {
            let (pool, log) = (tiny(policy).build().unwrap(), Log::new());
            let gate = occupy_key(&pool, 0);
            pool.task().key(0).execute(log.writer(1)).unwrap();
            let (shared, task) = (pool.share(), log.writer(2));
            let submitter = spawn_thread(move || shared.task().key(0).submit(task).unwrap());
            until("it waits", || pool.stats().blocked == 1);
            gate.open();
            submitter.join().unwrap().join().unwrap();
            assert_eq!(log.items(), [1, 2]);
        }
    });
}

#[test]
fn the_key_passes_on_however_a_task_ends() {
    watched(|| {
        let builder = Pool::single().queue(Queue::Bounded(5)).on_full(OnFull::DiscardOldest);
        let (pool, log) = (builder.build().unwrap(), Log::new());
        let gate = occupy(&pool, 1);
        let task = || pool.task().key(0);
        let expired = task().expires_in(BRIEF).submit(log.writer("expired")).unwrap();
        task().execute(log.writer("evicted")).unwrap();
        assert_eq!(failure(expired.join()), JoinErrorKind::Expired);
        let first = task().submit(log.writer("cancelled at the front")).unwrap();
        task().execute(panicking("keyed")).unwrap();
        let middle = task().submit(log.writer("cancelled in the middle")).unwrap();
        task().execute(log.writer("one")).unwrap();
        task().execute(log.writer("two")).unwrap();
        assert_eq!([middle.cancel(), first.cancel()], [CancelOutcome::Removed; 2]);
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), ["one", "two"]);
    });
}

#[test]
fn a_signalled_task_keeps_its_key_until_it_returns() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let running = pool.task().key(0).submit(gate.hold()).unwrap();
        let next = pool.task().key(0).submit(ebbpool::is_cancelled).unwrap();
        gate.reached_by(1);
        assert_eq!(running.cancel(), CancelOutcome::Signalled);
        assert!(next.wait_timeout(BRIEF).is_none());
        gate.open();
        assert!(!next.join().unwrap());
    });
}

#[test]
fn a_task_keeps_a_key_of_any_type_during_its_callback() {
    fn check(key: impl Hash + Eq + Copy + Send + 'static) {
        let (pool, task, callback) = (Pool::fixed(2).build().unwrap(), Gate::new(), Gate::new());
        let hold = callback.hold();
        pool.task().key(key).submit(task.hold()).unwrap().on_done(move |_| hold());
        task.open();
        callback.reached_by(1);
        let next = pool.task().key(key).submit(do_nothing).unwrap();
        assert!(next.wait_timeout(BRIEF).is_none());
        callback.open();
        next.join().unwrap();
    }
    watched(|| {
        check(1);
        check("text");
        check((1u8, 2u8));
    });
}

#[test]
fn a_callback_holds_its_own_key_and_no_other_with_the_same_hash() {
    watched(|| {
        let (pool, task, callback) = (Pool::fixed(3).build().unwrap(), Gate::new(), Gate::new());
        let with_key = |id| pool.task().key(Odd { id, _farewell: None });
        for id in [1, 2] {
            let hold = callback.hold();
            with_key(id).submit(task.hold()).unwrap().on_done(move |_| hold());
        }
        task.open();
        callback.reached_by(2);
        let next = [1, 2].map(|id| with_key(id).submit(do_nothing).unwrap());
        with_key(3).submit(do_nothing).unwrap().join().unwrap();
        stays("both wait", || !next.iter().any(|handle| handle.is_finished()));
    });
}

#[test]
fn the_only_worker_joins_a_keyed_task_by_running_those_before_it() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        let (shared, inner) = (pool.share(), log.clone());
        let outer = move || {
            let submit = |(key, name)| shared.task().key(key).submit(inner.writer(name)).unwrap();
            let tasks = [(1, "other key"), (0, "first"), (0, "second"), (0, "third")];
            tasks.map(submit)[2].wait().unwrap();
            inner.push("joined");
        };
        pool.execute(outer).unwrap();
        pool.wait_idle();
        assert_eq!(log.items(), ["first", "second", "joined", "other key", "third"]);
    });
}

#[test]
fn a_joining_worker_does_not_run_a_task_whose_key_is_busy() {
    watched(|| {
        let (pool, ran) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let gate = occupy_key(&pool, 0);
        let held = pool.task().key(0).submit(ran.bumper()).unwrap();
        let joiner = pool.submit(move || held.join()).unwrap();
        until("the joiner runs", || pool.stats().active == 2);
        stays("the task waits for its key", || ran.get() == 0);
        gate.open();
        joiner.join().unwrap().unwrap();
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn a_task_that_joins_a_later_one_of_its_own_key_panics_and_loses_nothing() {
    watched(|| {
        let (pool, ran) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let (shared, task) = (pool.share(), ran.bumper());
        let joining = move || shared.task().key(0).submit(task).unwrap().join();
        let error = pool.task().key(0).submit(joining).unwrap().join().unwrap_err().to_string();
        assert!(error.contains("its own key"), "{error}");
        pool.wait_idle();
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn shutdown_and_drop_finish_the_tasks_that_wait_for_their_key() {
    watched(|| {
        for shuts_down in [false, true] {
            let (pool, log) = (Pool::fixed(3).build().unwrap(), Log::new());
            pool.prestart();
            let gate = occupy_key(&pool, 0);
            (0..50).for_each(|n| pool.task().key(0).execute(log.writer(n)).unwrap());
            if shuts_down {
                pool.shutdown();
            }
            let dropper = blocked(move || drop(pool));
            gate.open();
            dropper.join().unwrap();
            assert!(log.items().into_iter().eq(0..50));
        }
    });
}

#[test]
fn jobs_from_shutdown_now_keep_their_order_in_another_pool() {
    watched(|| {
        let [pool, heir] = [(); 2].map(|()| Pool::fixed(3).build().unwrap());
        let (_gate, log) = (occupy_key(&pool, 0), Log::new());
        for n in 0..50 {
            pool.task().key(0).priority([Low, High][n % 2]).execute(log.writer(n)).unwrap();
        }
        pool.shutdown_now().into_iter().for_each(|job| heir.execute_job(job).unwrap());
        heir.wait_idle();
        assert!(log.items().into_iter().eq(0..50));
    });
}

#[test]
fn a_key_is_dropped_with_its_last_task_and_may_call_the_pool_then() {
    watched(|| {
        let (pool, dropped) = (Pool::single().build().unwrap(), Counter::new());
        let submit = || {
            let (shared, task) = (pool.share(), dropped.bumper());
            let farewell = OnDrop::new(move || shared.task().key(0).execute(task).unwrap());
            pool.task().key(Odd { id: 0, _farewell: Some(farewell) }).submit(do_nothing).unwrap()
        };
        pool.pause();
        [submit(), submit()].iter().for_each(|handle| _ = handle.cancel());
        pool.resume();
        _ = submit();
        pool.wait_idle();
        assert_eq!(dropped.get(), 3);
    });
}

#[test]
fn a_newcomer_does_not_overtake_a_waiting_submitter_of_its_key() {
    watched(|| {
        let pool = Pool::cached(3).build().unwrap();
        let gate = occupy_key(&pool, "a");
        let waiter = Polled::pending(pool.task().key("a").submit_async(do_nothing));
        gate.open();
        pool.wait_idle();
        assert_eq!(refusal(pool.task().key("a").try_submit(do_nothing)), SubmitErrorKind::Full);
        waiter.finish().unwrap().join().unwrap();
    });
}

#[test]
fn a_submitter_that_gives_up_passes_its_turn_to_the_next_of_its_key() {
    watched(|| {
        let pool = Pool::cached(3).build().unwrap();
        let (_stuck, gate) = (occupy_key(&pool, "stuck"), occupy_key(&pool, "a"));
        let [_head_of_line, quitter, next] = ["stuck", "a", "a"]
            .map(|key| Polled::pending(pool.task().key(key).submit_async(do_nothing)));
        drop(quitter);
        gate.open();
        next.finish().unwrap().join().unwrap();
    });
}

#[test]
fn a_submitter_behind_one_whose_key_is_busy_is_woken_for_a_free_thread() {
    watched(|| {
        let pool = Pool::cached(2).build().unwrap();
        let _stuck = occupy_key(&pool, "stuck");
        let mut head_of_line = Polled::pending(pool.task().key("stuck").submit_async(do_nothing));
        assert!(head_of_line.poll().is_pending() && !head_of_line.is_woken());
        // Room comes and goes once, and the first submitter cannot use it.
        still_works(&pool);
        let gate = occupy(&pool, 1);
        let waiter = Polled::pending(pool.submit_async(do_nothing));
        gate.open();
        waiter.finish().unwrap().join().unwrap();
    });
}

#[test]
fn a_waiting_submitter_whose_key_is_taken_passes_the_free_thread_to_the_next() {
    watched(|| {
        let (pool, taken) = (Pool::cached(2).build().unwrap(), Gate::new());
        let gate = occupy(&pool, 2);
        let mut first = Polled::pending(pool.task().key("a").submit_async(do_nothing));
        let second = Polled::pending(pool.submit_async(do_nothing));
        gate.open();
        pool.wait_idle();
        pool.task().key("a").delay(TICK).execute(taken.hold()).unwrap();
        taken.reached_by(1);
        assert!(first.poll().is_pending());
        second.finish().unwrap().join().unwrap();
    });
}

#[test]
fn the_waiting_submitters_of_one_key_have_a_claim_on_one_thread_only() {
    watched(|| {
        let pool = Pool::cached(2).build().unwrap();
        let gate = occupy(&pool, 2);
        let _waiters =
            [(); 2].map(|()| Polled::pending(pool.task().key("a").submit_async(do_nothing)));
        gate.open();
        pool.wait_idle();
        pool.try_submit(do_nothing).unwrap().join().unwrap();
    });
}
