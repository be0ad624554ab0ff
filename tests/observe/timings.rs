//! Queue wait and run time. A busy machine can only lengthen a time, so the bounds are measured.

use std::time::{Duration, Instant};

use ebbpool::{Pool, Queue, Timings};

use crate::support::*;

fn timed() -> Pool {
    sized(1, 1, Queue::Unbounded).timings(true).build().unwrap()
}

fn work_for(time: Duration) {
    ebbpool::sleep(time).unwrap();
}

/// The histogram rounds a time up by less than 1%.
fn rounded_up(time: Duration) -> Duration {
    time + time / 100
}

#[test]
fn they_are_off_until_asked_for_and_zero_until_a_task_has_run() {
    watched(|| {
        let plain = Pool::new();
        still_works(&plain);
        assert_eq!(plain.timings(), None);
        assert_eq!(timed().timings(), Some(Timings::default()));
    });
}

#[test]
fn waiting_and_running_are_told_apart() {
    watched(|| {
        let pool = timed();
        pool.pause();
        let submitted = Instant::now();
        let handle = pool.submit(|| work_for(BRIEF)).unwrap();
        work_for(3 * BRIEF);
        let resumed = Instant::now();
        pool.resume();
        handle.join().unwrap();
        let Timings { samples, queue_wait, run_time, .. } = pool.timings().unwrap();
        assert_eq!(samples, 1);
        assert!((BRIEF..=rounded_up(resumed.elapsed())).contains(&run_time.p50), "{run_time:?}");
        let longest_wait = rounded_up(submitted.elapsed() - BRIEF);
        assert!((3 * BRIEF..=longest_wait).contains(&queue_wait.p50), "{queue_wait:?}");
    });
}

#[test]
fn a_burst_is_timed_in_full_so_its_few_slow_tasks_show_in_the_tail() {
    watched(|| {
        let pool = timed();
        (0..196).for_each(|_| pool.execute(do_nothing).unwrap());
        (0..4).for_each(|_| pool.execute(|| work_for(BRIEF)).unwrap());
        pool.wait_idle();
        let Timings { samples, run_time: time, .. } = pool.timings().unwrap();
        assert_eq!(samples, 200);
        assert!(time.p50 <= time.p90 && time.p90 < time.p99 && time.p99 <= time.max, "{time:?}");
        assert!(time.p99 >= BRIEF, "{time:?}");
    });
}

#[test]
fn a_flood_is_sampled_and_the_trickle_after_it_is_not() {
    watched(|| {
        let (pool, start) = (timed(), Instant::now());
        (0..50_000).for_each(|_| pool.execute(do_nothing).unwrap());
        // The aim is one sample in 100 µs. Each stall of this thread makes the pace settle anew.
        let most = 500 + start.elapsed().as_micros() as u64 / 10;
        pool.wait_idle();
        work_for(2 * BRIEF);
        let flood = pool.timings().unwrap().samples;
        assert!((256..most).contains(&flood), "{flood} samples, of at most {most}");
        (0..10).for_each(|_| still_works(&pool));
        assert_eq!(pool.timings().unwrap().samples, flood + 10);
    });
}

#[test]
fn a_delay_is_not_queue_wait() {
    watched(|| {
        let (pool, submitted) = (timed(), Instant::now());
        pool.task().delay(3 * BRIEF).submit(do_nothing).unwrap().join().unwrap();
        let since_due = submitted.elapsed() - 3 * BRIEF;
        let timings = pool.timings().unwrap();
        assert_eq!(timings.samples, 1);
        assert!(timings.queue_wait.max <= rounded_up(since_due), "{timings:?}");
    });
}

#[test]
fn a_task_that_panics_is_timed_and_one_that_never_runs_is_not() {
    watched(|| {
        let pool = timed();
        pool.pause();
        pool.submit(do_nothing).unwrap().cancel();
        pool.execute(panicking("while timed")).unwrap();
        pool.resume();
        pool.wait_idle();
        assert_eq!(pool.timings().unwrap().samples, 1);
    });
}
