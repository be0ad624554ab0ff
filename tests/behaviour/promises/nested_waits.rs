//! Tasks that wait for subtasks, several levels deep, finish in any pools, however their threads start.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use ebbpool::{Pool, Queue, SharedPool, Worker};
use fastrand::Rng;

use super::ways::Way;
use crate::support::*;

const DEPTH: u32 = 3;
const WIDTH: usize = 2;

/// A pool of random shape. Its first thread starts and stays. Any other may be late, or fail to start.
fn random_pool(mut random: Rng) -> Pool {
    let max = random.usize(1..=4);
    let builder = match random.u8(..4) {
        0 => Pool::fixed(max),
        1 => Pool::auto(max + 2).core_threads(1),
        2 => sized(1, max, Queue::Bounded(2)),
        _ => sized(1, max, Queue::HandOff),
    };
    let (calls, random) = (Counter::new(), Mutex::new(random));
    let factory = move |worker: Worker| {
        let fate = if calls.bump() == 1 { None } else { Some(random.lock().unwrap().u8(..6)) };
        match fate {
            Some(0) => Err(io::Error::other("no thread")),
            Some(1) => thread::Builder::new().spawn(move || drop(worker)),
            Some(2) => thread::Builder::new().spawn(move || {
                thread::sleep(Duration::from_millis(1));
                worker.run();
            }),
            _ => thread::Builder::new().spawn(move || worker.run()),
        }
    };
    builder.thread_factory(factory).build().unwrap()
}

/// Runs a tree of subtasks, each level in a random pool and way, and counts the leaves that ran.
fn count_leaves(pools: Arc<[SharedPool]>, seed: u64, depth: u32) -> usize {
    if depth == 0 {
        return 1;
    }
    let mut random = Rng::with_seed(seed);
    let pool = pools[random.usize(..pools.len())].share();
    let (way, children) = (random.choice(Way::UNTIMED).unwrap(), Counter::new());
    let seed = random.u64(..);
    let child = move || count_leaves(Arc::clone(&pools), seed ^ children.bump() as u64, depth - 1);
    way.run_many(&pool, WIDTH, child).into_iter().sum()
}

#[test]
fn every_leaf_of_a_tree_of_subtasks_runs() {
    each_case(pairs([1, 2, 3], 0..4), |(pool_count, part)| {
        for seed in (0..rounds(20, 200)).map(|round| 4 * round as u64 + part) {
            let mut random = Rng::with_seed(seed);
            let pools: Vec<_> = (0..pool_count).map(|_| random_pool(random.fork())).collect();
            pools.iter().for_each(still_works);
            let shared: Arc<[_]> = pools.iter().map(|pool| pool.share()).collect();
            let roots = [0, pool_count - 1].map(|index| {
                let (shared, seed) = (Arc::clone(&shared), random.u64(..));
                pools[index].submit(move || count_leaves(shared, seed, DEPTH)).unwrap()
            });
            let leaves = roots.map(|root| root.join().unwrap());
            assert_eq!(leaves, [WIDTH.pow(DEPTH); 2], "with seed {seed}");
        }
    });
}

#[test]
fn a_wait_for_the_tasks_of_another_pool_starts_no_thread_in_this_one() {
    each_case(Way::FOR_ANY, |way| {
        let pool = sized(1, 4, Queue::Bounded(8)).build().unwrap();
        let other_pool = Pool::single().build().unwrap();
        let (gate, other) = (Gate::new(), other_pool.share());
        other_pool.pause();
        let waiter = pool.submit(gate.then(move || way.run(&other, returning(7)))).unwrap();
        // A new thread would have this to do.
        pool.execute(do_nothing).unwrap();
        gate.open();
        until("the subtask is queued", || other_pool.stats().queued == 1);
        stays("the pool has one thread", || pool.stats().threads == 1);
        other_pool.resume();
        assert_eq!(waiter.join().unwrap(), Some(7));
    });
}
