//! A map yields a finished result before it reads more input, and still keeps every thread busy.

use std::thread;
use std::time::Duration;

use ebbpool::{Pool, SharedPool};

use super::ways::Way;
use crate::support::*;

const THREADS: usize = 8;
const MAPS: [Way; 3] = [Way::Map, Way::UnorderedMap, Way::ScopeMap];

/// Makes a map of this kind, and lends it to `consume`.
fn with_map<T>(
    pool: &SharedPool,
    (way, window): (Way, Option<usize>),
    input: impl Iterator<Item = usize>,
    task: impl Fn(usize) + Send + Sync + 'static,
    consume: impl FnOnce(&mut dyn Iterator<Item = ()>) -> T,
) -> T {
    pool.scope(|scope| {
        let mut map = match way {
            Way::Map => pool.map(input, task),
            Way::UnorderedMap => pool.map(input, task).unordered(),
            _ => scope.map(input, task),
        };
        if let Some(window) = window {
            map = map.window(window);
        }
        consume(&mut map.map(Result::unwrap))
    })
}

#[test]
fn a_map_over_a_slow_input_yields_each_result_after_a_few_items() {
    each_case(pairs(pairs(MAPS, [None, Some(20)]), ["outside", "a task"]), |(kind, from)| {
        let pool = Pool::fixed(THREADS).build().unwrap();
        let shared = pool.share();
        let check = move || {
            let read = Counter::new();
            let input = (0..).inspect(|&earlier| {
                // However slow the machine is, the earlier items finish before this one arrives.
                until("the earlier items finish", || shared.stats().completed >= earlier as u64);
                thread::sleep(Duration::from_millis(30));
                read.bump();
            });
            with_map(&shared, kind, input, drop, |results| {
                for taken in 1..=4 {
                    results.next();
                    assert!(read.get() <= taken + 2, "result {taken} after {} items", read.get());
                }
            });
        };
        match from {
            "outside" => check(),
            _ => pool.submit(check).unwrap().join().unwrap(),
        }
    });
}

#[test]
fn an_input_that_fetches_short_pages_is_slow_too() {
    each_case(pairs(MAPS, [2, 4]), |(way, page)| {
        let (pool, read) = (Pool::fixed(THREADS).build().unwrap(), Counter::new());
        let input = (0..).inspect(|&earlier| {
            if earlier % page == 0 {
                until("the earlier items finish", || pool.stats().completed >= earlier as u64);
                thread::sleep(Duration::from_millis(30));
            }
            read.bump();
        });
        with_map(&pool, (way, None), input, drop, |results| results.next());
        assert!(read.get() <= 2 * page, "the first result came after {} items", read.get());
    });
}

#[test]
fn a_map_over_a_quick_input_keeps_every_thread_busy() {
    each_case(pairs(MAPS, [0, 50]), |(way, quick_items)| {
        let (pool, gate) = (Pool::fixed(THREADS).build().unwrap(), Gate::new());
        let (shared, hold) = (pool.share(), gate.hold());
        let task = move |item| {
            if item >= quick_items {
                hold();
            }
        };
        let count = move || with_map(&shared, (way, None), 0..100, task, |results| results.count());
        let consumer = spawn_thread(count);
        gate.reached_by(THREADS);
        gate.open();
        assert_eq!(consumer.join().unwrap(), 100);
    });
}

#[test]
fn a_map_never_reads_beyond_its_window() {
    each_case(pairs(MAPS, [1, 3, 20]), |(way, window)| {
        let (pool, taken) = (Pool::fixed(THREADS).build().unwrap(), Counter::new());
        let input = (1..=100).inspect(|&read| assert!(read - taken.get() <= window));
        with_map(&pool, (way, Some(window)), input, drop, |results| {
            results.for_each(|()| _ = taken.bump());
        });
        assert_eq!(taken.get(), 100);
    });
}
