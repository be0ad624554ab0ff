//! Pools that submit to each other finish. A straight line of pools keeps its back-pressure.

use std::sync::{Arc, Barrier, Mutex};
use std::time::Instant;

use ebbpool::{Builder, OnFull, Pool, Queue, SharedPool};

use super::ways::Way;
use crate::support::*;

/// Makes a ring of pools. When every thread has a task, each task calls `feed` with the next pool.
fn in_a_ring<T: Send + 'static>(
    pools: usize,
    builder: impl Fn() -> Builder,
    feed: impl Fn(&SharedPool) -> T + Clone + Send + 'static,
) -> Vec<T> {
    let ring: Vec<_> = (0..pools).map(|_| builder().build().unwrap()).collect();
    let threads = ring[0].snapshot().max_threads;
    let all_busy = Arc::new(Barrier::new(pools * threads));
    let mut feeders = Vec::new();
    for (index, pool) in ring.iter().enumerate() {
        for _ in 0..threads {
            let next = ring[(index + 1) % pools].share();
            let (all_busy, feed) = (Arc::clone(&all_busy), feed.clone());
            let feeder = move || {
                all_busy.wait();
                feed(&next)
            };
            feeders.push(pool.submit(feeder).unwrap());
        }
    }
    feeders.into_iter().map(|feeder| feeder.join().unwrap()).collect()
}

#[test]
fn default_pools_that_execute_into_each_other_finish() {
    each_case([2, 3], |pools| {
        let ran = Counter::new();
        let task = ran.bumper();
        let feed = move |next: &SharedPool| {
            (0..2000).for_each(|_| next.execute(task.clone()).unwrap());
        };
        let feeders = in_a_ring(pools, Pool::builder, feed).len();
        assert_eq!(ran.get(), 2000 * feeders);
    });
}

#[test]
fn small_pools_that_feed_each_other_finish_through_every_blocking_call() {
    let shapes = pairs([2, 3], [Queue::HandOff, Queue::Bounded(2)]);
    each_case(pairs(shapes, ["execute", "submit", "key", "group"]), |((pools, queue), call)| {
        let ran = Counter::new();
        let task = ran.bumper();
        let feed = move |next: &SharedPool| {
            let mut group = next.group();
            for task in vec![task.clone(); 20] {
                match call {
                    "execute" => next.execute(task).unwrap(),
                    "submit" => drop(next.submit(task).unwrap()),
                    "key" => next.task().key(1).execute(task).unwrap(),
                    _ => group.submit(task).unwrap(),
                }
            }
            group
        };
        // The groups live until the pools have ended, so they cancel nothing.
        let groups = in_a_ring(pools, || sized(2, 2, queue), feed);
        assert_eq!(ran.get(), 20 * groups.len());
    });
}

#[test]
fn pools_whose_threads_all_wait_for_subtasks_in_the_next_pool_finish() {
    each_case(pairs([2, 3], Way::UNTIMED), |(pools, way)| {
        let feed = move |next: &SharedPool| way.run_many(next, 10, do_nothing).len();
        assert_eq!(in_a_ring(pools, || tiny(OnFull::Block), feed), vec![10; pools]);
    });
}

#[test]
fn a_task_can_wait_for_a_task_in_another_pool_that_submits_back() {
    // `None` is a plain submit and join.
    let ways = Way::UNTIMED.map(Some).into_iter().chain([None]);
    each_case(pairs(ways, [Queue::HandOff, Queue::Bounded(1)]), |(way, queue)| {
        let [first, second] = [(); 2].map(|()| sized(1, 1, queue).build().unwrap());
        let ran = Counter::new();
        let (back, onward, task) = (first.share(), second.share(), ran.bumper());
        let submit_back = move || (0..5).for_each(|_| back.execute(task.clone()).unwrap());
        let waiter = first.submit(move || match way {
            Some(way) => way.run(&onward, submit_back).unwrap(),
            None => onward.submit(submit_back).unwrap().join().unwrap(),
        });
        waiter.unwrap().join().unwrap();
        first.wait_idle();
        assert_eq!(ran.get(), 5);
    });
}

#[test]
fn a_straight_line_of_pools_keeps_each_queue_within_its_capacity() {
    // `None` is a plain `execute`.
    each_case(Way::UNTIMED.map(Some).into_iter().chain([None]), |way| {
        let [first, second, third] =
            [(); 3].map(|()| sized(1, 1, Queue::Bounded(2)).build().unwrap());
        let (gate, lengths) = (occupy(&third, 1), Log::new());
        let (middle, last, log) = (second.share(), third.share(), lengths.clone());
        let look = move || log.push(middle.stats().queued.max(last.stats().queued));
        let (middle, last) = (second.share(), third.share());
        let pass_on = move || last.execute(look.clone()).unwrap();
        let source = first.submit(move || match way {
            Some(way) => drop(way.run_many(&middle, 50, pass_on)),
            None => (0..50).for_each(|_| middle.execute(pass_on.clone()).unwrap()),
        });
        let queues = || [second.stats().queued, third.stats().queued];
        until("both queues are full", || third.stats().blocked == 1 && queues() == [2, 2]);
        stays("no queue grows", || queues() == [2, 2]);
        gate.open();
        source.unwrap().join().unwrap();
        until("every task has run", || lengths.len() == 50);
        assert!(lengths.items().iter().all(|&length| length <= 2), "{:?}", lengths.items());
    });
}

/// The pools form a cycle, but the task that `first` waits for is running. So `first` must go on waiting.
#[test]
fn a_waiting_worker_runs_no_other_task_unless_there_is_a_deadlock() {
    each_case(pairs(Way::UNTIMED, [false, true]), |(way, has_key)| {
        let (first, second) = (Pool::single().build().unwrap(), Pool::fixed(4).build().unwrap());
        let (gate, lock, ran) = (Gate::new(), Arc::new(Mutex::new(())), Counter::new());
        let in_first = move |pool: &SharedPool, task: Box<dyn FnOnce() + Send>| {
            let builder = if has_key { pool.task().key("user") } else { pool.task() };
            builder.submit(task).unwrap()
        };
        let (onward, hold, held) = (second.share(), gate.hold(), Arc::clone(&lock));
        let waiter = in_first(
            &first,
            Box::new(move || {
                let _held = held.lock().unwrap();
                way.run(&onward, hold).unwrap();
            }),
        );
        gate.reached_by(1);
        let (back, run) = (first.share(), ran.bumper());
        let call_back = move || in_first(&back, Box::new(move || _ = (run(), lock.lock()))).join();
        let caller = second.submit(call_back).unwrap();
        until("the second task is queued", || first.stats().queued == 1);
        stays("it does not start", || ran.get() == 0);
        gate.open();
        waiter.join().unwrap();
        caller.join().unwrap().unwrap();
    });
}

#[test]
fn a_cycle_keeps_its_back_pressure_while_other_workers_go_on() {
    watched(|| {
        let (source, sink) = (Pool::single().build().unwrap(), sized(3, 3, Queue::Bounded(4)));
        let sink = sink.build().unwrap();
        let (to_source, to_sink) = (source.share(), sink.share());
        let produce = move || {
            let length_after_submit = |_| {
                to_sink.execute(|| std::thread::sleep(BRIEF / 10)).unwrap();
                to_sink.stats().queued
            };
            (0..200).map(length_after_submit).max().unwrap()
        };
        let start = Instant::now();
        let longest = sink.submit(move || to_source.submit(produce).unwrap().join().unwrap());
        let longest = longest.unwrap().join().unwrap();
        // One more gets in each time that the machine stalls for 100 ms.
        let most = 10 + start.elapsed().as_millis() as usize / 100;
        assert!(longest <= most, "{longest} were queued, of at most {most}");
    });
}

#[test]
fn a_cycle_goes_on_though_one_worker_waits_for_something_else() {
    watched(|| {
        let [first, second] = [2, 1].map(|size| sized(size, size, Queue::HandOff).build().unwrap());
        let (_endless, ran) = (occupy(&first, 1), Counter::new());
        let (back, onward, task) = (first.share(), second.share(), ran.bumper());
        let submit_back = move || (0..2).for_each(|_| back.execute(task.clone()).unwrap());
        first.execute(move || onward.submit(submit_back).unwrap().join().unwrap()).unwrap();
        until("both tasks have run", || ran.get() == 2);
    });
}

#[test]
fn a_worker_that_joins_in_its_own_pool_counts_as_waiting() {
    watched(|| {
        let (first, second) = (Pool::fixed(2).build().unwrap(), Pool::single().build().unwrap());
        let (back, onward, gate) = (first.share(), second.share(), Gate::new());
        let call_back = move || back.submit(returning(7)).unwrap().join().unwrap();
        let inner =
            first.submit(gate.then(move || onward.submit(call_back).unwrap().join().unwrap()));
        gate.reached_by(1);
        let outer = first.submit(gate.then(move || inner.unwrap().join().unwrap())).unwrap();
        gate.reached_by(2);
        gate.open();
        assert_eq!(outer.join().unwrap(), 7);
    });
}

#[test]
fn a_task_can_wait_for_a_whole_pool_whose_task_calls_back() {
    each_case(["wait_idle", "drop"], |call| {
        let outer = Pool::single().build().unwrap();
        let (back, ran) = (outer.share(), Counter::new());
        let run = ran.bumper();
        let task = outer.submit(move || {
            let inner = Pool::fixed(2).build().unwrap();
            inner.execute(move || back.submit(run).unwrap().join().unwrap()).unwrap();
            if call == "wait_idle" {
                inner.wait_idle();
            }
            drop(inner);
            ran.get()
        });
        assert_eq!(task.unwrap().join().unwrap(), 1);
    });
}

#[test]
fn a_call_back_is_served_while_other_tasks_keep_the_pools_busy() {
    // `None` is a plain submit and join.
    each_case(Way::UNTIMED.map(Some).into_iter().chain([None]), |way| {
        let [first, second] = [2, 3].map(|threads| Pool::fixed(threads).build().unwrap());
        let _endless = [occupy(&first, 1), occupy(&second, 1)];
        let (back, onward) = (first.share(), second.share());
        let call_back = move || back.submit(returning(7)).unwrap().join().unwrap();
        let waiter = first.submit(move || match way {
            Some(way) => way.run_many(&onward, 5, call_back).len(),
            None => onward.submit(call_back).unwrap().join().unwrap() - 2,
        });
        assert_eq!(waiter.unwrap().join().unwrap(), 5);
    });
}

#[test]
fn a_wait_with_a_time_limit_is_no_deadlock() {
    watched(|| {
        let (first, second) = (Pool::single().build().unwrap(), Pool::single().build().unwrap());
        let (back, onward) = (first.share(), second.share());
        let call_back = move || back.submit(do_nothing).unwrap().wait_timeout(5 * BRIEF).is_some();
        let waiter = first.submit(move || onward.submit(call_back).unwrap().join().unwrap());
        assert!(!waiter.unwrap().join().unwrap());
    });
}
