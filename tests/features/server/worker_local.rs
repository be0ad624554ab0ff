//! `WorkerLocal`.

use std::rc::Rc;
use std::sync::Arc;
use std::thread::ThreadId;
use std::time::Duration;

use ebbpool::{JoinErrorKind, OnFull, Pool, SharedPool, WorkerLocal};
use futures_executor::block_on;

use crate::support::*;

/// A value that cannot leave its thread, and checks that it does not.
struct Connection {
    number: usize,
    _on_close: Rc<OnDrop>,
}

#[derive(Clone)]
struct Database {
    local: WorkerLocal<Connection, &'static str>,
    /// The numbers of the connections that were dropped on their own threads.
    closed: Log<usize>,
}

impl Database {
    fn new() -> Database {
        let (opened, closed) = (Counter::new(), Log::new());
        let log = closed.clone();
        let local = WorkerLocal::new(move || {
            let (number, home, log) = (opened.bump(), thread_id(), log.clone());
            let on_close =
                OnDrop::new(move || log.push(if thread_id() == home { number } else { 0 }));
            Ok(Connection { number, _on_close: Rc::new(on_close) })
        });
        Database { local, closed }
    }

    fn number(&self) -> usize {
        self.local.with(|connection| Ok(connection.number)).unwrap()
    }

    fn query(&self) -> impl Fn() -> usize + Clone + Send + Sync + use<> {
        let database = self.clone();
        move || database.number()
    }
}

/// Runs a test's body on the only worker of a pool.
fn on_a_worker(body: fn(&SharedPool, &Database)) {
    watched(move || {
        let pool = Pool::single().build().unwrap();
        let own = pool.share();
        pool.submit(move || body(&own, &Database::new())).unwrap().join().unwrap();
    });
}

#[test]
fn each_thread_has_one_value_of_its_own() {
    watched(|| {
        let (pool, database, gate) =
            (Pool::fixed(3).build().unwrap(), Database::new(), Gate::new());
        let seen: Log<(usize, ThreadId)> = Log::new();
        for _ in 0..50 {
            let query = database.query();
            pool.execute(gate.then(seen.recorder(move || (query(), thread_id())))).unwrap();
        }
        gate.reached_by(3);
        gate.open();
        drop(pool);
        assert_eq!(seen.items().into_iter().collect::<std::collections::HashSet<_>>().len(), 3);
        let mut closed = database.closed.items();
        closed.sort_unstable();
        assert_eq!(closed, [1, 2, 3]);
    });
}

#[test]
fn it_works_however_the_task_is_submitted() {
    watched(|| {
        let (pool, database) = (Pool::single().build().unwrap(), Database::new());
        let (query, mut group) = (database.query(), pool.group());
        group.submit(query.clone()).unwrap();
        let numbers = [
            group.next().unwrap().unwrap(),
            block_on(pool.run(query.clone())).unwrap(),
            pool.task().key(1).delay(BRIEF).submit(query.clone()).unwrap().join().unwrap(),
            pool.scope(|scope| scope.submit(&query).unwrap().join().unwrap()),
            pool.map([query], |query| query()).next().unwrap().unwrap(),
        ];
        assert_eq!((numbers, database.closed.len()), ([1; 5], 0));
    });
}

#[test]
fn two_of_one_type_are_apart_and_changes_are_kept() {
    on_a_worker(|_, _| {
        let [a, b] = [10, 20].map(|start| WorkerLocal::<u32, ()>::new(move || Ok(start)));
        let bump = |n: &mut u32| Ok(std::mem::replace(n, *n + 1));
        assert_eq!([&a, &b, &a.clone()].map(|local| local.with(bump)), [Ok(10), Ok(20), Ok(11)]);
    });
}

#[test]
fn a_failure_or_a_panic_in_make_goes_to_one_caller() {
    on_a_worker(|_, _| {
        let tries = Counter::new();
        let count = tries.clone();
        let local = WorkerLocal::new(move || match count.bump() {
            1 => Err("refused"),
            2 => planned_panic("make"),
            n => Ok(n),
        });
        let read = || local.with(|n| Ok(*n));
        assert_eq!((tries.get(), read()), (0, Err("refused")));
        assert_eq!(panic_of(read), "planned: make");
        assert_eq!([read(), read()], [Ok(3); 2]);
    });
}

#[test]
fn an_error_keeps_the_value_and_a_panic_drops_it() {
    on_a_worker(|_, database| {
        assert_eq!(database.local.with(|_| Err::<(), _>("no row")), Err("no row"));
        assert_eq!(database.number(), 1);
        assert_eq!(panic_of(|| database.local.with::<()>(|_| planned_panic("f"))), "planned: f");
        assert_eq!((database.closed.items(), database.number()), (vec![1], 2));
    });
}

#[test]
fn a_nested_use_has_its_own_value_which_is_used_again() {
    on_a_worker(|pool, database| {
        for _ in 0..3 {
            let numbers = database.local.with(|outer| {
                let subtask = pool.submit(database.query()).unwrap().join().unwrap();
                Ok([outer.number, database.number(), subtask])
            });
            assert_eq!(numbers, Ok([1, 2, 2]));
        }
    });
}

#[test]
fn a_panic_in_a_subtask_drops_only_its_value() {
    on_a_worker(|pool, database| {
        let local = database.local.clone();
        let subtask = move || local.with::<()>(|_| planned_panic("subtask"));
        let ending = database.local.with(|_| Ok(failure(pool.submit(subtask).unwrap().join())));
        assert_eq!(ending, Ok(JoinErrorKind::Panicked));
        assert_eq!((database.closed.items(), database.number()), (vec![2], 1));
    });
}

#[test]
fn reset_drops_the_value_at_once_or_when_with_ends() {
    on_a_worker(|_, database| {
        database.local.reset();
        assert_eq!(database.number(), 1);
        database.local.reset();
        assert_eq!(database.closed.items(), [1]);
        let closed_inside = database.local.with(|_| {
            database.local.reset();
            Ok(database.closed.items())
        });
        assert_eq!((closed_inside, database.closed.items()), (Ok(vec![1]), vec![1, 2]));
        assert_eq!([database.number(), database.number()], [3, 3]);
    });
}

#[test]
fn reset_leaves_other_threads_alone() {
    on_a_worker(|_, database| {
        assert_eq!(database.number(), 1);
        let local = database.local.clone();
        Pool::new().execute(move || local.reset()).unwrap();
        assert_eq!(database.number(), 1);
    });
}

#[test]
fn a_thread_outside_any_pool_keeps_none() {
    watched(|| {
        let (pool, database) = (tiny(OnFull::CallerRuns).build().unwrap(), Database::new());
        let _gate = fill(&pool);
        database.local.reset();
        assert_eq!(database.number(), 1);
        assert_eq!(pool.submit(database.query()).unwrap().join().unwrap(), 2);
        assert_eq!(database.closed.items(), [1, 2]);
    });
}

#[test]
fn a_thread_that_retires_drops_its_value() {
    watched(|| {
        let pool = Pool::cached(1).keep_alive(Duration::ZERO).build().unwrap();
        let database = Database::new();
        pool.submit(database.query()).unwrap().join().unwrap();
        until("it is dropped", || database.closed.items() == [1]);
    });
}

#[test]
fn the_drop_comes_before_termination_and_before_the_thread_locals() {
    watched(|| {
        let order = Log::new();
        let pool = Pool::single().on_terminated(order.writer("terminated")).build().unwrap();
        let (value, exit) = (order.writer("value"), order.writer("thread-local"));
        let local = WorkerLocal::<_, ()>::new(move || Ok(OnDrop::new(value.clone())));
        let (used, first_exit) = (local.clone(), exit.clone());
        // Platforms differ in the order of thread-local destructors, so there is one on each side.
        let task = move || {
            at_thread_exit(first_exit);
            used.with(|_| Ok(())).unwrap();
            thread_local!(static LAST: std::cell::Cell<Option<OnDrop>> = const { std::cell::Cell::new(None) });
            LAST.set(Some(OnDrop::new(exit)));
        };
        pool.execute(task).unwrap();
        pool.close(HOUR).unwrap();
        assert_eq!((order.items()[0], order.len()), ("value", 4));
    });
}

#[test]
fn a_destructor_may_panic_call_the_pool_and_use_a_worker_local() {
    each_case(["reset", "panic", "orphan", "retire"], |cause| {
        let (pool, database, ends) =
            (Pool::single().build().unwrap(), Database::new(), Counter::new());
        let (own, query, end) = (pool.share(), database.query(), ends.bumper());
        let destructor = move || {
            query();
            own.wait_idle();
            end();
            planned_panic("destructor")
        };
        let local = WorkerLocal::<_, ()>::new(move || Ok(OnDrop::new(destructor.clone())));
        let task = pool.submit(move || {
            local.with(|_| Ok(())).unwrap();
            match cause {
                "reset" => local.reset(),
                "panic" => _ = panic_of(|| local.with::<()>(|_| planned_panic("f"))),
                "orphan" => (drop(local), database.number()).0,
                _ => {}
            }
        });
        task.unwrap().join().unwrap();
        drop(pool);
        assert_eq!(ends.get(), 1);
    });
}

#[test]
fn the_values_of_dropped_ones_do_not_pile_up() {
    each_case([0, 1000], |kept| {
        let pool = Pool::single().build().unwrap();
        let task = pool.submit(move || {
            let used = || Some(Database::new()).filter(|database| database.number() == 1).unwrap();
            let kept: Vec<_> = (0..kept).map(|_| used()).collect();
            let logs: Vec<_> = (0..2000).map(|_| used().closed).collect();
            assert!(kept.iter().all(|database| database.number() == 1));
            logs.iter().filter(|closed| closed.items() != [1]).count()
        });
        let left = task.unwrap().join().unwrap();
        assert!(left <= 1 + kept / 50, "{left} values are left");
    });
}

#[test]
fn the_value_of_a_dropped_worker_local_goes_at_the_next_use_of_the_last_one_used() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let task = || {
            let value = Arc::new(());
            let held = Arc::downgrade(&value);
            let dropped = WorkerLocal::new(move || Ok::<_, ()>(Arc::clone(&value)));
            let kept = WorkerLocal::new(|| Ok::<_, ()>(()));
            dropped.with(|_| Ok(())).unwrap();
            kept.with(|()| Ok(())).unwrap();
            drop(dropped);
            kept.with(|()| Ok(held.strong_count())).unwrap()
        };
        assert_eq!(pool.submit(task).unwrap().join().unwrap(), 0);
    });
}

/// Retires a thread at once, and lets its value's destructor call `on_drop`.
fn with_slow_values(
    builder: ebbpool::Builder,
    on_drop: impl Fn() + Clone + Send + Sync + 'static,
) -> (Pool, Counter, impl Fn() + Clone + Send) {
    let pool = builder.core_timeout(true).keep_alive(std::time::Duration::ZERO).build().unwrap();
    let opened = Counter::new();
    let open = opened.bumper();
    let local = WorkerLocal::new(move || {
        open();
        Ok::<_, ()>(OnDrop::new(on_drop.clone()))
    });
    (pool, opened, move || local.with(|_| Ok(())).unwrap())
}

#[test]
fn a_retiring_thread_counts_against_the_maximum_until_its_values_are_dropped() {
    each_case(["fixed", "cached", "auto"], |kind| {
        let builder = match kind {
            "fixed" => Pool::fixed(2),
            "cached" => Pool::cached(2).queue(ebbpool::Queue::Unbounded),
            _ => Pool::auto(2),
        };
        let (closing, both) = (Gate::new(), Gate::new());
        let (pool, opened, query) = with_slow_values(builder, closing.hold());
        let closing = closing;
        (0..2).for_each(|_| pool.execute(both.then(query.clone())).unwrap());
        both.reached_by(2);
        both.open();
        closing.reached_by(2);
        let burst = [(); 8].map(|()| pool.submit(query.clone()).unwrap());
        pool.prestart();
        assert!(!pool.wait_idle_timeout(BRIEF));
        assert_eq!(opened.get(), 2);
        closing.open();
        burst.into_iter().for_each(|handle| handle.join().unwrap());
    });
}

#[test]
fn the_destructor_of_the_only_threads_value_can_join_a_task() {
    watched(|| {
        let (own, results) = (std::sync::Arc::new(std::sync::OnceLock::new()), Log::new());
        let (for_drop, log) = (std::sync::Arc::clone(&own), results.clone());
        let (pool, _, query) = with_slow_values(Pool::single(), move || {
            let pool: &ebbpool::SharedPool = for_drop.get().unwrap();
            log.push(pool.submit(returning(7)).unwrap().join().unwrap());
        });
        own.set(pool.share()).unwrap();
        pool.execute(query).unwrap();
        until("the destructor has its result", || results.items() == [7]);
        still_works(&pool);
    });
}

#[test]
fn reset_all_gives_every_thread_a_new_value_and_disturbs_no_call() {
    watched(|| {
        let (pool, made, gate) = (Pool::fixed(3).build().unwrap(), Counter::new(), Gate::new());
        let count = made.clone();
        let local = WorkerLocal::new(move || Ok::<_, ()>(count.bump()));
        let on_each_thread = |gate: &Gate| {
            let handles = [(); 3].map(|()| {
                let (local, hold) = (local.clone(), gate.hold());
                pool.submit(move || local.with(|value| Ok((hold(), *value).1)).unwrap()).unwrap()
            });
            gate.reached_by(3);
            handles
        };
        let old = on_each_thread(&gate);
        local.reset_all();
        gate.open();
        let old = old.map(|handle| handle.join().unwrap());
        for _ in 0..2 {
            let gate = Gate::new();
            let new = on_each_thread(&gate);
            gate.open();
            assert!(new.into_iter().all(|handle| !old.contains(&handle.join().unwrap())));
            assert_eq!(made.get(), 6);
        }
    });
}
