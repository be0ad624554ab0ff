//! A map with the default window reads ahead only as far as its reader needs.

use ebbpool::{Builder, Growth, Pool};

use crate::support::*;

fn large_pools() -> [Builder; 4] {
    let elastic = Pool::builder().core_threads(2).max_threads(256).growth(Growth::ThreadsFirst);
    [Pool::auto(256), Pool::cached(256), Pool::fixed(256), elastic]
}

#[test]
fn a_reader_that_never_waits_gets_a_narrow_window_in_any_pool() {
    each_case(pairs(0..large_pools().len(), [false, true]), |(kind, unordered)| {
        let pool = large_pools().into_iter().nth(kind).unwrap().build().unwrap();
        let read = Counter::new();
        // Each item is made before the next is read.
        let input = (0..).inspect(|_| pool.wait_idle()).inspect(|_| _ = read.bump());
        let map = pool.map(input, |n: usize| n);
        let mut map = if unordered { map.unordered() } else { map };
        for taken in 1..=20 {
            map.next().unwrap().unwrap();
            assert!(read.get() <= taken + 4, "{} were read for {taken} results", read.get());
            pool.wait_idle();
        }
    });
}

#[test]
fn a_reader_that_waits_gets_every_thread_to_work_and_the_window_narrows_afterwards() {
    const THREADS: usize = 16;
    each_case(pairs(["auto", "cached", "fixed"], [false, true]), |(kind, unordered)| {
        let builder = match kind {
            "auto" => Pool::auto(THREADS),
            "cached" => Pool::cached(THREADS),
            _ => Pool::fixed(THREADS),
        };
        let (pool, gate) = (builder.build().unwrap(), Gate::new());
        let (shared, hold) = (pool.share(), gate.hold());
        let reader = spawn_thread(move || {
            let read = Counter::new();
            let map = shared.map((0..).inspect(|_| _ = read.bump()), move |_: usize| hold());
            let map = if unordered { map.unordered() } else { map };
            map.take(200).for_each(|_| shared.wait_idle());
            read.get() - 200
        });
        gate.reached_by(THREADS);
        gate.open();
        assert!(reader.join().unwrap() <= 4);
    });
}

#[test]
fn a_long_wait_for_slow_items_reads_one_for_each_thread() {
    watched(|| {
        let (pool, gate, read) = (Pool::fixed(32).build().unwrap(), Gate::new(), Counter::new());
        let (hold, count) = (gate.hold(), read.bumper());
        let mut map = pool.map((0..).inspect(move |_| count()), move |_: usize| hold());
        let reader = spawn_thread(move || map.next().unwrap().unwrap());
        gate.reached_by(32);
        assert!(!holds_within(5 * BRIEF, || read.get() > 33), "{} were read", read.get());
        gate.open();
        reader.join().unwrap();
    });
}

#[test]
fn a_slow_item_leaves_no_thread_idle_when_a_task_is_the_reader() {
    watched(|| {
        let (pool, gate, ended) = (Pool::fixed(8).build().unwrap(), Gate::new(), Counter::new());
        let (hold, count) = (gate.hold(), ended.bumper());
        let mut map = pool.map(0..100, move |item| if item == 0 { hold() } else { count() });
        let readers = Pool::single().build().unwrap();
        let reader = readers.submit(move || map.next().unwrap().unwrap()).unwrap();
        until("the items behind the slow one end", || ended.get() >= 24);
        gate.open();
        reader.join().unwrap();
    });
}
