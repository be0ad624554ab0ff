//! A submitter that waits for room gets in, however much work the pool makes for itself.

use std::thread;
use std::time::Duration;

use ebbpool::{OnFull, Pool, Queue, SharedPool};

use crate::support::*;

/// How many runs may pass the submitter. Every later run blocks, so no more room appears.
const MOST_RUNS: usize = 200;
const RUN_TIME: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug)]
enum Load {
    FixedRate,
    FixedDelay,
    Resubmit(Queue),
}

fn resubmit(pool: SharedPool, work: impl Fn() + Send + 'static) {
    work();
    let next = pool.share();
    // The shutdown at the end of the test refuses it.
    _ = pool.execute(move || resubmit(next, work));
}

/// Keeps the pool full with runs of `work`.
fn overload(pool: &Pool, load: Load, work: impl Fn() + Clone + Send + 'static) {
    let tasks = match load {
        Load::Resubmit(Queue::Bounded(capacity)) => 2 + capacity,
        Load::Resubmit(_) => 2,
        _ => 16,
    };
    for work in vec![work; tasks] {
        match load {
            Load::FixedRate => drop(pool.task().at_fixed_rate(RUN_TIME, work).unwrap()),
            Load::FixedDelay => drop(pool.task().with_fixed_delay(RUN_TIME, work).unwrap()),
            Load::Resubmit(_) => {
                let shared = pool.share();
                pool.execute(move || resubmit(shared, work)).unwrap();
            }
        }
    }
}

#[test]
fn an_outside_submitter_gets_in_after_a_bounded_number_of_other_tasks() {
    let loads = [
        Load::FixedRate,
        Load::FixedDelay,
        Load::Resubmit(Queue::HandOff),
        Load::Resubmit(Queue::Bounded(2)),
    ];
    each_case(pairs(loads, ["execute", "timeout", "key", "group", "async"]), |(load, call)| {
        let pool = match load {
            Load::Resubmit(queue @ Queue::Bounded(_)) => sized(2, 2, queue).build().unwrap(),
            _ => Pool::cached(2).build().unwrap(),
        };
        let (start, end, runs) = (Gate::new(), Gate::new(), Counter::new());
        let shared = pool.share();
        let _shutdown = OnDrop::new(move || shared.shutdown());
        let (wait_for_start, wait_for_end) = (start.hold(), end.hold());
        overload(&pool, load, move || {
            wait_for_start();
            thread::sleep(RUN_TIME);
            if runs.bump() > MOST_RUNS {
                wait_for_end();
            }
        });
        start.reached_by(2);
        let shared = pool.share();
        let outsider = spawn_thread(move || match call {
            "execute" => shared.execute(do_nothing).is_ok(),
            "timeout" => shared.execute_timeout(HOUR, do_nothing).is_ok(),
            "key" => shared.task().key(1).execute(do_nothing).is_ok(),
            "group" => shared.group().submit(do_nothing).is_ok(),
            _ => futures_executor::block_on(shared.submit_async(do_nothing)).is_ok(),
        });
        until("the submitter waits", || pool.stats().blocked == 1);
        start.open();
        until("the submitter gets in", || outsider.is_finished());
        assert!(outsider.join().unwrap());
    });
}

#[test]
fn a_task_from_inside_does_not_take_the_room_that_is_reserved_for_a_submitter() {
    watched(|| {
        let pool = sized(1, 1, Queue::Bounded(1)).build().unwrap();
        let (first, before_submit, after_submit) = (Gate::new(), Gate::new(), Gate::new());
        pool.execute(first.hold()).unwrap();
        first.reached_by(1);
        let (shared, hold) = (pool.share(), after_submit.hold());
        pool.execute(before_submit.then(move || {
            shared.execute(do_nothing).unwrap();
            hold();
        }))
        .unwrap();
        let mut submit = Polled::pending(pool.submit_async(do_nothing));

        first.open();
        until("room is reserved", || submit.is_woken());
        before_submit.open();
        after_submit.reached_by(1);
        assert!(submit.poll().is_ready(), "the submitter has lost its room");
    });
}

#[test]
fn discard_oldest_does_not_take_the_room_that_is_reserved_for_a_submitter() {
    watched(|| {
        let pool = sized(1, 1, Queue::Bounded(1)).on_full(OnFull::DiscardOldest).build().unwrap();
        let (first, second) = (Gate::new(), Gate::new());
        pool.execute(first.hold()).unwrap();
        first.reached_by(1);
        pool.execute(second.hold()).unwrap();
        let mut submit = Polled::pending(pool.submit_async(do_nothing));

        first.open();
        second.reached_by(1);
        until("room is reserved", || submit.is_woken());
        pool.execute(do_nothing).unwrap();
        assert!(submit.poll().is_ready(), "the submitter has lost its room");
    });
}

#[test]
fn a_submitter_that_was_overtaken_gets_a_thread_even_if_all_have_retired() {
    watched(|| {
        let pool = sized(0, 1, Queue::HandOff).keep_alive(Duration::ZERO).build().unwrap();
        let (parent, child) = (Gate::new(), Gate::new());
        let (shared, hold) = (pool.share(), child.hold());
        pool.execute(parent.then(move || shared.execute(hold).unwrap())).unwrap();
        parent.reached_by(1);
        let submit = Polled::pending(pool.submit_async(do_nothing));

        parent.open();
        until("room is reserved", || submit.is_woken());
        child.open();
        until("the thread has retired", || pool.stats().threads == 0);
        let handle = submit.finish().unwrap();
        until("the task has run", || handle.is_finished());
    });
}

#[test]
fn a_submitter_gets_in_though_the_tasks_of_its_key_keep_submitting_their_successors() {
    fn again(pool: SharedPool, work: impl Fn() + Send + 'static) {
        work();
        let next = pool.share();
        _ = pool.task().key(1).execute(move || again(next, work));
    }
    let shapes = [
        (Queue::HandOff, 1, usize::MAX),
        (Queue::Bounded(4), 6, usize::MAX),
        (Queue::Unbounded, 3, 1),
    ];
    each_case(pairs(shapes, [false, true]), |((queue, chains, per_key), is_periodic)| {
        if is_periodic && queue == Queue::Bounded(4) {
            // Periodic tasks take no slot, so they cannot fill this pool.
            return;
        }
        let pool = sized(2, 2, queue).max_queued_per_key(per_key).build().unwrap();
        let (start, end, runs) = (Gate::new(), Gate::new(), Counter::new());
        let shared = pool.share();
        let _shutdown = OnDrop::new(move || shared.shutdown());
        let (wait_for_start, wait_for_end, shared) = (start.hold(), end.hold(), pool.share());
        let work = move || {
            wait_for_start();
            thread::sleep(2 * RUN_TIME);
            if runs.bump() > MOST_RUNS {
                wait_for_end();
            }
        };
        let fill = pool.submit(move || {
            for work in vec![work; chains + usize::from(is_periodic)] {
                let (task, next) = (shared.task().key(1), shared.share());
                match is_periodic {
                    true => drop(task.at_fixed_rate(RUN_TIME, work).unwrap()),
                    false => task.execute(move || again(next, work)).unwrap(),
                }
            }
        });
        fill.unwrap().join().unwrap();
        start.reached_by(1);
        until("the key's tasks are due", || pool.stats().delayed == 0);
        let shared = pool.share();
        let outsider = spawn_thread(move || shared.task().key(1).execute(do_nothing).is_ok());
        until("the submitter waits", || pool.stats().blocked == 1);
        start.open();
        until("the submitter gets in", || outsider.is_finished());
        assert!(outsider.join().unwrap());
    });
}
