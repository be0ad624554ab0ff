//! A key goes at the highest priority among its waiting tasks.

use ebbpool::Priority::{High, Low, Normal};
use ebbpool::{Pool, Priority, Queue, SharedPool, TaskHandle};

use crate::support::*;

type Order = Log<&'static str>;

fn one_thread() -> (Pool, Order) {
    (Pool::single().queue(Queue::Unbounded).build().unwrap(), Log::new())
}

fn keyed(pool: &SharedPool, order: &Order, priority: Priority) -> TaskHandle<()> {
    let name = if priority == High { "high" } else { "keyed" };
    pool.task().key(1).priority(priority).submit(order.writer(name)).unwrap()
}

fn add_plain(pool: &SharedPool, order: &Order, tasks: usize) {
    (0..tasks).for_each(|_| pool.execute(order.writer("plain")).unwrap());
}

#[test]
fn a_high_task_raises_the_earlier_tasks_of_its_key() {
    let from = ["outside", "a task", "a task with the key"];
    let cases = pairs(pairs([Low, Normal], ["plain first", "plain last"]), from);
    each_case(cases, |((earlier, plain), from)| {
        let (pool, order) = one_thread();
        let (shared, log) = (pool.share(), order.clone());
        let submit_all = move || {
            add_plain(&shared, &log, if plain == "plain first" { 1000 } else { 0 });
            (0..5).for_each(|_| drop(keyed(&shared, &log, earlier)));
            drop(keyed(&shared, &log, High));
            add_plain(&shared, &log, if plain == "plain last" { 1000 } else { 0 });
        };
        match from {
            "outside" => {
                let _gate = occupy(&pool, 1);
                submit_all();
            }
            "a task" => pool.execute(submit_all).unwrap(),
            _ => pool.task().key(1).execute(submit_all).unwrap(),
        }
        pool.wait_idle();
        let tasks_before = order.items().iter().position(|&name| name == "high");
        assert_eq!(tasks_before, Some(5));
        assert_eq!(order.items()[..5], ["keyed"; 5]);
    });
}

#[test]
fn a_key_goes_back_to_a_low_priority_when_its_high_task_has_run() {
    watched(|| {
        let (pool, order) = one_thread();
        let gate = occupy(&pool, 1);
        let _handles = [Low, High, Low].map(|priority| keyed(&pool, &order, priority));
        add_plain(&pool, &order, 2);
        drop((gate, pool));
        assert_eq!(order.items(), ["keyed", "high", "plain", "plain", "keyed"]);
    });
}

#[test]
fn a_high_task_that_no_longer_waits_or_is_not_due_does_not_raise_its_key() {
    each_case(["cancelled", "expired", "not due"], |state| {
        let (pool, order) = one_thread();
        let gate = occupy(&pool, 1);
        drop(keyed(&pool, &order, Low));
        let high = pool.task().key(1).priority(High);
        match state {
            "cancelled" => drop(high.submit(do_nothing).unwrap().cancel()),
            "expired" => {
                drop(high.expires_in(BRIEF).submit(do_nothing).unwrap());
                until("it expires", || pool.stats().expired == 1);
            }
            _ => drop(high.delay(HOUR).submit(do_nothing).unwrap()),
        }
        add_plain(&pool, &order, 2);
        drop((gate, pool));
        assert_eq!(order.items(), ["plain", "plain", "keyed"]);
    });
}
