//! The lazy parallel map.

use ebbpool::{JoinErrorKind, Map, OnFull, Pool, Queue};

use crate::support::*;

#[test]
fn results_come_in_the_order_of_the_input_on_every_shape_of_pool() {
    watched(|| {
        for builder in every_shape() {
            let pool = builder.build().unwrap();
            assert!(pool.map(0..200, |n| n * 2).map(Result::unwrap).eq((0..400).step_by(2)));
            assert_eq!(totals(&pool), Totals { completed: 200, ..NONE });
        }
    });
}

#[test]
fn an_unordered_map_yields_each_item_once_on_every_shape_of_pool() {
    watched(|| {
        for builder in every_shape() {
            let pool = builder.build().unwrap();
            let map = pool.share().map(0..200, |n| n).unordered();
            let mut results: Vec<_> = map.map(Result::unwrap).collect();
            results.sort_unstable();
            assert!(results.into_iter().eq(0..200));
        }
    });
}

#[test]
fn a_slow_first_item_still_comes_first_while_the_others_run() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let hold = gate.hold();
        let map = pool.map(0..5, move |n| (n, (n == 0).then(&hold)).0);
        let reader = spawn_thread(move || outcomes(map.collect()));
        until("the later items end", || pool.stats().completed == 4);
        gate.open();
        assert_eq!(reader.join().unwrap(), [0, 1, 2, 3, 4].map(Ok));
    });
}

#[test]
fn an_unordered_map_goes_on_past_a_slow_item() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let hold = gate.hold();
        let mut map = pool.map(0..50, move |n| (n, (n == 0).then(&hold)).0).window(2).unordered();
        assert!(map.by_ref().take(49).map(Result::unwrap).eq(1..50));
        gate.open();
        assert_eq!(outcomes(map.collect()), [Ok(0)]);
    });
}

#[test]
fn nothing_is_read_or_run_until_the_first_result_is_asked_for() {
    watched(|| {
        let (pool, mut read) = (Pool::new(), 0);
        drop(pool.map((0..10).inspect(|_| read += 1), |n| n).window(5).unordered());
        assert_eq!((read, shape(&pool)), (0, (0, 0)));
    });
}

/// Checks that a map fills a window of `items`, and reads no more, while it has no result to yield.
#[track_caller]
fn assert_reads_ahead(pool: &Pool, items: usize, shape: impl FnOnce(Endless) -> Endless) {
    let read = Counter::new();
    let note = read.bumper();
    let input: Box<dyn Iterator<Item = u64> + Send> = Box::new((0..).inspect(move |_| note()));
    let mut map = shape(pool.map(input, |n| n));

    pool.pause();
    let reader = spawn_thread(move || map.next().unwrap().is_ok());
    until("the window is full", || read.get() >= items);
    stays("it reads no more", || read.get() == items);
    pool.resume();
    assert!(reader.join().unwrap());
    assert_eq!(read.get(), items);
}

type Endless = Map<'static, Box<dyn Iterator<Item = u64> + Send>, u64>;

#[test]
fn an_endless_input_is_read_one_window_ahead() {
    let windows = [(None, 4), (Some(0), 1), (Some(1), 1), (Some(30), 30)];
    each_case(pairs(windows, [false, true]), |((window, ahead), unordered)| {
        let pool = Pool::fixed(2).build().unwrap();
        pool.prestart();
        assert_reads_ahead(&pool, ahead, |map| {
            let map = if let Some(window) = window { map.window(window) } else { map };
            if unordered { map.unordered() } else { map }
        });
    });
}

#[test]
fn the_default_window_widens_only_once_it_has_been_timed_and_within_its_bound() {
    watched(|| {
        let (pool, read) = (Pool::fixed(2).build().unwrap(), Counter::new());
        let mut map = pool.map((0..).inspect(|_| _ = read.bump()), |n: u64| n);
        for yielded in 0..2000 {
            map.next().unwrap().unwrap();
            let most = match yielded {
                ..16 => 8,
                16..50 => 64,
                _ => 512,
            };
            assert!(read.get() - yielded <= most, "result {yielded} after {} items", read.get());
        }
    });
}

#[test]
fn no_limit_on_the_threads_still_gives_a_bounded_window() {
    watched(|| {
        let builder = sized(1, usize::MAX, Queue::Bounded(usize::MAX));
        let pool = builder.build().unwrap();
        pool.prestart();
        assert_reads_ahead(&pool, 4, |map| map);
        assert_eq!(pool.map(0..10, |n| n).window(usize::MAX).count(), 10);
    });
}

#[test]
fn an_empty_input_ends_at_once_and_stays_ended() {
    watched(|| {
        let (pool, mut calls) = (Pool::new(), 0);
        let resuming = std::iter::from_fn(|| {
            calls += 1;
            (calls > 1).then_some(calls)
        });
        let mut map = pool.map(resuming, |n| n);
        assert!(map.next().is_none() && map.next().is_none());
    });
}

#[test]
fn the_size_hint_is_true_at_every_step() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let mut map = pool.map(0..20, |n| n);
        for left in (0..=20).rev() {
            let (least, most) = map.size_hint();
            assert!((least..=most.unwrap()).contains(&left), "{least}..={most:?} for {left}");
            assert_eq!(map.next().is_some(), left > 0);
        }
    });
}

#[test]
fn a_panic_is_the_result_of_its_item_alone() {
    watched(|| {
        let pool = Pool::new();
        let map = pool.map(0..3, |n| if n == 1 { planned_panic("item") } else { n });
        assert_eq!(outcomes(map.collect()), [Ok(0), Err(JoinErrorKind::Panicked), Ok(2)]);
    });
}

#[test]
fn dropping_a_map_removes_the_queued_items_and_signals_the_running_one() {
    watched(|| {
        for unordered in [false, true] {
            let (pool, gate, log) = (Pool::single().build().unwrap(), Gate::new(), Log::new());
            let second = log.recorder(awaiting_signal(&gate));
            let map = pool.map(0.., move |n: u64| (n > 0).then(&second)).window(5);
            let mut map = if unordered { map.unordered() } else { map };
            map.next().unwrap().unwrap();
            gate.reached_by(1);
            drop(map);
            gate.open();
            pool.wait_idle();
            assert_eq!(log.items(), [true]);
            assert_eq!(totals(&pool), Totals { completed: 2, cancelled: 3, ..NONE });
        }
    });
}

#[test]
fn an_input_that_panics_cancels_what_was_submitted() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        let input = (0..).map(|n| if n == 2 { planned_panic("input") } else { n });
        assert_eq!(panic_of(|| pool.map(input, |n: u32| n).count()), "planned: input");
        assert_eq!(totals(&pool), Totals { cancelled: 2, ..NONE });
    });
}

#[test]
fn a_map_waits_for_room_whatever_the_policy() {
    watched(|| {
        for policy in every_policy() {
            let pool = tiny(policy).build().unwrap();
            let (gate, map) = (fill(&pool), pool.map(0..20, |n| n));
            let reader = spawn_thread(move || map.map(Result::unwrap).eq(0..20));
            until("the map waits for room", || pool.stats().blocked == 1);
            gate.open();
            assert!(reader.join().unwrap());
            assert_eq!(totals(&pool), Totals { completed: 22, ..NONE });
        }
    });
}

#[test]
fn a_result_is_not_kept_back_while_the_pool_is_full() {
    watched(|| {
        for unordered in [false, true] {
            let (pool, gate) = (tiny(OnFull::Block).build().unwrap(), Gate::new());
            let hold = gate.hold();
            let map = pool.map(0..10, move |n| (n, (n > 0).then(&hold)).0).window(10);
            let mut map = if unordered { map.unordered() } else { map };
            assert_eq!(map.next().unwrap().unwrap(), 0);
            gate.open();
            assert!(map.map(Result::unwrap).eq(1..10));
        }
    });
}

#[test]
fn a_map_may_turn_unordered_on_the_way() {
    watched(|| {
        let pool = Pool::new();
        let mut map = pool.map(1..=100, |n| n);
        assert_eq!(map.next().unwrap().unwrap(), 1);
        assert_eq!(map.unordered().map(Result::unwrap).sum::<u32>(), 5049);
    });
}

#[test]
fn every_item_has_a_result_after_shutdown_now() {
    watched(|| {
        for unordered in [false, true] {
            let pool = tiny(OnFull::Block).build().unwrap();
            pool.pause();
            let map = pool.map(0..10, |n| n);
            let map = if unordered { map.unordered() } else { map };
            let reader = spawn_thread(move || outcomes(map.collect()));
            until("the map waits for room", || pool.stats().blocked == 1);
            let _kept = pool.shutdown_now();
            assert_eq!(reader.join().unwrap(), [Err(JoinErrorKind::Shutdown); 10]);
        }
    });
}

#[test]
fn a_map_that_outlives_its_pool_yields_what_was_accepted_and_then_errors() {
    watched(|| {
        let pool = Pool::new();
        let mut map = pool.map(0..4, |n| n).window(3);
        map.next();
        drop(pool);
        assert_eq!(outcomes(map.collect()), [Ok(1), Ok(2), Err(JoinErrorKind::Shutdown)]);
    });
}

#[test]
fn maps_nest_and_chain_on_every_shape_of_pool() {
    watched(|| {
        for builder in every_shape() {
            let pool = builder.build().unwrap();
            let shared = pool.share();
            let rows = pool.map(0..10u32, move |row| {
                let cells = shared.map(0..10, move |column| row * 10 + column);
                let cells = if row % 2 == 0 { cells.unordered() } else { cells };
                cells.map(Result::unwrap).sum::<u32>()
            });
            let doubled = pool.map(rows, |sum| sum.unwrap() * 2);
            assert_eq!(doubled.map(Result::unwrap).sum::<u32>(), 9900);
        }
    });
}

#[test]
fn the_map_of_a_scope_borrows_its_items_its_function_and_its_results() {
    watched(|| {
        for builder in every_shape() {
            let (pool, suffix) = (builder.build().unwrap(), String::from("s"));
            let mut words = ["ebb", "flow", "tide"].map(String::from);
            let plurals: Vec<&str> = pool.scope(|scope| {
                let map = scope.map(&mut words, |word| {
                    word.push_str(&suffix);
                    word.as_str()
                });
                map.map(Result::unwrap).collect()
            });
            assert_eq!(plurals, ["ebbs", "flows", "tides"]);
        }
    });
}

#[test]
fn a_scope_ends_quietly_when_its_endless_map_is_dropped() {
    watched(|| {
        for builder in every_shape() {
            let (pool, step) = (builder.build().unwrap(), 2);
            let found =
                pool.scope(|scope| scope.map(0.., |n| n * step).flatten().find(|&n| n > 99));
            assert_eq!(found, Some(100));
            assert!(pool.wait_idle_timeout(PATIENCE));
        }
    });
}

#[test]
fn a_scope_raises_only_the_panics_that_its_map_did_not_yield() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let item = |n| if n == 1 { planned_panic("mapped") } else { n };
        assert_eq!(pool.scope(|scope| scope.map(0..3, item).flatten().count()), 2);
        let raised = panic_of(|| {
            pool.scope(|scope| {
                let mut map = scope.map(0..3, item);
                map.next();
                pool.wait_idle();
            })
        });
        assert_eq!(raised, "planned: mapped");
    });
}
