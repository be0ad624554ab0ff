//! Two pools whose workers wait for each other.
//!
//! Loom does not see the lock of the graph of waits, so each use of it joins the step before.

use ebbpool::{Pool, Queue, SharedPool, TaskHandle};

use crate::support::*;

/// Gives each of two pools a task that calls the other pool.
fn call_each_other(calls: [fn(&SharedPool); 2]) {
    let (pools, gate) = ([cold(single(1)), cold(single(1))], Gate::new());
    let start = |own: &Pool, other: &Pool, call: fn(&SharedPool)| -> TaskHandle<()> {
        let (other, hold) = (other.share(), gate.hold());
        let task = move || {
            hold();
            call(&other);
        };
        set_up(|| own.submit(task).unwrap())
    };
    let handles = [start(&pools[0], &pools[1], calls[0]), start(&pools[1], &pools[0], calls[1])];
    gate.open();
    handles.into_iter().for_each(|handle| handle.join().unwrap());
    wind_up();
}

/// The first task fills the queue, so the second must wait for room.
fn feed(pool: &SharedPool) {
    (0..2).for_each(|_| pool.execute(|| ()).unwrap());
}

fn join(pool: &SharedPool) {
    pool.submit(|| ()).unwrap().join().unwrap();
}

#[test]
fn two_pools_that_wait_for_room_in_each_other() {
    check(2, || call_each_other([feed, feed]));
}

#[test]
fn two_pools_that_join_tasks_of_each_other() {
    check(2, || call_each_other([join, join]));
}

#[test]
fn a_pool_that_waits_for_room_in_a_pool_that_joins_its_task() {
    check(2, || call_each_other([feed, join]));
}

/// Every busy worker waits, but a free one is about to take a job. So no queue may exceed its capacity.
#[test]
fn a_job_that_is_about_to_start_is_no_deadlock() {
    check(2, || {
        let (narrow, wide) = (cold(single(1)), asleep(Pool::fixed(2).queue(Queue::Bounded(1))));
        let (start, taken, ends) = (Gate::new(), Gate::new(), Gate::new());
        let (other, hold, take, stay) = (wide.share(), start.hold(), taken.opener(), ends.hold());
        let feed_wide = move || {
            hold();
            other.execute(move || _ = (take(), stay())).unwrap();
            feed(&other);
        };
        let first = set_up(|| narrow.submit(feed_wide).unwrap());
        let other = narrow.share();
        let second = set_up(|| wide.submit(move || feed(&other)).unwrap());
        start.open();
        taken.wait();
        wind_up();
        let_others_run();
        assert_eq!((narrow.stats().queued, wide.stats().queued), (1, 1));
        ends.open();
        [first, second].into_iter().for_each(|handle| handle.join().unwrap());
    });
}
