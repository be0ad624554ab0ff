//! Defaults, presets, and the settings that are refused.

use std::hint::black_box;
use std::thread;

use ebbpool::{Builder, ConfigError, Growth, OnFull, Pool, Queue, State, SubmitErrorKind::Full};

use crate::support::*;

/// The error must name each setting at fault, or the one that mends it.
#[track_caller]
fn assert_names<T>(result: Result<T, ConfigError>, words: &[&str]) {
    let text = result.err().expect("the setting was accepted").to_string();
    for word in words {
        assert!(text.contains(word), "`{word}` is missing from: {text}");
    }
}

/// Checks the limits by filling the pool.
#[track_caller]
fn assert_holds(pool: &Pool, threads: usize, queued: usize) {
    let gate = occupy(pool, threads);
    (0..queued).for_each(|_| pool.try_execute(gate.hold()).unwrap());
    assert_eq!(refusal(pool.try_execute(do_nothing)), Full);
    assert_eq!(shape(pool), (threads, queued));
}

fn name_of_first_thread(builder: Builder) -> String {
    builder.build().unwrap().submit(thread_name).unwrap().join().unwrap()
}

#[test]
fn the_default_is_a_thread_for_each_cpu_and_a_queue_of_1024() {
    watched(|| {
        let cpus = thread::available_parallelism().unwrap().get();
        for pool in [Pool::new(), Pool::default(), Pool::builder().build().unwrap()] {
            assert_holds(&pool, cpus, 1024);
        }
    });
}

#[test]
fn a_new_pool_is_running_and_has_no_thread_yet() {
    watched(|| {
        let pool = Pool::fixed(4).build().unwrap();
        assert_eq!(pool.state(), State::Running);
        assert_eq!(shape(&pool), (0, 0));
    });
}

#[test]
fn core_defaults_to_max() {
    watched(|| {
        assert_eq!(Pool::builder().max_threads(5).build().unwrap().prestart(), 5);
    });
}

#[test]
fn max_defaults_to_core() {
    watched(|| {
        assert_holds(&Pool::builder().core_threads(3).build().unwrap(), 3, 1024);
    });
}

#[test]
fn max_defaults_to_one_when_core_is_zero() {
    watched(|| {
        assert_holds(&Pool::builder().core_threads(0).build().unwrap(), 1, 1024);
    });
}

#[test]
fn a_full_pool_blocks_by_default() {
    watched(|| {
        let pool = Pool::single().queue(Queue::Bounded(1)).build().unwrap();
        let (gate, shared) = (fill(&pool), pool.share());
        let submitter = blocked(move || shared.execute(do_nothing).is_ok());
        gate.open();
        assert!(submitter.join().unwrap());
    });
}

#[test]
fn by_default_spare_threads_outlast_a_pause_and_core_threads_never_time_out() {
    watched(|| {
        let pool = sized(1, 3, Queue::HandOff).build().unwrap();
        drop(occupy(&pool, 3));
        pool.wait_idle();
        settles_at(&pool, 3);
        pool.set_keep_alive(std::time::Duration::ZERO);
        settles_at(&pool, 1);
    });
}

#[test]
fn fixed_has_that_many_threads_and_a_bounded_queue() {
    watched(|| {
        let pool = Pool::fixed(3).build().unwrap();
        assert_eq!(pool.prestart(), 3);
        assert_holds(&pool, 3, 1024);
    });
}

#[test]
fn single_runs_tasks_in_order_on_one_thread() {
    watched(|| {
        let (pool, log) = (Pool::single().build().unwrap(), Log::new());
        (0..3000).for_each(|n| pool.execute(log.writer(n)).unwrap());
        pool.wait_idle();
        assert_eq!(log.items(), Vec::from_iter(0..3000));
        assert_eq!(pool.stats().largest_threads, 1);
    });
}

#[test]
fn cached_has_no_core_and_no_queue() {
    watched(|| {
        let pool = Pool::cached(4).build().unwrap();
        assert_eq!(pool.prestart(), 0);
        assert_holds(&pool, 4, 0);
    });
}

#[test]
fn threads_are_named_ebbpool_by_default() {
    watched(|| {
        assert_eq!(name_of_first_thread(Pool::single()), "ebbpool-1");
    });
}

#[test]
fn threads_are_numbered_from_one_in_each_pool() {
    watched(|| {
        for _ in 0..2 {
            let pool = Pool::fixed(3).name(String::from("mail")).build().unwrap();
            let names = [(); 3].map(|()| pool.submit(thread_name).unwrap().join().unwrap());
            assert_eq!(names, ["mail-1", "mail-2", "mail-3"]);
        }
    });
}

#[test]
fn a_name_is_kept_as_text() {
    watched(|| {
        for name in ["", "{} %s %d", "почта 📬 почта почта", "two\nlines", &"long".repeat(100)]
        {
            assert_eq!(name_of_first_thread(Pool::single().name(name)), format!("{name}-1"));
        }
    });
}

#[test]
fn stack_size_gives_a_task_a_deeper_stack() {
    watched(|| {
        fn descend(depth: usize) -> usize {
            let frame = black_box([1u8; 64 << 10]);
            let below = if depth == 0 { 0 } else { descend(depth - 1) };
            below + usize::from(black_box(&frame)[depth])
        }
        let pool = Pool::single().stack_size(64 << 20).build().unwrap();
        assert_eq!(pool.submit(|| descend(99)).unwrap().join().unwrap(), 100);
    });
}

#[test]
fn max_zero_is_refused() {
    watched(|| {
        for builder in [Pool::builder().max_threads(0), Pool::fixed(0), Pool::cached(0)] {
            assert_names(builder.build(), &["max_threads"]);
        }
    });
}

#[test]
fn core_above_max_is_refused() {
    watched(|| {
        assert_names(
            sized(5, 3, Queue::Bounded(1)).build(),
            &["core_threads", "max_threads", "5", "3"],
        );
    });
}

#[test]
fn a_nul_in_the_name_is_refused() {
    watched(|| {
        assert_names(Pool::builder().name("a\0b").build(), &["name", "NUL"]);
    });
}

#[test]
fn discard_oldest_with_a_hand_off_is_refused() {
    watched(|| {
        for queue in [Queue::HandOff, Queue::Bounded(0)] {
            assert_names(tiny(OnFull::DiscardOldest).queue(queue).build(), &["DiscardOldest"]);
        }
        assert_names(Pool::cached(2).on_full(OnFull::DiscardOldest).build(), &["DiscardOldest"]);
    });
}

#[test]
fn an_unbounded_queue_that_would_keep_the_pool_from_growing_is_refused() {
    watched(|| {
        let trap = || sized(2, 8, Queue::Unbounded);
        assert_names(trap().build(), &["ThreadsFirst"]);
        assert_names(trap().growth(Growth::QueueFirst).build(), &["ThreadsFirst"]);
        still_works(&trap().growth(Growth::ThreadsFirst).build().unwrap());
    });
}

#[test]
fn an_unbounded_queue_is_fine_where_there_is_nothing_to_grow_to() {
    watched(|| {
        for (core, max) in [(0, 1), (1, 1), (4, 4)] {
            still_works(&sized(core, max, Queue::Unbounded).build().unwrap());
        }
    });
}

#[test]
fn a_pool_that_can_grow_must_choose_a_queue_or_a_growth_order() {
    watched(|| {
        for core in [0, 2] {
            let elastic = || Pool::builder().core_threads(core).max_threads(8);
            assert_names(elastic().build(), &["queue", "growth"]);
            still_works(&elastic().queue(Queue::Bounded(1024)).build().unwrap());
            still_works(&elastic().growth(Growth::QueueFirst).build().unwrap());
            still_works(&elastic().growth(Growth::ThreadsFirst).build().unwrap());
        }
    });
}

#[test]
fn only_the_last_value_of_a_setting_is_judged() {
    watched(|| {
        let builder = Pool::builder().max_threads(0).name("\0").core_threads(9);
        assert_holds(&builder.max_threads(2).name("ok").core_threads(2).build().unwrap(), 2, 1024);
    });
}

#[test]
fn resize_validates_as_build_does_and_changes_nothing_when_it_refuses() {
    watched(|| {
        let pool = Pool::fixed(2).build().unwrap();
        assert_names(pool.resize(0, 0), &["max"]);
        assert_names(pool.resize(5, 3), &["core", "max"]);
        assert_names(pool.resize(2, 8), &["queue", "growth"]);
        assert_holds(&pool, 2, 1024);

        let unbounded = sized(2, 2, Queue::Unbounded).build().unwrap();
        assert_names(unbounded.resize(2, 8), &["ThreadsFirst"]);
    });
}

#[test]
fn set_queue_counts_as_choosing_a_queue() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        pool.set_queue(Queue::HandOff).unwrap();
        pool.resize(1, 3).unwrap();
        assert_holds(&pool, 3, 0);
    });
}

#[test]
fn set_queue_validates_as_build_does_and_changes_nothing_when_it_refuses() {
    watched(|| {
        let pool = tiny(OnFull::DiscardOldest).build().unwrap();
        assert_names(pool.set_queue(Queue::HandOff), &["DiscardOldest"]);
        assert_names(pool.set_queue(Queue::Bounded(0)), &["DiscardOldest"]);
        assert_holds(&pool, 1, 1);

        let elastic = sized(0, 2, Queue::HandOff).build().unwrap();
        assert_names(elastic.set_queue(Queue::Unbounded), &["ThreadsFirst"]);
        assert_holds(&elastic, 2, 0);
    });
}

#[test]
fn set_on_full_validates_as_build_does_and_changes_nothing_when_it_refuses() {
    watched(|| {
        let pool = Pool::cached(1).on_full(OnFull::Reject).build().unwrap();
        assert_names(pool.set_on_full(OnFull::DiscardOldest), &["DiscardOldest"]);
        let _gate = occupy(&pool, 1);
        assert_eq!(refusal(pool.execute(do_nothing)), Full);
    });
}
