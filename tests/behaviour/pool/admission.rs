//! The four steps of a submit, both growth orders, and the order in which tasks start.

use std::sync::{Arc, Barrier};

use ebbpool::{Growth, OnFull, Pool, Queue, SubmitErrorKind::Full};

use crate::support::*;

#[test]
fn queue_first_fills_core_then_the_queue_then_max_and_is_then_full() {
    watched(|| {
        let pool = sized(2, 4, Queue::Bounded(2)).on_full(OnFull::Reject).build().unwrap();
        let gate = Gate::new();
        for expected in [(1, 0), (2, 0), (2, 1), (2, 2), (3, 2), (4, 2)] {
            pool.execute(gate.hold()).unwrap();
            assert_eq!(shape(&pool), expected);
        }
        assert_eq!(refusal(pool.execute(do_nothing)), Full);
        gate.reached_by(4);
    });
}

#[test]
fn threads_first_fills_max_then_the_queue_and_is_then_full() {
    watched(|| {
        let builder = sized(2, 4, Queue::Bounded(2)).growth(Growth::ThreadsFirst);
        let (pool, gate) = (builder.on_full(OnFull::Reject).build().unwrap(), Gate::new());
        for expected in [(1, 0), (2, 0), (3, 0), (4, 0), (4, 1), (4, 2)] {
            pool.execute(gate.hold()).unwrap();
            assert_eq!(shape(&pool), expected);
        }
        assert_eq!(refusal(pool.execute(do_nothing)), Full);
        gate.reached_by(4);
    });
}

#[test]
fn below_core_a_task_starts_a_thread_even_if_one_is_idle() {
    watched(|| {
        let pool = Pool::fixed(3).build().unwrap();
        for threads in [1, 2, 3, 3] {
            still_works(&pool);
            assert_eq!(pool.stats().threads, threads);
        }
    });
}

#[test]
fn with_no_core_a_queued_task_starts_one_thread_and_no_more() {
    watched(|| {
        let pool = sized(0, 4, Queue::Bounded(3)).build().unwrap();
        let gate = occupy(&pool, 1);
        (0..3).for_each(|_| pool.execute(gate.hold()).unwrap());
        assert_eq!(shape(&pool), (1, 3));
    });
}

#[test]
fn a_thread_beyond_core_starts_with_the_new_task_not_the_oldest() {
    watched(|| {
        let (pool, log) = (sized(1, 2, Queue::Bounded(2)).build().unwrap(), Log::new());
        let _gate = occupy(&pool, 1);
        (1..=3).for_each(|n| pool.execute(log.writer(n)).unwrap());
        until("all three have run", || log.len() == 3);
        assert_eq!(log.items(), [3, 1, 2]);
    });
}

#[test]
fn threads_first_uses_a_free_thread_before_it_grows() {
    watched(|| {
        let pool = sized(1, 8, Queue::Unbounded).growth(Growth::ThreadsFirst).build().unwrap();
        (0..300).for_each(|_| still_works(&pool));
        assert_eq!(pool.stats().largest_threads, 1);
    });
}

#[test]
fn threads_first_gives_each_free_thread_one_task_of_a_burst_and_grows_for_the_rest() {
    watched(|| {
        for _ in 0..30 {
            let pool = sized(2, 6, Queue::Unbounded).growth(Growth::ThreadsFirst).build().unwrap();
            let gate = Gate::new();
            pool.prestart();
            (0..5).for_each(|_| pool.execute(gate.hold()).unwrap());
            gate.reached_by(5);
            assert_eq!(shape(&pool), (5, 0));
        }
    });
}

#[test]
fn a_hand_off_accepts_one_task_for_each_free_thread() {
    watched(|| {
        for queue in [Queue::HandOff, Queue::Bounded(0)] {
            let pool = sized(3, 3, queue).build().unwrap();
            for _ in 0..30 {
                let gate = Gate::new();
                (0..3).for_each(|_| pool.try_execute(gate.hold()).unwrap());
                assert_eq!(refusal(pool.try_execute(do_nothing)), Full);
                gate.open();
                pool.wait_idle();
            }
        }
    });
}

#[test]
fn a_thread_that_is_starting_with_no_task_is_free() {
    watched(|| {
        let starting = Gate::new();
        let pool = sized(1, 2, Queue::HandOff).on_thread_start(starting.hold()).build().unwrap();
        pool.prestart();
        let handle = pool.try_submit(returning(7)).unwrap();
        let threads = pool.stats().threads;
        starting.open();
        assert_eq!((threads, handle.join().unwrap()), (1, 7));
    });
}

#[test]
fn a_thread_is_free_as_soon_as_its_handle_resolves() {
    watched(|| {
        for builder in [Pool::cached(1), Pool::cached(8), sized(1, 1, Queue::HandOff)] {
            let pool = builder.build().unwrap();
            for _ in 0..500 {
                pool.try_submit(do_nothing).unwrap().join().unwrap();
            }
            assert_eq!(pool.stats().largest_threads, 1);
        }
    });
}

#[test]
fn queued_tasks_start_in_the_order_accepted() {
    watched(|| {
        let (pool, log) = (sized(1, 1, Queue::Unbounded).build().unwrap(), Log::new());
        let gate = occupy(&pool, 1);
        for n in 0..2000 {
            match n % 3 {
                0 => pool.execute(log.writer(n)).unwrap(),
                1 => drop(pool.submit(log.writer(n)).unwrap()),
                _ => pool.share().try_execute(log.writer(n)).unwrap(),
            }
        }
        assert_eq!(pool.stats().queued, 2000);
        gate.open();
        pool.wait_idle();
        assert_eq!(log.items(), Vec::from_iter(0..2000));
    });
}

#[test]
fn eight_tasks_on_eight_idle_threads_overlap() {
    watched(|| {
        let pool = Pool::fixed(8).build().unwrap();
        pool.prestart();
        for _ in 0..50 {
            // No task can end until all eight are running.
            let together = Arc::new(Barrier::new(8));
            for _ in 0..8 {
                let together = Arc::clone(&together);
                pool.execute(move || _ = together.wait()).unwrap();
            }
            pool.wait_idle();
        }
        assert_eq!(pool.stats().completed, 400);
    });
}

#[test]
fn a_task_that_blocks_holds_up_none_of_those_queued_behind_it() {
    watched(|| {
        let (pool, ran) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let (start, stuck) = (occupy(&pool, 2), Gate::new());
        pool.execute(stuck.hold()).unwrap();
        (0..100).for_each(|_| pool.execute(ran.bumper()).unwrap());
        start.open();
        until("the other thread has run them all", || ran.get() == 100);
    });
}

#[test]
fn closures_of_every_size_and_alignment_run_intact_and_are_dropped_once() {
    watched(|| {
        #[derive(Clone, Debug, PartialEq)]
        #[repr(align(256))]
        struct Aligned(u8);

        fn check<V: Clone + PartialEq + std::fmt::Debug + Send + Sync + 'static>(
            pool: &Pool,
            value: V,
        ) {
            let log = Arc::new(Log::new());
            let task = || {
                let (log, value) = (Arc::clone(&log), value.clone());
                move || {
                    log.push(value.clone());
                    value
                }
            };
            let unwanted = task();
            pool.execute(move || drop(unwanted())).unwrap();
            assert_eq!(pool.submit(task()).unwrap().join().unwrap(), value);
            pool.wait_idle();
            assert_eq!(log.items(), [value.clone(), value]);
            assert_eq!(Arc::strong_count(&log), 1);
        }

        let pool = Pool::single().build().unwrap();
        check(&pool, ());
        check(&pool, 0xA5u8);
        check(&pool, (1u8, 2u32));
        check(&pool, [3u8; 16]);
        check(&pool, [4u8; 17]);
        check(&pool, u128::MAX - 5);
        check(&pool, Aligned(6));
        check(&pool, String::from("seven"));
        check(&pool, [8u64; 1000]);
    });
}

#[test]
fn a_free_thread_is_room_even_if_it_has_yet_to_look() {
    watched(|| {
        let starting = Gate::new();
        let builder = sized(2, 2, Queue::Bounded(1)).on_thread_start(starting.hold());
        let (pool, _starting) = (builder.build().unwrap(), starting);
        pool.prestart();
        (0..3).for_each(|_| pool.try_execute(do_nothing).unwrap());
        assert_eq!(refusal(pool.try_execute(do_nothing)), Full);
    });
}
