//! Keep-alive, prestart, and live changes to the limits.

use std::thread;
use std::time::{Duration, Instant};

use ebbpool::{OnFull, Pool, Queue, SubmitErrorKind::Full};

use crate::support::*;

#[test]
fn a_thread_beyond_core_stays_for_the_keep_alive_and_then_goes() {
    watched(|| {
        let keep_alive = 5 * BRIEF;
        let pool = sized(1, 2, Queue::HandOff).keep_alive(keep_alive).build().unwrap();
        let gate = occupy(&pool, 2);
        // Time spent busy must not count as time spent idle.
        thread::sleep(keep_alive);
        assert_eq!(pool.stats().threads, 2);
        let released = Instant::now();
        gate.open();
        until("one thread goes", || pool.stats().threads == 1);
        assert!(released.elapsed() >= keep_alive);
    });
}

#[test]
fn when_many_threads_time_out_together_exactly_core_remain() {
    watched(|| {
        let pool =
            sized(3, 32, Queue::HandOff).keep_alive(Duration::from_millis(2)).build().unwrap();
        for _ in 0..5 {
            drop(occupy(&pool, 32));
            pool.wait_idle();
            settles_at(&pool, 3);
        }
    });
}

/// If the threads took turns, each would get a task before its keep-alive had passed.
#[test]
fn after_a_burst_a_trickle_lets_the_pool_ebb() {
    watched(|| {
        let pool = sized(1, 64, Queue::HandOff).keep_alive(10 * BRIEF).build().unwrap();
        drop(occupy(&pool, 64));
        pool.wait_idle();
        until("few threads are left", || {
            still_works(&pool);
            pool.stats().threads <= 4
        });
    });
}

#[test]
fn with_core_timeout_the_pool_ebbs_to_nothing_and_starts_again() {
    watched(|| {
        let pool =
            Pool::fixed(3).core_timeout(true).keep_alive(Duration::from_millis(1)).build().unwrap();
        for _ in 0..2 {
            drop(occupy(&pool, 3));
            settles_at(&pool, 0);
        }
    });
}

#[test]
fn set_core_timeout_reaches_threads_already_idle_and_can_be_undone() {
    watched(|| {
        let pool = Pool::fixed(3).keep_alive(Duration::from_millis(1)).build().unwrap();
        pool.prestart();
        settles_at(&pool, 3);
        pool.set_core_timeout(true);
        settles_at(&pool, 0);
        pool.set_core_timeout(false);
        pool.prestart();
        settles_at(&pool, 3);
    });
}

#[test]
fn a_shorter_keep_alive_reaches_threads_already_idle() {
    watched(|| {
        let pool = sized(1, 4, Queue::HandOff).keep_alive(HOUR).build().unwrap();
        drop(occupy(&pool, 4));
        pool.wait_idle();
        settles_at(&pool, 4);
        pool.set_keep_alive(Duration::from_millis(1));
        settles_at(&pool, 1);
    });
}

#[test]
fn a_longer_keep_alive_reaches_threads_already_idle() {
    watched(|| {
        let keep_alive = 10 * BRIEF;
        let pool = Pool::cached(1).keep_alive(keep_alive).build().unwrap();
        let start = Instant::now();
        still_works(&pool);
        thread::sleep(BRIEF);
        pool.set_keep_alive(HOUR);
        let in_time = start.elapsed() < keep_alive;
        let left = holds_within(2 * keep_alive, || pool.stats().threads == 0);
        assert!(!(in_time && left), "the thread left at its old deadline");
    });
}

#[test]
fn changing_other_settings_does_not_keep_an_idle_thread_alive() {
    watched(|| {
        let pool = Pool::cached(2).keep_alive(5 * BRIEF).build().unwrap();
        still_works(&pool);
        until("the thread times out", || {
            pool.resize(0, 2).unwrap();
            pool.set_keep_alive(5 * BRIEF);
            pool.stats().threads == 0
        });
    });
}

#[test]
fn prestart_starts_the_missing_core_threads_and_says_how_many() {
    watched(|| {
        let pool = sized(4, 8, Queue::HandOff).build().unwrap();
        still_works(&pool);
        assert_eq!([pool.prestart(), pool.prestart()], [3, 0]);
        assert_eq!(shape(&pool), (4, 0));
        assert_eq!(pool.stats().active, 0);
    });
}

#[test]
fn racing_prestarts_start_exactly_core_between_them() {
    watched(|| {
        let pool = Pool::fixed(8).build().unwrap();
        assert_eq!(race(4, |_| pool.prestart()).iter().sum::<usize>(), 8);
        assert_eq!(pool.stats().largest_threads, 8);
    });
}

#[test]
fn one_call_takes_the_pool_from_2_4_to_8_16_and_one_takes_it_back() {
    watched(|| {
        let pool = sized(2, 4, Queue::HandOff).build().unwrap();
        pool.resize(8, 16).unwrap();
        assert_eq!(pool.prestart(), 8);
        let gate = occupy(&pool, 16);
        assert_eq!(refusal(pool.try_execute(do_nothing)), Full);
        pool.resize(2, 4).unwrap();
        gate.open();
        settles_at(&pool, 4);
        pool.set_keep_alive(Duration::ZERO);
        settles_at(&pool, 2);
    });
}

#[test]
fn raising_core_starts_a_thread_for_each_queued_task_up_to_the_increase() {
    watched(|| {
        for (queued, core, threads) in [(0, 4, 1), (2, 8, 3), (6, 4, 4)] {
            let pool = Pool::single().build().unwrap();
            let gate = occupy(&pool, 1);
            (0..queued).for_each(|_| pool.execute(gate.hold()).unwrap());
            pool.resize(core, core).unwrap();
            gate.reached_by(threads);
            assert_eq!(shape(&pool), (threads, queued + 1 - threads));
        }
    });
}

#[test]
fn raising_core_never_takes_the_pool_past_the_new_core() {
    watched(|| {
        let (pool, gate) = (sized(1, 8, Queue::Bounded(4)).build().unwrap(), Gate::new());
        (0..7).for_each(|_| pool.execute(gate.hold()).unwrap());
        assert_eq!(shape(&pool), (3, 4));
        pool.resize(4, 8).unwrap();
        gate.reached_by(4);
        settles_at(&pool, 4);
    });
}

#[test]
fn raising_only_max_starts_no_thread_until_the_queue_overflows() {
    watched(|| {
        let pool = tiny(OnFull::Reject).build().unwrap();
        let gate = fill(&pool);
        pool.resize(1, 4).unwrap();
        settles_at(&pool, 1);
        pool.execute(gate.hold()).unwrap();
        assert_eq!(shape(&pool), (2, 1));
    });
}

#[test]
fn lowering_max_retires_idle_threads_at_once_and_busy_ones_as_they_finish() {
    watched(|| {
        let pool = Pool::fixed(6).keep_alive(HOUR).build().unwrap();
        pool.prestart();
        let [first, second, third] = [(); 3].map(|()| occupy(&pool, 1));
        pool.resize(1, 1).unwrap();
        settles_at(&pool, 3);
        let queued = pool.submit(returning(7)).unwrap();
        for (gate, left) in [(first, 2), (second, 1)] {
            gate.open();
            settles_at(&pool, left);
            assert!(!queued.is_finished(), "a thread above max took another task");
        }
        third.open();
        assert_eq!(queued.join().unwrap(), 7);
        settles_at(&pool, 1);
    });
}

#[test]
fn lowering_core_leaves_idle_threads_to_their_keep_alive() {
    watched(|| {
        let pool = sized(4, 4, Queue::HandOff).keep_alive(HOUR).build().unwrap();
        pool.prestart();
        pool.resize(1, 4).unwrap();
        settles_at(&pool, 4);

        let brief =
            sized(4, 4, Queue::HandOff).keep_alive(Duration::from_millis(1)).build().unwrap();
        brief.prestart();
        settles_at(&brief, 4);
        brief.resize(1, 4).unwrap();
        settles_at(&brief, 1);
    });
}

#[test]
fn shrinking_the_queue_drops_no_task_and_admits_none_until_it_has_drained() {
    watched(|| {
        for smaller in [Queue::Bounded(2), Queue::HandOff] {
            let pool = sized(1, 1, Queue::Unbounded).on_full(OnFull::Reject).build().unwrap();
            let gate = occupy(&pool, 1);
            let handles = [0, 1, 2, 3, 4].map(|n| pool.submit(returning(n)).unwrap());
            pool.set_queue(smaller).unwrap();
            assert_eq!(pool.stats().queued, 5);
            handles[4].cancel();
            assert_eq!(refusal(pool.execute(do_nothing)), Full);
            gate.open();
            assert_eq!(
                handles.map(|handle| handle.join().ok()),
                [Some(0), Some(1), Some(2), Some(3), None]
            );
        }
    });
}

#[test]
fn discard_oldest_evicts_one_task_a_submit_from_a_queue_that_was_shrunk() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).queue(Queue::Bounded(5)).build().unwrap();
        let _gate = occupy(&pool, 1);
        (0..5).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.set_queue(Queue::Bounded(2)).unwrap();
        pool.execute(do_nothing).unwrap();
        assert_eq!((pool.stats().discarded, pool.stats().queued), (1, 5));
    });
}

#[test]
fn a_larger_queue_holds_exactly_its_new_capacity() {
    watched(|| {
        let pool = Pool::cached(1).build().unwrap();
        let _gate = occupy(&pool, 1);
        pool.set_queue(Queue::Bounded(300)).unwrap();
        assert_eq!((0..400).filter(|_| pool.try_execute(do_nothing).is_ok()).count(), 300);
    });
}

#[test]
fn a_lowered_max_stops_a_thread_in_the_middle_of_a_flood() {
    watched(|| {
        let (pool, ran) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let (_stuck, before, shared) = (occupy(&pool, 1), occupy(&pool, 1), pool.share());
        (0..10).for_each(|_| pool.execute(do_nothing).unwrap());
        pool.execute(move || shared.resize(1, 1).unwrap()).unwrap();
        pool.execute(ran.bumper()).unwrap();
        before.open();
        settles_at(&pool, 1);
        assert_eq!(ran.get(), 0);
    });
}

#[test]
fn a_thread_that_has_retired_does_not_run_the_task_that_its_stop_hook_joins() {
    watched(|| {
        let (submitted, ran) = (Counter::new(), Counter::new());
        let (note, task) = (submitted.bumper(), ran.bumper());
        let pool = OwnPool::build(|own| {
            Pool::fixed(2).on_thread_stop(move || {
                if let Ok(handle) = own.get().try_submit(task.clone()) {
                    note();
                    handle.join().unwrap();
                }
            })
        });
        let _busy = occupy(&pool, 1);
        still_works(&pool);
        pool.resize(1, 1).unwrap();
        until("the hook has submitted", || submitted.get() == 1);
        stays("the task waits for the one thread", || ran.get() == 0);
    });
}

#[test]
fn a_cached_pool_starts_its_threads_before_it_fills_any_queue() {
    each_case([Queue::HandOff, Queue::Bounded(1024), Queue::Unbounded], |queue| {
        let pool = Pool::cached(16).queue(queue).build().unwrap();
        let _gate = occupy(&pool, 16);
        assert_eq!(shape(&pool), (16, 0));
    });
}
