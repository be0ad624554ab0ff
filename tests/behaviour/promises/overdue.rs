//! A delayed or periodic task that is due and waits for a thread shows as queued.

use ebbpool::{Pool, Queue, TaskHandle};

use crate::support::*;

fn periodic_tasks(pool: &Pool, run: impl Fn() + Clone + Send + 'static) -> Vec<TaskHandle<()>> {
    (0..20).map(|_| pool.task().at_fixed_rate(BRIEF, run.clone()).unwrap()).collect()
}

fn queued_and_delayed(pool: &Pool) -> (usize, usize) {
    let stats = pool.stats();
    (stats.queued, stats.delayed)
}

#[test]
fn due_tasks_that_wait_for_a_thread_count_as_queued_and_not_as_delayed() {
    let queues = [Queue::HandOff, Queue::Bounded(2), Queue::Unbounded];
    each_case(pairs(["periodic", "delayed", "delayed with a key"], queues), |(kind, queue)| {
        let pool = Pool::single().queue(queue).build().unwrap();
        let _gate = occupy(&pool, 1);
        let _not_due = pool.task().delay(HOUR).submit(do_nothing).unwrap();
        let due: Vec<_> = match kind {
            "periodic" => periodic_tasks(&pool, do_nothing),
            "delayed" => {
                (0..20).flat_map(|_| pool.task().delay(BRIEF).submit(do_nothing)).collect()
            }
            _ => (0..20).flat_map(|_| pool.task().key(1).delay(BRIEF).submit(do_nothing)).collect(),
        };
        holds_within(PATIENCE, || queued_and_delayed(&pool) == (20, 1));
        assert_eq!(queued_and_delayed(&pool), (20, 1));
        assert_eq!(pool.snapshot().stats.queued, 20);
        due.iter().for_each(|handle| _ = handle.cancel());
        assert_eq!(queued_and_delayed(&pool), (0, 1));
    });
}

/// The alerts for a backlog and for a stuck pool read this gauge.
#[cfg(feature = "metrics")]
#[test]
fn due_tasks_that_wait_for_a_thread_show_in_the_gauge_of_queued_tasks() {
    in_child(|| {
        let recorder = metrics_exporter_prometheus::PrometheusBuilder::new().build_recorder();
        let page = recorder.handle();
        metrics::set_global_recorder(recorder).unwrap();
        let pool = Pool::single().name("db").metrics(BRIEF).build().unwrap();
        let _gate = occupy(&pool, 1);
        let _due = periodic_tasks(&pool, do_nothing);
        for line in
            [r#"ebbpool_queued_tasks{pool="db"} 20"#, r#"ebbpool_delayed_tasks{pool="db"} 0"#]
        {
            until(line, || page.render().lines().any(|shown| shown == line));
        }
    });
}

#[cfg(feature = "timings")]
#[test]
fn the_wait_of_an_overdue_periodic_task_shows_in_the_timings() {
    watched(|| {
        let (pool, runs) = (Pool::single().timings(true).build().unwrap(), Counter::new());
        let _periodic = periodic_tasks(&pool, runs.bumper());
        until("the first runs are over", || runs.get() >= 40);
        let stuck = pool.submit(|| std::thread::sleep(55 * BRIEF)).unwrap();
        stuck.join().unwrap();
        let longest_wait = || pool.timings().unwrap().queue_wait.max;
        until("the timings show the wait", || longest_wait() >= 50 * BRIEF);
    });
}

#[cfg(feature = "timings")]
#[test]
fn every_run_of_a_periodic_task_is_timed_from_when_it_fell_due() {
    use std::time::Instant;

    watched(|| {
        let (pool, times) = (Pool::single().timings(true).build().unwrap(), Log::new());
        let gap = 5 * BRIEF;
        times.push(Instant::now());
        let task = pool.task().delay(gap).with_fixed_delay(gap, times.recorder(Instant::now));
        until("it has run four times", || times.len() > 4);
        task.unwrap().cancel();
        pool.shutdown();
        pool.wait_terminated();
        let (timings, times) = (pool.timings().unwrap(), times.items());
        assert_eq!(timings.samples, times.len() as u64 - 1);
        // A run falls due no earlier than one gap after the time that was logged before it.
        let limit = times.windows(2).map(|pair| pair[1] - pair[0] - gap).max().unwrap();
        assert!(timings.queue_wait.max <= limit.mul_f64(1.02), "{timings:?}, limit {limit:?}");
    });
}
